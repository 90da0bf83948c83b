"""Mean scores, and scores corrected by a judge: PPI++ (Angelopoulos, Duchi and Zrnic, 2023), by cluster.

A score of NaN is missing. For two models' paired difference, pass the differences on their common tasks.
"""

import numpy as np

from agreement.stats.jackknife import ROUGH_BELOW, Floats, Ints, Jackknife, ratio
from agreement.stats.results import Estimate, Reason


def mean_score(
    score: Floats, cluster: Ints, weight: Floats | None = None, *, share: bool, empty: Reason = "no_ratings"
) -> Estimate:
    """The weighted mean of the units that have a score and a weight. A `share` runs from 0 to 1."""
    weight = np.ones(len(score)) if weight is None else weight
    used = ~np.isnan(score) & (weight > 0)
    knife = Jackknife(cluster[used], weight[used])
    return knife.estimate(knife.mean(score[used]), form="share" if share else "plain", empty=empty)


def corrected_score(human: Floats, judge: Floats, cluster: Ints, weight: Floats, *, share: bool) -> Estimate:
    """Pass every unit that the sample speaks for. `weight` is 1/π where it was rated, and else 0."""
    rated = ~np.isnan(human) & (weight > 0)
    if not rated.any():
        return Estimate(reason="no_ratings")
    if np.isnan(judge).all():
        return Estimate(n=int(rated.sum()), reason="no_verdicts")
    f = np.where(np.isnan(judge), np.nanmean(judge), judge)
    y, w = np.where(rated, human, 0), np.where(rated, weight, 0)
    knife = Jackknife(cluster)
    theta = corrected_mean(knife, y, f, w, judge_weight(y, f, cluster, w))
    estimate = knife.estimate(theta, form="share" if share else "plain", counted=rated)
    if estimate.clusters < ROUGH_BELOW:
        return Estimate(n=estimate.n, clusters=estimate.clusters, reason="too_few_clusters")
    return estimate


def corrected_mean(knife: Jackknife, human: Floats, judge: Floats, weight: Floats, trust: float) -> Floats:
    """The corrected score and its replicates. No value is NaN, and `weight` is 0 where unrated."""
    return trust * knife.mean(judge) + ratio(knife.total(weight * (human - trust * judge)), knife.total(weight))


def judge_weight(human: Floats, judge: Floats, cluster: Ints, weight: Floats) -> float:
    """λ: the slope of the clusters' human scores on their judge scores, kept between 0 and 1."""
    a, b = (np.bincount(cluster, weight * (x - np.average(x, weights=weight))) for x in (human, judge))
    return float(np.clip(np.nan_to_num(ratio(a @ b, b @ b)), 0, 1))
