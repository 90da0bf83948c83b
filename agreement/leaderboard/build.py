"""From tidy tables and the judges' decisions to the leaderboard."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from agreement.leaderboard.measures import Measure, measures_of
from agreement.leaderboard.ranking import Field, compare, in_order, leads, ranks
from agreement.leaderboard.schema import Basis, Board, Figure, Leaderboard, Participant, Row, TagCut
from agreement.report.schema import CriterionReport, JudgeReport
from agreement.selection import Design, Selection
from agreement.stats.jackknife import MIN_CLUSTERS, Floats, Ints, Mask, distinct
from agreement.stats.results import Estimate
from agreement.stats.scores import mean_score
from agreement.tables import Tables

Bias = Literal["favors_own_family", "tilt"]
BASES: tuple[Basis, ...] = ("human", "judge_only", "corrected")
# Pairs grow as the square of the models. Past this many there are scores, and no ranks.
MAX_RANKED = 100
MAX_TAGS = 30


class Judged(NamedTuple):
    """One of a board's criteria: the judge that the report scores it by, and every judge's standing."""

    scoring_judge: str | None
    judges: Mapping[str, JudgeReport]


def build_leaderboard(
    tables: Tables,
    selection: Selection,
    criteria: Mapping[str, CriterionReport],
    standing: Mapping[str, Mapping[str, JudgeReport]],
) -> Leaderboard:
    """`standing` is each criterion's judges on the whole study. Boards are those that `criteria` cover."""
    adopted = [
        judge.label
        for judge in tables.judges
        if all(reports[judge.label].decision == "adopt" for reports in standing.values())
    ]
    items, inside = tables.items, selection.inside
    tags = _tags(tables, inside)
    participants = {}
    for place, name in enumerate(tables.models):
        if len(rows := np.flatnonzero(inside & ((items.model == place) | (items.model_b == place)))):
            participants[name] = _participant(tables, place, rows, tags)
    entrants = [name for name, participant in participants.items() if participant.role == "model"]
    boards = {}
    for measure in measures_of(tables, selection):
        if criteria.keys() >= set(measure.criteria):
            keys = [key for key in dict.fromkeys((measure.key, *measure.criteria)) if key in criteria]
            sections = [Judged(criteria[key].scoring_judge, standing[key]) for key in keys]
            boards[measure.key] = _board(tables, selection, measure, sections, adopted, entrants, tags)
    return Leaderboard(
        tasks=distinct(items.task[inside]),
        tasks_by_tag={name: int(tasks.sum()) for name, tasks in tags.items()},
        adopted=adopted,
        participants=participants,
        boards={key: board for key, board in boards.items() if board.rows},
    )


def _tags(tables: Tables, inside: Mask) -> dict[str, Mask]:
    """The largest tags, each with its tasks."""
    task = tables.items.task
    rows = {name: rows[inside[rows]] for name, rows in tables.items.tags.items()}
    sizes = {name: len(set(task[own].tolist())) for name, own in rows.items() if len(own)}
    largest = sorted(sizes, key=lambda name: -sizes[name])[:MAX_TAGS]
    return {name: np.bincount(task[rows[name]], minlength=len(task)) > 0 for name in sizes if name in largest}


def _participant(tables: Tables, place: int, rows: Ints, tags: dict[str, Mask]) -> Participant:
    items, spec, name = tables.items, tables.spec, tables.models[place]
    tasks = np.unique(items.task[rows])
    # A pair's cost and latency belong to neither model.
    single = rows[items.model_b[rows] < 0]
    priced = single[~np.isnan(items.cost[single])]
    total = float(items.cost[priced].sum()) if len(priced) else None

    def mean(values: Floats) -> Estimate | None:
        found = mean_score(values[single], items.cluster[single], share=False)
        return None if found.value is None else found

    return Participant(
        family=tables.families[place] or None,
        role="self_check" if name in spec.self_checks else "withdrawn" if name in spec.withdrawn else "model",
        tasks=len(tasks),
        tasks_by_tag={tag: int(tagged[tasks].sum()) for tag, tagged in tags.items()},
        generations=len(rows),
        failed=int(items.failed[rows].sum()),
        cost=mean(items.cost),
        cost_per_task=total and total / distinct(items.task[priced]),
        total_cost=total,
        latency=mean(items.latency),
    )


