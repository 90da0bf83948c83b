"""Favoritism, and bias for length and position. Scores are oriented so that higher is better.

A judge that compresses the scale seems to favor weak responses, and a lenient one to favor all. So each
estimate takes the judge's difference less β times the raters', where β is the judge's slope on true
quality: its slope on the raters' mean, corrected for the noise in that mean.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from agreement.stats.jackknife import ROUGH_BELOW, Floats, Ints, Jackknife, Mask, Within, ratio, sums_by
from agreement.stats.results import Estimate, Favoritism, Finding, Reason
from agreement.stats.threshold import unbiased_gap

# β's denominator must be this many of its own standard errors.
MIN_STRENGTH = 3
# Under this SD of log length, a figure for 2.7 times the text would be about nothing in the study.
MIN_LENGTH_SD = 0.1
# A rater's leniency is fitted as if they had this many more votes with none, so that a few votes show little.
LENIENCY_PRIOR, LENIENCY_ROUNDS = 10, 5


@dataclass(frozen=True)
class Scores:
    """Per unit: the judge's score, the raters' mean, that mean's noise, its cluster and its weight."""

    judge: Floats
    human: Floats
    noise: Floats
    cluster: Ints
    weight: Floats

    def where(self, mask: Mask) -> "Scores":
        return Scores(
            self.judge[mask], self.human[mask], self.noise[mask], self.cluster[mask], self.weight[mask]
        )


def rating_noise(score: Floats, unit: Ints, rater: Ints, units: int) -> Floats:
    """The variance that each unit's mean owes to its raters, and not to its quality. NaN with under two.

    One rater's steady strictness sets votes apart, but moves the mean only where the raters change.
    """
    votes = np.bincount(unit, minlength=units)

    def mean(values: Floats) -> Floats:
        return ratio(sums_by(unit, values, units), votes)

    compared, leniency = votes[unit] > 1, np.zeros(len(score))
    if not compared.any():
        return np.full(units, np.nan)
    for _round in range(LENIENCY_ROUNDS):
        beyond = np.bincount(rater, (score - mean(score - leniency)[unit]) * compared)
        leniency = (beyond / (np.bincount(rater, compared) + LENIENCY_PRIOR))[rater]
    rest = score - leniency
    return (
        ratio(mean((rest - mean(rest)[unit]) ** 2), votes - 1)
        + (mean(leniency) - leniency[compared].mean()) ** 2
    )


def not_assessable(reason: Reason) -> Favoritism:
    nothing = Estimate(reason=reason)
    return Favoritism(finding="not_assessable", vs_humans=nothing, vs_peers=nothing, reason=reason)


def favoritism(
    scores: Scores, own: Mask | None, peers: Floats, margin: float, *, yes_no: bool = False
) -> Favoritism:
    """`own` marks the family's responses. For pairs it is None, and scores are the family's win share.

    `peers` is the mean of the judges from other families, NaN where there is none. With `yes_no`, a finding
    must also clear what a strict threshold alone would explain.
    """
    contrast = among_peers = _Contrast(scores, own)
    shared = ~np.isnan(peers)
    if shared.any() and not shared.all():
        among_peers = _Contrast(scores.where(shared), None if own is None else own[shared])
    vs_humans = contrast.against(scores.human, scores.noise)
    vs_peers = among_peers.against(peers[shared]) if shared.any() else Estimate(reason="no_peers")
    allowance = peer_allowance = 0.0
    if yes_no and vs_humans.low is not None:
        allowance = max(0.0, contrast.curvature(scores.judge))
    if yes_no and vs_peers.low is not None:
        peer_allowance = max(0.0, among_peers.curvature_against(peers[shared]))

    finding: Finding = "not_detected"
    reason = "too_few_clusters" if vs_humans.clusters < ROUGH_BELOW else vs_humans.reason
    if reason == "no_spread" and (vs_humans.value or 0) <= margin:
        reason = None
    elif reason or vs_humans.low is None:
        finding = "not_assessable"
    elif vs_peers.low is not None and vs_peers.low > margin + peer_allowance and vs_humans.low > allowance:
        finding = "favors_own_family"
    elif vs_humans.low > margin + allowance:
        finding = "tilt"
    gap = float(contrast.gap(scores.human)[0])
    spread = np.sqrt(np.cov(scores.human, aweights=scores.weight, bias=True))
    return Favoritism(
        finding=finding,
        vs_humans=vs_humans,
        vs_peers=vs_peers,
        reason=reason,
        margin=margin,
        allowance=allowance,
        peer_allowance=peer_allowance,
        human_gap=None if np.isnan(gap) else gap,
        wide_gap=bool(abs(gap) > spread / 2 + 1e-9),
    )


