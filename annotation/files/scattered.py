"""A checklist that is spread over several columns or rows, gathered into one cell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells
from annotation.files.answers import AnswerReader
from annotation.files.checklists import checks_under
from annotation.files.columns import RESPONSE_TEXTS, Layout
from annotation.files.headers import normal
from annotation.files.tables import Row
from annotation.rubric.kinds import Check

_TASK = {"id", "task_id", "prompt", "context"}
_ITEM = {*_TASK, *RESPONSE_TEXTS, "model", "model_a", "model_b"}
_SOURCE = {"rater", "judge", "version", "repeat", "order", "purpose"}
_NOTES = {"note", "explanation", "reference"}

# A row's number, its cells and its checks.
Line = tuple[int, Row, tuple[Check, ...]]


def headings(layout: Layout) -> dict[str, str]:
    """`Check 1, Check 2` say nothing, but without `Must not` its checks would say the opposite."""
    alike = len({normal(re.sub(r"\d", "", column)) for column in layout.check_columns}) < 2
    return {column: "" if alike else column for column in layout.check_columns}


def gather_checks(layout: Layout, problems: Problems) -> Layout:
    """A table whose checklists are whole cells is returned as it is."""
    if not layout.check_columns:
        return layout
    rows = list(_filled_down(layout))
    spelled: dict[tuple[str, ...], set[str]] = {}
    item = _columns(layout, _ITEM)
    for _number, row in rows:
        if not cells.blank(cell := row.get(layout.check_columns[0])):
            spelled.setdefault(_key(row, item), set()).add(cells.text(cell))
    by_rows = any(len(checklists) > 1 for checklists in spelled.values())
    if not by_rows and len(layout.check_columns) == 1 and "check_weight" not in layout.column_of:
        return layout
    lines = list(_lines(layout, rows, problems))
    # Rows that each hold a whole checklist are different items, or a fault that the reader names.
    if by_rows and all(len(checks) <= len(layout.check_columns) for _n, _row, checks in lines):
        gathered = list(_gathered(layout, lines, problems))
    else:
        column = layout.column_of["checklist"]
        gathered = [(number, row | {column: _cell(checks)}) for number, row, checks in lines]
    return replace(layout, table=replace(layout.table, rows=gathered))


def _columns(layout: Layout, fields: set[str]) -> list[str]:
    return [column for column, target in layout.targets.items() if target.partition("@")[0] in fields]


def _key(row: Row, columns: list[str]) -> tuple[str, ...]:
    return tuple([cells.text(row.get(column)).strip() for column in columns])


def _cell(checks: tuple[Check, ...]) -> Any:
    return cells.plain(msgspec.to_builtins(checks)) if checks else ""


def _filled_down(layout: Layout) -> Iterator[tuple[int, Row]]:
    """A row that has a check and names no item goes on with the one above, as merged cells do in CSV."""
    rows, item, task = layout.table.rows, _columns(layout, _ITEM), _columns(layout, _TASK)
    bare = {
        place
        for place, (_n, row) in enumerate(rows)
        if not any(_key(row, item)) and any(_key(row, layout.check_columns))
    }
    source = _columns(layout, _SOURCE)
    above: Row = {}
    for place, (number, row) in enumerate(rows):
        taken = item + source if place in bare else task if bare and not any(_key(row, task)) else []
        above = row | {c: above.get(c) for c in taken if cells.blank(row.get(c))} if taken else row
        yield number, above


def _lines(layout: Layout, rows: list[tuple[int, Row]], problems: Problems) -> Iterator[Line]:
    columns, numbered = headings(layout), _numbered_answers(layout)
    for number, row in rows:
        origin = (layout.table.name, number)
        checks: dict[str, tuple[Check, ...]] = {}
        for column, heading in columns.items():
            try:
                checks[column] = checks_under(heading, row.get(column))
            except InputError as error:
                problems.add(origin, *cells.problems_in(error, {"checklist": column}))
        if len(checks) == len(columns) and all(len(some) < 2 for some in checks.values()):
            for answers, column in numbered.items():
                if cells.missing(row.get(answers)):
                    continue
                if checks[column]:
                    row = row | {answers: {checks[column][0].id: row[answers]}}
                else:
                    message = _("“%(answers)s” has an answer, but “%(column)s” has no check.")
                    problems.add(origin, message % {"answers": answers, "column": column})
        try:
            yield number, row, _weighed(layout, row, tuple(chain.from_iterable(checks.values())))
        except InputError as error:
            problems.add(origin, *cells.problems_in(error, layout.column_of))


def _weighed(layout: Layout, row: Row, checks: tuple[Check, ...]) -> tuple[Check, ...]:
    cell = row.get(layout.column_of.get("check_weight", ""))
    if "check_weight" not in layout.column_of or (weight := cells.number(cell, "check_weight")) is None:
        return checks
    if len(checks) != 1 or not weight:
        advice = _("A weight is above 0, in a row with one check. In a list, write [weight 2] after a check.")
        raise cells.bad(cell, "check_weight", advice)
    return (msgspec.structs.replace(checks[0], weight=weight),)


def _numbered_answers(layout: Layout) -> dict[str, str]:
    """With a column for each check, `KEY.2` answers the second of them, even where the first is empty."""
    places = {str(n): column for n, column in enumerate(layout.check_columns, 1)}
    return {
        column: places[place]
        for column, target in layout.targets.items()
        if len(places) > 1 and layout.is_answer(target)
        if (place := target.partition("@")[0].partition(".")[2]) in places
    }


def _gathered(layout: Layout, lines: list[Line], problems: Problems) -> Iterator[tuple[int, Row]]:
    """A row for each item and source, which goes by the number of its first. Each has all the item's checks."""
    item, source = _columns(layout, _ITEM), _columns(layout, _SOURCE)
    items: dict[tuple[str, ...], dict[tuple[str, ...], list[Line]]] = {}
    for line in lines:
        items.setdefault(_key(line[1], item), {}).setdefault(_key(line[1], source), []).append(line)
    whole = AnswerReader(layout.spec).whole
    for sources in items.values():
        checks = tuple(dict.fromkeys(c for own in sources.values() for _n, _row, some in own for c in some))
        for own in sources.values():
            try:
                row = {column: _joined(layout, column, own, whole) for column in layout.targets}
                yield own[0][0], row | {layout.column_of["checklist"]: _cell(checks)}
            except InputError as error:
                problems.add((layout.table.name, own[0][0]), str(error))


def _joined(layout: Layout, column: str, lines: list[Line], whole: dict[str, str]) -> Any:
    """An answer to the checklist is about its row's check. Any other answer is the same in all the rows."""
    target = layout.targets[column]
    field = target.partition("@")[0]
    filled = [(row[column], checks) for _n, row, checks in lines if not cells.blank(row.get(column))]
    distinct = list(dict.fromkeys(cells.text(cell) for cell, _checks in filled))
    if not filled:
        return lines[0][1].get(column)
    if field in whole and layout.is_answer(target):
        answers = {checks[0].id: cell for cell, checks in filled if len(checks) == 1}
        if len(answers) == len(filled):
            return answers
    elif len(distinct) > 1 and (field in _NOTES or not field):
        return "\n".join(distinct)
    elif len(distinct) == 1 or not layout.is_answer(target):
        return filled[0][0]
    raise InputError(
        _(
            "This item has a row for each check, and its rows do not give one answer to each question "
            "in “%(column)s”."
        )
        % {"column": column}
    )
