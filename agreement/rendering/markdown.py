"""A document as Markdown, with tables in GitHub's dialect."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _

from agreement.rendering.document import Block, Cell, Document, Quote, Section, Table, Text

# All that could start markup, HTML, a link, mathematics or a table's next cell.
MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.|^[-+=](?!\d)|(?:(?<=^\d)|(?<=^\d\d))[.)](?= )")


def plain(text: object) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(re.split(r"[^\S\u00a0]+", str(text).strip())))


def cell_text(cell: Cell) -> str:
    return f"**{plain(cell)}**" if cell.marked else plain(cell)


def table_text(table: Table) -> str:
    align = [
        "---:" if any(row[place].estimate for row in table.rows) else "---" for place in range(len(table.head))
    ]
    rows = [map(plain, table.head), align, *(map(cell_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def paragraphs(block: Block, level: int, within: str = "") -> Iterator[str]:
    match block:
        case Section():
            yield f"{'#' * min(level, 6)} {plain(block.title)}"
            for inner in block.blocks:
                yield from paragraphs(inner, level + 1, block.title)
        case Table():
            if block.title not in ("", within):
                yield f"**{plain(block.title)}**"
            yield table_text(block)
            yield plain(block.note)
        case Text():
            yield "> " * bool(block.tone) + plain(block)
        case Quote():
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", block.text)), default=0))
            yield block.title and f"**{plain(block.title)}**"
            yield f"{fence}text\n{block.text}\n{fence}"


def write_markdown(document: Document) -> bytes:
    parts = [f"# {plain(document.title)}", plain(document.scope), f"**{plain(document.headline)}**"]
    parts += [plain(document.standing), *(f"> {plain(caveat)}" for caveat in document.caveats)]
    for card in document.cards:
        parts += [f"## {plain(card.decision)}: {plain(card.judge)} ({plain(card.about)})", plain(card.reason)]
        parts += [f"> {plain(warning)}" for warning in card.warnings]
        parts += ["**{}.** {}".format(_("Next step"), plain(card.step)), plain(card.record or "")]
        parts.append("\n".join(f"- {plain(name)}: {plain(decision)}" for name, decision in card.criteria))
    for section in document.sections:
        parts += paragraphs(section, 2)
    return ("\n\n".join(filter(None, parts)) + "\n").encode()
