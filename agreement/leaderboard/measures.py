"""Each axis of the leaderboard as numbers: what people and each judge give every response."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from agreement.labels import Labels
from agreement.leaderboard.all_pass import UNDECIDED, checks_per_item, of_verdicts, outcomes
from agreement.selection import Selection, tasks_spoken_for
from agreement.stats.jackknife import Floats, Ints, Mask, ratio, renumber, sums_by
from agreement.tables import Tables
from annotation.rubric.kinds import Checklist, Criterion, Preference, Scale
from annotation.rubric.scores import Composite, Mean, PassAtK, PassRate, Score, WeightedShare, all_scores

# A judge's place in `Tables.judges`, or None for people.
Source = int | None


class Units(NamedTuple):
    """What is scored: a response, one side of a pair, or for pass@k all of a task's generations."""

    model: Ints
    # The other model of a pair, else -1.
    rival: Ints
    task: Ints
    cluster: Ints
    # False for a failed generation, or a task left unanswered.
    answered: Mask
    not_final: Mask
    second_look: Mask


class Gaps(NamedTuple):
    """The generations of a task that have no score, and its pass@k if they all failed, or all passed."""

    share: Floats
    at_worst: Floats
    at_best: Floats


class Scores(NamedTuple):
    """NaN and no weight where there is no score. `at_best` is higher where an outcome is undecided."""

    value: Floats
    at_best: Floats
    # A failure has 1 if it counts. Its weight depends on the responses that it is averaged with.
    weight: Floats
    # The units that the scores speak for, scored or not.
    population: Mask
    # For people's scores: `Selection.chance`.
    chance: Floats | None = None
    # For a judge's scores of pairs: it was asked about the unit's task, whether or not it answered.
    asked: Mask | None = None
    # For pass@k, whose unit can have a score though some of its generations have none.
    gaps: Gaps | None = None
    # Two rows: the checks whose answers are in the unit's score, and all its checks.
    checks: Floats | None = None
    # For people's scores: the unit was rated, but the answers that would give it a score were left blank.
    blank: Mask | None = None

    def missing(self, rows: Ints) -> Floats:
        """The share of each unit's responses that have no score."""
        return self.gaps.share[rows] if self.gaps else (self.weight[rows] == 0).astype(float)


@dataclass(frozen=True)
class Measure:
    key: str
    kind: str
    criteria: tuple[str, ...]
    share: bool
    # No score lies outside the range of these.
    points: tuple[float, ...]
    higher_is_better: bool
    units: Units
    human: Scores
    judges: tuple[Scores, ...]


def measures_of(tables: Tables, selection: Selection) -> list[Measure]:
    """The derived scores, then the criteria that no derived score restates."""
    spec = tables.spec
    scores = all_scores(spec.criteria, spec.scores)
    restated = {score.of for score in scores if isinstance(score, PassRate)}
    plain = [c for c in spec.criteria if c.points and not isinstance(c, Checklist) and c.key not in restated]
    measures = [_derived(tables, selection, score) for score in scores]
    measures += [_plain(tables, selection, criterion) for criterion in plain]
    return [measure for measure in measures if len(measure.units.model)]


def _units(tables: Tables, selection: Selection, criteria: tuple[str, ...], rows: Ints) -> Units:
    items, pending = tables.items, np.zeros(len(tables.items), dtype=bool)
    for key in criteria:
        labels = tables.criteria[key]
        pending[labels.item[labels.final < 0]] = True
    return Units(
        model=items.model[rows],
        rival=items.model_b[rows],
        task=items.task[rows],
        cluster=items.cluster[rows],
        answered=~items.failed[rows],
        not_final=(pending & (selection.weight > 0))[rows],
        second_look=items.second_look[rows],
    )


def _points(labels: Labels, source: Source) -> Floats:
    return labels.human_score() if source is None else labels.judge_score(source)


def _weights(selection: Selection, source: Source) -> Floats:
    return selection.weight if source is None else selection.judge_weight


def _plain(tables: Tables, selection: Selection, criterion: Criterion) -> Measure:
    """A criterion's own mean, as the report gives it: a failed generation has no answer to it."""
    items, labels, pairs = tables.items, tables.criteria[criterion.key], isinstance(criterion, Preference)
    fits = (items.model_b >= 0) & (items.model != items.model_b) if pairs else items.model_b < 0
    rows = np.flatnonzero(selection.inside & ~items.failed & fits)
    units = _units(tables, selection, (criterion.key,), rows)
    if pairs:
        mirror = units._replace(model=units.rival, rival=units.model)
        units = Units(*(np.concatenate(sides) for sides in zip(units, mirror, strict=True)))

    def scores(source: Source) -> Scores:
        value = _points(labels, source)[rows]
        weight = np.where(np.isnan(value), 0, _weights(selection, source)[rows])
        if pairs:
            value, weight = np.concatenate([value, 1 - value]), np.tile(weight, 2)
        if source is None:
            item = np.tile(rows, 1 + pairs)
            blank = (selection.weight[item] > 0) & np.isnan(value)
            return Scores(value, value, weight, selection.population[item], selection.chance[item], blank=blank)
        asked = _tasks_asked(tables, source)[units.task] if pairs else None
        return Scores(value, value, weight, np.ones(len(value), dtype=bool), asked=asked)

    return Measure(
        key=criterion.key,
        kind=criterion.kind,
        criteria=(criterion.key,),
        share=not isinstance(criterion, Scale),
        points=tuple(labels.points.tolist()),
        higher_is_better=_rises(labels),
        units=units,
        human=scores(None),
        judges=tuple(scores(judge) for judge in range(len(tables.judges))),
    )


