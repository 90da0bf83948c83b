import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from annotation.masking import vocabulary as words
from annotation.masking.escapes import unescape
from annotation.masking.inflection import END, START, any_of, fold

# One width for every mask, in no language, and with no meaning in Markdown or JSON.
MASK = "█████"
# How far around a name its sentence is read.
REACH = 200
SENTENCE_END = re.compile(r"(?<!\ba\.i)[.!?…](?=\s)|[\n。]")
DECORATION = re.compile(r"[*_`\"«»“”„]")
SURNAME = re.compile(r" (?:[A-ZА-ЯЁ]\. ?)?[A-ZА-ЯЁ][^\W\d]")

Kind = Literal["self", "term", "link", "residue", "name"]


class Span(Struct, frozen=True, order=True):
    start: int
    end: int
    kind: Kind


class Masked(Struct, frozen=True):
    """A text as it is shown, and the spans of the stored text that its masks cover."""

    text: str
    spans: tuple[Span, ...] = ()

    def stored(self, offset: int, *, end: bool = False) -> int:
        """Where an offset in the shown text lies in the stored one. A part of a mask takes all of it."""
        for span in self.spans:
            if offset <= span.start:
                break
            if offset < span.start + len(MASK):
                return span.end if end else span.start
            offset += span.end - span.start - len(MASK)
        return offset

    def shown(self, offset: int, *, end: bool = False) -> int:
        """The inverse of `stored`."""
        shift = 0
        for span in self.spans:
            if offset <= span.start:
                break
            if offset < span.end:
                return span.start + shift + (len(MASK) if end else 0)
            shift += len(MASK) - (span.end - span.start)
        return offset + shift


class Masker:
    """Masks self-reference, the researcher's terms and links to their domains, and not ordinary words."""

    def __init__(
        self,
        *,
        terms: Iterable[str] = (),
        domains: Iterable[str] = (),
        models: Iterable[str] = (),
        families: Iterable[str] = (),
    ) -> None:
        models = distinctive(part for model in models for part in (model, model.rpartition("/")[2]))
        # The `lexa` of `lexa-7b-chat` may be an ordinary word, so it counts only with a capital.
        stems = distinctive(stem[0] for model in models if (stem := re.match(r"[^\W\d_]+", model)))
        # Nobody writes `lexa-7b` but to name the model.
        codes = [m for m in models if len(m) > 3 and re.search(r"[^\W\d_]", m) and re.search(r"[\d_/]", m)]
        vendors = any_of([*words.VENDORS, *distinctive(families)])
        products = any_of([*words.PRODUCTS, *(set(models) - set(stems))])
        personal = any_of(words.PERSONAL)
        self.names = re.compile(
            rf"{START}(?:(?P<product>{products}|{vendors}(?:'s)? (?:{products}|{personal}))"
            rf"|(?P<personal>{personal})|(?P<stem>{any_of(stems)})|(?P<vendor>{vendors})){words.EDITION}{END}"
        )
        self.own_names = re.compile(rf"{START}{any_of([*models, *distinctive(families)])}{END}")
        self.codes = re.compile(rf"{START}(?:{'|'.join(re.escape(fold(c)) for c in codes) or '(?!)'}){END}")
        terms = [term for term in terms if term.strip()]
        self.terms = re.compile(rf"{START}{any_of(terms)}{END}") if terms else None
        self.hosts = [host for domain in (*words.DOMAINS, *domains) if (host := host_of(domain))]
        self.links = re.compile(f"{words.LINK_START}(?:{'|'.join(map(re.escape, self.hosts))}){words.LINK_END}")

    def mask(self, text: str, *, strict: bool = False) -> Masked:
        """`strict` is for text about the study, such as its title: there every model's name is covered."""
        spans = self.find(text, strict=strict)
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
        return Masked(MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)), tuple(spans))

    def find(self, text: str, *, strict: bool = False) -> list[Span]:
        """What to mask, in order and apart."""
        plain, places = unescape(text)
        found = [Span(places[s.start], places[s.end], s.kind) for s in self.giveaways(plain, strict)]
        if plain != text:
            # A backslash may be no escape: C:\new\terms.
            found += self.giveaways(text, strict)
        spans: list[Span] = []
        for span in sorted(found):
            if spans and not text[spans[-1].end : span.start].strip(" -"):
                spans[-1] = Span(spans[-1].start, max(spans[-1].end, span.end), spans[-1].kind)
            else:
                spans.append(span)
        return spans

    def giveaways(self, text: str, strict: bool) -> Iterator[Span]:
        low = fold(text)
        searches: list[tuple[re.Pattern[str] | None, Kind]] = [
            (self.terms, "term"),
            (self.links if any(host in low for host in self.hosts) else None, "link"),
            (words.RESIDUE, "residue"),
            (self.own_names if strict else None, "name"),
        ]
        for pattern, kind in searches:
            if pattern:
                yield from (Span(*match.span(), kind) for match in pattern.finditer(low))
        last = None
        for name in self.names.finditer(low):
            if self.codes.search(low, *name.span()) or (strict and is_model(text, name)):
                yield Span(*name.span(), "name")
            elif speaks_of_itself(text, name, last):
                yield Span(*name.span(), "self")
            else:
                continue
            last = name.end()
        yield from strangers(text, low)


