"""Freezing a sample, and planning how large it has to be."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import Count, F, Q
from django.utils.translation import gettext as _

from agreement.keeping import Kept, kept, run_soon
from agreement.reports import tables_of
from annotation import audit, seating
from annotation.bulk import insert, stream
from annotation.errors import Conflict, InputError
from annotation.models import Item, Job, Sample, SampleItem, Study, User
from judging.loading import load_study

if TYPE_CHECKING:
    from agreement.planner import Plan


def name_taken(name: str) -> Conflict:
    return Conflict(_("There is a sample “%(name)s” already, and it is frozen.") % {"name": name}, code="taken")


def request_sample(
    study: Study,
    *,
    user: User | None,
    name: str,
    size: int,
    split: str = "",
    tag: str = "",
    judges: Sequence[str] = (),
    criterion: str = "",
) -> Job | None:
    """Freeze a sample now in a small study; in a large one, return the job that will.

    With two `judges` it is enriched by their flags. The seed is not the researcher's to choose.
    """
    name = " ".join(name.split())
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise InputError(_("Give the sample a name of up to 200 characters."))
    if study.samples.filter(name=name).exists():
        raise name_taken(name)
    design: dict[str, Any] = {
        "method": "enriched" if judges else "random",
        "seed": secrets.randbits(32),
        "size": size,
    }
    design |= {"split": split, "tag": tag, "judges": list(judges), "criterion": criterion}
    return run_soon(freeze_sample, study=study, user=user, name=name, design=design)


def freeze_sample(study: Study, user: User | None, *, name: str, design: dict[str, Any]) -> None:
    """Safe to repeat: a sample that has this very design is not drawn again."""
    if design not in study.samples.filter(name=name).values_list("design", flat=True):
        rows = draw(study, name, design)
        try:
            with transaction.atomic():
                sample = Sample.objects.create(study=study, name=name, design=design)
                insert(SampleItem, "item probability selected", rows, sample=sample.pk)
                drawn = sum(selected for _pk, _probability, selected in rows)
                audit.record("froze_sample", study=study, user=user, name=name, items=drawn)
        except IntegrityError:
            raise name_taken(name) from None
    seating.requeue(study)


def draw(study: Study, name: str, design: dict[str, Any]) -> list[tuple[int, float | None, bool]]:
    from agreement.drawing import draw_sample
    from agreement.selection import Cut
    from agreement.tables import tabulate

    # A sealed split can be sampled. Its items are let through; the loader still withholds their labels.
    tables = tabulate(replace(load_study(study), spec=msgspec.structs.replace(study.spec, sealed_splits=())))
    options = {option: design[option] for option in ("seed", "judges", "criterion")}
    records = draw_sample(
        tables, name, design["size"], cut=Cut(split=design["split"], tag=design["tag"]), **options
    )
    ids = {
        (source_id, model): pk for source_id, model, pk in stream(Item.objects.of(study), "source_id model pk")
    }
    return [(ids[record.item], record.probability, record.selected) for record in records]


class Progress(msgspec.Struct):
    """A sample's items: those that it speaks for, those drawn, and those with all their ratings."""

    frame: int
    drawn: int
    done: int


class Overview(msgspec.Struct):
    samples: dict[str, Progress]
    # Sealed ones too.
    splits: list[str]
    tags: list[str]
    tasks: int = 0


def build_overview(study: Study, *, samples: int) -> Overview:
    drawn = Q(entries__selected=True)
    rows = study.samples.annotate(
        frame=Count("entries"),
        drawn=Count("entries", drawn),
        done=Count("entries", drawn & Q(entries__item__rated__gte=F("entries__item__seats"))),
    )
    tasks = study.tasks.filter(batch__published=True)
    marks = set(stream(tasks, "split tags"))
    return Overview(
        samples={
            name: Progress(*counts) for name, *counts in rows.values_list("name", "frame", "drawn", "done")
        },
        splits=sorted({split for split, _tags in marks if split}),
        tags=sorted({tag for _split, tags in marks for tag in msgspec.json.decode(tags)}),
        tasks=tasks.values("key").distinct().count(),
    )


def overview(study: Study) -> Kept[Overview]:
    """The number of samples is in its key, so that a new one does not wait behind a stale overview."""
    return kept(study, build_overview, Overview, samples=study.samples.count())


def build_plan(study: Study, *, split: str = "", **options: Any) -> "Plan":
    from agreement.planner import plan
    from agreement.selection import Cut

    return plan(tables_of(study), Cut(split=split), **options)


def study_plan(study: Study, **options: Any) -> "Kept[Plan]":
    """Takes `split` and the options of `planner.plan`. It is worked out again as ratings arrive."""
    from agreement.planner import Plan

    return kept(study, build_plan, Plan, **{name: value for name, value in options.items() if value})