class _Contrast:
    def __init__(self, scores: Scores, own: Mask | None) -> None:
        self.scores, self.own = scores, own
        self.knife = Jackknife(scores.cluster, scores.weight)
        self.within = Within(self.knife, np.zeros_like(scores.cluster) if own is None else own.astype(np.intp))
        self.judge_gap = self.gap(scores.judge)
        self.slope_top = self.within.cross(scores.judge, scores.human)

    def gap(self, x: Floats) -> Floats:
        """Δ: the family's mean less the others', or its win share less one half."""
        if self.own is None:
            return self.knife.mean(x) - 0.5
        own, other = (
            ratio(self.knife.total(x * side), self.knife.total(side)) for side in (self.own, ~self.own)
        )
        return own - other

    def against(self, reference: Floats, noise: Floats | None = None) -> Estimate:
        bottom = self.within.cross(reference, self.scores.human)
        if noise is not None:
            bottom = bottom - self.knife.total(noise)
        theta = self.judge_gap - ratio(self.slope_top, bottom) * self.gap(reference)
        return _if_strong(self.knife, theta, bottom)

    def curvature(self, judge: Floats) -> float:
        """The `vs_humans` that a yes/no judge with this threshold would get with no bias at all."""
        scores, size = self.scores, self.knife.size[0]
        with_raters = self.within.cross(judge, scores.human)[0] / size
        among_raters = (self.within.cross(scores.human, scores.human) - self.knife.total(scores.noise))[
            0
        ] / size
        if self.own is None or among_raters <= 0:
            return 0.0
        own, other = (
            (weight.sum() / size, weight @ judge / weight.sum(), weight @ scores.human / weight.sum())
            for weight in (scores.weight * self.own, scores.weight * ~self.own)
        )
        line = with_raters / among_raters * (own[2] - other[2])
        return float(unbiased_gap(own, other, with_raters, among_raters) - line)

    def curvature_against(self, peers: Floats) -> float:
        """The same for `vs_peers`, since the peers have thresholds too."""
        slope = self.slope_top[0] / self.within.cross(peers, self.scores.human)[0]
        return float(self.curvature(self.scores.judge) - slope * self.curvature(peers))


def _if_strong(knife: Jackknife, theta: Floats, denominator: Floats) -> Estimate:
    strength = ratio(denominator, knife.size)
    if not strength[0] >= MIN_STRENGTH * knife.errors(strength)[0]:
        theta = np.full_like(theta, np.nan)
    return knife.estimate(theta, undefined="weak_reference")


def length_bias(scores: Scores, log_length: Floats, model: Ints) -> Estimate:
    """The coefficient of log length in J - β·h, within each model."""
    knife = Jackknife(scores.cluster, scores.weight)
    cross, judge, human = Within(knife, model).cross, scores.judge, scores.human
    spread, judge_x, human_x = (cross(x, log_length) for x in (log_length, judge, human))
    if spread[0] < MIN_LENGTH_SD**2 * knife.size[0]:
        return Estimate(n=len(log_length), reason="no_lengths")
    bottom = cross(human, human) - ratio(human_x**2, spread) - knife.total(scores.noise)
    slope = ratio(cross(judge, human) - ratio(judge_x * human_x, spread), bottom)
    return _if_strong(knife, ratio(judge_x - slope * human_x, spread), bottom)


def position_bias(a_wins: Floats, a_first: Mask, cluster: Ints, weight: Floats) -> Estimate:
    """The first-shown response's win share less one half. Each order counts equally, however often shown."""
    knife = Jackknife(cluster, weight)
    first, second = (ratio(knife.total(a_wins * side), knife.total(side)) for side in (a_first, ~a_first))
    share = knife.estimate((first + 1 - second) / 2, form="share", undefined="one_order")
    shifted = {name: x - 0.5 for name in ("value", "low", "high") if (x := getattr(share, name)) is not None}
    return replace(share, **shifted)
