"""Starting a study: empty from given settings, or as a copy of another without its labels."""

from collections.abc import Iterator
from itertools import count

from django.db import transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from msgspec.structs import asdict, replace

from annotation import audit
from annotation.errors import Conflict
from annotation.models import Job, Study, User
from annotation.models.items import EXERCISES, Purpose
from annotation.presets import PAIRS, PRESETS, Preset, default_spec, preset_spec
from annotation.records import ItemRecord, StudyData
from annotation.rubric.spec import StudySpec
from annotation.studies import change_settings
from judging.loading import load_study
from judging.storing import store_study
from workbench import uploads
from workbench.errands import start

OWN = Preset(
    "own",
    gettext_lazy("My own rubric"),
    gettext_lazy(
        "Write your own questions: yes or no, scales, choices, checklists, or which of a pair is better."
    ),
)
STARTS = (*PRESETS, PAIRS, OWN)


def starting_spec(name: str) -> StudySpec:
    return default_spec() if name == OWN.name else preset_spec(name)


def start_study(title: str, preset: str, *, user: User) -> Study:
    """A person who goes back and sends the form again means the same study, if they have put nothing in it."""
    spec = replace(starting_spec(preset), title=title)
    untouched = [replace(starting_spec(other.name), title=title) for other in STARTS]
    empty = Study.objects.filter(ready=True, item_count=0, state=Study.State.OPEN, runs=None)
    for study in empty.filter(members__user=user, members__is_researcher=True, members__active=True):
        if study.spec in untouched and not study.batches.filter(published=False).exists():
            uploads.discard_unconfirmed(study)
            change_settings(study, user=user, **asdict(spec))
            return study
    return create_study(spec, user=user)


def create_study(spec: StudySpec, *, user: User, slug: str = "") -> Study:
    """An empty study with `user` as its researcher. Without `slug`, one is made from the title."""
    slug = slug or free_slug(spec.title)
    with transaction.atomic():
        # Storing into a study that is there would add to it, and it may be someone else's.
        if (
            Study.objects.filter(slug=slug).exists()
            or not store_study(slug, StudyData(spec), user=user).created
        ):
            raise Conflict(_("There is already a study called “%(slug)s”.") % {"slug": slug}, code="slug_taken")
    return Study.objects.get(slug=slug)


def free_slug(title: str) -> str:
    stem = slugify(title, allow_unicode=True)[:60].strip("-") or "study"
    taken = set(Study.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    slugs = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(slug for slug in slugs if slug not in taken)


def copy_study(study: Study, *, user: User) -> Study:
    """The way to another rubric once labels exist. A large study's items follow in the background."""
    copy = create_study(replace(study.spec, title=_("%(title)s (copy)") % {"title": study.title}), user=user)
    audit.record("copied", study=study, user=user, slug=copy.slug)
    start(copy_items, copy, user, weight=study.item_count, source=study.code)
    return copy


def copy_items(job: Job) -> None:
    source, copy = Study.objects.get(code=job.arguments["source"]), Study.objects.get(jobs=job)

    def items() -> Iterator[ItemRecord]:
        # Practice and gold items hold answers to the old rubric.
        for item in load_study(source, texts=True).items:
            if item.purpose not in EXERCISES:
                yield replace(item, purpose=Purpose.INDEPENDENT.value)

    store_study(copy.slug, StudyData(copy.spec, list(items())), user=job.user)
