"""The one interval engine: a leave-one-cluster-out jackknife over sums.

A statistic is written once, as arithmetic on `Jackknife.total(...)`. Each total is a vector that holds the
sum over all clusters and then the sum without each cluster, so the same arithmetic gives the statistic and
all its replicates. `Jackknife.estimate` turns that vector into a value and an interval.
"""

import math
from copy import copy
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from agreement.stats.results import Estimate, Reason

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Numbers = NDArray[Any]
# "share" is Wilson's interval, and "correlation" is symmetric after Fisher's transformation.
# "kappa" is plain, but stops at -1 and 1.
Form = Literal["plain", "share", "correlation", "kappa"]

MIN_CLUSTERS = 10
ROUGH_BELOW = 20
NO_SPREAD = 1e-12


@cache
def t_quantile(df: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


def t_cdf(t: float, df: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(df, t))


def ratio(top: Numbers, bottom: Numbers) -> Floats:
    """NaN where `bottom` is zero, to within the rounding that subtracting a cluster leaves."""
    return top / np.where(np.abs(bottom) > 1e-9, bottom, np.nan)


def row_sums(table: Numbers) -> Floats:
    """`table.sum(axis=1)`, which NumPy does ten times slower on tall, narrow tables."""
    return table @ np.ones(table.shape[1])


def row_dots(a: Numbers, b: Numbers) -> Floats:
    return np.einsum("ij,ij->i", a, b)


def sums_by(code: Ints, values: Numbers, size: int) -> Floats:
    """Add up the rows of `values` that have each code."""
    if values.ndim == 1:
        return np.bincount(code, values, size).astype(float, copy=False)
    return np.array([np.bincount(code, column, size) for column in values.T], dtype=float).T


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each code's place among them."""
    if not len(codes) or codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]


def distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def wilson(share: float, se: float, t: float, clusters: int) -> tuple[float, float]:
    """Wilson's bounds, on the number of independent trials that would give this standard error."""
    spread = max(share * (1 - share), 0)
    size = spread / se**2 if se >= NO_SPREAD and spread > NO_SPREAD else clusters
    middle, scale = share + t**2 / (2 * size), 1 + t**2 / size
    half = t * math.sqrt(spread / size + t**2 / (4 * size**2))
    return max(min((middle - half) / scale, share), 0.0), min(max((middle + half) / scale, share), 1.0)


def with_interval(
    value: float, se: float, *, n: int, clusters: int, form: Form = "plain", df: int | None = None
) -> Estimate:
    """A 95% interval, or the reason why there is none. `df` is at most, and by default, `clusters` - 1."""
    # Rounding error must not show as -0.00, or as a share over 1.
    value = round(value, 12) + 0.0
    if form == "share":
        value = min(max(value, 0.0), 1.0)
    if clusters < MIN_CLUSTERS:
        return Estimate(value=value, n=n, clusters=clusters, reason="too_few_clusters")
    if math.isnan(se):
        return Estimate(value=value, n=n, clusters=clusters, reason="one_cluster_decides")
    df = min(df or clusters, clusters - 1)
    t = t_quantile(df)
    if form == "share":
        low, high = wilson(value, se, t, clusters)
    elif se < NO_SPREAD:
        return Estimate(value=value, n=n, clusters=clusters, se=0.0, reason="no_spread")
    elif form == "correlation" and abs(value) < 1:
        half = t * se / (1 - value**2)
        low, high = math.tanh(math.atanh(value) - half), math.tanh(math.atanh(value) + half)
    elif form == "kappa":
        low, high = max(value - t * se, min(value, -1.0)), min(value + t * se, 1.0)
    else:
        low, high = value - t * se, value + t * se
    return Estimate(
        value=value, low=low, high=high, n=n, clusters=clusters, se=se, df=df, rough=clusters < ROUGH_BELOW
    )