def _tasks_asked(tables: Tables, judge: int) -> Mask:
    called = np.concatenate(list(tables.judges[judge].statuses.values()))
    return np.bincount(tables.items.task[called], minlength=len(tables.items)) > 0


def _rises(labels: Labels) -> bool:
    return bool((labels.merit == labels.points).all())


def _derived(tables: Tables, selection: Selection, score: Score) -> Measure:
    """A derived score is earned, so a failed generation gets the lowest."""
    items, first = tables.items, tables.criteria[score.sources[0]]
    criteria = (*score.sources, score.requires) if score.requires else score.sources
    asked = np.all([checks_per_item(tables.criteria[key], len(items)) > 0 for key in score.sources], axis=0)
    rows = np.flatnonzero(selection.inside & asked & (items.model_b < 0))
    units = _units(tables, selection, criteria, rows)
    if score.every_task:
        units = _with_unanswered_tasks(units)
    lowest = first.points[0] if isinstance(score, Mean) else 0.0

    def of_units(column: Floats | Mask) -> Floats:
        return np.pad(column[rows].astype(float), (0, len(units.model) - len(rows)))

    def scores(source: Source) -> Scores:
        low, high = (
            np.where(units.answered, of_units(bound), lowest)
            for bound in _item_scores(tables, score, source, lowest)
        )
        weight = of_units(_weights(selection, source)) * (units.answered & ~np.isnan(low))
        population, chance, blank = np.ones(len(weight), dtype=bool), None, None
        if source is None:
            failures = tasks_spoken_for(tables, selection.inside, selection.population)[units.task]
            population = np.where(units.answered, of_units(selection.population) > 0, failures)
            chance, blank = of_units(selection.chance), (of_units(selection.weight) > 0) & np.isnan(low)
        given, every = map(of_units, _checks_answered(tables, score, source))
        checks = np.array([given * (weight > 0), every]) * units.answered if every.any() else None
        weight[~units.answered & population] = weight.any()
        return Scores(low, high, weight, population, chance, checks=checks, blank=blank)

    measure = Measure(
        key=score.key,
        kind=score.kind,
        criteria=criteria,
        share=not isinstance(score, Mean),
        points=tuple(first.points.tolist()) if isinstance(score, Mean) else (0, 1),
        higher_is_better=not isinstance(score, Mean) or _rises(first),
        units=units,
        human=scores(None),
        judges=tuple(scores(judge) for judge in range(len(tables.judges))),
    )
    if not isinstance(score, PassAtK):
        return measure
    # A sample takes only some of a task's generations, and perhaps the likeliest to fail.
    if selection.design == "sample":
        measure = replace(measure, human=measure.human._replace(weight=np.zeros(len(units.model))))
    return _by_task(measure, score)


def _with_unanswered_tasks(units: Units) -> Units:
    (models, model), (tasks, task) = renumber(units.model), renumber(units.task)
    absent = np.ones((len(models), len(tasks)), dtype=bool)
    absent[model, task] = False
    cluster = np.zeros(len(tasks), dtype=np.intp)
    cluster[task] = units.cluster
    model, task = np.nonzero(absent)
    no = np.zeros(len(task), dtype=bool)
    extra = Units(models[model], np.full(len(task), -1), tasks[task], cluster[task], no, no, no)
    return Units(*(np.concatenate(parts) for parts in zip(units, extra, strict=True)))


def _checks_answered(tables: Tables, score: Score, source: Source) -> Floats:
    """Two rows over the items: the checks that have an answer, and all the checks."""
    counts = np.zeros((2, size := len(tables.items)))
    for labels in (tables.criteria[key] for key in score.sources):
        if isinstance(labels.criterion, Checklist):
            counts[0] += sums_by(labels.item, ~np.isnan(_points(labels, source)), size)
            counts[1] += checks_per_item(labels, size)
    return counts


