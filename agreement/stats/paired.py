"""Two models' difference on their common tasks (Miller, "Adding Error Bars to Evals", 2024).

Where the same tasks are rated for both, its value is `mean_score` or `corrected_score` of the differences.
A sample of items seldom draws both responses to a task, so each side keeps its own weights, and the
jackknife over the shared clusters does the pairing.
"""

from typing import NamedTuple

import numpy as np

from agreement.stats.jackknife import ROUGH_BELOW, Floats, Ints, Jackknife, distinct, p_value, ratio
from agreement.stats.results import Estimate
from agreement.stats.scores import corrected_mean, judge_weight, unseen_variance, widened


class Side(NamedTuple):
    """One model, task by task. No value is NaN, and `weight` is 0 where there is no score."""

    score: Floats
    weight: Floats
    judge: Floats


def paired_difference(first: Side, second: Side, cluster: Ints, *, corrected: bool, share: bool) -> Estimate:
    """The first less the second. The side with fewer scored clusters sets the degrees of freedom."""
    counted = min((side.weight > 0 for side in (first, second)), key=lambda mask: distinct(cluster[mask]))
    if not counted.any():
        return Estimate(reason="no_overlap")
    corrected = corrected and distinct(cluster[counted]) >= ROUGH_BELOW
    trust = _trust(first, second, cluster) if corrected else 0.0
    knife = Jackknife(cluster)
    a, b = (corrected_mean(knife, side.score, side.judge, side.weight, trust) for side in (first, second))
    found = knife.estimate(a - b, counted=counted)
    if not (corrected and share):
        return found
    unseen = sum(unseen_variance(side.score - trust * side.judge, side.weight) for side in (first, second))
    return widened(found, unseen, "plain")


def _trust(first: Side, second: Side, cluster: Ints) -> float:
    """λ for the difference: both sides' deviations from their own means, with opposite signs."""
    parts = [
        (
            sign * (side.score - np.average(side.score, weights=side.weight)),
            sign * (side.judge - np.average(side.judge, weights=side.weight)),
            ratio(side.weight, side.weight.mean()),
        )
        for sign, side in ((1, first), (-1, second))
    ]
    human, judge, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
    return judge_weight(human, judge, np.tile(cluster, 2), weight)


def sign_p(clusters: int) -> float:
    """The two-sided sign test, if this many clusters differ and all the same way."""
    return min(0.5 ** (clusters - 1), 1)


def difference_p(difference: Estimate) -> float | None:
    """Two-sided. The same difference in every cluster has no standard error, and takes the sign test."""
    if difference.reason == "no_spread":
        return sign_p(difference.clusters) if abs(difference.value or 0) > 1e-9 else 1.0
    return p_value(difference)
