"""A whole stored study, verdicts included, as records."""

from collections.abc import Iterator, Sequence

from django.db.models import Q, QuerySet

from annotation.bulk import stream
from annotation.loading import Shelf, decode
from annotation.models import Study
from annotation.records import StudyData, VerdictRecord
from judging.models import Judge, Verdict


def judges_of(study: Study) -> QuerySet[Judge]:
    """The study's judges, less those of an import that is under way."""
    return study.judges.filter(Q(batch=None) | Q(batch__published=True)).order_by("pk")


def verdicts_of(shelf: Shelf) -> QuerySet[Verdict]:
    """The verdicts that may be shown."""
    return shelf.labels(Verdict.objects.filter(Q(batch=None) | Q(batch__in=shelf.batches)))


def verdict_records(shelf: Shelf) -> Iterator[VerdictRecord]:
    judges = {judge.pk: judge.record for judge in judges_of(shelf.study)}
    if not judges:
        return
    rows = verdicts_of(shelf).filter(judge__in=judges).order_by("judge", "item", "repeat", "order")
    fields = "item__source_id item__model judge answers status repeat order"
    for row in stream(rows, fields + " explanation" * shelf.texts):
        yield VerdictRecord(
            item=row[:2],
            judge=judges[row[2]],
            answers=decode(row[3]),
            status=row[4],
            repeat=row[5],
            order=row[6],
            explanation=row[7] if shelf.texts else "",
        )


def load_study(study: Study, *, texts: bool = False, only: Sequence[int] | None = None) -> StudyData:
    """Stream a study. Without `texts` there are no prompts, responses, metadata, notes or explanations.

    A sealed split's items are there, and its ratings, rulings and verdicts are not.
    `only` narrows it all to the items with these ids.
    """
    shelf = Shelf(study, texts=texts, only=only)
    return StudyData(study.spec, shelf.items(), shelf.ratings(), verdict_records(shelf), shelf.samples())
