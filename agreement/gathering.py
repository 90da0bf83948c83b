"""Streams of ratings and verdicts, packed into arrays as they go by. No record or text is kept."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from agreement.labels import ORDERS, Verdicts, Votes, tally
from agreement.stats.jackknife import Floats, Ints, Mask, Numbers
from annotation.records import ItemKey, RatingRecord, VerdictRecord
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import AnyCriterion, Check, Criterion, Value
from annotation.rubric.spec import StudySpec


class Numbering(dict[Any, int]):
    """Numbers its keys in the order of their first use."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return len(self) - 1


def spans(start: Ints, size: Ints) -> Ints:
    """`start[i]`, `start[i] + 1`… for `size[i]` steps, for each i in turn."""
    return np.arange(size.sum()) + np.repeat(start - (np.cumsum(size) - size), size)


def _code(criterion: Criterion, value: Value) -> float:
    if value in criterion.options:
        return criterion.options.index(value)
    if not criterion.ordered or isinstance(value, str):
        return np.nan
    points = np.array(criterion.points)
    by = np.argsort(points)
    return float(np.interp(value, points[by], by))


class Gathered:
    """One row per record. A source is a rater or a judge, and a kind is a purpose or a status."""

    def __init__(self, rows: Iterable[tuple[int, Hashable, Answers]], extras: Sequence[str]) -> None:
        """Each row is an item, a tuple (source, kind, order, *extras) that many rows share, and answers."""
        traits, layouts, values = Numbering(), Numbering(), Numbering()
        packed, answer_values, value_number = array("i"), array("i"), values.__getitem__
        for item, trait, answers in rows:
            packed.extend((item, traits[trait], layouts[tuple(answers)]))
            answer_values.extend(map(value_number, answers.values()))
        self.item, trait_of, self.layout = np.array(packed, dtype=np.int32).reshape(-1, 3).T
        self.values, self.value = list(values), np.frombuffer(answer_values, dtype=np.intc)

        self.sources, self.kinds, self.fields = Numbering(), Numbering(), Numbering()
        self.source = np.array([self.sources[t[0]] for t in traits], dtype=np.int32)[trait_of]
        self.kind = np.array([self.kinds[t[1]] for t in traits], dtype=np.int32)[trait_of]
        self.order = np.array([ORDERS.index(t[2]) for t in traits], dtype=np.int8)[trait_of]
        self.extra: dict[str, Numbers] = {
            name: np.array([t[place] for t in traits], dtype=np.int32)[trait_of]
            for place, name in enumerate(extras, start=3)
        }
        # A layout is the names of a record's answers, in their order.
        self.layout_fields = np.array([self.fields[name] for names in layouts for name in names], dtype=np.intp)
        self.layout_size = np.array([len(names) for names in layouts], dtype=np.intp)
        self.start = np.cumsum(self.layout_size[self.layout]) - self.layout_size[self.layout]

    def kind_is(self, kind: str) -> Mask:
        return self.kind == self.kinds.get(kind, -1)

    def renumber_sources(self, chosen: Mask, key: Callable[[Any], Any]) -> list[Any]:
        """Sort the sources of the chosen records, and make `source` a place in that list; -1 for others."""
        known = list(self.sources)
        kept = sorted((known[number] for number in np.unique(self.source[chosen])), key=key)
        place = {source: number for number, source in enumerate(kept)}
        self.source = np.array([place.get(source, -1) for source in known], dtype=np.int32)[self.source]
        return kept

    def answers_to(
        self, criterion: Criterion, fields: Sequence[str], chosen: Mask
    ) -> tuple[Ints, Ints, Floats]:
        """The record, the place in `fields` and the code of each such answer in the chosen records."""
        place = {name: number for number, name in enumerate(fields)}
        field = np.array([place.get(name, -1) for name in self.fields], dtype=np.intp)[self.layout_fields]
        layout = np.repeat(np.arange(len(self.layout_size)), self.layout_size)
        offset = np.arange(len(layout)) - (np.cumsum(self.layout_size) - self.layout_size)[layout]
        wanted = field >= 0
        sizes = np.bincount(layout[wanted], minlength=len(self.layout_size))

        records = np.flatnonzero(chosen)
        size = sizes[self.layout[records]]
        entry = spans((np.cumsum(sizes) - sizes)[self.layout[records]], size)
        record = np.repeat(records, size)
        codes = np.array([_code(criterion, value) for value in self.values], dtype=float)
        answer = codes[self.value[self.start[record] + offset[wanted][entry]]]
        if np.isnan(answer).any():
            raise ValueError(f"An answer to {criterion.key} is not one of its options.")
        return record, field[wanted][entry], answer


