"""A table of rows by column name, whatever file it came from."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice, zip_longest
from statistics import median
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, headers, limits, promptfoo, spreadsheet
from annotation.rubric.kinds import AnyCriterion

Row = dict[str, Any]

# How far down a sheet its header may stand.
HEADER_ROWS = 30
_FOOTER = re.compile(
    r"((grand )?totals?|average|avg\.?|mean|итого?|всего|средн(ее|ий|яя))"
    r"( (questions|tasks|items|rows|scores?|rating|вопросов|заданий|строк|балл|баллов|оценка|значение))?:?|```",
    re.IGNORECASE,
)


@dataclass
class Table:
    """`rows` are numbered as the user's editor numbers them. `name` is for messages."""

    name: str
    columns: list[str]
    rows: list[tuple[int, Row]]
    # What the name of the file or sheet says that it is, and the rest of that name.
    kind: headers.Kind | None = None
    stem: str = ""
    encoding: str = ""
    # The rubric that another tool's scores imply.
    criteria: list[AnyCriterion] = field(default_factory=list)
    # Cells that hold a spreadsheet's error, as (row, column, its text).
    errors: list[tuple[int, str, str]] = field(default_factory=list)
    # Spreadsheets separate cells with semicolons where the comma marks decimals.
    semicolons: bool = False
    # How many rows the file has, if it has one for each criterion and `rows` gathers them.
    stacked_rows: int = 0

    @classmethod
    def of(cls, name: str, rows: Iterable[Mapping[Any, Any]]) -> "Table":
        """Rows given in memory. Name them `responses`, `ratings`, `verdicts` or `samples`."""
        table = from_objects(name, enumerate(rows, 1))
        table.kind, table.stem = headers.named_kind(name)
        return table

    def length(self, column: str) -> float:
        """The characters in a typical filled cell."""
        return median([len(cells.text(value)) for value in self.values(column, 50)] or [0])

    def values(self, column: str, limit: int | None = None) -> list[Any]:
        """The column's filled cells."""
        filled = (row[column] for _n, row in self.rows if not cells.blank(row.get(column)))
        return list(islice(filled, limit))


def from_objects(name: str, objects: Iterable[tuple[int, Any]], *, checked: bool = False) -> Table:
    """`checked`: the values have been through `cells.plain`."""
    columns: dict[Any, str] = {}
    rows = []
    problems = Problems()
    # A long context that many rows repeat is held once.
    share = dict[str, str]().setdefault
    for number, source in objects:
        try:
            if not isinstance(source, dict | Mapping):
                raise not_an_object()
            row = {}
            for key, value in source.items():
                if key not in columns:
                    columns[key] = cells.storable(str(key)).strip()
                value = value if checked else cells.plain(value, 1)
                row[columns[key]] = share(value, value) if type(value) is str else value
            if not all(map(cells.blank, row.values())):
                rows.append((number, row))
        except InputError as error:
            problems.add((name, number), str(error))
        limits.check_rows(name, len(rows) + problems.count)
        limits.check_columns(name, len(columns))
    problems.check()
    return Table(name, list(dict.fromkeys(columns.values())), rows)


def not_an_object() -> InputError:
    return InputError(_("Each row must be a JSON object, with a key for each column."))


def header_score(row: Sequence[Any]) -> tuple[int, int]:
    """How many of a row's cells are names of known columns, and how many are filled."""
    filled = [cell for cell in row if not cells.blank(cell)]
    names = {headers.normal(cell) for cell in filled if isinstance(cell, str) and len(cell) < 80}
    return len(names & headers.KNOWN), len(filled)


def familiar_columns(row: Sequence[Any]) -> int:
    """Known names, and in a row of nothing but short names also those such as `Client question`."""
    filled = [cell for cell in row if not cells.blank(cell)]
    if not all(isinstance(cell, str) and len(cell) < 80 and not cell.isdigit() for cell in filled):
        return header_score(row)[0]
    names = set(map(headers.normal, filled))
    return sum(name in headers.KNOWN or not headers.TEXT_WORDS.isdisjoint(name.split("_")) for name in names)


