"""Writing and walking the verdicts of judges that Blindbench runs."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from django.db.models import QuerySet

from annotation.bulk import stream
from annotation.loading import decode
from annotation.rubric.answers import Answers
from judging.models import Status, Verdict

# (repeat, order) -> the answers, or None where the judge gave none.
Showings = dict[tuple[int, str], Answers | None]


def save_verdicts(verdicts: Sequence[Verdict]) -> None:
    """A verdict takes the place of the one that an earlier try or reading gave."""
    Verdict.objects.bulk_create(
        verdicts,
        update_conflicts=True,
        unique_fields=["judge", "item", "repeat", "order"],
        update_fields=["status", "answers", "explanation"],
    )


def by_item(verdicts: QuerySet[Verdict], judge_ids: Sequence[int]) -> Iterator[tuple[int, list[Showings]]]:
    """Each item that has a verdict, with what each of these judges said."""
    fields = "item judge repeat order status answers"
    streams = [stream(verdicts.filter(judge=pk).order_by("item"), fields) for pk in judge_ids]
    for item_id, rows in groupby(heapq.merge(*streams, key=itemgetter(0)), key=itemgetter(0)):
        said: dict[int, Showings] = {pk: {} for pk in judge_ids}
        for _item, judge, repeat, order, status, answers in rows:
            said[judge][repeat, order] = decode(answers) if status == Status.OK else None
        yield item_id, list(said.values())
