"""One axis of the leaderboard: its judge, its rows, and what their order rests on."""

from collections.abc import Mapping
from dataclasses import replace as changed
from itertools import permutations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from agreement.leaderboard.entrants import Field
from agreement.leaderboard.measures import Measure
from agreement.leaderboard.ranking import compare, in_order, leads, ranks
from agreement.leaderboard.schema import Basis, Bias, Board, Comparison, Figure, Row, TagCut
from agreement.report.models import best_judge
from agreement.report.schema import JudgeReport
from agreement.selection import Design, Selection
from agreement.stats.jackknife import MIN_CLUSTERS, Ints, Mask, distinct
from agreement.stats.results import Estimate
from agreement.stats.scores import mean_score
from agreement.tables import Judge, Tables

# Pairs grow as the square of the models. Past this many there are scores, and no ranks.
MAX_RANKED = 100


class Judged(NamedTuple):
    """One of a board's criteria: the judge that the report scores it by, and every judge's standing."""

    scoring_judge: str | None
    judges: Mapping[str, JudgeReport]


def build_board(
    tables: Tables,
    selection: Selection,
    measure: Measure,
    sections: list[Judged],
    *,
    adopted: list[str],
    entrants: list[str],
    tags: dict[str, Mask],
) -> Board:
    place = _scoring_judge(tables, measure, sections, adopted)
    judge, verdicts = (None, None) if place is None else (tables.judges[place], measure.judges[place])
    own: dict[str, Ints] = {
        name: found
        for number, name in enumerate(tables.models)
        if name in entrants and len(found := np.flatnonzero(measure.units.model == number))
    }
    field = Field(measure, verdicts, selection.design, selection.correctable, own)
    rows = [_row(tables, field, name, judge, sections) for name in own]
    is_adopted = judge is not None and judge.label in adopted
    basis = _basis(rows, selection.design, adopted=is_adopted)
    uneven = None
    if judge and basis == "judge_only":
        uneven = _uneven(field, tables.spec.thresholds.favoritism_margin) or _leaning(
            tables, judge, sections, rows
        )
    if uneven:
        basis = _basis(rows, selection.design, adopted=False)
    ranked = field.of({row.model: own[row.model] for row in rows if _may_be_ranked(row, basis)})
    comparisons = compare(ranked, basis) if len(ranked.rows) <= MAX_RANKED else []
    rows = _placed(rows, ranked, basis, comparisons)
    cuts = {tag: ranked.within(tasks) for tag, tasks in tags.items()}
    return Board(
        kind=measure.kind,
        criteria=list(measure.criteria),
        share=measure.share,
        higher_is_better=measure.higher_is_better,
        basis=basis,
        judge=judge.label if judge else None,
        judge_adopted=is_adopted,
        favoritism_untested=judge is not None
        and all(s.judges[judge.label].favoritism.untested for s in sections),
        rows=rows,
        comparisons=in_order(comparisons, {row.model: number for number, row in enumerate(rows)}),
        common_tasks=int(ranked.common_tasks.sum()),
        tags={tag: _tag_cut(cut, basis) for tag, cut in cuts.items() if cut.rows},
        uneven_judge=uneven if basis != "judge_only" else None,
        raters_differ=basis != "judge_only" and _raters_differ(tables, measure, list(ranked.rows)),
    )


def _uneven(field: Field, margin: float) -> tuple[str, str] | None:
    """Two models, if the judge is clearly kinder than the raters to the first, compared with the second."""
    measure, human = field.measure, field.measure.human
    if field.judge is None:
        return None
    kindness = (field.judge.value - human.value) * (1 if measure.higher_is_better else -1)
    weight = human.weight * (field.judge.weight > 0) * measure.units.answered
    gaps = {
        name: gap
        for name, rows in field.rows.items()
        if (gap := mean_score(kindness[rows], measure.units.cluster[rows], weight[rows], share=False)).clusters
        >= MIN_CLUSTERS
    }
    pairs = list(permutations(gaps, 2))
    if not pairs:
        return None
    # Bonferroni's bound. The two sides of a pair mirror each other, so there the errors add up.
    z, power = NormalDist().inv_cdf(1 - 0.05 / len(pairs)), 1 if measure.kind == "preference" else 2

    def at_least(pair: tuple[str, str]) -> float:
        kind, harsh = (gaps[name] for name in pair)
        se = ((kind.se or 0) ** power + (harsh.se or 0) ** power) ** (1 / power)
        return float((kind.value or 0) - (harsh.value or 0) - z * se)

    widest = max(pairs, key=at_least)
    return widest if at_least(widest) > margin * np.ptp(measure.points) else None


