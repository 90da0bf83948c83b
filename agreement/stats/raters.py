"""Agreement between raters: Krippendorff (2011), Fleiss (1971), Gwet (2014) and Cohen (1960, 1968)."""

from itertools import combinations

import krippendorff
import numpy as np

from agreement.stats.jackknife import Floats, Ints, Jackknife, ratio, row_dots, row_sums
from agreement.stats.results import Estimate
from agreement.stats.units import Units

# The krippendorff package holds units × options² numbers at once.
PACKAGE_LIMIT = 5_000_000


def alpha(units: Units, *, ordinal: bool) -> Estimate:
    """Krippendorff's alpha. The package of that name gives the value wherever it can: it takes no weights."""
    units = units.paired
    theta = alpha_replicates(units, ordinal=ordinal)
    options = len(units.distance)
    if np.isfinite(theta[0]) and (units.weight == 1).all() and len(units) * options**2 <= PACKAGE_LIMIT:
        theta[0] = krippendorff.alpha(
            value_counts=units.counts,
            value_domain=np.arange(options),
            level_of_measurement="ordinal" if ordinal else "nominal",
        )
    return units.knife.estimate(theta, form="correlation", empty="no_overlap")


def alpha_replicates(units: Units, *, ordinal: bool) -> Floats:
    """Ordinal distances depend on how often each answer was given, so each replicate has its own."""
    counts, knife = units.counts, units.knife
    totals = knife.total(counts)
    ranks = totals.cumsum(axis=1) - totals / 2
    observed, expected = np.zeros((2, len(totals)))
    for a, b in combinations(np.flatnonzero(totals[0]), 2):
        delta = (ranks[:, a] - ranks[:, b]) ** 2 if ordinal else 1
        observed += delta * knife.total(counts[:, a] * counts[:, b] / (units.raters - 1))
        expected += delta * totals[:, a] * totals[:, b]
    return 1 - (row_sums(totals) - 1) * ratio(observed, expected)


def percent(units: Units) -> Estimate:
    """How often two raters of a unit give the very same answer."""
    units = units.paired
    same = row_dots(units.counts, units.counts - 1) / (units.raters * (units.raters - 1))
    return units.knife.estimate(units.knife.mean(same), form="share", empty="no_overlap")


def fleiss_and_gwet(units: Units) -> tuple[Estimate, Estimate]:
    """Fleiss' kappa, and Gwet's AC1 (AC2 on a scale). A lone vote adds to chance agreement only."""
    knife, paired = units.knife, units.raters >= 2
    closeness, options = 1 - units.distance / units.distance.max(), len(units.distance)
    agreement = (
        1 - ratio(knife.total(np.nan_to_num(units.disagreement)), knife.total(paired)) / units.distance.max()
    )
    if np.count_nonzero(units.paired.counts.sum(axis=0)) < 2:
        agreement[:] = np.nan
    prevalence = ratio(units.label_totals.T, knife.size).T

    def beyond(chance: Floats) -> Estimate:
        theta = ratio(agreement - chance, 1 - chance)
        return knife.estimate(theta, form="kappa", empty="no_overlap", counted=paired)

    return (
        beyond(row_dots(prevalence @ closeness, prevalence)),
        beyond(closeness.sum() / (options * (options - 1)) * row_dots(prevalence, 1 - prevalence)),
    )


def kappa(observed: Floats, first: Floats, second: Floats, distance: Floats) -> Floats:
    """Cohen's kappa from totals: of the distance between two sides, and of each side's answers."""
    return 1 - row_sums(first) * ratio(observed, row_dots(first @ distance, second))


def kappa_between(knife: Jackknife, first: Floats, second: Floats, distance: Floats) -> Floats:
    """The same, from each side's share of each option on each unit."""
    observed = knife.total(row_dots(first @ distance, second))
    return kappa(observed, knife.total(first), knife.total(second), distance)


def one_hot(answer: Ints, options: int) -> Floats:
    return (np.arange(options)[:, None] == answer).T.astype(float)
