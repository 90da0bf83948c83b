"""Tidy tables in, a report out."""

from collections.abc import Sequence

import numpy as np

from agreement.leaderboard.build import build_leaderboard
from agreement.report.judges import judge_pairs, judge_sections
from agreement.report.models import model_sections, scoring_judge
from agreement.report.raters import raters_section
from agreement.report.schema import (
    Counts,
    CriterionReport,
    Cuts,
    JudgeFamily,
    JudgeReport,
    JudgeSummary,
    Report,
)
from agreement.report.scope import Scope
from agreement.selection import WHOLE_STUDY, Cut, Selection, select
from agreement.stats.jackknife import distinct
from agreement.stats.results import Decision
from agreement.tables import Judge, Tables
from annotation.rubric.spec import Thresholds


def build_report(
    tables: Tables,
    cut: Cut = WHOLE_STUDY,
    *,
    criteria: Sequence[str] | None = None,
    thresholds: Thresholds | None = None,
) -> Report:
    """By default, on every criterion and with the study's own thresholds."""
    spec, selection = tables.spec, select(tables, cut)
    thresholds = thresholds or spec.thresholds
    keys = [spec.criterion(key).key for key in criteria or tables.criteria]
    scopes = {key: Scope(tables, tables.criteria[key], selection) for key in keys}
    judged = {key: judge_sections(scope, thresholds) for key, scope in scopes.items()}
    here = {key: reports for key, (reports, _families) in judged.items()}
    # Judges stand or fall on the whole study: the test split, or one tag, may have no ratings at all.
    standing = here if cut == WHOLE_STUDY or not tables.judges else _standing(tables, keys, thresholds)
    adopted = [
        judge.label
        for judge in tables.judges
        if all(reports[judge.label].decision == "adopt" for reports in standing.values())
        and all(reports[judge.label].decision != "reject" for reports in here.values())
    ]
    sections = {
        key: _criterion(scope, *judged[key], scoring_judge(scope, standing[key], adopted))
        for key, scope in scopes.items()
    }
    judges = {
        judge.label: _summary(judge, selection, [s.judges[judge.label].decision for s in sections.values()])
        for judge in tables.judges
    }
    weights = selection.weight[selection.weight > 0]
    return Report(
        title=spec.title,
        synthetic=spec.synthetic,
        cut=cut,
        cuts=Cuts(
            splits=list(tables.items.splits),
            tags=list(tables.items.tags),
            models=list(tables.models),
            samples=list(tables.samples),
        ),
        selection=selection.design,
        weighted=not np.allclose(weights, 1),
        counts=_counts(tables, selection),
        thresholds=thresholds,
        raters=list(tables.raters),
        judges=judges,
        criteria=sections,
        leaderboard=build_leaderboard(tables, selection, sections, standing, adopted),
    )


def _standing(tables: Tables, keys: Sequence[str], thresholds: Thresholds) -> dict[str, dict[str, JudgeReport]]:
    whole = select(tables)
    return {key: judge_sections(Scope(tables, tables.criteria[key], whole), thresholds)[0] for key in keys}


def _criterion(
    scope: Scope, judges: dict[str, JudgeReport], families: dict[str, JudgeFamily], scorer: int | None
) -> CriterionReport:
    tables, labels, criterion = scope.tables, scope.labels, scope.labels.criterion
    return CriterionReport(
        kind=criterion.kind,
        options=list(criterion.options),
        critical=None if labels.critical is None else criterion.options[labels.critical],
        raters=raters_section(scope),
        judges=judges,
        judge_families=families,
        judge_pairs=judge_pairs(scope.facing()),
        # A derived criterion's model scores are on the leaderboard, which bounds its undecided items.
        models=model_sections(scope, scorer) if criterion in tables.spec.criteria else {},
        scoring_judge=None if scorer is None else tables.judges[scorer].label,
    )


def overall(decisions: Sequence[Decision]) -> Decision:
    """A judge is adopted when every required criterion adopts it."""
    return "reject" if "reject" in decisions else "adopt" if set(decisions) == {"adopt"} else "inconclusive"


def _summary(judge: Judge, selection: Selection, decisions: Sequence[Decision]) -> JudgeSummary:
    calls = {status: int(selection.inside[items].sum()) for status, items in judge.statuses.items()}
    return JudgeSummary(
        name=judge.name,
        version=judge.version,
        family=judge.family or None,
        panel=judge.panel,
        decision=overall(decisions),
        statuses={status: count for status, count in calls.items() if count},
    )


def _counts(tables: Tables, selection: Selection) -> Counts:
    items, progress, inside, rated = tables.items, tables.progress, selection.inside, selection.weight > 0
    return Counts(
        items=int(inside.sum()),
        tasks=distinct(items.task[inside]),
        clusters=distinct(items.cluster[inside]),
        failed=int((inside & items.failed).sum()),
        chosen=int(selection.chosen.sum()),
        rated=int(rated.sum()),
        fully_rated=int((rated & (progress.full | progress.ruled)).sum()),
        left_out=int(selection.outside.sum()),
        uncovered=int((inside & ~items.failed & ~selection.population).sum()),
        ratings=int(progress.ratings[rated].sum()),
        open_disputes=int((rated & progress.disputed & ~progress.ruled).sum()),
        rulings=int((rated & progress.ruled).sum()),
        tie_breaks=int((rated & progress.tie_broken).sum()),
        unblinded=int(progress.unblinded[inside].sum()),
        sealed=tables.sealed,
    )
