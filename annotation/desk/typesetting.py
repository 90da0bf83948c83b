"""Masked text as HTML: Markdown, JSON or a chat. Nothing in it runs or loads, and no word is swallowed.

An anchored text has each run in a `<span data-at>`, the run's offset in code points, so that the browser can
say which slice a person selected. What is shown otherwise than it is spelled also has `data-end`.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from html import escape
from html import unescape as without_entities
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext_lazy, pgettext_lazy

from annotation.blinding import Turn, turns_of
from annotation.desk.formulas import formulas
from annotation.masking import MASK
from annotation.masking.escapes import is_json, unescape

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LOOKS_MARKED_UP = re.compile(r"[*`|]|(?<!\w)_|^[ \t]*(?:[#>+-]|\d+[.)]\s|~~~|===)", re.MULTILINE)
CLAUSE = r"\d{1,3}(?:\.\d{1,3})*(?:[.)] |\.\d{1,3} (?-i:[A-ZА-ЯЁ][a-zа-яё]))"
# Three stars that stand apart from the text are a dividing line.
DIVIDER = r"(?:(?<=\n\n)|(?<=\n\r\n))\*{3}[ \r]*$"
# What Markdown would swallow, and a lawyer means as it stands.
LITERAL = re.compile(
    r"_{2,}|\*{4,}"  # a blank to fill in, and an account's hidden digits
    r"|(?<=[a-zа-яё0-9])\*+(?=[a-zа-яё0-9])"  # 2*3*4, and a name that a court left out: И***в
    r"|(?<=[a-zа-яё0-9)%.₽$€])\*(?=[a-zа-яё0-9(])"  # (9-2)*16%*(31/365)
    rf"|(?<![^\s(«-])(?!{DIVIDER})\*{{2,}}(?:[./]\*+)*(?=[\s,.;:/)»]|$)"  # case А40-***/2024 of **.**.2024
    rf"|^[ \t]*(?:\+|>(?= ?(?!{CLAUSE})\d))",  # + 300, and > 5%, but not a quoted clause
    re.IGNORECASE | re.MULTILINE,
)
# Punctuation that would keep emphasis from closing or opening where a space is missing: **Basis:**art. 15.
TIGHT = re.compile(r"[:;.,!?…»”\"](?=\*{1,3}[^\W_])|(?<=[^\W_]\*\*)[«“„]")
LINE = re.compile(r"[^\r\n]+")
# A table's cell has no other way to start a line.
CELL_BREAK = re.compile(r"(<br ?/?>)")
WORD = re.compile(r"[^\W_]")
ADDRESS = re.compile(rf"(https?://(?:[^\s<>\"()\[\]{MASK[0]}]|\([^\s()<>\"]{{0,200}}\))+(?<![.,;:!?»']))")
# `[Name](the Buyer)` is no link.
LINK = re.compile(
    rf"(?<!!)\[([^\[\]\n]{{1,300}})\]"
    rf"\(((?:https?://|{MASK})(?:[^\s()|`]|\([^\s()|`]*\))*+(?: \"[^\"\n|`]*\")?)\)"
)
# A source that is cited by its number, `[the Act][1]`, and the line that gives its address.
CITATION = re.compile(r"(?<![!\]])\[(?!\d+\])([^\[\]\n]{1,300})\]\[(\d{1,3})\]")
SOURCE = re.compile(rf"^\[(\d{{1,3}})\]: (?:https?://|{MASK})", re.MULTILINE)
FOOTNOTE = re.compile(r"\[\^(\d{1,3})\]")
TICK_BOX = re.compile(r"^[ \t]*[-*] (\[[ xX]\])(?= )", re.MULTILINE)
# A footnote's star and a blank, as chat models protect them. A path on a drive has no escapes.
ESCAPED = re.compile(r"\b[A-Z]:\\\S*|\\([*_])")
# What Markdown has no sign for: an indent in a draft, and the index of «ст. 15¹».
SPACE = re.compile(r"&(?:nbsp|ensp|emsp|thinsp);")
RAISED = re.compile(r"<sup>(\d{1,3})</sup>")
JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|\[\s*\]|\{\s*\}|[{}\[\],:]|[^\s{}\[\],:]+')
FLAT = re.compile(r"[\[{][^\[\]{}]{0,44}[\]}]")
ROLES = {
    "system": gettext_lazy("System prompt"),
    "user": pgettext_lazy("chat turn", "User"),
    "assistant": pgettext_lazy("chat turn", "Assistant"),
    "tool": pgettext_lazy("chat turn", "Tool"),
}


class Unplaced(Exception):
    """The parser changed a run of text, so it is not found in the source."""


@cache
def parser() -> "MarkdownIt":
    """Only structure and emphasis. It leaves HTML, images and entities as they are."""
    from markdown_it import MarkdownIt

    rules = ["blockquote", "fence", "heading", "hr", "list", "table", "backticks", "emphasis", "newline"]
    return MarkdownIt("zero").enable(rules)


def decorated(text: str) -> str:
    parts = map(escape, ADDRESS.split(text))
    html = "".join(
        f'<a href="{part}" target="_blank" rel="noopener noreferrer">{part}</a>' if index % 2 else part
        for index, part in enumerate(parts)
    )
    return with_masks(html).replace("\r", "&#13;").replace("\0", "\ufffd")


def with_masks(html: str) -> str:
    return html.replace(MASK, f'<span class="mask">{MASK}</span>')


def plain_line(text: str) -> SafeString:
    """For a title or an excerpt, in which only the masks are drawn."""
    return SafeString(with_masks(escape(text)))


def links(text: str) -> Iterator[tuple[int, int, str]]:
    """A link is its words and then its address, both as text: the words may promise another site."""
    for link in LINK.finditer(text):
        label, address = link.groups()
        shown = f' <small class="address">({with_masks(escape(address))})</small>'
        # Without its brackets, a source's number would join the figure before it.
        if label.isdigit() or ADDRESS.search(label):
            yield *link.span(), f"[{with_masks(escape(label))}]{shown}"
        else:
            yield link.start(), link.start(1), " " if text[link.start() - 1 : link.start()].isalnum() else ""
            yield link.end(1), link.end(), shown


def notes(text: str) -> Iterator[tuple[int, int, str]]:
    """Numbers stay in brackets: raised, one would make «ст. 12» another article."""
    sources = set(SOURCE.findall(text))
    for cited in CITATION.finditer(text) if sources else ():
        if cited[2] in sources:
            yield (
                cited.start(),
                cited.start(1),
                " " if text[cited.start() - 1 : cited.start()].isalnum() else "",
            )
            yield cited.end(1), cited.end(), f" [{cited[2]}]"
    yield from ((*note.span(), f"[{note[1]}]") for note in FOOTNOTE.finditer(text))


def tick_boxes(text: str) -> Iterator[tuple[int, int, str]]:
    return ((*box.span(1), "☐" if box[1] == "[ ]" else "☑") for box in TICK_BOX.finditer(text))


def escapes(text: str) -> Iterator[tuple[int, int, str]]:
    return ((*match.span(), match[1]) for match in ESCAPED.finditer(text) if match[1])


def typography(text: str) -> Iterator[tuple[int, int, str]]:
    yield from ((*space.span(), without_entities(space[0])) for space in SPACE.finditer(text))
    yield from ((*index.span(), f"<sup>{index[1]}</sup>") for index in RAISED.finditer(text))


class Source:
    """A text being set. `places` are its characters' offsets in what was served, if it is anchored."""

    def __init__(self, text: str, places: Sequence[int] | None) -> None:
        self.text, self.places, self.at = text, places, 0

    @cached_property
    def parsed(self) -> str:
        """What the parser reads: the text, with a meaningless character for each sign that is no markup."""
        parsed = LITERAL.sub(lambda match: re.sub(r"\S", "\ue000", match[0]), self.text)
        parsed = TIGHT.sub("\ue000", parsed)
        pieces, at = [], 0
        for start, end, _html in self.redrawn:
            # Punctuation, as at its ends, so that emphasis beside it opens and closes as it would have.
            pieces += [parsed[at:start], "‽" * (end - start)]
            at = end
        return "".join(pieces) + parsed[at:]

    @cached_property
    def redrawn(self) -> list[tuple[int, int, str]]:
        """The start, end and HTML of what is not shown as it is spelled, in order and apart."""
        apart: list[tuple[int, int, str]] = []
        finders = (formulas, links, notes, tick_boxes, escapes, typography)
        for part in sorted(part for find in finders for part in find(self.text)):
            if not apart or apart[-1][1] <= part[0]:
                apart.append(part)
        return apart

    def run_of_prose(self, start: int, end: int) -> str:
        html, places = "", self.places
        for first, last, drawn in self.redrawn[bisect(self.redrawn, (start,)) :]:
            if last > end:
                break
            anchor = "" if places is None else f' data-at="{places[first]}" data-end="{places[last]}"'
            html += f"{self.run(start, first)}<span{anchor}>{drawn}</span>"
            start = last
        return html + self.run(start, end)

    def run(self, start: int, end: int) -> str:
        text, places = self.text, self.places
        if places is None or start == end:
            return decorated(text[start:end])
        if places[end] - places[start] == end - start:
            return f'<span data-at="{places[start]}">{decorated(text[start:end])}</span>'
        html = ""
        for escaped, group in groupby(range(start, end), lambda i: places[i + 1] - places[i] > 1):
            run = list(group)
            if escaped:
                spelled = '<span data-at="{}" data-end="{}">{}</span>'
                html += "".join(spelled.format(places[i], places[i + 1], decorated(text[i])) for i in run)
            else:
                html += self.run(run[0], run[-1] + 1)
        return html

    def string(self, start: int, end: int) -> "Source":
        """The contents of the JSON string that lies between these offsets."""
        text, places = unescape(self.text[start + 1 : end - 1])
        return Source(text, None if self.places is None else [start + 1 + place for place in places])

    def skip_to(self, index: int) -> str:
        """Pass over markup. Any words among it, such as a table's surplus cell, are shown all the same."""
        start, self.at = self.at, index
        return self.run(start, index) if WORD.search(self.text, start, index) else ""

    def place(self, content: str, *, prose: bool = False) -> str:
        """The next run with this content. A table's cell has lost the backslash before each bar."""
        html, run = "", self.run_of_prose if prose else self.run
        for piece in filter(None, re.split(r"(\|)", content)):
            index = self.parsed.find(piece, self.at)
            if index < 0:
                raise Unplaced
            html += self.skip_to(index) + run(index, index + len(piece))
            self.at += len(piece)
        return html

    def paragraphs(self) -> str:
        return "".join(
            "<p>{}</p>".format("<br>".join(self.run(*line.span()) for line in LINE.finditer(self.text, *span)))
            for span in paragraph_spans(self.text)
        )

    def prose(self) -> str:
        if not (LOOKS_MARKED_UP.search(self.text) or self.redrawn):
            return self.paragraphs()
        try:
            return "".join(self.blocks(parser().parse(self.parsed))) + self.skip_to(len(self.text))
        except Unplaced:
            return self.paragraphs()

    def blocks(self, tokens: Sequence["Token"]) -> Iterator[str]:
        for index, token in enumerate(tokens):
            if token.type == "inline":
                yield from self.inline(token.children or (), cell=tokens[index - 1].tag in ("td", "th"))
            elif token.type == "fence":
                lines = (self.place(line) for line in token.content.removesuffix("\n").split("\n"))
                label = self.place(token.info.strip())
                yield "<pre>{}{}</pre>".format(label and f"<small>{label}</small>\n", "\n".join(lines))
            elif token.type == "list_item_open" and token.info:
                # A clause keeps its own number, which a browser would count anew.
                yield f'<li><span class="clause">{self.place(token.info + token.markup)}</span> '
            elif token.type == "bullet_list_open" and keeps_its_stars(tokens, index):
                yield '<ul class="starred">'
            elif not token.hidden:
                yield tag_of(token)

    def inline(self, tokens: Sequence["Token"], *, cell: bool) -> Iterator[str]:
        for token in tokens:
            if token.type == "text":
                for index, piece in enumerate(CELL_BREAK.split(token.content) if cell else [token.content]):
                    html = self.place(piece, prose=True)
                    yield "<br>" if index % 2 else html
            elif token.type == "code_inline":
                yield f"<code>{self.place(token.content)}</code>"
            elif token.nesting:
                yield tag_of(token)
            else:
                yield "<br>"

    def laid_out(self) -> str:
        """JSON, a value a line unless they are few. Numbers and keys are the source's own, not a parser's."""
        html, depth, flat_until = ["<pre>"], 0, 0
        for match in JSON_TOKEN.finditer(self.text):
            token = match[0]
            depth += (token in ("{", "[")) - (token in ("}", "]"))
            if token in ("{", "[") and depth > 1 and (flat := FLAT.match(self.text, match.start())):
                flat_until = flat.end()
            line = "\n" + "  " * min(depth, 30) if match.start() >= flat_until else " " * (token == ",")
            if token[0] == '"':
                string = self.string(*match.span())
                tag = "b" if self.text[match.end() : match.end() + 8].lstrip().startswith(":") else "span"
                html.append(f'<{tag}>"{string.run(0, len(string.text))}"</{tag}>')
            else:
                after = line if token in ("{", "[", ",") else " " if token == ":" else ""
                html.append((line if token in ("}", "]") else "") + self.run(*match.span()) + after)
        return "".join(html) + "</pre>"

    def chat(self, turns: Sequence[Turn]) -> str:
        strings = (self.string(*m.span()) for m in JSON_TOKEN.finditer(self.text) if m[0][0] == '"')
        contents = [value for key, value in zip(strings, strings, strict=True) if key.text == "content"]
        return "".join(
            f'<div class="turn"><h3>{escape(str(ROLES.get(turn.role, turn.role)))}</h3>{content.prose()}</div>'
            for turn, content in zip(turns, contents, strict=False)
        )


