"""The report's sections on each judge, and on each two."""

import math
from itertools import combinations

import numpy as np
from msgspec.structs import asdict, replace

from agreement.labels import ORDERS, tally
from agreement.report.biases import Biases, judge_position
from agreement.report.schema import Consistency, JudgeFamily, JudgePair, JudgeReport
from agreement.report.scope import Scope
from agreement.stats.adoption import assess, judge_kappa, missing
from agreement.stats.alt_test import Contest
from agreement.stats.jackknife import Floats, Ints, Jackknife, holm, p_value, ratio, row_dots, row_sums, sums_by
from agreement.stats.majority import confusion, human_majority_agreement, leave_one_out
from agreement.stats.raters import alpha, kappa, percent
from agreement.stats.results import Adoption, Confusion, Estimate
from agreement.stats.units import Units, take
from annotation.rubric.spec import Thresholds


def adoption(scope: Scope, judge: int, thresholds: Thresholds) -> Adoption:
    scope = scope.facing()
    labels = scope.labels
    rho = thresholds.scale_kappa_ratio if labels.criterion.ordered else thresholds.kappa_ratio
    shares = scope.shares[judge]
    varied = scope.varied(scope.rated.paired.judged(shares))
    found = assess(
        scope.rated, shares, critical=labels.critical, kappa_ratio=rho, rule=thresholds, varied=varied
    )
    if found.more_items is None:
        return found
    # The forecast is in units, and an item may have many checks.
    items_per_unit = len(scope.items_of(scope.paired & scope.judged[judge])) / found.kappa_margin.n
    return replace(found, more_items=math.ceil(found.more_items * items_per_unit))


def judge_sections(
    scope: Scope, thresholds: Thresholds
) -> tuple[dict[str, JudgeReport], dict[str, JudgeFamily]]:
    judges = scope.tables.judges
    if not judges:
        return {}, {}
    votes, biases = scope.votes_on(scope.paired), Biases(scope)
    contest = Contest(scope.labels.counts, scope.labels.distance, votes.unit, votes.rater, votes.answer)
    reports = [_judge(scope, judge, thresholds, biases, contest) for judge in range(len(judges))]
    families = {}
    for family in sorted({judge.family for judge in judges if judge.family and not judge.panel}):
        first, *others = scope.members(family)
        known = None if others else reports[first].favoritism
        families[family] = biases.family(family, known, thresholds.favoritism_margin)
    return {judge.label: report for judge, report in zip(judges, reports, strict=True)}, families


def _judge(scope: Scope, judge: int, thresholds: Thresholds, biases: Biases, contest: Contest) -> JudgeReport:
    labels, shares, family = scope.labels, scope.shares[judge], scope.tables.judges[judge].family
    units = scope.rated.paired.judged(shares)
    decided = units.where(units.take(labels.majority) >= 0)
    against_majority = against(scope, judge, labels.majority)
    ours, theirs = leave_one_out(units, shares)
    human_majority = human_majority_agreement(decided)
    if not len(units):
        ours = theirs = human_majority = Estimate(reason=missing(scope.rated))
    has_final = ((labels.ruling >= 0) & (scope.weight > 0)).any()
    mostly_single = len(scope.rated) > 2 * len(scope.rated.paired)
    return JudgeReport(
        **asdict(adoption(scope, judge, thresholds)),
        family=family or None,
        majority_agreement=against_majority.agreement,
        human_majority_agreement=human_majority,
        balanced_accuracy=against_majority.balanced_accuracy,
        leave_one_out=ours,
        human_leave_one_out=theirs,
        no_majority=len(units) - len(decided),
        against_majority=against_majority,
        against_final=against(scope, judge, labels.final) if has_final else None,
        against_single=against(scope, judge, labels.single) if mostly_single else None,
        alt_test=contest.test(shares, thresholds.alt_test_epsilon),
        favoritism=biases.favoritism(biases.judges[judge], family, thresholds.favoritism_margin),
        length_bias=biases.length(biases.judges[judge]),
        position=judge_position(scope, judge),
        consistency=_consistency(scope.facing(), judge),
        model_coverage=_model_coverage(scope, judge),
    )


