"""Models against each other: paired differences and ranks."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from agreement.leaderboard.entrants import Field, clusters_seen, failure_weight, resting_on
from agreement.leaderboard.schema import Basis, Comparison
from agreement.stats.jackknife import (
    NO_SPREAD,
    ROUGH_BELOW,
    Floats,
    Ints,
    Mask,
    distinct,
    holm,
    ratio,
    renumber,
    sums_by,
)
from agreement.stats.paired import Side, difference_p, paired_difference, sign_p
from agreement.stats.results import Estimate
from agreement.stats.scores import mean_score

SIGNIFICANCE = 0.05
# With more of a pair's verdicts missing than this, a lead has to hold whatever they would have been.
MAX_MISSING = 0.05


class ByTask(NamedTuple):
    """A model's tasks, with its repeated generations averaged. For a preference, each opponent's apart."""

    # Ascending, and the same for two models where they are to be paired.
    key: Ints
    task: Ints
    cluster: Ints
    # Of its scored responses. `at_best` counts undecided outcomes as passes.
    score: Floats
    at_best: Floats
    weight: Floats
    judge: Floats
    # Shares of its generations: the responses, those of them with no score, and the failures that count.
    answered: Floats
    missing: Floats
    failed: Floats
    # Its score if the missing had the lowest score possible, and the highest.
    floor: Floats
    ceiling: Floats

    def at(self, rows: Ints) -> "ByTask":
        return self if len(rows) == len(self.key) else ByTask._make(column[rows] for column in self)

    def scored_with(self, other: "ByTask") -> "ByTask":
        """Without the responses whose counterpart has no score: nothing says that it was left so by chance.

        A failure always has a score, so the responses opposite failures are weighed back to their true share.
        """
        opposite = (other.answered == 0).astype(np.intp)
        weight = self.weight * ((other.weight > 0) | (opposite > 0))
        stands_for = ratio(sums_by(opposite, self.answered > 0, 2), sums_by(opposite, weight > 0, 2))
        return self._replace(weight=weight * np.nan_to_num(stands_for)[opposite])

    def side(self, lowest: float, *, at_best: bool = False) -> Side:
        """With its failures, at their true share of these tasks."""
        score = self.at_best if at_best else self.score
        failures = self.failed * failure_weight(self.weight, self.answered)
        weight = self.weight + failures
        share = np.divide(failures, weight, out=np.zeros(len(weight)), where=weight > 0)
        return Side(score + share * (lowest - score), weight, self.judge)


def compare(field: Field, basis: Basis) -> list[Comparison]:
    """Every pair of models, with Holm's adjustment."""
    tasks = cache(lambda name: _by_task(field, field.rows[name], basis))

    def compared(a: str, b: str) -> Comparison:
        met = _head_to_head(field, basis, a, b) if field.measure.kind == "preference" else None
        return met if met and met.tasks else _paired(field, basis, (a, b), tasks(a), tasks(b))

    found = [compared(a, b) for a, b in combinations(field.rows, 2)]
    adjusted = holm([pair.p_value for pair in found])
    comparisons = []
    for pair, p in zip(found, adjusted, strict=True):
        first_ahead = ((pair.difference.value or 0) > 0) == field.measure.higher_is_better
        better = pair.models[0 if first_ahead else 1] if p is not None and p < SIGNIFICANCE else None
        comparisons.append(replace(pair, p_value=p, better=better))
    return comparisons