def _leaning(tables: Tables, judge: Judge, sections: list[Judged], rows: list[Row]) -> tuple[str, str] | None:
    """A rated model of the judge's family and another, if it is kinder to its own by any clear amount.

    Over many tasks a lead needs less than the margin. A family that it is found to favor is unranked anyway.
    """
    tests = [section.judges[judge.label].favoritism for section in sections]
    leans = any((test.vs_humans.low or 0) > test.allowance for test in tests)
    if not leans or _bias(judge.label, sections) == "favors_own_family":
        return None
    rated = {
        tables.families[tables.models.index(r.model)] == judge.family: r.model for r in rows if r.human.score.n
    }
    return (rated[True], rated[False]) if len(rated) == 2 else None


def _raters_differ(tables: Tables, measure: Measure, models: list[str]) -> bool:
    """Whether two models have under two thirds of their ratings from the same people, beyond chance."""
    labels = tables.criteria[measure.criteria[0]]
    if labels.criterion.kind == "preference":
        return False
    rated = np.zeros((len(tables.models), len(tables.raters)))
    np.add.at(rated, (tables.items.model[labels.item[labels.votes.unit]], labels.votes.rater), 1)
    rated = rated[rated.any(axis=1) & np.isin(tables.models, models)]
    counts = rated.sum(axis=1)
    shares = rated / counts[:, None]
    for own, count in zip(shares, counts, strict=True):
        # About what dealing items at random would leave uneven, twice over.
        by_chance = np.sqrt(np.count_nonzero(own + shares, axis=1) / np.minimum(count, counts))
        if (1 - np.minimum(own, shares).sum(axis=1) > np.clip(by_chance, 1 / 3, 0.99)).any():
            return True
    return False


def _row(tables: Tables, field: Field, name: str, judge: Judge | None, sections: list[Judged]) -> Row:
    """All that does not depend on the other models."""
    rows, family = field.rows[name], tables.families[tables.models.index(name)]
    judges = [(j, s) for j, s in zip(tables.judges, field.measure.judges, strict=True) if s.weight.any()]
    several, human = judges if len(judges) > 1 else [], field.measure.human

    def judged(by: Judge | None, its: Field) -> Figure:
        bias = _bias(by.label, sections) if by and by.family == family else None
        return replace(_figure(its, rows, "judge_only"), bias=bias)

    return Row(
        model=name,
        rank=None,
        human=_figure(field, rows, "human"),
        judge_only=judged(judge, field),
        corrected=_figure(field, rows, "corrected"),
        not_final=int(field.measure.units.not_final[rows][human.weight[rows] > 0].sum()),
        left_blank=0 if human.blank is None else int(human.blank[rows].sum()),
        on_common_tasks=None,
        after_second_look=_after_second_look(field, rows),
        by_judge={j.label: judged(j, changed(field, judge=s)) for j, s in several},
    )


def _may_be_ranked(row: Row, basis: Basis) -> bool:
    """A judge that favors its family may not compare it on its own."""
    barred = basis == "judge_only" and row.judge_only.bias == "favors_own_family"
    return getattr(row, basis).score.value is not None and not barred


def _placed(rows: list[Row], ranked: Field, basis: Basis, comparisons: list[Comparison]) -> list[Row]:
    """Best first, with their ranks and their scores on the tasks that all answered."""
    rank, common = ranks(comparisons), ranked.within(ranked.common_tasks).rows
    # A win rate is against the model's own opponents, and has no tasks to pair on.
    paired = ranked.measure.kind != "preference"
    uneven = paired and any(len(own) < len(ranked.rows[name]) for name, own in common.items())
    # Each corrected difference has its own λ, and a small one can go against the two scores that are shown.
    by_score = paired and basis == "corrected" and bool(common) and not uneven
    lead = {} if by_score else leads(comparisons)
    sign = -1 if ranked.measure.higher_is_better else 1

    def order(row: Row) -> tuple[object, ...]:
        ahead = lead.get(row.model, getattr(row, basis).score.value or 0)
        return row.model not in ranked.rows, row.model not in rank, sign * ahead, rank.get(row.model)

    on_common = {name: ranked.estimate(own, basis) for name, own in common.items() if uneven}
    return [
        replace(row, rank=rank.get(row.model), on_common_tasks=on_common.get(row.model))
        for row in sorted(rows, key=order)
    ]


