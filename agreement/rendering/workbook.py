"""A document as XLSX: a sheet for the decisions and one for each section. Figures are unrounded numbers."""

import io
import re
from typing import Any

import xlsxwriter
from django.utils.translation import gettext as _

from agreement.rendering.document import Block, Cell, Document, Quote, Section, Table, Text
from agreement.rendering.numbers import show
from annotation.files.spreadsheet import write_cell

NUMBER_FORMATS = {
    "coefficient": "0.000",
    "coefficient_gap": "+0.000;-0.000;0.000",
    "share": "0.0%",
    "share_gap": "+0.0%;-0.0%;0.0%",
    "points": "0.00",
    "points_gap": "+0.00;-0.00;0.00",
    "count": "General",
}
STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "strong": {"bold": True},
    "head": {"bold": True, "bottom": 1, "text_wrap": True},
    "text": {"text_wrap": True, "valign": "top"},
    **{unit: {"num_format": pattern, "valign": "top"} for unit, pattern in NUMBER_FORMATS.items()},
}
STYLES |= {f"marked {unit}": STYLES[unit] | {"bold": True} for unit in NUMBER_FORMATS}
# A paragraph is merged across this many columns, which hold about this many characters.
SPAN, LINE = 8, 140
Column = list[tuple[str | float | None, str]]


def remark(cell: Cell) -> str:
    """What a cell says beyond its value and bounds, such as a second value or a warning mark."""
    if cell.estimate is None or not cell.note:
        return cell.note
    marked = cell.text != show(cell.estimate.value, cell.unit)
    said = [cell.note] if cell.estimate.low is None else [_("rough interval")] * cell.estimate.rough
    return ", ".join([cell.text] * marked + said)


def columns_of(name: str, cells: list[Cell]) -> list[Column]:
    """One column of a table as values and styles. Bounds and notes get columns of their own."""
    values = (
        (c.estimate.value, "marked " * c.marked + c.unit) if c.estimate else (c.text, "text") for c in cells
    )
    columns: list[Column] = [[(name, "head"), *values]]
    bounded = [c.estimate if c.estimate and c.estimate.low is not None else None for c in cells]
    if any(bounded):
        for end, title in (("low", _("Lower bound")), ("high", _("Upper bound"))):
            ends = [(getattr(e, end, None), c.unit) for e, c in zip(bounded, cells, strict=True)]
            columns.append([(title, "head"), *ends])
    notes = [remark(cell) for cell in cells]
    if any(notes):
        columns.append([(_("Note"), "head"), *((note, "text") for note in notes)])
    return columns


class Sheet:
    def __init__(self, book: Any, styles: dict[str, Any], title: str) -> None:
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title)[:27].strip()
        # The number keeps names apart, and clear of the one that Excel reserves.
        self.sheet = book.add_worksheet(f"{len(book.worksheets()) + 1} {name}".strip())
        self.sheet.set_column(0, 0, 32)
        self.sheet.set_column(1, 200, 16)
        self.styles, self.row = styles, 0

    def line(self, text: str, style: str = "strong") -> None:
        write_cell(self.sheet, self.row, 0, text, self.styles[style])
        self.row += 1

    def paragraph(self, text: str) -> None:
        if text:
            lines = sum(1 + len(line) // LINE for line in text.split("\n"))
            self.sheet.merge_range(self.row, 0, self.row, SPAN - 1, "", self.styles["text"])
            self.sheet.set_row(self.row, min(15 * lines, 400))
            cut = write_cell(self.sheet, self.row, 0, text, self.styles["text"])
            self.row += 1
            if cut:
                self.line(_("The text above is cut short: a cell holds no more."))

    def add(self, block: Block, within: str = "") -> None:
        match block:
            case Section():
                self.row += bool(self.row)
                self.line(block.title, "title")
                for inner in block.blocks:
                    self.add(inner, block.title)
            case Text():
                self.paragraph(str(block))
            case Quote():
                self.line(block.title)
                self.paragraph(block.text)
            case Table():
                self.row += 1
                if block.title not in ("", within):
                    self.line(block.title)
                parts = (
                    columns_of(name, [row[at] for row in block.rows]) for at, name in enumerate(block.head)
                )
                for place, column in enumerate(column for part in parts for column in part):
                    for down, (value, style) in enumerate(column):
                        write_cell(self.sheet, self.row + down, place, value, self.styles[style])
                self.row += 1 + len(block.rows)
                self.paragraph(block.note)


def decisions(document: Document) -> Section:
    blocks: list[Block] = [
        Text(document.scope),
        Text(document.headline),
        Text(document.standing),
        *document.caveats,
    ]
    for card in document.cards:
        rows = [[Cell(name), decision] for name, decision in card.criteria]
        said = [Text(text) for text in card.sentences()]
        table = Table("", [_("Criterion"), _("Decision")], rows)
        blocks.append(Section(f"{card.decision}: {card.judge} ({card.about})", [*said, table]))
    return Section(document.title, blocks)


def write_workbook(document: Document) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        styles = {name: book.add_format(style) for name, style in STYLES.items()}
        Sheet(book, styles, _("Decisions")).add(decisions(document))
        for section in document.sections:
            Sheet(book, styles, section.title).add(section)
    return output.getvalue()
