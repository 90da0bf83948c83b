"""Mean scores, and scores corrected by a judge: PPI++ (Angelopoulos, Duchi and Zrnic, 2023), by cluster.

A score of NaN is missing. For two models' paired difference, pass the differences on their common tasks.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from agreement.stats.jackknife import (
    MIN_CLUSTERS,
    NO_SPREAD,
    ROUGH_BELOW,
    Floats,
    Form,
    Ints,
    Jackknife,
    Mask,
    ratio,
    row_sums,
    t_quantile,
    wilson,
    with_interval,
)
from agreement.stats.results import Estimate, Reason

# An enriched sample has two probabilities, and two such samples have four between them.
MOST_STRATA = 4
# How much more of all the units than of the rated ones may lack a verdict, beyond chance.
MOST_UNJUDGED = 0.05
# The least spread, in cases, that a sample of a share is taken to have. See `unseen_variance`.
HALF_A_CASE = 0.5


def mean_score(
    score: Floats,
    cluster: Ints,
    weight: Floats | None = None,
    *,
    share: bool,
    empty: Reason = "no_ratings",
    chance: Floats | None = None,
) -> Estimate:
    """The weighted mean of the units that have a score and a weight. A `share` runs from 0 to 1.

    `chance` is each unit's probability of selection, drawn or not, and 0 where that is unknown.
    """
    weight = np.ones(len(score)) if weight is None else weight
    used = ~np.isnan(score) & (weight > 0)
    knife = Jackknife(cluster[used], weight[used])
    form: Form = "share" if share else "plain"
    mean = knife.estimate(knife.mean(score[used]), form=form, empty=empty)
    if chance is None or mean.value is None or not mean.se or not chance[used].all():
        return mean
    frame = chance > 0
    se = stratified_error(mean.value, score[frame], cluster[frame], used[frame], chance[frame])
    if not se:
        return mean
    return widened(replace(mean, se=se), share * unseen_variance(score[frame], (weight * used)[frame]), form)


def on_scale(score: Estimate, points: Sequence[float]) -> Estimate:
    """With Wilson's bounds on its share of the range. Near an end of a scale, even bounds flatter."""
    score, lowest, span = score.within(points), min(points), max(points) - min(points)
    if score.value is None or score.low is None or not score.se or not span:
        return score
    bounds = wilson((score.value - lowest) / span, score.se / span, t_quantile(score.df), score.clusters)
    low, high = (lowest + span * bound for bound in bounds)
    return replace(score, low=min(low, score.value), high=max(high, score.value))


def unseen_variance(rest: Floats, weight: Floats) -> float:
    """What a score's variance lacks where the sample, by luck, holds no defect that the judges missed.

    `rest` is what the strata or the judge leave unexplained, and `weight` is 0 where it is unrated. The units
    that stand for the most others then show no spread, and the estimate would claim a census's precision.
    """
    heaviest = np.isclose(weight, weight.max())
    seen = float(rest[heaviest].var() * heaviest.sum())
    return max(HALF_A_CASE - seen, 0) * float((weight.max() / weight.sum()) ** 2 * (weight == 0).mean())


def widened(estimate: Estimate, variance: float, form: Form) -> Estimate:
    """With its interval made anew, from its standard error and this much more variance."""
    if estimate.value is None or (estimate.se or 0) < NO_SPREAD:
        return estimate
    se = float(np.sqrt((estimate.se or 0) ** 2 + variance))
    return with_interval(estimate.value, se, n=estimate.n, clusters=estimate.clusters, form=form)


def stratified_error(mean: float, score: Floats, cluster: Ints, used: Mask, chance: Floats) -> float | None:
    """The error of a weighted mean, given how many units each stratum of equal `chance` holds.

    The plain jackknife takes those numbers for unknown, and is too wide. This is the error of the
    post-stratified mean, together with how far the weighted mean lies from that.
    """
    chances, stratum = np.unique(chance.round(12), return_inverse=True)
    if not 2 <= len(chances) <= MOST_STRATA:
        return None
    knife, member = Jackknife(cluster), np.eye(len(chances))[stratum]
    rated = member * used[:, None]
    totals, counts = knife.total(rated * np.nan_to_num(score)[:, None]), knife.total(rated)
    if counts[0].min() < MIN_CLUSTERS:
        return None
    theta = row_sums(knife.mean(member) * ratio(totals, counts))
    error = float(np.hypot(knife.errors(theta)[0], mean - theta[0]))
    return error if error > NO_SPREAD else None


def often_blank(blank: Mask, answered: Mask) -> bool:
    """Whether raters left over 5% of their units unanswered. They chose those, so the rest are no sample."""
    return bool(blank.sum() > 0.05 * (blank | answered).sum())


def corrected_score(human: Floats, judge: Floats, cluster: Ints, weight: Floats, *, share: bool) -> Estimate:
    """Pass every unit that the sample speaks for. `weight` is 1/π where it was rated, and else 0."""
    rated = ~np.isnan(human) & (weight > 0)
    if not rated.any():
        return Estimate(reason="no_ratings")
    if np.isnan(judge).all():
        return Estimate(n=int(rated.sum()), reason="no_verdicts")
    if judged_for_being_rated(np.isnan(judge), rated, weight):
        return Estimate(n=int(rated.sum()), reason="few_verdicts")
    f = np.where(np.isnan(judge), np.nanmean(judge), judge)
    y, w = np.where(rated, human, 0), np.where(rated, weight, 0)
    knife, trust = Jackknife(cluster), judge_weight(y, f, cluster, w)
    theta = corrected_mean(knife, y, f, w, trust)
    form: Form = "share" if share else "plain"
    estimate = knife.estimate(theta, form=form, counted=rated)
    if estimate.clusters < ROUGH_BELOW:
        return Estimate(n=estimate.n, clusters=estimate.clusters, reason="too_few_clusters")
    # On a scale, a case is as large as the scores that were seen are apart.
    case = 1 if share else float(np.ptp(y[rated])) or 1
    return widened(estimate, case**2 * unseen_variance((y - trust * f) / case, w), form)


def judged_for_being_rated(unjudged: Mask, rated: Mask, weight: Floats) -> bool:
    """Whether the rated units lack clearly fewer verdicts. One constant then cannot stand for the missing."""
    share = np.average(unjudged[rated], weights=weight[rated])
    return bool(unjudged.mean() - share > MOST_UNJUDGED + 2 * np.sqrt(abs(share * (1 - share)) / rated.sum()))


def corrected_mean(knife: Jackknife, human: Floats, judge: Floats, weight: Floats, trust: float) -> Floats:
    """The corrected score and its replicates. No value is NaN, and `weight` is 0 where unrated."""
    return trust * knife.mean(judge) + ratio(knife.total(weight * (human - trust * judge)), knife.total(weight))


def judge_weight(human: Floats, judge: Floats, cluster: Ints, weight: Floats) -> float:
    """λ: the slope of the clusters' human scores on their judge scores, kept between 0 and 1."""
    a, b = (np.bincount(cluster, weight * (x - np.average(x, weights=weight))) for x in (human, judge))
    return float(np.clip(np.nan_to_num(ratio(a @ b, b @ b)), 0, 1))
