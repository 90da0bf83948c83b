"""The leaderboard in words and tables, for its page and for every format of the report."""

from dataclasses import replace as changed

from django.utils.formats import number_format
from django.utils.translation import gettext as _
from msgspec.structs import replace

from agreement.leaderboard.explaining import (
    all_rated,
    basis_name,
    bias_notes,
    comparison_note,
    essentials,
    in_doubt,
    lacks_verdicts,
    lead_sentence,
    meaning,
    notes,
)
from agreement.leaderboard.schema import Basis, Board, Comparison, Figure, Leaderboard, Participant, Row
from agreement.rendering.document import Block, Cell, Chart, Link, Point, Section, Table, Text, Unit
from agreement.rendering.numbers import NOTHING, count, figure, interval, number, p_cell, show
from agreement.rendering.topic import failures, named
from agreement.report.schema import Report
from annotation.rubric.scores import PassAtK, Score, all_scores
from annotation.rubric.spec import StudySpec
from judging.field_match import matches_fields


def leaderboard_section(report: Report, spec: StudySpec) -> list[Section]:
    """One section, or none if nothing is scored."""
    boards = board_sections(report, spec)
    blocks: list[Block] = [*boards, participation_section(report.leaderboard, spec)] if boards else []
    if matches_fields(spec):
        hint = _("The command “blindbench match” matches the fields, and also gives macro-F1 and recall.")
        blocks.append(Text(hint, summary=True))
    return [Section(_("Leaderboard"), blocks, "leaderboard")] if blocks else []


def board_sections(report: Report, spec: StudySpec) -> list[Section]:
    """A section for each axis. Criteria that are parts of a derived score are folded."""
    scores = {score.key: score for score in all_scores(spec.criteria, spec.scores)}
    parts = {key for score in scores.values() for key in score.sources}
    shown = {
        key: _board_section(report, spec, key, board, scores.get(key), folded=key in parts)
        for key, board in report.leaderboard.boards.items()
        if any(getattr(row, board.basis).score.n for row in board.rows)
    }
    why = _(
        "“%(name)s” has no score: it needs at least %(k)s scored generations of a task. "
        "A rated sample does not count."
    )
    unscored = [
        Section(
            score.name, [Text(why % {"name": score.name, "k": score.k}, "quiet", summary=True)], f"board-{key}"
        )
        for key, score in scores.items()
        if shown and key not in shown and isinstance(score, PassAtK)
    ]
    # A folded part stands under the last score that it is a part of.
    places = {key: (place, 0) for place, key in enumerate(shown)}
    places |= {part: (places[key][0], 1) for key in shown if key in scores for part in scores[key].sources}
    return [*(shown[key] for key in sorted(shown, key=places.__getitem__)), *unscored]


def _board_section(
    report: Report, spec: StudySpec, key: str, board: Board, score: Score | None, *, folded: bool
) -> Section:
    title = score.name if score else spec.criterion(key).name
    opening = [Text(" ".join(filter(None, (meaning(spec, key, score), lead_sentence(board)))))]
    if board.basis == "judge_only" and in_doubt(report, board.judge):
        warning = _("These scores and ranks come from %(judge)s alone, a judge that has not been adopted.")
        if any(row.human.score.n for row in board.rows):
            warning = _("The ranks and judge-only scores come from %(judge)s, which has not been adopted.")
        opening.append(Text(warning % {"judge": board.judge}, "warn"))
    table, musts = _score_table(report, spec, title, board), essentials(report, board, score)
    note, gist = " ".join(musts + notes(report, board, score)), " ".join([*map(str, opening), *musts])
    blocks: list[Block] = [*opening, changed(table, note=note, summary=not folded, gist=gist)]
    details = (
        *(_comparison_table(board, wins=wins) for wins in (True, False)),
        _tag_table(board),
        _judge_table(report, board),
    )
    blocks += [Section(table.title, [table], folded=True) for table in details if table and table.rows]
    return Section(title, blocks, f"board-{key}", folded=folded)


def _unit(board: Board) -> Unit:
    return "share" if board.share else "points"


def _score_cell(found: Figure, unit: Unit, link: Link) -> Cell:
    """With undecided outcomes there are two bounds, and the interval takes in both."""
    if found.at_best is None or found.score.value is None:
        return figure(found.score, unit, link)
    wide = replace(found.score, high=found.at_best.high)
    text = f"{show(found.score.value, unit, suffix=False)}–{show(found.at_best.value, unit)}"
    return Cell(text, interval(wide, unit), wide, unit, link)


def _rank(row: Row) -> str:
    return "–".join(map(str, dict.fromkeys(row.rank))) if row.rank else NOTHING


def _link(board: Board, model: str, judge: str | None = None, **filters: str) -> Link:
    """To a model's rated items; with a judge, to those that it scored, rated or not."""
    judged = {"judge": judge, "only": "judged"} if judge else {}
    return {"criterion": board.criteria[0], "model": model} | judged | filters