def _scoring_judge(tables: Tables, measure: Measure, sections: list[Judged]) -> int | None:
    """The report's own choice, where it makes one. Else adopted, then highest kappa, a panel, most verdicts."""
    labels = [judge.label for judge in tables.judges]
    usable = [
        place for place, scores in enumerate(measure.judges) if scores.weight[measure.units.answered].any()
    ]
    chosen = {section.scoring_judge for section in sections}
    if len(chosen) == 1 and (label := chosen.pop()) in [labels[place] for place in usable]:
        return labels.index(str(label))

    def merit(place: int) -> tuple[bool, float, bool, int, int]:
        reports = [section.judges[labels[place]] for section in sections]
        kappas = [report.kappa.value for report in reports if report.kappa.value is not None]
        return (
            all(report.decision == "adopt" for report in reports),
            sum(kappas) / len(kappas) if kappas else -2,
            tables.judges[place].panel,
            int(np.count_nonzero(measure.judges[place].weight)),
            place,
        )

    return max(usable, key=merit, default=None)


def _bias(label: str, sections: list[Judged]) -> Bias | None:
    findings = {section.judges[label].favoritism.finding for section in sections}
    return "favors_own_family" if "favors_own_family" in findings else "tilt" if "tilt" in findings else None


def _figure(field: Field, rows: Ints, basis: Basis) -> Figure:
    scores, score = field.source(basis), field.estimate(rows, basis)
    if scores is None:
        return Figure(score=score, coverage=None)
    scored = rows[scores.weight[rows] > 0]
    answered = field.measure.units.answered
    undecided = int((scores.at_best[scored] > scores.value[scored]).sum())
    return Figure(
        score=score,
        coverage=int(answered[scored].sum()) / total if (total := int(answered[rows].sum())) else None,
        undecided=undecided,
        at_best=field.estimate(rows, basis, at_best=True) if undecided else None,
    )


def _basis(figures: list[dict[Basis, Figure]], design: Design, *, adopted: bool) -> Basis:
    """People, as soon as their ratings give intervals; helped by the judge, where they rated a sample.

    An adopted judge stands in for them where it has scored a model that they have hardly seen.
    """
    rated = [own for own in figures if own["human"].score.clusters >= MIN_CLUSTERS]
    if adopted and sum(own["judge_only"].score.clusters >= MIN_CLUSTERS for own in figures) > len(rated):
        return "judge_only"
    if design == "sample" and rated and all(own["corrected"].score.value is not None for own in rated):
        return "corrected"
    judged = any(own["judge_only"].score.value is not None for own in figures)
    return "human" if design == "census" or len(rated) >= min(2, len(figures)) or not judged else "judge_only"


def _after_second_look(field: Field, rows: Ints) -> Estimate | None:
    human, judge = field.measure.human, field.judge
    seen = field.measure.units.second_look & ~np.isnan(human.value)
    if judge is None or not seen[rows].any():
        return None
    value, weight = np.where(seen, human.value, judge.value), np.where(seen, 1, judge.weight)
    return field.mean(judge._replace(value=value, weight=weight), rows)


