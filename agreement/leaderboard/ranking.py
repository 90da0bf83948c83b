"""Models against each other: their scores on a part of a measure, paired differences and ranks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from agreement.leaderboard.measures import Measure, Scores
from agreement.leaderboard.schema import Basis, Comparison
from agreement.selection import Design
from agreement.stats.jackknife import Floats, Ints, Mask, holm, ratio, renumber, sums_by
from agreement.stats.paired import Side, difference_p, paired_difference
from agreement.stats.results import Estimate, NoValue
from agreement.stats.scores import corrected_score, mean_score

SIGNIFICANCE = 0.05
# With more of a pair's verdicts missing than this, a lead has to hold whatever they would have been.
MAX_MISSING = 0.05


class ByTask(NamedTuple):
    """A model's tasks in order, with its repeated generations averaged."""

    task: Ints
    cluster: Ints
    side: Side
    # None if nothing is undecided.
    at_best: Side | None
    # The share of the task's generations that have no score.
    missing: Floats
    # Two rows: its score if those had the lowest score possible, and the highest.
    extremes: Floats


@dataclass(frozen=True)
class Field:
    """The models in a comparison: each one's rows of the measure's units."""

    measure: Measure
    judge: Scores | None
    design: Design
    correctable: bool
    rows: dict[str, Ints]

    def of(self, rows: dict[str, Ints]) -> "Field":
        return Field(self.measure, self.judge, self.design, self.correctable, rows)

    def within(self, tasks: Mask) -> "Field":
        rows = {name: own[tasks[self.measure.units.task[own]]] for name, own in self.rows.items()}
        return self.of({name: own for name, own in rows.items() if len(own)})

    def source(self, basis: Basis) -> Scores | None:
        return self.judge if basis == "judge_only" else self.measure.human

    def weight(self, scores: Scores, rows: Ints) -> Floats:
        """Of one model's rows. Where it has responses and none is scored, its failures alone are no score."""
        weight, answered = scores.weight[rows], self.measure.units.answered[rows]
        return np.zeros_like(weight) if answered.any() and not weight[answered].any() else weight

    def counted(self, rows: Ints, basis: Basis) -> Ints:
        """Those of one model's rows that its score rests on."""
        scores = self.source(basis) or self.measure.human
        if basis == "corrected":
            return rows[self.measure.units.population[rows]]
        return rows[self.weight(scores, rows) > 0]

    def mean(self, scores: Scores, rows: Ints) -> Estimate:
        empty: NoValue = "no_ratings" if scores is self.measure.human else "no_verdicts"
        if scores.gaps and (scores.gaps.share[rows] < 1)[self.measure.units.answered[rows]].any():
            empty = "few_generations"
        return mean_score(
            scores.value[rows],
            self.measure.units.cluster[rows],
            self.weight(scores, rows),
            share=self.measure.share,
            empty=empty,
            chance=None if scores.chance is None else scores.chance[rows],
        ).within(self.measure.points)

    def estimate(self, rows: Ints, basis: Basis, *, at_best: bool = False) -> Estimate:
        scores, units = self.source(basis), self.measure.units
        if scores is None:
            return Estimate(reason="no_judge")
        if at_best:
            scores = scores._replace(value=scores.at_best)
        if basis != "corrected":
            return self.mean(scores, rows)
        if not self.weight(scores, rows).any():
            return Estimate(reason="no_ratings")
        if self.judge is None or not self.correctable:
            return Estimate(reason="no_judge" if self.judge is None else "unknown_selection")
        rows = rows[units.population[rows]]
        return corrected_score(
            scores.value[rows],
            self.judge.value[rows],
            units.cluster[rows],
            scores.weight[rows],
            share=self.measure.share,
        ).within(self.measure.points)

    @cached_property
    def common_tasks(self) -> Mask:
        """The tasks that every model here answered."""
        task = self.measure.units.task
        size = int(task.max()) + 1
        answers = sum(
            (np.bincount(task[own], minlength=size) > 0 for own in self.rows.values()), np.zeros(size)
        )
        return answers == max(len(self.rows), 1)


