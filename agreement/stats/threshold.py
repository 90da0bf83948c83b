"""What a yes/no judge with no bias would do on a better family, if answers are thresholds on normal quality.

Favoritism extends a straight line from the raters to the judge. A judge whose threshold is far stricter than
theirs follows a curve instead, and the line alone would find it kind to any family that is truly better.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from agreement.stats.jackknife import Floats

NORMAL = NormalDist()
STEPS = 200
# A group of responses: its share of the weight, and how often the judge and the raters give the good answer.
Group = tuple[float, float, float]


def probit(share: float) -> float:
    return NORMAL.inv_cdf(min(max(share, 1e-4), 1 - 1e-4))


def tetrachoric(groups: Sequence[Group], covariance: float) -> float:
    """The correlation of two normal variables whose yes/no answers have this covariance within the groups.

    The covariance is an integral over the arcsine of the correlation (Sheppard's formula).
    """
    edges = np.linspace(0, np.pi / 2, STEPS + 1)
    angle, density = (edges[1:] + edges[:-1]) / 2, np.zeros(STEPS)
    for weight, first, second in groups:
        a, b = probit(first), probit(second)
        density += weight * np.exp(-(a**2 + b**2 - 2 * a * b * np.sin(angle)) / (2 * np.cos(angle) ** 2))
    curve: Floats = np.concatenate([[0], np.cumsum(density)]) / (4 * STEPS)
    return float(np.sin(np.interp(covariance, curve, edges)))


def unbiased_gap(own: Group, other: Group, with_raters: float, among_raters: float) -> float:
    """The judge's own-family mean less its others'. The last two arguments are covariances."""
    raters = tetrachoric([(weight, human, human) for weight, _, human in (own, other)], among_raters)
    slope = tetrachoric([own, other], with_raters) / max(raters, 1e-9)
    return NORMAL.cdf(probit(other[1]) + slope * (probit(own[2]) - probit(other[2]))) - other[1]
