"""The adoption rule: is the judge nearly as close to a rater as another rater is?"""

from typing import Protocol

import numpy as np

from agreement.stats.jackknife import Floats, ratio, row_dots, row_sums
from agreement.stats.planning import more_units
from agreement.stats.raters import kappa
from agreement.stats.results import Adoption, Decision, DecisionReason, Estimate, Reason
from agreement.stats.units import Units

# A margin's standard error is multiplied by 1 + this / units. Set by benchmarks/calibration.py.
SMALL_SAMPLE = 6


class Rule(Protocol):
    @property
    def recall_ratio(self) -> float: ...
    @property
    def min_human_kappa(self) -> float: ...
    @property
    def min_clusters(self) -> int: ...
    @property
    def min_critical(self) -> float: ...
    @property
    def min_critical_clusters(self) -> int: ...
    @property
    def min_coverage(self) -> float: ...


def judge_kappa(units: Units, judge: Floats) -> Floats:
    """κ(JH): the judge against one rater of each unit."""
    judge, knife = units.take(judge), units.knife
    return kappa(
        knife.total(row_dots(judge, units.costs)), knife.total(judge), units.label_totals, units.distance
    )


def human_kappa(units: Units) -> Floats:
    """κ(HH): one rater against another."""
    return kappa(units.knife.total(units.disagreement), units.label_totals, units.label_totals, units.distance)


def critical_recalls(units: Units, judge: Floats, critical: int) -> tuple[Floats, Floats]:
    """When one rater gives the critical answer: how often the judge, and another rater, give it too."""
    votes, share, cases = units.counts[:, critical], units.shares[:, critical], units.label_totals[:, critical]
    return (
        ratio(units.knife.total(share * units.take(judge[:, critical])), cases),
        ratio(units.knife.total(share * (votes - 1) / (units.raters - 1)), cases),
    )


def spread_out(margin: Floats, units: Units) -> Floats:
    """A judge that was lucky on a few dozen items also shows too little spread, and would pass too often."""
    return margin + (margin - margin[0]) * SMALL_SAMPLE / max(len(units), 1)


def missing(rated: Units) -> Reason:
    """Why no unit has both two votes and a verdict."""
    return "no_verdicts" if len(rated.paired) else "no_overlap" if len(rated) else "no_ratings"


def assess(
    rated: Units, judge: Floats, *, critical: int | None, kappa_ratio: float, rule: Rule, varied: bool = True
) -> Adoption:
    """`judge` holds the verdict's share of each option, for every row of the table behind `rated`.

    Unless the answers are `varied`, kappa rests on a few items, which a poor judge can get right by luck.
    """
    units, empty = rated.paired.judged(judge), missing(rated)
    knife, usable = units.knife, rated.take(row_sums(judge)) > 0
    ours, theirs = judge_kappa(units, judge), human_kappa(units)
    # Where raters never vary, any judge that does would score 0, and that says nothing about it.
    ours[np.isnan(theirs)] = np.nan
    humans = knife.estimate(theirs, form="kappa", empty=empty)
    kappa_margin = knife.estimate(
        spread_out(ours - kappa_ratio * theirs, units), empty=empty, undefined="one_reference", rare_cases=True
    ).within((-1 - kappa_ratio, 1 + kappa_ratio))
    coverage = float(usable.mean()) if len(rated) else None

    recall = human_recall = recall_margin = cases = case_clusters = critical_coverage = None
    if critical is not None:
        caught, shared = critical_recalls(units, judge, critical)
        voted = units.counts[:, critical] > 0
        recall, human_recall = (
            knife.estimate(x, form="share", empty="no_cases" if len(units) else empty, counted=voted)
            for x in (caught, shared)
        )
        recall_margin = knife.estimate(
            spread_out(caught - rule.recall_ratio * shared, units),
            empty=empty,
            undefined="no_cases",
            rare_cases=True,
        ).within((-rule.recall_ratio, 1))
        cases = round(float(units.shares[:, critical].sum()), 9)
        case_clusters = recall.clusters
        flagged = rated.counts[:, critical] > 0
        critical_coverage = float(usable[flagged].mean()) if flagged.any() else None

    margins = [kappa_margin] if recall_margin is None else [kappa_margin, recall_margin]
    few_cases = (cases or 0) < rule.min_critical or (case_clusters or 0) < rule.min_critical_clusters
    decision, reason = decide(
        margins,
        enough_clusters=kappa_margin.clusters >= rule.min_clusters,
        raters_agree=(humans.value or 0) >= rule.min_human_kappa,
        enough_critical=critical is None or not few_cases,
        covered=all(share is None or share >= rule.min_coverage for share in (coverage, critical_coverage)),
        varied=varied,
    )
    return Adoption(
        decision=decision,
        reason=reason,
        kappa=knife.estimate(ours, form="kappa", empty=empty, undefined="one_reference"),
        human_kappa=humans,
        kappa_ratio=kappa_ratio,
        kappa_margin=kappa_margin,
        critical_recall=recall,
        human_critical_recall=human_recall,
        recall_margin=recall_margin,
        critical_cases=cases,
        critical_clusters=case_clusters,
        coverage=coverage,
        critical_coverage=critical_coverage,
        more_items=more_units(margins) if reason == "needs_more_items" else None,
        small_sample=SMALL_SAMPLE,
    )


def decide(
    margins: list[Estimate],
    *,
    enough_clusters: bool,
    raters_agree: bool,
    enough_critical: bool,
    covered: bool,
    varied: bool,
) -> tuple[Decision, DecisionReason]:
    """`margins` are of kappa and then, if there is one, of recall. The first row that matches decides."""
    # Perfect agreement has no spread. Its value then stands for both bounds.
    lows = [m.value if m.reason == "no_spread" else m.low for m in margins]
    below = [margin.below(0) for margin in margins]
    rows: list[tuple[bool, Decision, DecisionReason]] = [
        (below[0], "reject", "below_human"),
        (any(below), "reject", "misses_critical"),
        (not enough_clusters or None in lows, "inconclusive", "too_few_items"),
        # The next rows count only what has a verdict, and would blame the ratings for an unfinished run.
        (not covered, "inconclusive", "low_coverage"),
        (not raters_agree, "inconclusive", "raters_disagree"),
        (not enough_critical, "inconclusive", "too_few_critical"),
        (not varied, "inconclusive", "too_few_items"),
        (all(low is not None and low > 0 for low in lows), "adopt", "matches_human"),
        (True, "inconclusive", "needs_more_items"),
    ]
    return next((decision, reason) for matches, decision, reason in rows if matches)
