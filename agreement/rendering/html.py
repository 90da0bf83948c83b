"""A document as HTML: the body of a page, or a file that needs nothing else."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from agreement.rendering.chart import Axis
from agreement.rendering.document import Block, Cell, Document, Link, Quote, Section, Table, Text

# Gives the address that a link stands for. A file has none.
Href = Callable[[Link], str] | None
SHADES = 5


def joined(parts: Iterable[str]) -> SafeString:
    return mark_safe("".join(map(conditional_escape, parts)))


def element(name: str, content: str, *classes: str) -> SafeString:
    if names := " ".join(filter(None, classes)):
        return format_html('<{0} class="{1}">{2}</{0}>', name, names, content)
    return format_html("<{0}>{1}</{0}>", name, content)


def linked(text: str, link: Link | None, href: Href) -> str:
    return format_html('<a href="{}">{}</a>', href(link), text) if link and href else text


def cell_content(cell: Cell, href: Href = None) -> SafeString:
    text = linked(cell.text, cell.link, href)
    bounded = cell.estimate is not None and cell.estimate.low is not None and not cell.estimate.rough
    note = cell.note and element("small", cell.note, "interval" * bounded)
    return joined((element("span", text, "badge", cell.tone) if cell.tone else text, note))


def cell_html(cell: Cell, href: Href) -> SafeString:
    depth = min(round(abs(cell.shade) * SHADES), SHADES)
    shade = f"{'above' if cell.shade > 0 else 'below'}-{depth}" if depth else ""
    return element(
        "td", cell_content(cell, href), "number" if cell.estimate else "", shade, "marked" * cell.marked
    )


def table_html(table: Table, href: Href, *, titled: bool) -> SafeString:
    axis = Axis(table.chart) if table.chart else None
    head = [
        element(
            "th" if name else "td", name, "number" * any(row[place].estimate is not None for row in table.rows)
        )
        for place, name in enumerate(table.head)
    ]
    rows = [
        [
            format_html('<th scope="row">{}</th>', cell_content(row[0], href)),
            *(cell_html(c, href) for c in row[1:]),
        ]
        for row in table.rows
    ]
    legend, note = "", f"{table.note} {table.chart.note if table.chart else ''}".strip()
    if axis and table.chart:
        head.insert(1, element("td", axis.heading(), "chart"))
        for row, point in zip(rows, table.chart.points, strict=True):
            row.insert(1, element("td", axis.row(point), "chart"))
        keys = zip(("dot", "level", "bar"), table.chart.legend, strict=False)
        legend = element("span", format_html_join("", '<span class="{}">{}</span>', keys), "legend")
    return format_html(
        '<figure class="{}">{}<div class="scroll" tabindex="0"><table aria-label="{}">'
        "{}<tbody>{}</tbody></table></div>{}</figure>",
        "matrix" if table.matrix else "listing",
        element("figcaption", joined((table.title * titled, legend))) if titled or legend else "",
        table.title,
        element("thead", element("tr", joined(head))) if any(table.head) else "",
        joined(element("tr", joined(row)) for row in rows),
        note and element("p", note, "help"),
    )


def text_content(text: Text, href: Href) -> SafeString:
    action = text.onward(linked=href is not None)
    return joined((text.text, action and joined((" ", linked(action, text.link, href), "." * bool(text.text)))))


def block_html(block: Block, href: Href, level: int, within: str) -> SafeString:
    match block:
        case Table():
            return table_html(block, href, titled=block.title not in ("", within))
        case Text():
            return element("p", text_content(block, href), block.tone and "notice", block.tone)
        case Quote():
            text = format_html('<blockquote class="verbatim" tabindex="0">{}</blockquote>', block.text)
            return element("figure", joined((element("figcaption", block.title), text)), "quote")
        case Section(folded=True):
            inner = blocks_html(block.blocks, href, level, block.title)
            return element("details", joined((element("summary", block.title), inner)))
    inner = joined(
        (element(f"h{min(level, 6)}", block.title), blocks_html(block.blocks, href, level + 1, block.title))
    )
    return (
        format_html('<section id="{}">{}</section>', block.anchor, inner)
        if block.anchor
        else element("section", inner)
    )


def blocks_html(blocks: Sequence[Block], href: Href = None, level: int = 2, within: str = "") -> SafeString:
    """Sections start at heading `level`. The page needs report.css, and an ancestor of class `report`."""
    parts = []
    for compact, run in groupby(blocks, lambda block: isinstance(block, Table) and block.matrix):
        html = joined(block_html(block, href, level, within) for block in run)
        parts.append(element("div", html, "matrices") if compact else html)
    return joined(parts)


def document_html(document: Document, href: Href = None) -> SafeString:
    """All but the title and the scope, which a page sets among its own controls."""
    context = {
        "document": document,
        "caveats": blocks_html(document.caveats, href),
        "cards": [
            (card, text_content(card.step, href), card.record and text_content(card.record, href))
            for card in document.cards
        ],
        "sections": blocks_html(document.sections, href),
    }
    return render_to_string("report/document.html", context)


def write_html(document: Document) -> bytes:
    folder = settings.RESOURCES / "static" / "css"
    styles = "".join((folder / name).read_text(encoding="utf-8") for name in ("base.css", "report.css"))
    context = {"document": document, "body": document_html(document), "styles": mark_safe(styles)}
    return render_to_string("report/file.html", context).encode()
