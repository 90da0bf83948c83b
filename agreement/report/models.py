"""The report's section on each model's score."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from agreement.report.schema import JudgeReport, ModelReport
from agreement.report.scope import Scope, Sides
from agreement.stats.jackknife import Floats, ratio
from agreement.stats.raters import one_hot
from agreement.stats.results import Estimate
from agreement.stats.scores import corrected_score, mean_score, often_blank, on_scale
from agreement.tables import Judge


def best_judge(
    judges: Sequence[Judge],
    answered: Sequence[int],
    criteria: Sequence[Mapping[str, JudgeReport]],
    overall: Collection[str],
) -> int | None:
    """An adopted judge if there is one, and of those left the one with the highest kappa, else a panel.

    Those adopted `overall` go before those that only these criteria adopt.
    One that favors its family could not rank it, so another adopted judge goes first.
    A trial on a few items may have any kappa, so one with under half the most verdicts comes last.
    """

    def merit(place: int) -> tuple[bool, bool, bool, bool, float, float, bool, int, int]:
        reports = [reports[judges[place].label] for reports in criteria]
        kappas = [report.kappa.value for report in reports if report.kappa.value is not None]
        adopted = all(report.decision == "adopt" for report in reports)
        return (
            judges[place].label in overall,
            adopted,
            2 * answered[place] >= max(answered),
            adopted and all(report.favoritism.finding != "favors_own_family" for report in reports),
            fmean(kappas) if kappas else -np.inf,
            # Where the raters never vary, there is no kappa.
            0 if kappas else fmean(report.leave_one_out.value or 0 for report in reports),
            judges[place].panel,
            answered[place],
            place,
        )

    return max((place for place, count in enumerate(answered) if count), key=merit, default=None)


def scoring_judge(scope: Scope, judges: Mapping[str, JudgeReport], adopted: Collection[str]) -> int | None:
    answered = [int((judged & scope.responses).sum()) for judged in scope.judged]
    return best_judge(scope.tables.judges, answered, [judges], adopted)


def model_sections(scope: Scope, judge: int | None) -> dict[str, ModelReport]:
    tables, labels = scope.tables, scope.labels
    human = np.where(scope.weight > 0, labels.human_score(), np.nan)
    verdict = None if judge is None else labels.mean(scope.shares[judge])
    failed = scope.selection.inside & tables.items.failed
    sections = {}
    for number, name in enumerate(tables.models):
        own = (tables.items.model == number) | (tables.items.model_b == number)
        if not (own & scope.selection.inside).any():
            continue
        sides = scope.sides.where(scope.sides.model == number)
        rated = sides.where(((scope.weight > 0) & ((labels.final >= 0) | (labels.raters > 0)))[sides.unit])
        items, rated_items = len(scope.items_of(sides.unit)), len(scope.items_of(rated.unit))
        human_score, corrected, judge_only = _scores(scope, sides, human, verdict)
        shares = _label_shares(scope, rated)
        sections[name] = ModelReport(
            family=tables.families[number] or None,
            human=human_score,
            corrected=corrected,
            judge_only=judge_only,
            items=items,
            rated=rated_items,
            not_final=len(scope.items_of(rated.unit[labels.final[rated.unit] < 0])),
            coverage=rated_items / items if items else None,
            failed=int((own & failed).sum()),
            label_shares=[share.value or 0.0 for share in shares] if shares else None,
            label_estimates=shares,
            role=_role(scope, name),
        )
    return sections


def _scores(scope: Scope, sides: Sides, human: Floats, verdict: Floats | None) -> tuple[Estimate, ...]:
    """The human, corrected and judge-only scores."""
    if scope.labels.criterion.points is None or not len(scope.sides.unit):
        return (Estimate(reason="no_scores"),) * 3
    share, points = not scope.labels.criterion.ordered, scope.labels.criterion.points
    y, cluster, weight = sides.score(human), scope.cluster[sides.unit], scope.weight[sides.unit]
    chance = scope.selection.chance[scope.labels.item[sides.unit]]
    human_score = on_scale(mean_score(y, cluster, weight, share=share, chance=chance), points)
    if verdict is None:
        return human_score, Estimate(reason="no_judge"), Estimate(reason="no_judge")
    f = sides.score(verdict)
    framed = scope.selection.population[scope.labels.item[sides.unit]]
    corrected = corrected_score(y[framed], f[framed], cluster[framed], weight[framed], share=share)
    skipped = often_blank((weight > 0) & np.isnan(y), ~np.isnan(y))
    if (skipped or not scope.selection.correctable) and human_score.n:
        corrected = Estimate(n=human_score.n, reason="unknown_selection")
    stands_for = scope.selection.judge_weight[scope.labels.item[sides.unit]]
    judge_only = mean_score(f, cluster, stands_for, share=share, empty="no_verdicts")
    return human_score, on_scale(corrected, points), on_scale(judge_only, points)


def _label_shares(scope: Scope, rated: Sides) -> list[Estimate] | None:
    """For a preference, the shares of `a` and `b` are of the model's wins and losses."""
    if not len(rated.unit):
        return None
    labels, unit, criterion = scope.labels, rated.unit, scope.labels.criterion
    final, votes = labels.agreed[unit], ratio(labels.counts[unit], labels.raters[unit, None])
    shares = np.where(final[:, None] >= 0, one_hot(final, len(criterion.options)), votes)
    mirrored = [criterion.options.index(criterion.mirrored(option)) for option in criterion.options]
    shares[rated.second] = shares[rated.second][:, mirrored]
    return [mean_score(share, scope.cluster[unit], scope.weight[unit], share=True) for share in shares.T]


def _role(scope: Scope, name: str) -> Literal["model", "self_check", "withdrawn"]:
    spec = scope.tables.spec
    return "self_check" if name in spec.self_checks else "withdrawn" if name in spec.withdrawn else "model"
