"""Writing CSV and XLSX so that text stays text, and reading back what was guarded."""

import re
from typing import Any

# Characters that an XLSX cell holds. Excel counts them in UTF-16.
CELL_LIMIT = 32_767
SHEET_ROWS = 1_048_576

# What a failed formula leaves in a cell, in English, Russian and German.
ERRORS = frozenset(
    "#N/A #REF! #NAME? #VALUE! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! "
    "#Н/Д #ССЫЛКА! #ИМЯ? #ЗНАЧ! #ДЕЛ/0! #ЧИСЛО! #ПУСТО! #ПЕРЕНОС! #ВЫЧИСЛ! "
    "#NV #BEZUG! #WERT! #ZAHL!".split()
)

_FORMULA = re.compile(rf"'*(\s*[=+\-@]|[\t\r]|({'|'.join(map(re.escape, sorted(ERRORS)))})\Z)")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


class Error(str):
    """A cell that holds one of `ERRORS`, and not a text that is spelled like it."""


def guard(value: str) -> str:
    """Put an apostrophe before CSV text that a spreadsheet would take for a formula or an error."""
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def unguard(value: str) -> str:
    """The inverse of `guard`."""
    return value[1:] if value[:1] == "'" and guard(value[1:]) == value else value


def write_cell(sheet: Any, row: int, column: int, value: str | float | None, style: Any = None) -> bool:
    """Write to an XlsxWriter sheet, never as a formula or a link. Return whether the text was cut."""
    if value is None or value == "":
        return False
    if not isinstance(value, str):
        sheet.write_number(row, column, value, style)
        return False
    kept = value.encode("utf-16-le")[: 2 * CELL_LIMIT].decode("utf-16-le", "ignore")
    if kept.startswith("<r>") and kept.endswith("</r>"):
        # XlsxWriter takes such text for its own markup, and would write it unescaped.
        sheet.write_rich_string(row, column, kept[0], kept[1], kept[2:], *([style] if style else []))
    else:
        sheet.write_string(row, column, kept, style)
    return kept != value