def compare(field: Field, basis: Basis, *, only: str | None = None) -> list[Comparison]:
    """Every pair of models, or `only` one model's. Holm's adjustment is always for every pair."""
    every = list(combinations(field.rows, 2))
    pairs = [pair for pair in every if only is None or only in pair]
    if field.measure.kind == "preference":
        found = [_head_to_head(field, basis, a, b) for a, b in pairs]
    else:
        tasks = {name: _by_task(field, rows, basis) for name, rows in field.rows.items()}
        found = [_paired(field, basis, (a, b), tasks[a], tasks[b]) for a, b in pairs]
    adjusted = holm([pair.p_value for pair in found] + [1.0] * (len(every) - len(pairs)))
    comparisons = []
    for pair, p in zip(found, adjusted, strict=False):
        first_ahead = ((pair.difference.value or 0) > 0) == field.measure.higher_is_better
        better = pair.models[0 if first_ahead else 1] if p is not None and p < SIGNIFICANCE else None
        comparisons.append(replace(pair, p_value=p, better=better))
    return comparisons


def _by_task(field: Field, rows: Ints, basis: Basis) -> ByTask:
    units, scores = field.measure.units, field.source(basis) or field.measure.human
    if basis != "judge_only":
        rows = rows[units.population[rows]]
    tasks, place = renumber(units.task[rows])
    size, weight = len(tasks), field.weight(scores, rows)
    generations, total = np.bincount(place, minlength=size), sums_by(place, weight, size)
    cluster, judge = np.zeros(size, dtype=np.intp), np.zeros(size)
    cluster[place] = units.cluster[rows]
    if basis == "corrected" and field.judge and not np.isnan(verdicts := field.judge.value[rows]).all():
        judge = sums_by(place, np.where(np.isnan(verdicts), np.nanmean(verdicts), verdicts), size) / generations
    low, high = (
        np.nan_to_num(ratio(sums_by(place, weight * np.nan_to_num(values[rows]), size), total))
        for values in (scores.value, scores.at_best)
    )
    side = Side(low, total / generations, judge)
    missing = sums_by(place, scores.missing(rows), size) / generations
    ends = min(field.measure.points), max(field.measure.points)
    extremes = (1 - missing) * np.array([low, high]) + np.outer(ends, missing)
    if scores.gaps:
        extremes[0, place] = np.nan_to_num(scores.gaps.at_worst[rows], nan=0)
        extremes[1, place] = np.nan_to_num(scores.gaps.at_best[rows], nan=1)
    at_best = side._replace(score=high) if (high != low).any() else None
    return ByTask(tasks, cluster, side, at_best, missing, extremes)


def _paired(field: Field, basis: Basis, models: tuple[str, str], a: ByTask, b: ByTask) -> Comparison:
    if np.array_equal(a.task, b.task):
        in_a = in_b = np.arange(len(a.task))
    else:
        _, in_a, in_b = np.intersect1d(a.task, b.task, assume_unique=True, return_indices=True)
    shared = (a, in_a), (b, in_b)
    if basis == "judge_only" or field.design != "sample":
        # Nothing says that the tasks scored for only one of the two were left so by chance.
        both = (a.side.weight[in_a] > 0) & (b.side.weight[in_b] > 0)
        in_a, in_b = in_a[both], in_b[both]

    def difference(first: Side, second: Side) -> Estimate:
        first, second = Side(*(x[in_a] for x in first)), Side(*(x[in_b] for x in second))
        return paired_difference(
            first, second, a.cluster[in_a], corrected=basis == "corrected", share=field.measure.share
        )

    found = difference(a.side, b.side)
    p, ahead = difference_p(found), (found.value or 0) > 0
    if p is not None and (b if ahead else a).at_best:
        # The lead has to hold even if every undecided outcome of the model behind is a pass.
        least = difference(a.side, b.at_best or b.side) if ahead else difference(a.at_best or a.side, b.side)
        p = max(p, difference_p(least) or 0) if ((least.value or 0) > 0) == ahead else 1.0
    if p is not None and basis == "judge_only":
        p = max(p, _p_at_worst(*(shared if ahead else shared[::-1])))
    scored = (a.side.weight[in_a] + b.side.weight[in_b] > 0) | (basis == "corrected")
    span = float(np.ptp(field.measure.points))
    return Comparison(
        models=models,
        tasks=int(scored.sum()) if found.n else 0,
        difference=found.within((-span, span)),
        win_rate=None,
        p_value=p,
        better=None,
    )


