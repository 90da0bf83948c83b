"""Starting a study: empty from given settings, or as a copy of another without its labels."""

from collections.abc import Iterator
from itertools import count

from django.db import transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation import audit
from annotation.errors import Conflict
from annotation.models import Job, Study, User
from annotation.models.items import EXERCISES, Purpose
from annotation.records import ItemRecord, StudyData
from annotation.rubric.spec import StudySpec
from judging.loading import load_study
from judging.storing import store_study
from workbench.errands import start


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