def _by_task(field: Field, rows: Ints, basis: Basis) -> ByTask:
    units, scores = field.measure.units, field.source(basis) or field.measure.human
    rows = rows[scores.population[rows]]
    keys, place = renumber((units.rival[rows] + 1).astype(np.int64) * (units.task.max() + 1) + units.task[rows])
    generations, row = np.bincount(place), np.zeros(len(keys), dtype=np.intp)
    row[place] = rows

    def mean(values: Floats | Mask) -> Floats:
        return sums_by(place, values, len(keys)) / generations

    answered, judge = units.answered[rows], np.zeros(len(keys))
    if basis == "corrected" and field.judge and not np.isnan(verdicts := field.judge.value[rows]).all():
        judge = mean(np.where(np.isnan(verdicts), np.nanmean(verdicts), verdicts))
    weight, known = scores.weight[rows] * answered, scores.weight[rows] > 0
    low, high = np.nan_to_num(scores.value[rows]), np.nan_to_num(scores.at_best[rows])
    floor = np.where(known, low, min(field.measure.points))
    ceiling = np.where(known, high, max(field.measure.points))
    if scores.gaps:
        floor = np.nan_to_num(scores.gaps.at_worst[rows], nan=0)
        ceiling = np.nan_to_num(scores.gaps.at_best[rows], nan=1)
    return ByTask(
        key=keys,
        task=units.task[row],
        cluster=units.cluster[row],
        score=np.nan_to_num(ratio(mean(weight * low), mean(weight))),
        at_best=np.nan_to_num(ratio(mean(weight * high), mean(weight))),
        weight=mean(weight),
        judge=judge,
        answered=mean(answered),
        missing=mean(answered * scores.missing(rows)),
        failed=mean(~answered * scores.weight[rows]),
        floor=mean(floor),
        ceiling=mean(ceiling),
    )


def _paired(field: Field, basis: Basis, models: tuple[str, str], a: ByTask, b: ByTask) -> Comparison:
    if not np.array_equal(a.key, b.key):
        _, in_a, in_b = np.intersect1d(a.key, b.key, assume_unique=True, return_indices=True)
        a, b = a.at(in_a), b.at(in_b)
    if (strict := basis == "judge_only" or field.design != "sample") and (a.missing.any() or b.missing.any()):
        a, b = a.scored_with(b), b.scored_with(a)
    lowest = field.measure.points[0]
    first, second = a.side(lowest), b.side(lowest)
    scored = (first.weight + second.weight > 0) | (basis == "corrected")
    used = np.flatnonzero(scored) if strict else slice(None)
    clusters = min(clusters_seen(x.cluster, x.answered > 0, x.weight > 0, x.failed > 0) for x in (a, b))
    corrected = basis == "corrected" and clusters >= ROUGH_BELOW

    def difference(first: Side, second: Side) -> Estimate:
        first, second = (Side._make(column[used] for column in side) for side in (first, second))
        found = paired_difference(
            first, second, a.cluster[used], corrected=corrected, share=field.measure.share
        )
        return resting_on(found, clusters, share=False)

    found = difference(first, second)
    p, ahead = difference_p(found), (found.value or 0) > 0
    higher, lower = (a, b) if ahead else (b, a)
    if p is not None:
        # No exact test gives less than the sign test on the clusters where the two differ at all.
        differ = np.any([x != y for x, y in zip(first, second, strict=True)], axis=0)
        p = max(p, sign_p(distinct(a.cluster[differ])))
    if p is not None and (lower.at_best != lower.score).any():
        # The lead has to hold even if every undecided outcome of the model behind is a pass.
        least = difference(higher.side(lowest), lower.side(lowest, at_best=True))
        p = max(p, difference_p(least) or 0) if (least.value or 0) > 0 else 1.0
    at_worst = _p_at_worst(higher, lower) if p is not None and basis == "judge_only" else None
    span = float(np.ptp(field.measure.points))
    return Comparison(
        models=models,
        tasks=distinct(a.task[scored]) if found.n else 0,
        difference=found.within((-span, span)),
        win_rate=None,
        p_value=p if at_worst is None else max(p or 0, at_worst),
        better=None,
        verdicts_missing=at_worst is not None,
    )


def _p_at_worst(higher: ByTask, lower: ByTask) -> float | None:
    """Of a lead, if every missing verdict went against it: a judge may refuse just one model's worst responses.

    None if few are missing. A task whose responses all lack a verdict was not asked.
    """
    responses, missing = higher.answered + lower.answered, higher.missing + lower.missing
    asked = (missing == 0) | (missing < responses)
    if not asked.any() or max(higher.missing[asked].mean(), lower.missing[asked].mean()) <= MAX_MISSING:
        return None
    return _p_of_lead((higher.floor - lower.ceiling)[asked], higher.cluster[asked])