def find_header(head: Sequence[Sequence[Any]]) -> int:
    """The place of the header's last row among a sheet's first rows. Only titles may stand above it."""
    scores = [header_score(row) for row in head]
    widest = max(filled for _known, filled in scores)
    if all(known < min(2, widest) for known, _filled in scores):
        # One known word may be a cell, such as the practice area `Family`, or a title, such as `Version`.
        first = next(i for i, (_known, filled) in enumerate(scores) if filled == widest)
        scores = [(familiar_columns(head[i]), scores[i][1]) for i in range(first + 1)]
    last = next((i for i, (known, filled) in enumerate(scores) if known and filled == widest), len(scores) - 1)
    best = max(range(last + 1), key=scores.__getitem__)
    return best + (best + 1 < len(head) and _subdivides(head[best], head[best + 1]))


def _subdivides(upper: Sequence[Any], lower: Sequence[Any]) -> bool:
    """Whether the lower row holds only names, under the upper cells that span several columns."""
    named = [place for place, cell in enumerate(upper) if not cells.blank(cell)]
    under = {place for place, cell in enumerate(lower) if not cells.blank(cell)}
    return (
        bool(named and under.difference(named))
        and min(under) > named[0]
        and all(place + 1 in under and place + 1 not in named for place in under.intersection(named))
        and min(under) in named
        and all(isinstance(lower[place], str) and len(lower[place]) < 80 for place in under)
    )


def from_grid(name: str, grid: Iterable[Sequence[Any]]) -> Table:
    """Rows of cells as people lay them out: a title, the header (perhaps repeated), blank rows, a total."""
    grid = iter(grid)
    head = list(islice(grid, HEADER_ROWS))
    if not any(header_score(row)[1] for row in head):
        return Table(name, [], [])
    start = find_header(head)
    header = list(head[start])
    numbered = enumerate(chain(head[start + 1 :], grid), start + 2)
    if promptfoo.is_export(header, head[start + 1 :]):
        return from_objects(name, promptfoo.rows(header, numbered))
    columns = _column_names(name, header, head[start - 1] if start else [])
    width = len(columns)
    rows = []
    errors: list[tuple[int, str, str]] = []
    problems = Problems()
    share = dict[str, str]().setdefault
    for number, values in numbered:
        if len(values) > width and (extra := [cell for cell in values[width:] if not cells.blank(cell)]):
            problems.add(
                (name, number),
                _("“%(value)s” has no column. Name its column, or put quotes around text with separators.")
                % {"value": cells.text(extra[0])[:80]},
            )
        elif values != header and not all(map(cells.blank, values)):
            if spreadsheet.Error in map(type, values):
                failed = [type(value) is spreadsheet.Error for value in values]
                values = [str(value) if bad else value for value, bad in zip(values, failed, strict=True)]
                errors += [(number, *cell) for cell in compress(zip(columns, values, strict=False), failed)]
            shared = [share(value, value) if type(value) is str else value for value in values]
            rows.append((number, dict(zip(columns, shared, strict=False))))
    problems.check()
    if rows and _is_footer(rows[-1][1]):
        rows.pop()
    table = Table(name, columns, rows, errors=errors)
    table.columns = [column for column in columns if not column.startswith("#") or table.values(column, 1)]
    return table


def _column_names(name: str, header: Sequence[Any], above: Sequence[Any]) -> list[str]:
    names = [" ".join(cells.text(cell).split()) for cell in header]
    if _subdivides(above, header):
        names = [own or " ".join(cells.text(cell).split()) for own, cell in zip_longest(names, above)]
    while not names[-1]:
        names.pop()
    limits.check_columns(name, len(names))
    counts, group = Counter(names), ""
    for place, column in enumerate(names):
        # Repeated names stand under merged cells that tell them apart, such as each rater's name.
        group = (cells.text(above[place]).strip() if place < len(above) else "") or group
        names[place] = (
            f"{group} {column}".strip() if column and counts[column] > 1 else column or f"#{place + 1}"
        )
    for column, count in Counter(names).items():
        if count > 1:
            raise InputError(
                _("%(file)s has two columns named “%(column)s”. Rename or remove one.")
                % {"file": name, "column": column[:80]}
            )
    return names


def _is_footer(row: Row) -> bool:
    first, *rest = (cells.text(cell).strip() for cell in row.values() if not cells.blank(cell))
    return bool(_FOOTER.fullmatch(first)) and all(re.fullmatch(r"[-\d\s.,%]+", cell) for cell in rest)