def _board(
    tables: Tables,
    selection: Selection,
    measure: Measure,
    sections: list[Judged],
    adopted_judges: list[str],
    entrants: list[str],
    tags: dict[str, Mask],
) -> Board:
    place = _scoring_judge(tables, measure, sections)
    judge = None if place is None else tables.judges[place]
    own_rows = {name: np.flatnonzero(measure.units.model == tables.models.index(name)) for name in entrants}
    own_rows = {name: rows for name, rows in own_rows.items() if len(rows)}
    verdicts = None if place is None else measure.judges[place]
    field = Field(measure, verdicts, selection.design, selection.correctable, own_rows)
    figures = {name: {basis: _figure(field, rows, basis) for basis in BASES} for name, rows in own_rows.items()}
    adopted = judge is not None and judge.label in adopted_judges
    basis = _basis(list(figures.values()), selection.design, adopted=adopted)

    family = dict(zip(tables.models, tables.families, strict=True))
    bias = {name: _bias(judge.label, sections) for name in own_rows if judge and family[name] == judge.family}
    # A judge that favors its family may not compare it on its own.
    barred = {name for name in bias if basis == "judge_only" and bias[name] == "favors_own_family"}
    scored = {name for name in own_rows if figures[name][basis].score.value is not None} - barred
    ranked = field.of({name: own_rows[name] for name in own_rows if name in scored})
    comparisons = compare(ranked, basis) if len(scored) <= MAX_RANKED else []
    rank, lead = ranks(comparisons), leads(comparisons)
    common = ranked.within(ranked.common_tasks).rows
    uneven = measure.kind != "preference" and any(len(rows) < len(own_rows[n]) for n, rows in common.items())
    others = {j.label: s for j, s in zip(tables.judges, measure.judges, strict=True) if s.weight.any()}

    def order(name: str) -> tuple[object, ...]:
        score = figures[name][basis].score.value or 0
        # Win rates share no tasks to pair on: each is against the model's own opponents.
        ahead = score if measure.kind == "preference" else lead.get(name, score)
        return (
            name not in scored,
            name not in rank,
            -ahead if measure.higher_is_better else ahead,
            rank.get(name),
        )

    places = {name: place for place, name in enumerate(sorted(own_rows, key=order))}
    rows = [
        Row(
            model=name,
            rank=rank.get(name),
            human=figures[name]["human"],
            judge_only=figures[name]["judge_only"],
            corrected=figures[name]["corrected"],
            not_final=int(measure.units.not_final[own_rows[name]].sum()),
            on_common_tasks=field.estimate(common[name], basis) if uneven and name in common else None,
            after_second_look=_after_second_look(field, own_rows[name]),
            judge_bias=bias.get(name),
            by_judge={label: field.mean(s, own_rows[name]) for label, s in others.items() if len(others) > 1},
        )
        for name in places
    ]
    size = len(ranked.common_tasks)
    cuts = {tag: ranked.within(tasks[:size]) for tag, tasks in tags.items()}
    return Board(
        kind=measure.kind,
        criteria=list(measure.criteria),
        share=measure.share,
        higher_is_better=measure.higher_is_better,
        basis=basis,
        judge=judge and judge.label,
        judge_adopted=adopted,
        rows=rows,
        comparisons=in_order(comparisons, places),
        common_tasks=int(ranked.common_tasks.sum()),
        tags={tag: _tag_cut(cut, basis) for tag, cut in cuts.items() if cut.rows},
    )


def _tag_cut(field: Field, basis: Basis) -> TagCut:
    """A tag may have too few rated clusters for corrected scores, and then shows people's."""
    scores = {name: field.estimate(rows, basis) for name, rows in field.rows.items()}
    values = {name: score.value for name, score in scores.items() if score.value is not None}
    if basis == "corrected" and len(values) < len(scores):
        return _tag_cut(field, "human")
    top = (max if field.measure.higher_is_better else min)(values, key=values.__getitem__, default="")
    comparisons = compare(field, basis, only=top)
    tested = {name for pair in comparisons if pair.p_value is not None for name in pair.models}
    rank = ranks(comparisons)
    return TagCut(
        tasks=distinct(field.measure.units.task[np.concatenate(list(field.rows.values()))]),
        basis=basis,
        scores=scores,
        leaders=[name for name in scores if name in tested and rank[name][0] == 1],
    )
