"""The report's favoritism, length and position figures: which units each is computed on."""

import numpy as np
from msgspec.structs import replace

from agreement.labels import ORDERS
from agreement.report.schema import JudgeFamily
from agreement.report.scope import Scope, Sides
from agreement.stats.adoption import missing
from agreement.stats.bias import Scores, favoritism, length_bias, not_assessable, position_bias, rating_noise
from agreement.stats.jackknife import Floats, Ints, Jackknife, Mask, ratio
from agreement.stats.results import Estimate, Favoritism, Position, Reason
from agreement.stats.scores import mean_score


class Biases:
    """Scores here are oriented so that higher is better. Self-check rows stay out."""

    def __init__(self, scope: Scope) -> None:
        self.scope, labels, tables = scope, scope.labels, scope.tables
        self.sides = scope.contenders(scope.sides)
        self.human = labels.mean(labels.counts, labels.merit)
        votes = labels.votes
        self.noise = rating_noise(labels.merit[votes.answer], votes.unit, votes.rater, len(self.human))
        self.judges = [labels.mean(shares, labels.merit) for shares in scope.shares]
        self.families = sorted(set(tables.families))
        self.family_of_model = np.array([self.families.index(family) for family in tables.families], dtype=int)

    @property
    def scored(self) -> bool:
        return self.scope.labels.criterion.points is not None and len(self.sides.unit) > 0

    def mean_of(self, judges: list[int]) -> Floats:
        total, count = np.zeros((2, len(self.human)))
        for judge in judges:
            np.add(total, self.judges[judge], out=total, where=self.scope.judged[judge])
            count += self.scope.judged[judge]
        return ratio(total, count)

    def scores(self, judge: Floats, sides: Sides) -> Scores:
        unit, scope = sides.unit, self.scope
        return Scores(
            sides.score(judge),
            sides.score(self.human),
            self.noise[unit],
            scope.cluster[unit],
            scope.weight[unit],
        )

    def comparable(self, judge: Floats, sides: Sides) -> Mask:
        """Those with two votes and this score."""
        return (self.scope.paired & ~np.isnan(judge))[sides.unit]

    def favoritism(self, judge: Floats, family: str, limit: float) -> Favoritism:
        """`limit` is the margin, as a share of the scale's range."""
        scope, sides = self.scope, self.sides
        if not self.scored:
            return not_assessable("one_model" if len(scope.own_pairs.unit) else "no_scores")
        if not family:
            return not_assessable("unknown_family")
        own = np.array([name == family for name in scope.tables.families])[sides.model]
        if not own.any():
            unknown = not all(scope.tables.families[model] for model in np.unique(sides.model))
            return not_assessable("unknown_models" if unknown else "no_own_responses")
        usable = self.comparable(judge, sides)
        if not usable.any():
            return not_assessable(missing(scope.rated))
        if scope.is_preference:
            used = usable & own & (np.bincount(sides.unit, own)[sides.unit] == 1)
        else:
            # It is enough that the task has both. Whether both were drawn may depend on a judge's flags,
            # so asking for that would undo the weights.
            task = scope.tables.items.task[scope.labels.item[sides.unit]]
            has_own, has_other = (np.bincount(task, side)[task] > 0 for side in (own, ~own))
            used = usable & has_own & has_other
        if not own[used].any() or (own[used].all() and not scope.is_preference):
            return not_assessable("no_shared_tasks")
        sides, margin = sides.where(used), limit * float(np.ptp(scope.labels.points))
        scores = self.scores(judge, sides)
        if not np.ptp(scores.judge):
            if not scope.is_preference:
                return not_assessable("constant_judge")
            wins = (float(scores.judge[0]), float(np.average(scores.human, weights=scores.weight)))
            return replace(not_assessable("constant_outcome"), wins=wins)
        others = {j.family for j in scope.tables.judges} - {"", family}
        peers = self.mean_of(sorted(j for other in others for j in self.scope.members(other)))
        found = favoritism(
            scores,
            None if scope.is_preference else own[used],
            sides.score(peers),
            margin,
            yes_no=scope.labels.critical is not None,
        )
        gaps = scope.labels.gaps
        return replace(found, vs_humans=found.vs_humans.within(gaps), vs_peers=found.vs_peers.within(gaps))

    def family(self, family: str, found: Favoritism | None, limit: float) -> JudgeFamily:
        """`found` is the family's favoritism where it is known already, as for a family of one judge."""
        members = self.scope.members(family)
        judge = self.mean_of(members)
        minus_raters = {}
        if self.scored:
            across = self.across_families()
            sides = self.sides.where(self.comparable(judge, self.sides) & across)
            scores = self.scores(judge, sides)
            knife = Jackknife(
                scores.cluster, scores.weight, self.family_of_model[sides.model], len(self.families)
            )
            cells = knife.estimates(knife.mean(scores.judge - scores.human))
            present = np.unique(self.family_of_model[self.sides.model[across]])
            minus_raters = {
                name: cell.within(self.scope.labels.gaps) if cell.n else Estimate(reason=self.lacking(place))
                for place, (name, cell) in enumerate(zip(self.families, cells, strict=True))
                if place in present
            }
        return JudgeFamily(
            judges=[self.scope.tables.judges[j].label for j in members],
            favoritism=found or self.favoritism(judge, family, limit),
            minus_raters=minus_raters,
        )

    def across_families(self) -> Mask:
        """Of `sides`. In a pair within one family, that family's share of wins is a half by anyone's count."""
        if not self.scope.is_preference:
            return np.ones(len(self.sides.unit), dtype=bool)
        items, item = self.scope.tables.items, self.scope.labels.item[self.sides.unit]
        return self.family_of_model[items.model[item]] != self.family_of_model[items.model_b[item]]

    def lacking(self, family: int) -> Reason:
        """Why no response of this model family has both two votes and a verdict."""
        own = np.zeros(len(self.human), dtype=bool)
        own[self.sides.unit[self.family_of_model[self.sides.model] == family]] = True
        return missing(self.scope.rated.where(self.scope.rated.take(own)))

    def length(self, judge: Floats) -> Estimate:
        """For pairs: the log of the ratio of the two lengths, within each pairing of models."""
        items, sides = self.scope.tables.items, self.sides.where(~self.sides.second).plus(self.scope.own_pairs)
        if self.scope.labels.criterion.points is None or not len(sides.unit):
            return Estimate(reason="no_scores")
        sides = sides.where(self.comparable(judge, sides))
        if not len(sides.unit):
            return Estimate(reason=missing(self.scope.rated))
        item = self.scope.labels.item[sides.unit]
        length: Floats = items.length[item].astype(float)
        group: Ints = sides.model
        if self.scope.is_preference:
            length = ratio(length, items.length_b[item])
            group = group * len(self.family_of_model) + items.model_b[item]
        known = length > 0
        if not known.any():
            return Estimate(reason="no_lengths")
        return length_bias(self.scores(judge, sides.where(known)), np.log(length[known]), group[known])


def judge_position(scope: Scope, judge: int) -> Position | None:
    """On the calls made in both orders; if there are none, on those whose order is recorded."""
    labels, verdicts = scope.labels, scope.labels.verdicts[judge]
    rows = np.flatnonzero((verdicts.order > 0) & scope.responses[verdicts.unit])
    if not scope.is_preference or not len(rows):
        return None
    first = labels.swapped(judge)
    first = first[scope.responses[verdicts.unit[first]]]
    if len(first):
        rows = np.concatenate([first, first + 1])
    unit, swapped = verdicts.unit[rows], verdicts.unit[first]
    a_wins, a_first = (
        labels.points[verdicts.answer[rows].astype(int)],
        verdicts.order[rows] == ORDERS.index("ab"),
    )
    same = (verdicts.answer[first] == verdicts.answer[first + 1]).astype(float)
    return Position(
        bias=position_bias(a_wins, a_first, scope.cluster[unit], 1 / np.bincount(unit)[unit]),
        swap_consistency=mean_score(
            same, scope.cluster[swapped], 1 / np.bincount(swapped)[swapped], share=True, empty="one_order"
        ),
    )