def paragraph_spans(text: str) -> Iterator[tuple[int, int]]:
    """Runs of lines with no blank one between, cut short enough for a browser to lay out one at a time."""
    lines = [line.span() for line in LINE.finditer(text) if not line[0].isspace()]
    first = 0
    for index, (_start, end) in enumerate(lines):
        last = index + 1 == len(lines)
        if last or index - first >= 40 or text[end : lines[index + 1][0]] not in ("\n", "\r\n", "\r"):
            yield lines[first][0], end
            first = index + 1


def keeps_its_stars(tokens: Sequence["Token"], start: int) -> bool:
    """Whether a list's stars may be a footnote's or a product's. Other lists get dashes, which keep a minus."""
    if tokens[start].markup != "*":
        return False
    level = tokens[start].level
    inside = takewhile(lambda index: tokens[index].level > level, range(start + 1, len(tokens)))
    items = [index for index in inside if tokens[index].level == level + 1 and tokens[index].nesting > 0]
    figures = all(re.match(r"\(?\d", tokens[index + 2].content) for index in items)
    return figures or (len(items) == 1 and not level)


def tag_of(token: "Token") -> str:
    # The page's own headings are h1 and h2.
    tag = ("h3" if token.tag < "h3" else "h4") if token.type.startswith("heading") else token.tag
    if token.nesting < 0:
        return "</table></div>" if tag == "table" else f"</{tag}>"
    return '<div class="scroll" tabindex="0"><table>' if tag == "table" else f"<{tag}>"


def typeset(text: str, *, anchored: bool = False) -> str:
    source = Source(text, range(len(text) + 1) if anchored else None)
    if not is_json(text):
        return source.prose()
    turns = turns_of(text)
    return source.chat(turns) if turns else source.laid_out()


def wording(text: str) -> str:
    """The words of a text as it is typeset, on one line and without its links' addresses."""
    html = re.sub(r' <small class="address">.*?</small>', "", typeset(text))
    html = re.sub(r'<span class="fraction"><span>(.*?)</span><span>', r"\1/", html).replace("<sup>", "^")
    html = re.sub(r"</?(?:a|b|code|em|span|strong|su[bp])\b[^>]*>", "", html)
    return " ".join(without_entities(re.sub(r"<[^>]*>", " ", html)).split())


def typeset_document(text: str) -> str:
    """For a text that is asked for again and again: a shared contract, or the guidelines."""
    return remembered(text, get_language())


@lru_cache(16)
def remembered(text: str, language: str) -> str:
    return typeset(text)