def _ranked_link(board: Board, model: str, basis: Basis, **filters: str) -> Link:
    return _link(board, model, board.judge if basis == "judge_only" else None, **filters)


def _judge_name(report: Report, judge: str, name: str) -> str:
    return name + " " + _("(not adopted)") if in_doubt(report, judge) else name


def _score_table(report: Report, spec: StudySpec, title: str, board: Board) -> Table:
    unit, rows, people = _unit(board), board.rows, report.leaderboard.participants
    rated = any(row.human.score.n for row in rows)
    columns: dict[str, list[Cell]] = {
        _("Model"): [named(row.model, people[row.model].family) for row in rows],
        _("Rank"): [Cell(_rank(row)) for row in rows],
    }

    def scores(basis: Basis) -> list[Cell]:
        return [_score_cell(getattr(row, basis), unit, _ranked_link(board, row.model, basis)) for row in rows]

    if rated:
        columns[basis_name("human")] = scores("human")
    if board.judge:
        columns[_judge_name(report, board.judge, basis_name("judge_only"))] = [
            _marked(cell, row.judge_only, "‡" * lacks_verdicts(board, row))
            for cell, row in zip(scores("judge_only"), rows, strict=True)
        ]
    if rated and board.judge and not all_rated(board):
        columns[basis_name("corrected")] = scores("corrected")
    if any(row.after_second_look for row in rows):
        columns[_("After a second look")] = [
            figure(row.after_second_look, unit, _link(board, row.model, board.judge)) for row in rows
        ]
    if any(row.on_common_tasks for row in rows):
        columns[_("On common tasks")] = [
            figure(row.on_common_tasks, unit, _ranked_link(board, row.model, board.basis)) for row in rows
        ]
    if rated:
        pending = [_("%(n)s not final") % {"n": count(row.not_final)} if row.not_final else "" for row in rows]
        columns[_("Rated")] = [
            number(row.human.coverage, "share", _link(board, row.model) if row.human.coverage else None, note)
            for row, note in zip(rows, pending, strict=True)
        ]
    if board.judge:
        columns[_("Judged")] = [_judged_cell(board, row) for row in rows]
    if any(people[row.model].failed for row in rows):
        columns[_("Failed generations")] = [failures(row.model, people[row.model].failed) for row in rows]
    shown = [cell.estimate for cell in scores(board.basis) if cell.estimate]
    span = (0, 1) if board.share else spec.criterion(board.criteria[0]).points or ()
    chart = Chart([Point(e.value, e.low, e.high) for e in shown], unit, (basis_name(board.basis),), span)
    cells = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(title, list(columns), cells, chart=chart)


def _marked(cell: Cell, found: Figure, also: str = "") -> Cell:
    mark = {"favors_own_family": "††", "tilt": "†", None: ""}[found.bias] + also
    return changed(cell, text=f"{cell.text} {mark}", tone="warn") if mark else cell


def _judged_cell(board: Board, row: Row) -> Cell:
    """A checklist may be answered in part, so it counts by its checks, as in the report."""
    found = row.judge_only
    share = found.coverage if found.checks_answered is None else found.checks_answered
    link = _link(board, row.model, board.judge, only="judged" if share == 1 else "unjudged")
    return number(share, "share", link, _("of checks") if 0 < (found.checks_answered or 0) < 1 else "")


def _comparison_table(board: Board, *, wins: bool) -> Table:
    """With `wins`, of the models that met in pairs. Otherwise of those that are set side by side."""
    pairs = [pair for pair in board.comparisons if pair.tasks and bool(pair.win_rate) == wins]
    indirect = board.kind == "preference" and not wins
    gap: Unit = "share_gap" if board.share else "points_gap"

    def row(pair: Comparison) -> list[Cell]:
        both = (
            None if indirect else _ranked_link(board, pair.models[0], board.basis, other_model=pair.models[1])
        )
        return [
            *(Cell(model, link=_ranked_link(board, model, board.basis)) for model in pair.models),
            figure(pair.win_rate, "share", both) if wins else figure(pair.difference, gap, both),
            number(pair.tasks, link=both),
            p_cell(pair.p_value),
            Cell(pair.better, tone="good") if pair.better else Cell(_("Cannot tell")),
        ]

    head = [_("Model"), _("Against"), _("Win rate") if wins else _("Difference")]
    title = _("Win rates, pair by pair") if wins else _("Paired differences")
    return Table(
        _("Differences in win rate against the same opponents") if indirect else title,
        [*head, _("Tasks"), "p", _("Ahead")],
        [row(pair) for pair in pairs],
        comparison_note(board, pairs),
    )


