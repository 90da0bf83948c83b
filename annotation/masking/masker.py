import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from annotation.masking import vocabulary as words
from annotation.masking.escapes import unescape
from annotation.masking.inflection import END, START, any_of, fold, typed

# One width for every mask, in no language, and with no meaning in Markdown or JSON.
MASK = "█████"
# How far around a name its sentence is read.
REACH = 200
SENTENCE_END = re.compile(r"(?<!\ba\.i)[.!?…](?=\s)|[\n。]")
DECORATION = re.compile(r"[*_`\"«»“”„]")
SURNAME = re.compile(r" (?!(?i:vs|versus|against|and|or|против|или)\b)(?:[A-ZА-ЯЁ]\. ?)?[A-ZА-ЯЁ][^\W\d]")
# Three characters that are not all digits, or the likes of `o3`.
NAMELIKE = re.compile(r"(?!\d+$).{3,}|o\d", re.DOTALL)
UNMISTAKABLE = re.compile(any_of(words.UNMISTAKABLE))
# A response that names more models and vendors than this is about them.
MOST_UNPROMPTED = 2

Kind = Literal["self", "term", "link", "residue", "name"]
# All that is shown of a task. It may hold a long contract, so it is asked for only when a name turns up.
TaskText = Callable[[], Iterable[str]]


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
        russian = [name for start, name in words.IN_RUSSIAN.items() for s in stems if fold(s).startswith(start)]
        self.stems = re.compile(any_of([*stems, *russian]) + END)
        nicknames = [word for word in words.NICKNAMES if any(word in fold(model) for model in models)]
        self.own_names = re.compile(rf"{START}{any_of([*models, *nicknames, *distinctive(families)])}{END}")
        self.codes = re.compile(rf"{START}(?:{'|'.join(re.escape(fold(c)) for c in codes) or '(?!)'}){END}")
        terms = [term for term in terms if term.strip()]
        self.terms = re.compile(rf"{START}{any_of(terms)}{END}") if terms else None
        self.hosts = [host for domain in (*words.DOMAINS, *domains) if (host := host_of(domain))]
        self.links = re.compile(f"{words.LINK_START}(?:{'|'.join(map(re.escape, self.hosts))}){words.LINK_END}")

    def mask(self, text: str, *, strict: bool = False, task: TaskText | None = None) -> Masked:
        """`strict` is for text about the study, such as its title: there every model's name is covered.

        `task` is for a response: there a model's name is covered unless the task brings it up.
        """
        spans = self.find(text, strict=strict, task=task)
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
        return Masked(MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)), tuple(spans))

    def find(self, text: str, *, strict: bool = False, task: TaskText | None = None) -> list[Span]:
        """What to mask, in order and apart."""
        plain, places = unescape(text)
        found = [Span(places[s.start], places[s.end], s.kind) for s in self.giveaways(plain, strict, task)]
        if plain != text:
            # A backslash may be no escape: C:\new\terms.
            found += self.giveaways(text, strict, task)
        spans: list[Span] = []
        for span in sorted(found):
            if spans and not text[spans[-1].end : span.start].strip(" -"):
                spans[-1] = Span(spans[-1].start, max(spans[-1].end, span.end), spans[-1].kind)
            else:
                spans.append(span)
        return spans

    def giveaways(self, text: str, strict: bool, task: TaskText | None) -> Iterator[Span]:
        text, low = typed(text), fold(text)
        searches: list[tuple[re.Pattern[str] | None, Kind]] = [
            (self.terms, "term"),
            (self.links if any(host in low for host in self.hosts) else None, "link"),
            (words.RESIDUE, "residue"),
            (self.own_names if strict else None, "name"),
        ]
        for pattern, kind in searches:
            if pattern:
                yield from (Span(*match.span(), kind) for match in pattern.finditer(low))
        last, names = None, list(self.names.finditer(low))
        unprompted = self.unprompted(text, names, task) if task else set()
        for name in names:
            if (
                name in unprompted
                or self.codes.search(low, *name.span())
                or (strict and self.is_model(text, name))
            ):
                yield Span(*name.span(), "name")
            elif speaks_of_itself(text, name, last):
                yield Span(*name.span(), "self")
            else:
                continue
            last = name.end()
        yield from strangers(text, low)

    def is_model(self, text: str, name: re.Match[str]) -> bool:
        """Whatever its sentence, the name looks like a model's rather than a person's or a company's."""
        if name.lastgroup == "product" or UNMISTAKABLE.match(name[0]):
            return True
        if name.lastgroup == "personal":
            return bool(self.stems.match(name[0])) or not SURNAME.match(text, name.end())
        return name.lastgroup == "stem" and text[name.start()].isupper()

    def unprompted(self, text: str, names: list[re.Match[str]], task: TaskText) -> set[re.Match[str]]:
        """The names that a response can only have brought up because they are its own, in whatever wording."""

        def telling(name: re.Match[str]) -> bool:
            own = name.lastgroup != "stem" and self.stems.match(name[0]) and text[name.start()].isupper()
            person = name["personal"] == name[0] and SURNAME.match(text, name.end())
            return bool(UNMISTAKABLE.match(name[0]) or (own and not person))

        found = list(filter(telling, names))
        if not 0 < len(set(map(root, found))) <= MOST_UNPROMPTED:
            return set()
        prompted = {known for part in task() for known in roots_in(self.names, part)}
        return {name for name in found if root(name) not in prompted}


def root(name: re.Match[str]) -> tuple[bool, str]:
    """What a name's forms and editions share. «Яндекс» the company is not «ЯндексGPT»."""
    return name.lastgroup == "vendor", re.sub(r"[\W\d_].*", "", name[0])[:4]


@lru_cache(64)
def roots_in(names: re.Pattern[str], text: str) -> frozenset[tuple[bool, str]]:
    return frozenset(map(root, names.finditer(fold(unescape(text)[0]))))


def distinctive(names: Iterable[str]) -> list[str]:
    kept = {name.strip() for name in names if NAMELIKE.fullmatch(name.strip())}
    return sorted((name for name in kept if fold(name) not in words.GENERIC), key=lambda n: (-len(n), n))


def host_of(domain: str) -> str:
    """A domain as people paste it: `https://www.example.com/search` is `example.com`."""
    return re.sub(r"^(?:\w+://)?(?:www\.|\*?\.)?|[/?#].*", "", fold(domain).strip())


def level(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub("[—–]", " - ", DECORATION.sub("", text)))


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
