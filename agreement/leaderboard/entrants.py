"""The models on a board, and their scores on any part of its measure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreement.leaderboard.measures import Measure, Scores
from agreement.leaderboard.schema import Basis
from agreement.selection import Design
from agreement.stats.jackknife import ROUGH_BELOW, Floats, Ints, Mask, distinct, with_interval
from agreement.stats.results import Estimate, NoValue
from agreement.stats.scores import corrected_score, mean_score, often_blank, on_scale


def failure_weight(weight: Floats, responses: Floats | Mask) -> float:
    """Every failure is known, and only some responses are scored: a failure weighs as one response does.

    So where there are responses and none is scored, the failures alone are no score.
    """
    return float(weight.sum() / responses.sum()) if responses.any() else 1.0


def clusters_seen(cluster: Ints, responses: Mask, scored: Mask, failed: Mask) -> int:
    """Failures are known without being read, so theirs count only in the share of responses that is scored."""
    read = distinct(cluster[scored])
    rest = distinct(cluster[scored | failed]) - read
    return read + (int(rest * scored.sum() // (responses | scored).sum()) if responses.any() else rest)


def resting_on(found: Estimate, clusters: int, *, share: bool) -> Estimate:
    """With the interval, or the lack of one, that this many clusters give."""
    if found.value is None or clusters >= found.clusters:
        return found
    se = np.nan if found.se is None else found.se
    return with_interval(found.value, se, n=found.n, clusters=clusters, form="share" if share else "plain")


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
        """Of one model's rows, among which its failures keep their true share."""
        weight, answered = scores.weight[rows], self.measure.units.answered[rows]
        if answered.any() and not weight[answered].any():
            return np.zeros_like(weight)
        failure = failure_weight(weight[answered], answered & scores.population[rows])
        return np.where(answered, weight, weight * failure)

    def counted(self, rows: Ints, basis: Basis) -> Ints:
        """Those of one model's rows that its score rests on."""
        scores = self.source(basis) or self.measure.human
        if basis == "corrected":
            return rows[scores.population[rows]]
        return rows[self.weight(scores, rows) > 0]

    def seen(self, scores: Scores, rows: Ints) -> int:
        """The clusters that one model's interval rests on."""
        units, known = self.measure.units, scores.weight[rows] > 0
        answered = units.answered[rows]
        responses = answered & scores.population[rows]
        return clusters_seen(units.cluster[rows], responses, known & answered, known & ~answered)

    def mean(self, scores: Scores, rows: Ints) -> Estimate:
        empty: NoValue = "no_ratings" if scores is self.measure.human else "no_verdicts"
        if scores.gaps and (scores.gaps.share[rows] < 1)[self.measure.units.answered[rows]].any():
            empty = "few_generations"
        found = mean_score(
            scores.value[rows],
            self.measure.units.cluster[rows],
            self.weight(scores, rows),
            share=self.measure.share,
            empty=empty,
            chance=None if scores.chance is None else scores.chance[rows],
        )
        return on_scale(
            resting_on(found, self.seen(scores, rows), share=self.measure.share), self.measure.points
        )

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
        skipped = scores.blank is not None and often_blank(scores.blank[rows], scores.weight[rows] > 0)
        if self.judge is None or skipped or not self.correctable:
            return Estimate(reason="no_judge" if self.judge is None else "unknown_selection")
        rows = rows[scores.population[rows]]
        found = corrected_score(
            scores.value[rows],
            self.judge.value[rows],
            units.cluster[rows],
            self.weight(scores, rows),
            share=self.measure.share,
        )
        clusters = self.seen(scores, rows)
        if found.value is not None and clusters < ROUGH_BELOW:
            return Estimate(n=found.n, clusters=clusters, reason="too_few_clusters")
        return on_scale(resting_on(found, clusters, share=self.measure.share), self.measure.points)

    @cached_property
    def common_tasks(self) -> Mask:
        """The tasks that every model here answered."""
        task = self.measure.units.task
        size = int(task.max()) + 1
        answers = sum(
            (np.bincount(task[own], minlength=size) > 0 for own in self.rows.values()), np.zeros(size)
        )
        return answers == max(len(self.rows), 1)