def _tag_table(board: Board) -> Table:
    models = [row.model for row in board.rows]

    def leaders(tag: str) -> list[str]:
        """Nobody leads unless somebody is beaten."""
        cut = board.tags[tag]
        scored = sum(score.value is not None for score in cut.scores.values())
        return [model for model in models if model in cut.leaders and len(cut.leaders) < scored]

    def cell(tag: str, model: str) -> Cell:
        cut = board.tags[tag]
        found = figure(cut.scores.get(model), _unit(board), _ranked_link(board, model, cut.basis, tag=tag))
        return changed(found, shade=0.4 * (model in leaders(tag)))

    rows = [
        [
            Cell(tag, basis_name(cut.basis), link={"tag": tag, "page": "leaderboard"}),
            number(
                cut.tasks,
                link={"page": "items", "tag": tag},
                note=_("%(n)s scored") % {"n": count(cut.scored)} if cut.scored < cut.tasks else "",
            ),
            Cell(", ".join(leaders(tag)) or (_("Cannot tell") if models[1:] else "—")),
            *(cell(tag, model) for model in models),
        ]
        for tag, cut in board.tags.items()
    ]
    note = _(
        "A task may have several tags, so the rows overlap. "
        "Where leaders are named, each other model with a score is clearly beaten. "
        "Each tag is tested by itself, so among many tags an odd lead may be luck."
    )
    return Table(_("By tag"), [_("Tag"), _("Tasks"), _("Leaders"), *models], rows, note)


def _judge_table(report: Report, board: Board) -> Table | None:
    if not (labels := list(board.rows[0].by_judge)):
        return None
    head = [_judge_name(report, label, label) for label in labels]
    rows = [
        [
            Cell(row.model),
            *(
                _marked(_score_cell(found, _unit(board), _link(board, row.model, j)), found)
                for j, found in row.by_judge.items()
            ),
        ]
        for row in board.rows
    ]
    note = " ".join(bias_notes(found for row in board.rows for found in row.by_judge.values()))
    return Table(_("By each judge"), [_("Model"), *head], rows, note)


def _amount(value: float | None) -> Cell:
    """Three significant digits: a generation may cost a fraction of a cent."""
    cell = number(value, "points")
    if not value or value >= 1:
        return cell
    digits = 2 - int(f"{value:e}".partition("e")[2])
    return Cell(number_format(round(value, digits), min(digits, 9)), estimate=cell.estimate, unit="coefficient")


def _role(participant: Participant) -> str:
    roles = {"self_check": _("Self-check, not compared"), "withdrawn": _("Withdrew")}
    return roles.get(participant.role, _("Took part"))


def participation_section(leaderboard: Leaderboard, spec: StudySpec) -> Section:
    people = leaderboard.participants

    def of(part: int, whole: int, **filters: str) -> Cell:
        note = _("of %(n)s") % {"n": count(whole)} if part < whole else ""
        return number(part, link={"page": "items"} | filters, note=note)

    columns = {
        _("Model"): [named(name, one.family) for name, one in people.items()],
        _("Status"): [Cell(_role(one)) for one in people.values()],
        _("Tasks"): [of(one.tasks, leaderboard.tasks, model=name) for name, one in people.items()],
        # One response may stand in many pairs.
        _("Pairs") if spec.has_pairs else _("Generations"): [
            of(one.generations, 0, model=name) for name, one in people.items()
        ],
    }
    if any(one.failed for one in people.values()):
        columns[_("Failed generations")] = [failures(name, one.failed) for name, one in people.items()]
    if any(one.cost for one in people.values()):
        columns[_("Cost of a generation")] = [
            _amount(one.cost.value if one.cost else None) for one in people.values()
        ]
        if any(one.generations > one.tasks for one in people.values()):
            columns[_("Cost of a task")] = [_amount(one.cost_per_task) for one in people.values()]
        columns[_("Total cost")] = [_amount(one.total_cost) for one in people.values()]
    if any(one.latency for one in people.values()):
        columns[_("Mean latency of a response, s")] = [figure(one.latency, "points") for one in people.values()]
    title = _("Participation, cost and latency")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    unpriced = ", ".join(f"{name} ({count(one.unpriced)})" for name, one in people.items() if one.unpriced)
    note = unpriced and _("The costs leave out the generations that state none: %(models)s.") % {
        "models": unpriced
    }
    blocks: list[Block] = [Table(title, list(columns), rows, note, summary=True, gist=note)]
    if (tags := leaderboard.tasks_by_tag) and any(one.tasks < leaderboard.tasks for one in people.values()):
        rows = [
            [Cell(tag), *(of(one.tasks_by_tag[tag], size, model=name, tag=tag) for name, one in people.items())]
            for tag, size in tags.items()
        ]
        blocks.append(Table(_("Tasks attempted, by tag"), [_("Tag"), *people], rows))
    return Section(title, blocks, "participation")
