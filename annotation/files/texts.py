"""CSV, TSV, JSON and JSON Lines files as tables."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from typing import IO, Any

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, limits, spreadsheet, tables
from annotation.files.tables import Table

Opener = Callable[[], IO[bytes]]

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1251", "cp1252")
_NOT_ASCII = re.compile(rb"[\x80-\xff][A-Za-z\x80-\xff]*")
_WORD_START = re.compile(rb"[A-Za-z]*\Z")
# Such a list is refused unparsed: its rows are not counted, and may be more than memory holds.
_NOT_OBJECTS = re.compile(r'\s*\[\s*[-\d"\[tfn]')

csv.field_size_limit(limits.FIELD_CHARACTERS)


def detect_encoding(content: bytes) -> str:
    import chardet

    return (
        chardet.detect(_sample(content), include_encodings=ENCODINGS, compat_names=False)["encoding"] or "utf-8"
    )


def _sample(content: bytes) -> bytes:
    """The first words that are not ASCII. Shown a whole table of English ids, chardet takes Да for Äà."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content
    words = islice(_NOT_ASCII.finditer(b"" if content.isascii() else content), 500)
    return b" ".join(_WORD_START.findall(content[max(0, w.start() - 12) : w.start()])[0] + w[0] for w in words)


@contextmanager
def decoded(name: str, open_bytes: Opener, encoding: str) -> Iterator[IO[str]]:
    """The file as text, with its line ends as they are."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        io.TextIOWrapper(io.BytesIO(), codec)
    except (LookupError, ValueError):
        raise InputError(
            _("“%(encoding)s” is not an encoding. Try utf-8 or cp1251.") % {"encoding": encoding[:80]}
        ) from None
    try:
        with io.TextIOWrapper(open_bytes(), codec, newline="") as file:
            yield file
    except UnicodeError:
        raise InputError(
            _("%(file)s is not %(encoding)s text. State its encoding, or save it as UTF-8.")
            % {"file": name, "encoding": encoding}
        ) from None


def read_delimited(name: str, file: IO[str], *, lines: int) -> Table:
    """`lines` is an upper bound on the rows."""
    dialect = _dialect(file.read(1 << 16))
    if lines > limits.ROWS:
        file.seek(0)
        limits.check_rows(name, sum(1 for _row in islice(csv.reader(file, **dialect), 1, limits.ROWS + 2)))
    file.seek(0)
    table = tables.from_grid(name, _records(name, file, dialect))
    table.semicolons = dialect["delimiter"] == ";"
    return table


def _dialect(head: str) -> dict[str, Any]:
    """The separator under which the header reads best. `csv.Sniffer` is misled by commas in prose."""

    def header(delimiter: str) -> list[str]:
        rows = list(islice(csv.reader(io.StringIO(head, newline=""), delimiter=delimiter), tables.HEADER_ROWS))
        return rows[tables.find_header(rows)] if rows else []

    delimiter = max(",;\t", key=lambda candidate: tables.header_score(header(candidate)))
    later = [cell for cell in header(delimiter)[1:] if cell]
    return {"delimiter": delimiter, "skipinitialspace": bool(later) and all(cell[0] == " " for cell in later)}


def _records(name: str, file: IO[str], dialect: dict[str, Any]) -> Iterator[list[str]]:
    number = 0
    try:
        for row in csv.reader(map(_storable_line, file), strict=True, **dialect):
            number += 1
            limits.check_columns(name, len(row))
            if not spreadsheet.ERRORS.isdisjoint(row):
                row = [spreadsheet.Error(cell) if cell in spreadsheet.ERRORS else cell for cell in row]
            yield [spreadsheet.unguard(cell) if cell[:1] == "'" else cell for cell in row]
    except csv.Error as error:
        problems = Problems()
        problems.add(
            (name, number + 1),
            str(limits.too_long())
            if "limit" in str(error)
            else _(
                'A quote is not closed, or has text after it. Quote the whole cell, and write "" for a quote.'
            ),
        )
        problems.check()


def _storable_line(line: str) -> str:
    # A decoder lets no surrogate through.
    return line.replace("\0", "\ufffd")


def is_json_lines(file: IO[str]) -> bool:
    """Whatever the extension says: a first line that is a whole object, and a second line."""
    first, second = (next(filter(str.strip, iter(file.readline, "")), "").strip() for _line in range(2))
    file.seek(0)
    return first.startswith("{") and second.startswith("{")


def json_lines(name: str, file: IO[str]) -> Iterator[tuple[int, Any]]:
    problems = Problems()
    for number, line in enumerate(file, 1):
        try:
            if not line.isspace():
                yield number, cells.plain_json(line)
        except (ValueError, InputError) as error:
            problems.add((name, number), _json_problem(error))
            if problems.count > Problems.SHOWN:
                break
    problems.check()


def _count_rows(name: str, source: str) -> None:
    """Refuse too long a list of objects, bare or in a wrapper, at its first row too many and unbuilt."""
    numbers = count(1)

    class Counted(msgspec.Struct, gc=False):
        def __post_init__(self) -> None:
            limits.check_rows(name, next(numbers))

    class Skipped(msgspec.Struct):
        pass

    # Whatever has another shape is for the parser to judge.
    with suppress(msgspec.DecodeError, RecursionError):
        wrapped = list[Counted] | Skipped | str | float | bool | None
        msgspec.json.decode(source, type=list[Counted] | dict[str, wrapped])


def json_document(name: str, source: str) -> Any:
    if _NOT_OBJECTS.match(source):
        raise InputError(_("%(file)s, row %(row)s: ") % {"file": name, "row": 1} + str(tables.not_an_object()))
    if source.count("{") > limits.ROWS:
        _count_rows(name, source)
    try:
        return cells.parse_json(source)
    except (ValueError, InputError) as error:
        problems = Problems()
        problems.add((name, getattr(error, "lineno", 1)), _json_problem(error))
        raise InputError(*problems.messages) from None


def _json_problem(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    return _("This is not valid JSON, near “%(text)s” (%(reason)s).") % {
        "text": cells.storable(" ".join(error.doc[max(0, error.pos - 20) : error.pos + 20].split())),
        "reason": error.msg.removesuffix(" at"),
    }
