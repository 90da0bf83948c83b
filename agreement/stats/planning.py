"""How many rated items a decision will take."""

import math
from collections.abc import Sequence

from agreement.stats.jackknife import t_quantile
from agreement.stats.results import Estimate

# What it takes to adopt a judge as good as a rater about four times in five.
CRITICAL_CASES = 80
ITEMS_ON_A_SCALE = 150
ITEMS_OTHERWISE = 300
# The normal quantile for a power of 80%.
POWER = 0.8416
# Past this many times the present size, the judge is too close to the margin for a forecast.
HORIZON = 50


def units_for_cases(prevalence: float, *, found: float = 0, least: float = 0) -> float:
    """Further units that it takes to see enough cases of the rarer answer."""
    return max(max(CRITICAL_CASES, least) - found, 0) / min(prevalence, 1 - prevalence)


def more_units(margins: Sequence[Estimate]) -> int | None:
    """Further units for an 80% chance of a decision, if each margin is truly what it now seems.

    To adopt takes every margin above zero; to reject takes just one below it.
    """

    def growth(margin: Estimate) -> float:
        if not margin.value:
            return math.inf
        # More items bring more degrees of freedom, so the clusters count, not `df`.
        return ((t_quantile(margin.clusters - 1) + POWER) * (margin.se or 0) / margin.value) ** 2

    failing = [growth(margin) for margin in margins if (margin.value or 0) < 0]
    factor = min(failing) if failing else max(map(growth, margins))
    return math.ceil(margins[0].n * (factor - 1)) if factor <= HORIZON else None


def expert_hours(*, items: int, raters: int, seconds: float, dispute_share: float) -> float:
    """Every seat, and one ruling on each disputed item."""
    return items * (raters + dispute_share) * seconds / 3600