def distinctive(names: Iterable[str]) -> list[str]:
    kept = {name.strip() for name in names if len(name.strip()) > 2 and not name.strip().isdigit()}
    return sorted((name for name in kept if fold(name) not in words.GENERIC), key=lambda n: (-len(n), n))


def host_of(domain: str) -> str:
    """A domain as people paste it: `https://www.example.com/search` is `example.com`."""
    return re.sub(r"^(?:\w+://)?(?:www\.|\*?\.)?|[/?#].*", "", fold(domain).strip())


def level(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub("[—–]", " - ", DECORATION.sub("", text)))


def is_model(text: str, name: re.Match[str]) -> bool:
    """Whatever its sentence, the name looks like a model's rather than a person's or a company's."""
    if name.lastgroup == "product":
        return True
    return name.lastgroup != "vendor" and text[name.start()].isupper() and not SURNAME.match(text, name.end())


def speaks_of_itself(text: str, name: re.Match[str], last: int | None) -> bool:
    """Whether a name is the speaker's own or its maker's. `last` is where the last masked name ended."""
    low, (start, end) = name.string, name.span()
    lead = low[max(0, start - REACH) : start]
    before = level(SENTENCE_END.split(lead)[-1])
    after = level(SENTENCE_END.split(low[end : end + REACH])[0])
    if name.lastgroup == "stem" and not text[start].isupper():
        return False
    if name.lastgroup == "personal" and SURNAME.match(text, end) and not words.MENTIONS_MACHINE.search(after):
        return False
    if last is not None and start - last < REACH and words.JOINT.fullmatch(level(low[last:start])):
        return True
    if words.BEFORE_MAKER.search(before) or words.AFTER_MAKER.match(after):
        return True
    if words.AFTER_POLICY.match(after) and words.FIRST_PERSON.search(before + " " + after):
        return True
    introduced = words.BEFORE_OWN_NAME.search(before)
    apposed = words.BEFORE_APPOSITION.search(before)
    if name.lastgroup == "vendor" or after.startswith("'s"):
        return bool((introduced or apposed) and words.AFTER_OWNER.match(after))
    line = level(lead.rpartition("\n")[2])
    return bool(
        introduced
        or (apposed and words.AFTER_APPOSITION.match(after))
        or words.AFTER_OWN_NAME.match(level(low[end : end + 30]))
        or (words.BEFORE_LABEL.match(line) and words.AFTER_LABEL.match(after))
        or words.BEFORE_FIELD.search(before)
    )


def strangers(text: str, low: str) -> Iterator[Span]:
    """Names that are on no list, in a sentence where a machine introduces itself."""
    read = 0
    for machine in words.MENTIONS_MACHINE.finditer(low):
        if machine.end() + REACH // 2 > read:
            start, read = max(0, machine.start() - REACH), machine.end() + REACH
            for pattern in words.STRANGERS:
                for match in pattern.finditer(text, start, read):
                    if not words.MENTIONS_MACHINE.fullmatch(fold(match["name"])):
                        yield Span(*match.span("name"), "self")