def _scoring_judge(tables: Tables, measure: Measure, sections: list[Judged], adopted: list[str]) -> int | None:
    """The report's own choice, where it makes one for all these criteria."""
    answered = [int(np.count_nonzero(scores.weight[measure.units.answered])) for scores in measure.judges]
    chosen = {section.scoring_judge for section in sections}
    for place, judge in enumerate(tables.judges):
        if chosen == {judge.label} and answered[place]:
            return place
    return best_judge(tables.judges, answered, [section.judges for section in sections], adopted)


def _bias(label: str, sections: list[Judged]) -> Bias | None:
    findings = {section.judges[label].favoritism.finding for section in sections}
    return "favors_own_family" if "favors_own_family" in findings else "tilt" if "tilt" in findings else None


def _figure(field: Field, rows: Ints, basis: Basis) -> Figure:
    scores, score = field.source(basis), field.estimate(rows, basis)
    if scores is None:
        return Figure(score=score, coverage=None)
    scored = rows[scores.weight[rows] > 0]
    answered = rows[field.measure.units.answered[rows]]
    undecided = int((scores.at_best[scored] > scores.value[scored]).sum())
    given, checks = (0, 0) if scores.checks is None else scores.checks[:, rows].sum(axis=1)
    return Figure(
        score=score,
        coverage=float((1 - scores.missing(answered)).mean()) if len(answered) else None,
        undecided=undecided,
        at_best=field.estimate(rows, basis, at_best=True) if undecided else None,
        checks_answered=float(given / checks) if checks else None,
        tasks_left_out=len(rows) - len(scored) if scores.gaps else 0,
    )


def _basis(rows: list[Row], design: Design, *, adopted: bool) -> Basis:
    """People, as soon as their ratings give intervals; helped by the judge, where they rated a sample.

    An adopted judge stands in for them where it has scored a model that they have hardly seen.
    """
    # A model whose every generation failed has the same score from anyone, and has no say.
    rows = [row for row in rows if row.human.coverage is not None]
    rated = [row for row in rows if row.human.score.clusters >= MIN_CLUSTERS]
    if adopted and sum(row.judge_only.score.clusters >= MIN_CLUSTERS for row in rows) > len(rated):
        return "judge_only"
    enough = len(rated) >= min(2, len(rows))
    unrated = design == "sample" and any(row.human.coverage != 1 for row in rated)
    if enough and unrated and all(row.corrected.score.value is not None for row in rated):
        return "corrected"
    judged = any(row.judge_only.score.value is not None for row in rows)
    return "human" if design == "census" or enough or not judged else "judge_only"


def _after_second_look(field: Field, rows: Ints) -> Estimate | None:
    human, judge = field.measure.human, field.judge
    seen = field.measure.units.second_look & ~np.isnan(human.value)
    if judge is None or not seen[rows].any():
        return None
    value, weight = np.where(seen, human.value, judge.value), np.where(seen, 1, judge.weight)
    return field.mean(judge._replace(value=value, weight=weight), rows)


def _tag_cut(field: Field, basis: Basis) -> TagCut:
    """A tag may have too few rated clusters for corrected scores, and then shows people's."""
    scores = {name: field.estimate(rows, basis) for name, rows in field.rows.items()}
    values = {name: score.value for name, score in scores.items() if score.value is not None}
    if basis == "corrected" and len(values) < len(scores):
        return _tag_cut(field, "human")
    comparisons = compare(field, basis) if len(field.rows) <= MAX_RANKED else []
    tested = any(pair.p_value is not None for pair in comparisons)
    beaten = {name for name, (best, _worst) in ranks(comparisons).items() if best > 1}
    task, rows = field.measure.units.task, np.concatenate(list(field.rows.values()))
    return TagCut(
        tasks=distinct(task[rows]),
        scored=distinct(task[np.concatenate([field.counted(own, basis) for own in field.rows.values()])]),
        basis=basis,
        scores=scores,
        leaders=[name for name in values if tested and name not in beaten],
    )