def _p_of_lead(lead: Floats, cluster: Ints) -> float:
    least = mean_score(lead, cluster, share=False)
    return (difference_p(least) or 0) if (least.value or 0) > 0 else 1.0


def _p_of_wins_at_worst(field: Field, rows: Ints, *, ahead: bool) -> float | None:
    """The same for pairs: each that the judge was asked about, and did not answer, is the leader's loss."""
    assert field.judge and field.judge.asked is not None
    rows = rows[field.judge.asked[rows]]
    wins = field.judge.value[rows] if ahead else 1 - field.judge.value[rows]
    if np.isnan(wins).mean() <= MAX_MISSING:
        return None
    return _p_of_lead(2 * np.nan_to_num(wins) - 1, field.measure.units.cluster[rows])


def _p_of_wins(lead: Estimate) -> float | None:
    """The score test, with the error of an even contest. It agrees with the win rate's Wilson interval."""
    if lead.value is None or lead.low is None:
        return None
    if (se := lead.se or 0) < NO_SPREAD or abs(lead.value) == 1:
        return difference_p(replace(lead, reason="no_spread"))
    return difference_p(replace(lead, se=se / (1 - lead.value**2) ** 0.5))


def _head_to_head(field: Field, basis: Basis, a: str, b: str) -> Comparison:
    """The difference is the share of wins less the share of losses."""
    units, own = field.measure.units, field.rows[a]
    rows = own[units.rival[own] == units.model[field.rows[b][0]]]
    wins = field.estimate(rows, basis)
    if wins.value is None and basis == "corrected":
        basis, wins = "human", field.estimate(rows, "human")
    value, low, high = (None if x is None else 2 * x - 1 for x in (wins.value, wins.low, wins.high))
    lead = replace(wins, value=value, low=low, high=high, se=wins.se and 2 * wins.se)
    p = _p_of_wins(lead)
    guarded = p is not None and basis == "judge_only"
    at_worst = _p_of_wins_at_worst(field, rows, ahead=(value or 0) > 0) if guarded else None
    return Comparison(
        models=(a, b),
        tasks=distinct(units.task[field.counted(rows, basis)]),
        difference=lead,
        win_rate=wins,
        p_value=p if at_worst is None else max(p or 0, at_worst),
        better=None,
        verdicts_missing=at_worst is not None,
    )


def _wins(comparisons: list[Comparison]) -> list[tuple[str, str]]:
    """Each winner, with the model that it beats."""
    return [(pair.better, pair.models[pair.models[0] == pair.better]) for pair in comparisons if pair.better]


def circles(comparisons: list[Comparison]) -> list[list[str]]:
    """The groups of models whose wins lead from any one of them to every other, and so give no order."""
    from scipy.sparse.csgraph import connected_components

    wins = _wins(comparisons)
    place = {name: number for number, name in enumerate(dict.fromkeys(name for win in wins for name in win))}
    beats = np.zeros((len(place), len(place)), dtype=bool)
    for winner, loser in wins:
        beats[place[winner], place[loser]] = True
    count, group = connected_components(beats, connection="strong")
    groups = ([name for name in place if group[place[name]] == number] for number in range(count))
    return [names for names in groups if len(names) > 1]


def ranks(comparisons: list[Comparison]) -> dict[str, tuple[int, int]]:
    """From the best place to the worst: a model is behind those that beat it, and ahead of those it beats."""
    compared = {name for pair in comparisons if pair.difference.value is not None for name in pair.models}
    best, worst = dict.fromkeys(compared, 1), dict.fromkeys(compared, len(compared))
    circle = {name: names for names in circles(comparisons) for name in names}
    for winner, loser in _wins(comparisons):
        if loser not in circle.get(winner, ()):
            worst[winner] -= 1
            best[loser] += 1
    return {name: (best[name], worst[name]) for name in compared}


def leads(comparisons: list[Comparison]) -> dict[str, float]:
    """Each model's mean difference from the others. An opponent's win rate against itself would be a half."""
    gaps: dict[str, list[float]] = {}
    for pair in comparisons:
        if pair.difference.value is not None:
            gap = pair.difference.value / (2 if pair.win_rate else 1)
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
