"""The alternative annotator test (Calderon, Reichart and Dror, 2025).

It ignores clusters and weights, and passes a constant judge on a rare label, so it never decides.
"""

import math

import numpy as np

from agreement.stats.jackknife import Floats, Ints, sums_by, t_cdf
from agreement.stats.results import AltTest

MIN_UNITS = 30
FALSE_DISCOVERY = 0.05


class Contest:
    """Each vote against what a judge could have said instead. Pass votes on units with two or more."""

    def __init__(self, counts: Floats, distance: Floats, unit: Ints, rater: Ints, answer: Ints) -> None:
        self.unit, self.rater = unit.astype(np.intp), rater.astype(np.intp)
        to_all = distance @ counts.T
        own = to_all[answer, self.unit]
        # For each option: 1 where the vote is closer to the other raters than that option is, -1 where further.
        self.signs = [
            np.sign(np.round(to_all[option][self.unit] - distance[option][answer] - own, 9)).astype(np.int8)
            for option in range(len(distance))
        ]

    def per_rater(self, judge: Floats, epsilon: float) -> tuple[list[float], list[float]]:
        """Each tested rater's p-value, and how often the judge does at least as well as they do."""
        d, wins, judged = np.zeros((3, len(self.unit)))
        for shares, signs in zip(judge.T, self.signs, strict=True):
            share = shares[self.unit]
            d += share * signs
            wins += share * (signs <= 0)
            judged += share
        size = int(self.rater.max(initial=0)) + 1
        sums = np.array([sums_by(self.rater, x, size) for x in (np.round(judged), d, d**2, wins)]).T
        tested = sums[sums[:, 0] >= MIN_UNITS].tolist()
        return [_p_value(n, a, b, epsilon) for n, a, b, _ in tested], [won / n for n, _, _, won in tested]

    def test(self, judge: Floats, epsilon: float) -> AltTest:
        p_values, advantages = self.per_rater(judge, epsilon)
        if not p_values:
            return AltTest(epsilon=epsilon, reason="too_few_items")
        return AltTest(
            epsilon=epsilon,
            winning_rate=benjamini_yekutieli(p_values) / len(p_values),
            advantage_probability=math.fsum(advantages) / len(advantages),
            raters=len(p_values),
        )


def _p_value(n: float, total: float, squares: float, epsilon: float) -> float:
    """One-sided, against a mean of at least `epsilon`."""
    mean = total / n
    variance = (squares - n * mean**2) / (n - 1)
    if variance < 1e-12:
        return float(mean >= epsilon)
    return t_cdf((mean - epsilon) / math.sqrt(variance / n), int(n) - 1)


def benjamini_yekutieli(p_values: list[float]) -> int:
    """How many hypotheses are rejected."""
    rank = np.arange(1, len(p_values) + 1)
    passing = np.sort(p_values) <= FALSE_DISCOVERY * rank / (len(rank) * (1 / rank).sum())
    return int(rank[passing].max(initial=0))
