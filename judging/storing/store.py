"""An import's course: hidden batches in short transactions, then one step that shows them all."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, Max
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation import audit, seating
from annotation.bulk import analyze, chunks, erase
from annotation.errors import Conflict, InputError
from annotation.invitations import free_name
from annotation.models import (
    Batch,
    Document,
    Item,
    Rating,
    Response,
    RubricVersion,
    Ruling,
    Seat,
    Study,
    Task,
    User,
)
from annotation.records import StudyData
from annotation.rubric.spec import dump_spec
from annotation.studies import SEATING, reseat
from judging.models import Judge, Verdict
from judging.storing.plan import Stored, make_plan
from judging.storing.rows import Writer


def store_study(
    slug: str,
    data: StudyData,
    *,
    user: User | None = None,
    dry_run: bool = False,
    progress: Callable[[float], None] | None = None,
    undoable: bool = False,
    correct: bool = False,
) -> Stored:
    """Create the study or add to it. A `user` who creates it becomes its researcher.

    It is `undoable` if the records can be had again, as those of files can and paid responses cannot.
    """
    check_slug(slug)
    if dry_run:
        study = Study.objects.filter(slug=slug, ready=True).first()
        study = study or Study(slug=slug, settings=dump_spec(data.spec), ready=False)
        return make_plan(study, data, correct=correct).stored
    batch = begin(slug, data)
    try:
        plan = make_plan(batch.study, data, correct=correct)
        if not plan.stored.changed:
            batch.delete()
            return plan.stored
        writer = Writer(batch, plan)
        write_hidden(writer, progress or (lambda share: None))
        if len(plan.items) + len(plan.verdicts) > 5000:
            analyze(Item, Task, Seat, Rating, Verdict)
        with step(batch):
            publish(writer, user, undoable=undoable and not (plan.replacements or plan.samples))
    except BaseException:
        discard(batch, with_study=True)
        raise
    # A change of settings passes over hidden items, and they were written under the old ones.
    study = Study.objects.get(pk=batch.study_id)
    if any(getattr(study.spec, name) != getattr(batch.study.spec, name) for name in SEATING):
        reseat(study)
    return plan.stored


def check_slug(slug: str) -> None:
    try:
        Study._meta.get_field("slug").clean(slug, None)
    except ValidationError:
        message = _("“%(slug)s” cannot name a study. Use up to 80 letters, digits, hyphens and underscores.")
        raise InputError(message % {"slug": slug[:100]}) from None


def begin(slug: str, data: StudyData) -> Batch:
    """Take the study's one place for an import, waiting for another import or clearing a dead one."""
    settings = dump_spec(data.spec)
    while True:
        try:
            with transaction.atomic():
                study, _created = Study.objects.get_or_create(
                    slug=slug, defaults={"settings": settings, "ready": False}
                )
                batch = Batch.objects.create(study=study)
                Study.objects.filter(pk=study.pk, ready=False).update(settings=settings)
            return Batch.objects.select_related("study").get(pk=batch.pk)
        except IntegrityError:
            for other in Batch.objects.filter(study__slug=slug, published=False):
                if other.abandoned:
                    discard(other, with_study=False)
            time.sleep(0.2)


@contextmanager
def step(batch: Batch) -> Iterator[None]:
    with transaction.atomic():
        if not Batch.objects.filter(pk=batch.pk).update(touched_at=timezone.now()):
            raise Conflict(_("The import stalled and another took its place. Nothing was imported; try again."))
        yield


def write_hidden(writer: Writer, progress: Callable[[float], None]) -> None:
    plan = writer.plan
    done, total = 0, len(plan.items) + len(plan.verdicts) / 4
    with step(writer.batch):
        writer.add_names()
    for items in chunks(plan.items, seating.CHUNK):
        with step(writer.batch):
            writer.add_items(items)
        done += len(items)
        progress(done / total)
    for verdicts in chunks(plan.verdicts, 4 * seating.CHUNK):
        with step(writer.batch):
            writer.add_verdicts(verdicts)
        done += len(verdicts) // 4
        progress(done / total)


def publish(writer: Writer, user: User | None, *, undoable: bool) -> None:
    plan, study = writer.plan, writer.study
    # Members are locked before items, as in a deal.
    seating.rewind(study, writer.floor)
    undo = {"batch": writer.batch.pk} | {
        name: model.objects.aggregate(last=Max("pk", default=0))["last"]
        for name, model in (("rating", Rating), ("ruling", Ruling))
    }
    for items in chunks(plan.replacements, seating.CHUNK):
        writer.replace_texts(items)
    try:
        for keys in chunks(plan.ratings, seating.CHUNK):
            writer.rate_stored_items(keys)
        for model, answers in plan.completions.items():
            for ids in chunks(answers, seating.CHUNK):
                writer.complete(model, ids)
    except IntegrityError:
        raise Conflict(
            _("One of these ratings was submitted during the import. Nothing was imported; try again.")
        ) from None
    for name, entries in plan.samples.items():
        writer.add_sample(name, entries)
    Batch.objects.filter(pk=writer.batch.pk).update(published=True)
    if plan.samples or plan.replacements:
        seating.requeue(study)
    if plan.stored.created:
        RubricVersion.objects.create(study=study, number=1, settings=study.settings)
        if user:
            name = free_name(study, user.name)
            study.members.create(user=user, name=name, is_researcher=True, saw_models=True)
    models = ((i.model, i.family, i.model_b, i.family_b) for i in (*plan.items, *plan.replacements))
    Study.objects.filter(pk=study.pk).update(
        ready=True,
        model_names=model_names(study.model_names, models),
        item_count=F("item_count") + len(plan.items),
    )
    # Read under the lock that the update took, so no change of the rubric can come between.
    if Study.objects.get(pk=study.pk).spec.meaning != study.spec.meaning:
        raise Conflict(_("The rubric was changed during the import. Nothing was imported; try again."))
    audit.record("imported", study=study, user=user, **asdict(plan.stored), undo=undo if undoable else None)
    study.touch()


def model_names(known: dict[str, str], items: Iterable[tuple[str, str, str, str]]) -> dict[str, str]:
    """Each model's stated family. An item is its model and family, and those of a pair's second response."""
    names = dict(known)
    for item in items:
        for model, family in (item[:2], item[2:]):
            if model and not names.get(model):
                names[model] = family
    return names


@transaction.atomic
def discard(batch: Batch, *, with_study: bool) -> None:
    """Remove what an unpublished import wrote."""
    if not list(Batch.objects.select_for_update().filter(pk=batch.pk, published=False)):
        return
    erase_batch(batch)
    if with_study:
        erase(Study.objects.filter(pk=batch.study_id, ready=False))


def erase_batch(batch: Batch) -> None:
    """Its items with their labels, its verdicts, and the people and documents that only they needed."""
    study = batch.study
    erase(Verdict.objects.filter(judge__study=study, batch=batch))
    for rows in (Rating.objects, Ruling.objects, Seat.objects, Response.objects):
        erase(rows.filter(item__batch=batch))
    for own in (Item.objects, Task.objects, Judge.objects):
        erase(own.filter(batch=batch))
    used = study.tasks.exclude(context=None).values("context")
    erase(Document.objects.filter(study=study).exclude(pk__in=used))
    erase(study.members.filter(user=None, seats=None))
    erase(Batch.objects.filter(pk=batch.pk))