def gather_ratings(records: Iterable[RatingRecord], row: dict[ItemKey, int]) -> Gathered:
    seconds = array("d")

    def rows() -> Iterable[tuple[int, Hashable, Answers]]:
        for r in records:
            if r.purpose not in ("practice", "gold") and (item := row.get(r.item)) is not None:
                seconds.append(r.seconds or 0)
                yield item, (r.rater, r.purpose, r.order, r.flagged, r.unblinded), r.answers

    gathered = Gathered(rows(), ("flagged", "unblinded"))
    gathered.extra["seconds"] = np.array(seconds)
    return gathered


def gather_verdicts(records: Iterable[VerdictRecord], row: dict[ItemKey, int]) -> Gathered:
    rows = (
        (item, (v.judge, v.status, v.order, v.repeat), v.answers)
        for v in records
        if (item := row.get(v.item)) is not None
    )
    return Gathered(rows, ("repeat",))


class Questions:
    """What a criterion asks of each item, as units, and the way from a gathered answer to its unit."""

    def __init__(
        self, spec: StudySpec, criterion: AnyCriterion, checklists: list[tuple[Check, ...]], of_item: Ints
    ):
        self.criterion = criterion
        fields = Numbering()
        asked = [
            sorted(
                (fields[q.field], q.check.weight if q.check else 1)
                for q in criterion.questions(spec.checks_of(criterion, checks))
            )
            for checks in checklists
        ]
        sizes = np.array([len(questions) for questions in asked], dtype=np.intp)
        flat = np.array([question for questions in asked for question in questions], dtype=float).reshape(-1, 2)
        self.item = np.repeat(np.arange(len(of_item)), sizes[of_item])
        source = spans((np.cumsum(sizes) - sizes)[of_item], sizes[of_item])
        self.field, self.check_weight = flat[source, 0].astype(np.int32), flat[source, 1]
        self.fields: tuple[str, ...] = tuple(fields)
        self.key = self.item * len(fields) + self.field

    def find(self, gathered: Gathered, chosen: Mask) -> tuple[Ints, Ints, Floats]:
        """The record, unit and answer code of each answer to this criterion in the chosen records."""
        record, field, answer = gathered.answers_to(self.criterion, self.fields, chosen)
        key = gathered.item[record].astype(np.int64) * len(self.fields) + field
        unit = np.searchsorted(self.key, key).clip(max=len(self.key) - 1)
        # Another task's check may have this name.
        asked = self.key[unit] == key
        return record[asked], unit[asked].astype(np.int32), answer[asked]

    def tally(self, ratings: Gathered, chosen: Mask) -> Floats:
        _, unit, answer = self.find(ratings, chosen)
        return tally(unit, answer.astype(np.int8), len(self.item), len(self.criterion.options))

    def rulings(self, ratings: Gathered) -> Ints:
        _, unit, answer = self.find(ratings, ratings.kind_is("ruling"))
        ruling = np.full(len(self.item), -1, dtype=np.int8)
        ruling[unit] = answer
        return ruling

    def votes(self, ratings: Gathered, chosen: Mask) -> Votes:
        record, unit, answer = self.find(ratings, chosen)
        by = np.lexsort((ratings.source[record], unit))
        record = record[by]
        return Votes(unit[by], ratings.source[record], answer[by].astype(np.int8), ratings.order[record])

    def verdicts(self, verdicts: Gathered, judges: int) -> tuple[Verdicts, ...]:
        usable, repeat = verdicts.kind_is("ok"), verdicts.extra["repeat"]
        tables = []
        for judge in range(judges):
            record, unit, answer = self.find(verdicts, usable & (verdicts.source == judge))
            by = np.lexsort((verdicts.order[record], repeat[record], unit))
            tables.append(Verdicts(unit[by], answer[by], repeat[record[by]], verdicts.order[record[by]]))
        return tuple(tables)