def against(scope: Scope, judge: int, label: Ints) -> Confusion:
    rows = np.flatnonzero(scope.compared(judge, label))
    return confusion(
        Jackknife(scope.cluster[rows], scope.weight[rows]),
        label[rows],
        take(scope.shares[judge], rows),
        scope.labels.critical,
        "no_verdicts" if (label[scope.weight > 0] >= 0).any() else "no_majority",
    )


def _consistency(scope: Scope, judge: int) -> Consistency | None:
    """Repeats are the judge's raters. Each order of a pair is a unit of its own."""
    labels, verdicts = scope.labels, scope.labels.verdicts[judge]
    if not len(verdicts.unit) or verdicts.repeat.min() == verdicts.repeat.max():
        return None
    calls, call = np.unique(verdicts.unit.astype(np.int64) * len(ORDERS) + verdicts.order, return_inverse=True)
    unit = calls // len(ORDERS)
    counts = tally(call, np.round(verdicts.answer).astype(int), len(calls), len(labels.distance))
    units = Units.of(counts, scope.cluster[unit], scope.responses[unit].astype(float), labels.distance)
    if not len(units.paired):
        return None
    return Consistency(alpha=alpha(units, ordinal=labels.criterion.ordered), percent=percent(units))


def _model_coverage(scope: Scope, judge: int) -> dict[str, float]:
    models, sides = scope.tables.models, scope.sides
    units = np.bincount(sides.model, minlength=len(models))
    judged = sums_by(sides.model, scope.judged[judge][sides.unit], len(models))
    return {model: float(judged[m] / units[m]) for m, model in enumerate(models) if units[m]}


def judge_pairs(scope: Scope) -> list[JudgePair]:
    """Judges agree on everything that both answered, rated or not; they are compared where it is rated."""
    names, distance = [judge.label for judge in scope.tables.judges], scope.labels.distance
    pairs = list(combinations(range(len(names)), 2))
    if not pairs:
        return []
    # One jackknife serves every pair: a unit that either judge lacks adds nothing, and is not counted.
    everything = np.flatnonzero(scope.responses)
    knife = Jackknife(scope.cluster[everything])
    shares = [take(table, everything) for table in scope.shares]
    judged = [mask[everything] for mask in scope.judged]
    totals = [knife.total(table) for table in shares]
    rated = scope.rated.paired
    kappas = [
        judge_kappa(rated, table) if len(rated.judged(table)) == len(rated) else None for table in scope.shares
    ]

    def totals_with(judge: int, other: int) -> Floats:
        return totals[judge] if judged[other].all() else knife.total((shares[judge].T * judged[other]).T)

    def difference(a: int, b: int) -> Estimate:
        units, first, second = rated, kappas[a], kappas[b]
        if first is None or second is None:
            units = rated.judged(scope.shares[a], scope.shares[b])
            first, second = (judge_kappa(units, scope.shares[judge]) for judge in (a, b))
        return units.knife.estimate(first - second, empty=missing(scope.rated)).within((-2, 2))

    differences = [difference(a, b) for a, b in pairs]
    found = []
    for (a, b), gap, p in zip(pairs, differences, holm([p_value(gap) for gap in differences]), strict=True):
        both, first, second = judged[a] & judged[b], totals_with(a, b), totals_with(b, a)
        apart = knife.total(row_dots((distance @ shares[a].T).T, shares[b]))
        same = ratio(knife.total(row_dots(shares[a], shares[b])), row_sums(first))
        shared = knife if both.all() else knife.among(both)
        found.append(
            JudgePair(
                judges=(names[a], names[b]),
                kappa=shared.estimate(kappa(apart, first, second, distance), form="kappa", empty="no_overlap"),
                percent=shared.estimate(same, form="share", empty="no_overlap"),
                kappa_difference=gap,
                p_value=p,
                better=names[a if (gap.value or 0) > 0 else b] if p is not None and p < 0.05 else None,
            )
        )
    return found
