"""Zip files and XLSX workbooks, measured before they are unpacked."""

import io
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import chain, pairwise
from typing import IO, Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.families import family_of
from annotation.files import cells, limits, spreadsheet, tables
from annotation.files.tables import Table

_ZSTANDARD = 93
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTANDARD)
# A cell that has content: `<c r="B7" ...>`, but not `<c r="B7" .../>`.
_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
# An entry in the table of shared strings, and the number by which a cell refers to one.
_SHARED = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>\s*(\d{1,12})""")


@contextmanager
def unzipped(name: str, file: IO[bytes], limit: int) -> Iterator[zipfile.ZipFile]:
    """`zipfile` never unpacks more than a member declares, so the declared sizes can be trusted."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > limits.ZIP_MEMBERS:
                raise InputError(
                    _("%(file)s holds more files than the limit, %(limit)s.")
                    % {"file": name, "limit": limits.ZIP_MEMBERS}
                )
            # It does not bound what the rarer methods unpack at one go.
            if any(member.compress_type not in _METHODS for member in members):
                raise _damaged(name)
            limits.check_bytes(name, sum(member.file_size for member in members), limit)
            yield archive
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise _damaged(name) from error


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's bytes. Inspect AI packs with Zstandard, which `zipfile` reads only from Python 3.14."""
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as file:
            return file.read(member.file_size)
    import zstandard

    packed = zipfile.ZipInfo(member.orig_filename)
    packed.header_offset, packed.flag_bits = member.header_offset, member.flag_bits
    packed.compress_size = packed.file_size = member.compress_size
    try:
        with archive.open(packed) as file:
            reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            return reader.read(member.file_size)
    except zstandard.ZstdError as error:
        raise zipfile.BadZipFile from error


def read_workbook(name: str, content: bytes) -> tuple[dict[str, Table], dict[str, Table]]:
    """The visible sheets to read, and the others, by their titles.

    Those with two known columns are read. With no such sheet, the largest and its like are.
    """
    with unzipped(name, io.BytesIO(content), limits.WORKBOOK_BYTES) as archive:
        _check_cells(name, archive)
    grids = {title: grid for title, grid in _grids(name, content).items() if grid}
    known = {title: _known_columns(grid[: tables.HEADER_ROWS]) for title, grid in grids.items()}
    titles = [title for title in grids if known[title] >= 2]
    if grids and not titles:
        largest = max(grids, key=lambda title: len(grids[title]) * len(grids[title][0]))
        titles = [title for title in grids if known[title]] if known[largest] else [largest]
    read = {
        title: tables.from_grid(f"{name} [{title}]" if len(titles) > 1 else name, grids[title])
        for title in titles
    }
    return read, {
        title: _other_sheet(f"{name} [{title}]", grids[title]) for title in grids if title not in read
    }


def _other_sheet(name: str, grid: list[list[Any]]) -> Table:
    """A sheet of notes need not be a table at all."""
    try:
        return tables.from_grid(name, grid)
    except InputError:
        return Table(name, [], [])


def _known_columns(head: list[list[Any]]) -> int:
    """Beside a known column, a well-known model's name counts as one too."""
    header = head[tables.find_header(head)]
    known = max(tables.familiar_columns(header), max(map(tables.header_score, head))[0])
    return known and known + any(isinstance(cell, str) and family_of(cell[:80]) for cell in header)


def _check_cells(name: str, archive: zipfile.ZipFile) -> None:
    """Measure what the parser would allocate: each sheet's rectangle, and each use of a shared string."""
    sizes: list[int] = []
    uses: Counter[int] = Counter()
    for member in archive.infolist():
        xml = unpack(archive, member)
        if member.filename.lower().endswith("sharedstrings.xml"):
            starts = (entry.start() for entry in _SHARED.finditer(xml))
            sizes = [end - start for start, end in pairwise(chain(starts, [len(xml)]))]
        _check_extent(name, xml)
        uses.update(int(use[1]) for use in _SHARED_USE.finditer(xml))
    limits.check_bytes(name, sum(size * uses[n] for n, size in enumerate(sizes)), limits.WORKBOOK_TEXT_BYTES)


def _check_extent(name: str, xml: bytes) -> None:
    """One stray cell far from the rest would make the parser ask for gigabytes, and abort."""
    height, letters = 0, set()
    for cell in _CELL.finditer(xml):
        letters.add(cell[1].upper())
        height = max(height, int(cell[2]))
    width = max(
        (reduce(lambda total, letter: total * 26 + letter - 64, column, 0) for column in letters), default=0
    )
    if height * width > limits.SHEET_CELLS:
        raise InputError(
            _("A sheet of %(file)s spans more cells than the limit, %(limit)s. Delete stray cells, or use CSV.")
            % {"file": name, "limit": limits.SHEET_CELLS}
        )


def _grids(name: str, content: bytes) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            sheet.name: _grid(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        # A panic in the Rust parser is no Exception, and its class cannot be imported.
        raise _damaged(name) from error


def _grid(sheet: Any) -> list[list[Any]]:
    grid = [
        [spreadsheet.Error(cell.value) if hasattr(cell, "value") else cells.plain(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    width = max((sum(not cells.blank(cell) for cell in row) for row in grid), default=0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        rows = [row for row in grid[top : bottom + 1] if left < len(row)]
        # Across the table, it is the heading of a section. Downward, it belongs to each of its rows.
        across = 1 < width <= right - left + 1
        for row in rows:
            row[left] = "" if across else rows[0][left]
    return grid


def _damaged(name: str) -> InputError:
    return InputError(
        _("%(file)s is damaged, has a password, or is not what its name says. Save it again.") % {"file": name}
    )