class Jackknife:
    """Units with their clusters and weights. With `group`, one statistic is computed for each group at once.

    A total has a row for each group, and then a row for each cell: one cluster of one group, left out.
    """

    def __init__(self, cluster: Ints, weight: Floats | None = None, group: Ints | None = None, groups: int = 1):
        self.weight = np.ones(len(cluster)) if weight is None else weight
        self.groups = groups
        if group is None:
            self.cell_cluster, self.cell = renumber(cluster)
            self.cell_group: Ints = np.zeros(len(self.cell_cluster), dtype=np.intp)
        else:
            width = int(cluster.max(initial=0)) + 1
            cells, self.cell = renumber(group.astype(np.int64) * width + cluster)
            self.cell_group, self.cell_cluster = np.divmod(cells, width)
        self.clusters: Ints = np.bincount(self.cell_group, minlength=groups)
        self.idle: Ints | int = 0
        self.n: Ints = np.array([len(cluster)]) if group is None else np.bincount(group, minlength=groups)
        self.size = self.leave_out(sums_by(self.cell, self.weight, len(self.cell_group)))

    def leave_out(self, sums: Floats) -> Floats:
        """From each cell's sums to the rows of a total."""
        if self.groups == 1:
            whole = sums.sum(axis=0, keepdims=True)
            return np.concatenate([whole, whole - sums])
        whole = sums_by(self.cell_group, sums, self.groups)
        return np.concatenate([whole, whole[self.cell_group] - sums])

    def total(self, values: Numbers) -> Floats:
        """The weighted sum of a value, or of a row of values, per unit."""
        return self.leave_out(sums_by(self.cell, (values.T * self.weight).T, len(self.cell_group)))

    def mean(self, values: Numbers) -> Floats:
        return ratio(self.total(values).T, self.size).T

    def shifts(self, theta: Floats) -> Floats:
        """How far leaving out each cell moves the statistic."""
        return theta[self.groups :] - theta[self.cell_group]

    def errors(self, theta: Floats) -> Floats:
        """Each group's standard error; NaN if a replicate is undefined."""
        shift = self.shifts(theta)
        center = ratio(sums_by(self.cell_group, shift, self.groups), self.clusters)
        squares = sums_by(self.cell_group, (shift - center[self.cell_group]) ** 2, self.groups)
        return np.sqrt(ratio(self.clusters - 1, self.clusters) * np.abs(squares - self.idle * center**2))

    def freedom(self, theta: Floats) -> list[int | None]:
        """Satterthwaite's degrees of freedom where weights differ, and else None.

        In an enriched sample a few heavy clusters make most of the variance, which is then less sure than
        the number of clusters suggests.
        """
        if not len(self.weight) or np.ptp(self.weight) < 1e-9:
            return [None] * self.groups
        second, fourth = (
            sums_by(self.cell_group, self.shifts(theta) ** power, self.groups) for power in (2, 4)
        )
        return [
            max(round(a**2 / b), MIN_CLUSTERS - 1) if a > NO_SPREAD**2 else None
            for a, b in zip(second.tolist(), fourth.tolist(), strict=True)
        ]

    def tally(self, mask: Mask) -> tuple[Ints, Ints]:
        """How many of these units each group has, and in how many clusters."""
        per_cell = np.bincount(self.cell, mask, len(self.cell_group))
        n, clusters = (sums_by(self.cell_group, x, self.groups).astype(int) for x in (per_cell, per_cell > 0))
        return n, clusters

    def among(self, mask: Mask) -> "Jackknife":
        """For a statistic to which the other units add nothing: the same rows, but only these units count."""
        part = copy(self)
        part.n, part.clusters = self.tally(mask)
        part.idle = self.clusters - part.clusters
        return part

    def estimates(
        self,
        theta: Floats,
        *,
        form: Form = "plain",
        empty: Reason = "no_ratings",
        undefined: Reason = "no_variation",
        counted: Mask | None = None,
        rare_cases: bool = False,
    ) -> list[Estimate]:
        """One estimate per group. Only `counted` units add to `n` and to the degrees of freedom.

        With `rare_cases`, the figure turns on a few units, and `freedom` gives its degrees of freedom.
        """
        n, clusters = (self.n, self.clusters) if counted is None else self.tally(counted)
        rows = zip(
            theta[: self.groups].tolist(),
            self.errors(theta).tolist(),
            n.tolist(),
            clusters.tolist(),
            self.freedom(theta) if rare_cases else [None] * self.groups,
            strict=True,
        )
        return [
            with_interval(value, se, n=units, clusters=count, form=form, df=df)
            if units and not math.isnan(value)
            else Estimate(n=units, clusters=count, reason=undefined if units else empty)
            for value, se, units, count, df in rows
        ]

    def estimate(self, theta: Floats, **options: Any) -> Estimate:
        """The estimate of an ungrouped statistic. Takes the options of `estimates`."""
        return self.estimates(theta, **options)[0]


class Within:
    """Totals of cross-products that are centered within groups, in the rows of an ungrouped jackknife."""

    def __init__(self, knife: Jackknife, group: Ints) -> None:
        names, group = renumber(group)
        self.knife = knife
        self.parts = Jackknife(knife.cell, knife.weight, group, len(names))

    def cross(self, x: Floats, y: Floats) -> Floats:
        parts = self.parts
        between = np.nan_to_num(ratio(parts.total(x) * parts.total(y), parts.size))
        whole, change = between[: parts.groups].sum(), between[parts.groups :] - between[parts.cell_group]
        per_cluster = sums_by(parts.cell_cluster, change, len(self.knife.cell_group))
        return self.knife.total(x * y) - whole - np.concatenate([[0], per_cluster])


def p_value(estimate: Estimate) -> float | None:
    """Two-sided, against zero. None where there is no interval."""
    if estimate.value is None or estimate.low is None or not estimate.se:
        return None
    return 2 * t_cdf(-abs(estimate.value) / estimate.se, estimate.df)


def holm(p_values: list[float | None]) -> list[float | None]:
    """Holm's step-down adjustment over the tests that could be made."""
    tests = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(tests):
        adjusted[place] = highest = min(1.0, max(highest, (len(tests) - rank) * p))
    return adjusted
