"""Cells that could be read, but may not say what their author meant. They are refused, row by row."""

import re
from collections import defaultdict

from django.utils.translation import gettext as _

from annotation.errors import Problems
from annotation.files import cells
from annotation.files.columns import ITEM_FIELDS, Layout, listed
from annotation.rubric.kinds import PASS, YES, Binary, Checklist, spelling

_NUMBERS = ("cost", "latency", "seconds")
# Where any text is taken as it is. Numbers and answers refuse an error themselves, or take it as missing.
_TEXTS = {*ITEM_FIELDS, "rater", "judge", "sample"} - {*_NUMBERS, "metadata", "failure", "explanation"}
_DASHES = {"-", "–", "—", "−"}
_POINT_OR_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}\.\d{3}\s*")
_DECIMAL_COMMA = re.compile(r"\s*[\d. ]+,(\d{1,2}|\d{4,})\s*|\s*0,\d+\s*")


def note_suspects(layout: Layout, problems: Problems) -> None:
    _errors(layout, problems)
    _thousands(layout, problems)
    _dashes(layout, problems)


def _errors(layout: Layout, problems: Problems) -> None:
    """An expert would be paid to rate `#N/A`, and the model would be blamed for it."""
    for number, column, text in layout.table.errors:
        field = layout.targets.get(column, "").partition("@")[0]
        if field in _TEXTS and not (field == "checklist" and cells.missing(text)):
            problems.add(
                (layout.table.name, number),
                _(
                    "“%(value)s” in the column %(column)s is a spreadsheet’s error. Restore the text, or "
                    "delete the row. If the text is really that, type an apostrophe before it."
                )
                % {"value": text, "column": column},
            )


def _thousands(layout: Layout, problems: Problems) -> None:
    """Where decimals take a comma, `1.300` may be 1300. A `0.25` in its column shows that it is not."""
    table = layout.table
    typed = {
        column: [(number, cell) for number, row in table.rows if type(cell := row.get(column)) is str]
        for field in _NUMBERS
        if (column := layout.column_of.get(field))
    }
    every = (cell for column in typed.values() for _n, cell in column)
    if not (table.semicolons or any("," in cell and _DECIMAL_COMMA.fullmatch(cell) for cell in every)):
        return
    for column, numbered in typed.items():
        pointed = [(number, cell) for number, cell in numbered if "." in cell and "," not in cell]
        if all(_POINT_OR_THOUSANDS.fullmatch(cell) for _n, cell in pointed):
            advice = _("The point could mark thousands or decimals. Write 1300 or 1,3, not 1.300.")
            for number, cell in pointed:
                problems.add((table.name, number), str(cells.bad(cell, column, advice)))


def _dashes(layout: Layout, problems: Problems) -> None:
    """Read as no answer, the dashes of someone who never says no would leave them nothing but yes."""
    person = layout.column_of.get("rater") or layout.column_of.get("judge") or ""
    for criterion in (c for c in layout.spec.criteria if isinstance(c, Binary | Checklist)):
        unclear: list[str] = []
        for whose, fields in layout.sources.items():
            columns = [column for field, column in fields.items() if field.partition(".")[0] == criterion.key]
            typed: dict[str, set[object]] = defaultdict(set)
            for _number, row in layout.table.rows:
                own = typed["" if whose else str(row.get(person))]
                own.update([cell for column in columns if not isinstance(cell := row.get(column), list | dict)])
            unclear += columns if any(map(_may_hide_noes, typed.values())) else ()
        if unclear:
            message = _(
                "In %(file)s, a dash or an empty cell could be a no or no answer: see the columns %(columns)s. "
                "Write %(options)s in each cell that was rated, and leave the others empty."
            )
            options = " / ".join(criterion.label(option).lower() for option in criterion.options)
            problems.add(
                None, message % {"file": layout.table.name, "columns": listed(unclear), "options": options}
            )


def _may_hide_noes(typed: set[object]) -> bool:
    dashes = {cell for cell in typed if str(cell).strip() in _DASHES}
    said = {spelling(cell) for cell in typed - dashes if not cells.missing(cell)}
    only_yes = bool(said) and said <= {*YES, *PASS, *cells.TICKS}
    # Beside a plus, a dash is a no whatever else is written.
    return sum((only_yes, bool(dashes), bool(said & cells.TICKS))) > 1
