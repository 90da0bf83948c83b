"""A document's summary as plain text."""

import textwrap
from collections.abc import Iterable, Iterator

from agreement.rendering.document import Document, Section, Table, Text

WIDTH = 100
# A longer heading of a column is wrapped.
HEADING = 10


def printable(text: object) -> str:
    """A name from a file must not move the cursor or recolor the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def wrapped(text: object, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def table_lines(table: Table) -> Iterator[str]:
    """A figure's interval, or a cell's note, stands on the line under it."""
    lines = []
    for name, *cells in table.rows:
        lines.append([printable(cell.text) for cell in (name, *cells)])
        if any(cell.note for cell in cells):
            lines.append(["", *(printable(cell.note) for cell in cells)])
    head = [printable(name) for name in table.head]
    sizes = [
        max(1, min(len(name), HEADING), *map(len, name.split()), *(len(line[place]) for line in lines))
        for place, name in enumerate(head)
    ]
    names = [textwrap.wrap(name, size) for name, size in zip(head, sizes, strict=True)]
    if depth := max(map(len, names)):
        top = zip(*([""] * (depth - len(name)) + name for name in names), strict=True)
        lines = [*map(list, top), ["-" * size for size in sizes], *lines]
    for line in lines:
        yield "  " + "  ".join(text.ljust(size) for text, size in zip(line, sizes, strict=True)).rstrip()


def section_lines(section: Section) -> Iterator[str]:
    for block in section.walk():
        if isinstance(block, Text) and block.summary:
            yield from ("", wrapped(block))
        elif isinstance(block, Table) and block.summary:
            yield from ("", *[printable(block.title)] * (block.title != section.title), *table_lines(block))
            yield from [wrapped(block.gist, "  ")] * bool(block.gist)


def heading(title: str, rule: str) -> str:
    return f"{printable(title)}\n{rule * min(len(title), WIDTH)}"


def titled_lines(sections: Iterable[Section]) -> Iterator[str]:
    for section in sections:
        if shown := list(section_lines(section)):
            yield from ("", "", heading(section.title, "-"), *shown[1:])


def summary(document: Document) -> str:
    lines = [heading(document.title, "="), wrapped(document.scope), "", wrapped(document.headline)]
    lines += [wrapped(text) for text in (document.standing, *document.caveats) if text]
    alike: dict[tuple[str, ...], list[str]] = {}
    for card in document.cards:
        alike.setdefault((card.decision.text.upper(), *card.sentences()), []).append(card.judge)
    for (decision, *said), judges in alike.items():
        lines += ["", wrapped(f"{decision}: {', '.join(judges)}"), *(wrapped(text, "  ") for text in said)]
    return "\n".join([*lines, *titled_lines(document.sections)])