def _item_scores(tables: Tables, score: Score, source: Source, lowest: float) -> Floats:
    """Two rows over the items: the score with undecided outcomes as fails, and as passes."""
    size, parts = len(tables.items), [tables.criteria[key] for key in score.sources]
    if isinstance(score, Composite):
        shares = [_share_of_maximum(part, source, size, average=score.average_raters) for part in parts]
        value = np.average(
            np.broadcast_arrays(*shares), axis=0, weights=[score.weights[key] for key in score.sources]
        )
    elif isinstance(score, Mean):
        value = np.mean([_points(part, source) for part in parts], axis=0)
    elif isinstance(score, WeightedShare) or not isinstance(parts[0].criterion, Checklist):
        value = _share_of_maximum(parts[0], source, size)
    else:
        value = _all_pass(parts[0], source, size)
    bounds = np.broadcast_to(value, (2, size))
    if not score.requires:
        return bounds
    met = _share_of_maximum(tables.criteria[score.requires], source, size)
    return np.where(met == 0, lowest, lowest + met * (bounds - lowest))


def _checks(labels: Labels, source: Source) -> Floats:
    """People's answer to a check is its final label, else their majority. A tie is half."""
    points = _points(labels, source)
    return (np.sign(points - 0.5) + 1) / 2 if source is None else points


def _share_of_maximum(labels: Labels, source: Source, size: int, *, average: bool = False) -> Floats:
    """A checklist gives two rows: with unanswered checks failed, and passed. They may hide failures."""
    if isinstance(labels.criterion, Checklist):
        passed, weight = _checks(labels, source), labels.check_weight
        begun = sums_by(labels.item, ~np.isnan(passed), size) > 0
        earned = [sums_by(labels.item, weight * np.nan_to_num(passed, nan=gap), size) for gap in (0, 1)]
        return ratio(np.array(earned), sums_by(labels.item, weight, size) * begun)
    points = _points(labels, source)
    if average and source is None and isinstance(labels.criterion, Scale):
        points = np.where(labels.ruling >= 0, points, labels.mean(labels.counts))
    low, high = labels.points.min(), labels.points.max()
    if not _rises(labels):
        return (high - points) / (high - low)
    return (points - min(low, 0)) / (high - min(low, 0))


def _all_pass(labels: Labels, source: Source, size: int) -> Floats:
    """A judge's repeats are each judged whole, and then averaged."""
    if source is None:
        outcome = outcomes(labels.item, _checks(labels, None), checks_per_item(labels, size))
        return np.array([np.floor(outcome), np.ceil(outcome)])
    row, outcome = of_verdicts(labels, source)
    item = labels.item[labels.verdicts[source].unit[row]]
    passes = [sums_by(item, passed, size) for passed in (outcome > UNDECIDED, outcome >= UNDECIDED)]
    return ratio(np.array(passes), np.bincount(item, minlength=size))


def pass_at_k(n: Floats, c: Floats, k: int) -> Floats:
    """1 − C(n−c, k) / C(n, k) (Chen et al., 2021); NaN with fewer than k generations."""
    all_fail = np.ones(len(n))
    for drawn in range(k):
        all_fail *= ratio(np.maximum(n - c - drawn, 0), n - drawn)
    return np.where(n >= k, 1 - all_fail, np.nan)


def _by_task(measure: Measure, score: PassAtK) -> Measure:
    """From generations to tasks. A generation that has no score is not one of its task's n."""
    units, k = measure.units, score.k
    groups, group = renumber(units.model.astype(np.int64) * (int(units.task.max(initial=0)) + 1) + units.task)
    row = np.zeros(len(groups), dtype=np.intp)
    row[group] = np.arange(len(group))

    def count(mask: Mask) -> Floats:
        return sums_by(group, mask, len(groups))

    answered = count(units.answered) > 0
    # No verdict could give the other tasks a score, so they are as if the model had not been set them.
    enough = (np.bincount(group) >= k) | (~answered & score.every_task)

    def scores(each: Scores) -> Scores:
        scored = each.weight > 0
        unscored = count(units.answered & ~scored)
        missing = unscored / np.maximum(count(units.answered), 1)
        # Every failure is known, so a task's failures count in the share of its responses that is scored.
        n = (count(scored) - missing * count(scored & ~units.answered)).round(9)
        n = np.where(~answered & (n > 0), np.maximum(n, k), n)
        passed, may_pass = count(scored & (each.value > UNDECIDED)), count(scored & (each.at_best >= UNDECIDED))
        value, whole = pass_at_k(n, passed, k), np.where(answered, count(scored) + unscored, n)
        gaps = Gaps(
            share=missing,
            at_worst=pass_at_k(whole, passed, k),
            at_best=pass_at_k(whole, may_pass + unscored, k),
        )
        weight = (np.isfinite(value) & enough).astype(float)
        checks = None if each.checks is None else sums_by(group, each.checks.T, len(groups)).T
        return Scores(value, pass_at_k(n, may_pass, k), weight, enough, gaps=gaps, checks=checks)

    tasks = Units._make(column[row] for column in units)._replace(
        answered=answered, not_final=count(units.not_final) > 0, second_look=np.zeros(len(row), dtype=bool)
    )
    return replace(measure, units=tasks, human=scores(measure.human), judges=tuple(map(scores, measure.judges)))
