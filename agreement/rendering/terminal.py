"""A document's summary as plain text."""

import textwrap
from collections.abc import Iterator

from django.utils.translation import gettext as _

from agreement.rendering.document import Cell, Document, Section, Table, Text

WIDTH = 100


def printable(text: object) -> str:
    """A name from a file must not move the cursor or recolor the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def wrapped(text: object, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def table_lines(table: Table) -> Iterator[str]:
    """With intervals and notes if they fit the width, else with the figures alone."""

    def columns(*, notes: bool) -> list[list[str]]:
        def text(cell: Cell, place: int) -> str:
            return printable(cell if place and notes else cell.text)

        return [[text(row[place], place) for row in table.rows] for place in range(len(table.head))]

    def widths(columns: list[list[str]]) -> list[int]:
        return [max(map(len, [*cells, *name.split(), " "])) for name, cells in zip(head, columns, strict=True)]

    head = [printable(name) for name in table.head]
    body = columns(notes=True)
    if sum(widths(body)) + 2 * len(head) > WIDTH + 20:
        body = columns(notes=False)
    sizes = [max(size, min(len(name), 12)) for size, name in zip(widths(body), head, strict=True)]
    names = [textwrap.wrap(name, size) for name, size in zip(head, sizes, strict=True)]
    depth = max(map(len, names))
    full = [
        [""] * (depth - len(n)) + n + ["-" * size] * bool(depth) + c
        for n, size, c in zip(names, sizes, body, strict=True)
    ]
    for row in zip(*full, strict=True):
        yield "  " + "  ".join(text.ljust(size) for text, size in zip(row, sizes, strict=True)).rstrip()


def section_lines(section: Section) -> Iterator[str]:
    for block in section.walk():
        if isinstance(block, Text) and block.summary:
            yield from ("", wrapped(block))
        elif isinstance(block, Table) and block.summary:
            yield from ("", *[printable(block.title)] * (block.title != section.title), *table_lines(block))


def heading(title: str, rule: str) -> str:
    return f"{printable(title)}\n{rule * min(len(title), WIDTH)}"


def summary(document: Document) -> str:
    lines = [heading(document.title, "="), wrapped(document.scope), "", wrapped(document.headline)]
    lines += [wrapped(text) for text in (document.standing, *document.caveats) if text]
    for card in document.cards:
        lines += ["", printable(f"{card.decision.text.upper()}  {card.judge} ({card.about})")]
        lines += [
            wrapped(text, "  ") for text in (card.reason, *card.warnings, f"{_('Next step')}: {card.step}")
        ]
    for section in document.sections:
        if shown := list(section_lines(section)):
            lines += ["", "", heading(section.title, "-"), *shown[1:]]
    return "\n".join(lines)
