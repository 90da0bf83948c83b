"""A stored study's items, ratings and samples, streamed as records."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import lru_cache
from operator import itemgetter
from typing import Any

import msgspec
from django.db.models import QuerySet, Value

from annotation.bulk import chunks, stream
from annotation.models import Document, Item, Rating, Ruling, SampleItem, Study
from annotation.records import ItemRecord, Mark, RatingRecord, SampleRecord, TaskRecord
from annotation.rubric.kinds import Check

decode = msgspec.json.decode


class Shelf:
    """A study as it stood at one moment, so that streams read later agree on which items exist.

    This is where a sealed split is withheld: `labels` is the only way to ratings, rulings and verdicts.
    """

    def __init__(self, study: Study, *, texts: bool, only: Sequence[int] | None = None) -> None:
        self.study = study
        self.texts = texts
        self.only = None if only is None else list(only)
        # 0 stands in for none: an empty IN list would not compile to a query.
        self.batches = list(study.batches.filter(published=True).values_list("pk", flat=True)) or [0]

    def narrow(self, rows: QuerySet[Any], path: str = "item__") -> QuerySet[Any]:
        if self.only is None:
            return rows.filter(**{f"{path}batch__in": self.batches})
        # Asked by batch, SQLite would read the whole batch to find a few items.
        chosen = Item.objects.filter(pk__in=self.only).values_list("pk", "batch")
        return rows.filter(**{f"{path}pk__in": [0, *(pk for pk, batch in chosen if batch in self.batches)]})

    def labels(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        rows = self.narrow(rows)
        sealed = self.study.spec.sealed_splits
        return rows.exclude(item__task__split__in=sealed) if sealed else rows

    def items(self) -> Iterator[ItemRecord]:
        fields = (
            "source_id model family model_b family_b length length_b cost latency failure purpose "
            "task__key task__scenario task__split task__tags task__checklist seats rated referred"
        )
        if self.texts:
            fields += (
                " task__prompt task__reference response__text response__text_b response__expected"
                " response__explanation response__metadata task__context"
            )
        rows = stream(self.narrow(Item.objects.all(), "").order_by("batch", "pk"), fields)
        contexts: dict[int, str] = {}
        for chunk in chunks(rows, 50):
            if self.texts and not (needed := {row[-1] for row in chunk} - {None}) <= contexts.keys():
                contexts = dict(Document.objects.filter(pk__in=needed).values_list("pk", "text"))
            for row in chunk:
                yield item_record(row, contexts, self.study.spec.raters_per_item)

    def ratings(self) -> Iterator[RatingRecord]:
        """Current ratings and rulings, in the order of `items`."""
        names = dict(self.study.members.values_list("pk", "name"))
        common = "item__batch item item__source_id item__model answers unblinded order"
        extra = " note rubric_version submitted_at cause marks" if self.texts else ""
        ratings = Rating.objects.annotate(cause=Value(""))
        rulings = Ruling.objects.annotate(purpose=Value("ruling"), flagged=Value(False), marks=Value("[]"))
        streams = [
            stream(
                self.labels(rows.filter(current=True)).order_by("item__batch", "item__pk", "pk"),
                f"{common} seconds {person} purpose flagged{extra}",
            )
            for rows, person in ((ratings, "rater"), (rulings, "arbiter"))
        ]
        for row in heapq.merge(*streams, key=itemgetter(0, 1)):
            record = RatingRecord(
                item=row[2:4],
                answers=decode(row[4]),
                unblinded=bool(row[5]),
                order=row[6],
                seconds=row[7],
                rater=names.get(row[8], ""),
                purpose=row[9],
                flagged=bool(row[10]),
            )
            if self.texts:
                record.note, record.rubric_version, at, record.cause, marks = row[11:]
                record.submitted_at = at and at.replace(tzinfo=UTC)
                record.marks = marks_of(marks)
            yield record

    def samples(self) -> Iterator[SampleRecord]:
        for sample in list(self.study.samples.order_by("pk")):
            entries = self.narrow(SampleItem.objects.filter(sample=sample)).order_by("item")
            for row in stream(entries, "item__source_id item__model probability selected"):
                yield SampleRecord(sample=sample.name, item=row[:2], probability=row[2], selected=bool(row[3]))


marks_of = msgspec.json.Decoder(tuple[Mark, ...]).decode
checks_of = lru_cache(256)(msgspec.json.Decoder(tuple[Check, ...]).decode)
tags_of = lru_cache(256)(msgspec.json.Decoder(tuple[str, ...]).decode)


def item_record(row: Sequence[Any], contexts: dict[int, str], raters_per_item: int) -> ItemRecord:
    task = TaskRecord(
        key=row[11], scenario=row[12], split=row[13], tags=tags_of(row[14]), checks=checks_of(row[15])
    )
    item = ItemRecord(
        task=task,
        id=row[0],
        model=row[1],
        family=row[2],
        model_b=row[3],
        family_b=row[4],
        length=row[5],
        length_b=row[6],
        cost=row[7],
        latency=row[8],
        failure=row[9],
        purpose=row[10],
        sent_to_rater=row[16] > row[17] and row[16] > raters_per_item,
        sent_to_arbiter=bool(row[18]),
    )
    if texts := row[19:]:
        (
            task.prompt,
            task.reference,
            item.response,
            item.response_b,
            expected,
            item.explanation,
            extra,
            context,
        ) = texts
        item.expected, item.metadata, task.context = decode(expected), decode(extra), contexts.get(context, "")
    return item
