"""From tidy tables and the judges' decisions to the leaderboard."""

from collections.abc import Mapping

import numpy as np

from agreement.leaderboard.board import Judged, build_board
from agreement.leaderboard.measures import measures_of
from agreement.leaderboard.schema import Leaderboard, Participant
from agreement.report.schema import CriterionReport, JudgeReport
from agreement.selection import Selection
from agreement.stats.jackknife import Floats, Ints, Mask, distinct
from agreement.stats.results import Estimate
from agreement.stats.scores import mean_score
from agreement.tables import Tables
from judging.field_match import NAME as FIELD_MATCH

MAX_TAGS = 30
# The names that the protocols give to judges which compute their verdicts.
EXACT_JUDGES = (FIELD_MATCH, "unit-tests")


def build_leaderboard(
    tables: Tables,
    selection: Selection,
    criteria: Mapping[str, CriterionReport],
    standing: Mapping[str, Mapping[str, JudgeReport]],
    adopted: list[str],
) -> Leaderboard:
    """`standing` is each criterion's judges on the whole study. Boards are those that `criteria` cover."""
    exact = [
        judge.label
        for judge in tables.judges
        if judge.name.casefold() in EXACT_JUDGES
        and all(reports[judge.label].decision != "reject" for reports in standing.values())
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
            boards[measure.key] = build_board(
                tables, selection, measure, sections, adopted=adopted, entrants=entrants, tags=tags
            )
    return Leaderboard(
        tasks=distinct(items.task[inside]),
        tasks_by_tag={name: int(tasks.sum()) for name, tasks in tags.items()},
        adopted=adopted,
        exact=exact,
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
        return None if found.value is None else found.within((0, np.inf))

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
        # A timeout is not how long an answer takes.
        latency=mean(np.where(items.failed, np.nan, items.latency)),
        unpriced=len(single) - len(priced) if len(priced) else 0,
    )
