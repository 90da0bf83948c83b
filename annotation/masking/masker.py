import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from annotation.masking.escapes import unescape
from annotation.masking.everyday import EVERYDAY
from annotation.masking.inflection import END, START, any_of, fold, typed
from annotation.masking.introductions import is_the_users, namesakes, speaks_of_itself, strangers
from annotation.masking.mentions import Finder, Mention
from annotation.masking.names import Name

# One width for every mask, in no language, and with no meaning in Markdown or JSON.
MASK = "█████"
# Left in a response by one vendor's chat template, search tool or link tracker.
RESIDUE = re.compile(
    r"<[|｜][\w▁]{2,40}[|｜]>|<(?:start|end)_of_turn>|\[/?inst\]|【[\d:]{1,12}†[^】\n]{0,80}】"
    r"|:?contentreference\[oaicite:\d+\](?:\{index=\d+\})?|\ue200[^\ue201\n]{1,200}\ue201"
    r"|[?&]utm_source=(?:chatgpt|openai|perplexity|copilot|gemini|claude|deepseek)(?:\.com|\.ai)?"
    r"|(?<=\]\()https://ya\.ru/?(?=\))"
)
DOMAINS = ("chatgpt.com", "chat.openai.com", "claude.ai", "vertexaisearch.cloud.google.com", "giga.chat")
# What stands before and after a domain in a link. The punctuation after a link is the sentence's.
LINK_START = r"(?<![a-zа-я0-9-])(?:https?://)?(?:[\w-]{1,63}[.@]){0,6}"
LINK_END = (
    r"(?![a-zа-я0-9-]|\.[a-zа-я])(?::\d+)?"
    r"(?:[/?#](?:[^\s<>\"()\[\]|\\]|\([^\s()]{0,200}\))*(?<![.,;:!?*»']))?"
)

# All that is shown of a task. It may hold a long contract, so it is asked for only when a name turns up.
TaskText = Callable[[], Iterable[str]]


class Span(Struct, frozen=True, order=True):
    start: int
    end: int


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
    """Masks the study's names, self-reference and the researcher's terms and domains, less what they keep."""

    def __init__(
        self,
        *,
        terms: Iterable[str] = (),
        domains: Iterable[str] = (),
        keep: Iterable[str] = (),
        models: Iterable[str] = (),
        families: Iterable[str] = (),
    ) -> None:
        models = list(models)
        self.finder = Finder(models, families)
        # Nobody writes `lexa-7b` but to name the model.
        parts = {fold(part) for model in models for part in (model, model.rpartition("/")[2])}
        codes = [part for part in parts if re.fullmatch(r"(?=.*[^\W\d_])(?=.*[\d_/])\S{4,}", part)]
        self.codes = sorted(codes, key=lambda code: (-len(code), code))
        self.labels = {re.split(r"[\W\d_]", part)[0] for part in parts} & EVERYDAY
        self.terms, self.kept = phrases(terms), phrases(keep)
        self.hosts = [host for domain in (*DOMAINS, *domains) if (host := host_of(domain))]
        self.links = re.compile(f"{LINK_START}(?:{'|'.join(map(re.escape, self.hosts))}){LINK_END}")

    def mask(self, text: str, *, strict: bool = False, task: TaskText | None = None) -> Masked:
        """`strict` is for text about the study, such as its title: there every model's name is covered.

        `task` is for a response: there the study's names are covered unless the task brings them up.
        Both are for what people write about an item.
        With neither, the text is a task's, and only a model that speaks or is spoken to is covered.
        """
        spans = self.find(text, strict=strict, task=task)
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
        return Masked(MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)), tuple(spans))

    def find(self, text: str, *, strict: bool = False, task: TaskText | None = None) -> list[Span]:
        """What to mask, in order and apart."""
        plain, places = unescape(text)
        found = [(places[start], places[end]) for start, end in self.giveaways(plain, strict, task)]
        if plain != text:
            # A backslash may be no escape: C:\new\terms.
            found += self.giveaways(text, strict, task)
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and not text[spans[-1].end : start].strip(" -"):
                spans[-1] = Span(spans[-1].start, max(spans[-1].end, end))
            else:
                spans.append(Span(start, end))
        return spans

    def giveaways(self, text: str, strict: bool, task: TaskText | None) -> list[tuple[int, int]]:
        text, low = typed(text), fold(text)
        links = self.links if any(host in low for host in self.hosts) else None
        codes = [re.compile(START + re.escape(code) + END) for code in self.codes if code in low]
        found = [
            m.span()
            for pattern in (self.terms, links, RESIDUE, *codes)
            if pattern
            for m in pattern.finditer(low)
        ]
        found += [*self.telling_names(text, low, strict, task), *strangers(text, low)]
        found += namesakes(text, low, self.labels)
        kept = [match.span() for match in self.kept.finditer(low)] if self.kept and found else []
        return [(start, end) for start, end in found if not any(a <= start and end <= b for a, b in kept)]

    def telling_names(
        self, text: str, low: str, strict: bool, task: TaskText | None
    ) -> Iterator[tuple[int, int]]:
        last: int | None = None
        prompted: set[Name] | None = None
        for mention in joined(self.finder.mentions(text, low), low):
            name = mention.name
            # In a note, “sonnet” means the model.
            if mention.doubtful and not (strict and name.hidden and name.known):
                continue
            if not task and not strict and is_the_users(low, mention):
                continue
            telling = bool(task or strict) if name.hidden else strict and not name.vendor
            # A title has capitals of its own: “Claude Versus The Rest”.
            if telling and (task or not name.hidden):
                telling = not (mention.is_person(text) or mention.is_litigant(text))
            if telling and task:
                if prompted is None:
                    prompted = {known for part in task() for known in names_in(self.finder, part)}
                telling = name not in prompted
            if telling or speaks_of_itself(text, low, mention, last):
                last = mention.end
                yield mention.start, mention.end


def joined(mentions: Iterable[Mention], low: str) -> list[Mention]:
    """“Google Gemini” and “OpenAI's ChatGPT” are one mention each, of the model."""
    whole: list[Mention] = []
    for mention in mentions:
        owned = whole and whole[-1].name.vendor and low[whole[-1].end : mention.start] in (" ", "'s ")
        if owned and not mention.name.vendor and mention.name.hidden >= whole[-1].name.hidden:
            mention = replace(mention, start=whole.pop().start)
        whole.append(mention)
    return whole


@lru_cache(64)
def names_in(finder: Finder, text: str) -> frozenset[Name]:
    plain = typed(unescape(text)[0])
    return frozenset(mention.name for mention in finder.mentions(plain, fold(plain)))


def phrases(lines: Iterable[str]) -> re.Pattern[str] | None:
    lines = [line for line in lines if line.strip()]
    return re.compile(rf"{START}{any_of(lines)}{END}") if lines else None


def host_of(domain: str) -> str:
    """A domain as people paste it: `https://www.example.com/search` is `example.com`."""
    return re.sub(r"^(?:\w+://)?(?:www\.|\*?\.)?|[/?#].*", "", fold(domain).strip())
