"""One criterion's answers as arrays. A unit is an item, or for a checklist one check on one item.

An answer is coded by its place in the criterion's `options`, and -1 is no answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agreement.stats.jackknife import Floats, Ints, Mask, ratio, renumber, row_sums, sums_by
from annotation.rubric.kinds import Binary, Checklist, Criterion, Preference, Value

# How a pair was shown. Codes are places here.
ORDERS = ("", "ab", "ba")


@dataclass(frozen=True)
class Votes:
    """Independent ratings, sorted by unit and rater."""

    unit: Ints
    rater: Ints
    answer: Ints
    order: Ints


@dataclass(frozen=True)
class Verdicts:
    """One judge's usable answers, sorted by unit, repeat and order.

    An `answer` of 2.5 is a panel's mean, halfway between options 2 and 3.
    """

    unit: Ints
    answer: Floats
    repeat: Ints
    order: Ints

    def since(self, repeat: int) -> "Verdicts":
        late = self.repeat >= repeat
        kept = late | ~np.isin(self.unit, self.unit[late])
        return Verdicts(self.unit[kept], self.answer[kept], self.repeat[kept], self.order[kept])


def tally(unit: Ints, answer: Ints, units: int, options: int) -> Floats:
    """Units by options: how often each answer was given."""
    flat = np.bincount(answer.astype(np.int64) * units + unit, minlength=units * options)
    return flat.reshape(options, units).T.astype(float)


def per_pattern(criterion: Criterion, counts: Floats, rule: Callable[[list[Value]], int]) -> Ints:
    """Apply a rule of the rubric to every unit's votes, by calling it once for each distinct pattern."""
    pattern: Ints = np.zeros(len(counts), dtype=np.int64)
    for column in counts.T.astype(np.int64):
        pattern = renumber(pattern * (column.max(initial=0) + 1) + column)[1]
    example = np.zeros(pattern.max(initial=-1) + 1, dtype=np.intp)
    example[pattern] = np.arange(len(counts))
    outcomes = [
        rule([option for option, n in zip(criterion.options, row, strict=True) for _ in range(n)])
        for row in counts[example].astype(int).tolist()
    ]
    return np.array(outcomes, dtype=np.int8)[pattern]


def code_of(criterion: Criterion, answer: Value | None) -> int:
    return -1 if answer is None else criterion.options.index(answer)


@dataclass(frozen=True)
class Labels:
    """Everything said about one criterion. Units are sorted by item."""

    criterion: Criterion
    # Per unit: its item; its place in `fields`, the names of the answers; its check's weight, else 1.
    item: Ints
    field: Ints
    fields: tuple[str, ...]
    check_weight: Floats
    votes: Votes
    # One for each of `Tables.judges`.
    verdicts: tuple[Verdicts, ...]
    # Per unit: the arbiter's answer; the final label; whether the votes meet the study's dispute rule.
    ruling: Ints
    final: Ints
    disputed: Mask
    # What a model is scored by: the final label, or a consensus that is undisputed or that a tie-break gave.
    agreed: Ints

    @cached_property
    def counts(self) -> Floats:
        """Units by options: the independent votes."""
        return tally(self.votes.unit, self.votes.answer, len(self.item), len(self.criterion.options))

    @cached_property
    def raters(self) -> Floats:
        """How many independent votes each unit has."""
        return row_sums(self.counts)

    @cached_property
    def majority(self) -> Ints:
        """The answer of more than half of at least two raters."""
        c = self.criterion
        return per_pattern(c, self.counts, lambda votes: code_of(c, c.majority(votes)) if votes[1:] else -1)

    @cached_property
    def single(self) -> Ints:
        """The answer of a unit's only rater."""
        return np.where(self.raters == 1, self.counts.argmax(axis=1), -1)

    @cached_property
    def distance(self) -> Floats:
        options = self.criterion.options
        return np.array([[self.criterion.distance(a, b) for b in options] for a in options])

    @property
    def critical(self) -> int | None:
        """The code of the answer that marks a defect."""
        has_one = isinstance(self.criterion, Binary | Checklist)
        return code_of(self.criterion, self.criterion.worst) if has_one else None

    @property
    def points(self) -> Floats:
        """Each option's score; NaN where answers are not scores."""
        return np.array(self.criterion.points or [np.nan] * len(self.criterion.options))

    @property
    def gaps(self) -> tuple[float, float]:
        """The least and the most that one score less another can be."""
        span = float(np.ptp(self.points))
        return -span, span

    @property
    def merit(self) -> Floats:
        """The points, turned over if need be so that higher is better."""
        worst = code_of(self.criterion, self.criterion.worst)
        top = self.points.max()
        return top - self.points if worst >= 0 and self.points[worst] == top else self.points

    def shares(self, judge: int) -> Floats:
        """Units by options: a judge's verdict. A row sums to 1, or to 0 without a usable verdict.

        Repeats share a unit equally, a mean splits between its two neighbors, and a pair whose two
        orders disagree is a tie.
        """
        verdicts, units, options = self.verdicts[judge], len(self.item), len(self.criterion.options)
        unit, answer = verdicts.unit, verdicts.answer
        if isinstance(self.criterion, Preference):
            first = self.swapped(judge)
            answer = answer.copy()
            answer[first[answer[first] != answer[first + 1]]] = code_of(self.criterion, "tie")
            unit, answer = np.delete(unit, first + 1), np.delete(answer, first + 1)
        part = 1 / np.bincount(unit, minlength=units)[unit]
        below = answer.astype(np.int64)
        flat = sums_by(below * units + unit, part * (1 - (answer - below)), units * options)
        if (answer > below).any():
            flat += sums_by(np.ceil(answer).astype(np.int64) * units + unit, part * (answer - below), len(flat))
        return flat.reshape(options, units).T

    def mirrored(self, units: Mask) -> "Labels":
        """The raters' and judges' answers, as if these pairs had their sides the other way round."""
        codes = np.array([code_of(self.criterion, self.criterion.mirrored(o)) for o in self.criterion.options])

        def turn(given: Any) -> Any:
            answer = np.where(units[given.unit], codes[given.answer.astype(int)], given.answer)
            return replace(given, answer=answer.astype(given.answer.dtype))

        return replace(self, votes=turn(self.votes), verdicts=tuple(map(turn, self.verdicts)))

    def swapped(self, judge: int) -> Ints:
        """The rows of a judge's verdicts in order `ab` whose next row is the same call in order `ba`."""
        v = self.verdicts[judge]
        same_call = (v.unit[1:] == v.unit[:-1]) & (v.repeat[1:] == v.repeat[:-1])
        return np.flatnonzero(same_call & (v.order[:-1] == ORDERS.index("ab")))

    def mean(self, table: Floats, points: Floats | None = None) -> Floats:
        """Each unit's mean score in `counts` or `shares`; NaN where it has no answer."""
        return ratio(table @ (self.points if points is None else points), row_sums(table))

    def human_score(self) -> Floats:
        """The agreed label's points; with none, the raters' mean; else NaN."""
        return np.where(self.agreed >= 0, self.points[self.agreed], self.mean(self.counts))

    def judge_score(self, judge: int) -> Floats:
        return self.mean(self.shares(judge))