def _p_at_worst(higher: tuple[ByTask, Ints], lower: tuple[ByTask, Ints]) -> float:
    """Of a lead, if every missing verdict went against it: a judge may refuse just one model's worst responses.

    Each model comes with its rows of the shared tasks. A task with no verdict for either was not asked.
    """
    asked = (higher[0].missing[higher[1]] < 1) | (lower[0].missing[lower[1]] < 1)
    (a, in_a), (b, in_b) = ((model, rows[asked]) for model, rows in (higher, lower))
    if max(a.missing[in_a].mean(), b.missing[in_b].mean()) <= MAX_MISSING:
        return 0.0
    return _p_of_lead(a.extremes[0, in_a] - b.extremes[1, in_b], a.cluster[in_a])


def _p_of_lead(lead: Floats, cluster: Ints) -> float:
    least = mean_score(lead, cluster, share=False)
    return (difference_p(least) or 0) if (least.value or 0) > 0 else 1.0


def _p_of_wins_at_worst(field: Field, rows: Ints, *, ahead: bool) -> float:
    """The same for pairs: each that the judge was asked about, and did not answer, is the leader's loss."""
    assert field.judge and field.judge.asked is not None
    rows = rows[field.judge.asked[rows]]
    wins = field.judge.value[rows] if ahead else 1 - field.judge.value[rows]
    if np.isnan(wins).mean() <= MAX_MISSING:
        return 0.0
    return _p_of_lead(2 * np.nan_to_num(wins) - 1, field.measure.units.cluster[rows])


def _head_to_head(field: Field, basis: Basis, a: str, b: str) -> Comparison:
    """The difference is the share of wins less the share of losses."""
    units, own = field.measure.units, field.rows[a]
    rows = own[units.rival[own] == units.model[field.rows[b][0]]]
    wins = field.estimate(rows, basis)
    if wins.value is None and basis == "corrected":
        basis, wins = "human", field.estimate(rows, "human")
    value, low, high = (None if x is None else 2 * x - 1 for x in (wins.value, wins.low, wins.high))
    lead = replace(wins, value=value, low=low, high=high, se=wins.se and 2 * wins.se)
    # A share keeps its interval where it has no spread.
    p = difference_p(replace(lead, reason="no_spread") if low is not None and (lead.se or 0) < 1e-9 else lead)
    if p is not None and basis == "judge_only":
        p = max(p, _p_of_wins_at_worst(field, rows, ahead=(value or 0) > 0))
    tasks = len(np.unique(units.task[field.counted(rows, basis)]))
    return Comparison(models=(a, b), tasks=tasks, difference=lead, win_rate=wins, p_value=p, better=None)


def ranks(comparisons: list[Comparison]) -> dict[str, tuple[int, int]]:
    """From the best place to the worst: a model is behind those that beat it, and ahead of those it beats."""
    compared = {name for pair in comparisons if pair.difference.value is not None for name in pair.models}
    best, worst = dict.fromkeys(compared, 1), dict.fromkeys(compared, len(compared))
    for pair in comparisons:
        if pair.better is not None:
            worst[pair.better] -= 1
            best[pair.models[pair.models[0] == pair.better]] += 1
    return {name: (best[name], worst[name]) for name in compared}


def leads(comparisons: list[Comparison]) -> dict[str, float]:
    """Each model's mean difference from the others."""
    gaps: dict[str, list[float]] = {}
    for pair in comparisons:
        if (gap := pair.difference.value) is not None:
            gaps.setdefault(pair.models[0], []).append(gap)
            gaps.setdefault(pair.models[1], []).append(-gap)
    return {name: round(sum(own) / len(own), 12) for name, own in gaps.items()}


def in_order(comparisons: list[Comparison], places: dict[str, int]) -> list[Comparison]:
    """As the board's rows are, with the higher-placed model first in each pair."""
    turned = [
        pair
        if places[pair.models[0]] < places[pair.models[1]]
        else replace(
            pair,
            models=pair.models[::-1],
            difference=pair.difference.taken_from(0),
            win_rate=pair.win_rate and pair.win_rate.taken_from(1),
        )
        for pair in comparisons
    ]
    return sorted(turned, key=lambda pair: [places[name] for name in pair.models])
