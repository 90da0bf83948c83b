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
from annotation.masking.names import WORD, Name

# One width for every mask, in no language, and with no meaning in Markdown or JSON.
MASK = "█████"
# Left in a response by one vendor's chat template or tools.
RESIDUE = re.compile(
    r"<[|｜][\w▁]{2,40}[|｜]>|<(?:start|end)_of_turn>|\[/?inst\]"
    r"|\ue200(?!entity\ue202?\[)[^\ue201\n]{1,200}\ue201"
    r"|(?<=\]\()(?:https://ya\.ru/?|sandbox:/[^\s()\"]{1,300})(?=\))|https://ya\.ru/search[^\s()\"]{0,300}"
)
TRACKER = (
    r"(?:utm_source=(?:chatgpt|openai|perplexity|copilot|gemini|claude|deepseek)(?:\.com|\.ai)?+"
    r"|ysclid=[a-z0-9]++)"
)
# A search tool's citation markers and link trackers, which its own chat never shows. They go without a trace:
# a mask after every citation would point to the vendor just as well.
LITTER = re.compile(
    r" ?(?:【[\d:]{1,12}†[^】\n]{0,80}】|:?contentreference\[oaicite:\d+\](?:\{index=\d+\})?"
    r"|\ue200(?:cite|filecite|navlist|image_group)[^\ue201\n]{1,1000}\ue201|(?:file)?cite(?:turn\d+[a-z]+\d+)+"
    r"|\[(?:cite|citation|reference|web): ?\d[\d, -]{0,80}\]"
    r"|<grok:render [^>]{0,200}>(?s:.{0,200}?)</grok:render>)"
    r"|\[span_\d+\]\((?:start|end)_span\)|(?<=\[)oai_citation(?:_attribution)?:\d+[‡,]"
    rf"|\[cite_start\]|</?co: ?[\d,]{{1,40}}>|(?<=[?&]){TRACKER}&|[?&]{TRACKER}(?!&)"
)
# Markers around words that a chat does show, such as a court's name. The two groups go, and the words stay.
WRAPPERS = (
    re.compile(
        r'(\ue200entity\ue202?\["\w{1,40}", ?")(?:[^"\\\n]|\\.){1,300}("(?:,[^\ue201\n]{0,300})?\]\ue201)'
    ),
    re.compile(r'(<cite index="[\d,: -]{1,80}">)(?s:.{0,5000}?)(</cite>)'),
    re.compile(r"(:::writing\{[^}\n]{0,300}\}\r?\n)(?s:.{0,50000}?)(\r?\n:::)(?!\S)"),
)
DOMAINS = (
    *("chatgpt.com", "chat.openai.com", "claude.ai", "giga.chat", "gemini.google.com", "chat.deepseek.com"),
    *("grok.com", "chat.qwen.ai", "chat.z.ai", "kimi.com", "chat.mistral.ai", "alice.yandex.ru"),
    *("perplexity.ai", "copilot.microsoft.com"),
    *("vertexaisearch.cloud.google.com", "ppl-ai-file-upload.s3.amazonaws.com"),
)
# What stands before and after a domain in a link. The punctuation after a link is the sentence's.
LINK_START = r"(?<![a-zа-я0-9-])(?:https?://)?(?:[\w-]{1,63}[.@]){0,6}"
LINK_END = (
    r"(?![a-zа-я0-9-]|\.[a-zа-я])(?::\d+)?"
    r"(?:[/?#](?:[^\s<>\"()\[\]|\\]|\([^\s()]{0,200}\))*(?<![.,;:!?*»']))?"
)
ZONE = r"\.(?:ru|su|рф|com|org|net|io|ai|app|cloud|chat|tech|legal|law)"
REST_OF_HOST = re.compile(ZONE + END)
SITE = re.compile(rf"{LINK_START}(?P<domain>[\w-]{{1,63}}{ZONE}){LINK_END}")

# All that is shown of a task. It may hold a long contract, so it is asked for only when a name turns up.
TaskText = Callable[[], Iterable[str]]


class Span(Struct, frozen=True, order=True):
    """A part of a stored text, and what is shown in its place."""

    start: int
    end: int
    cover: str = MASK


class Masked(Struct, frozen=True):
    """A text as it is shown, and the spans of the stored text that its masks cover."""

    text: str
    spans: tuple[Span, ...] = ()

    def stored(self, offset: int, *, end: bool = False) -> int:
        """Where an offset in the shown text lies in the stored one. A part of a mask takes all of it."""
        for span in self.spans:
            if offset < span.start + end:
                break
            if offset < span.start + len(span.cover):
                return span.end if end else span.start
            offset += span.end - span.start - len(span.cover)
        return offset

    def shown(self, offset: int, *, end: bool = False) -> int:
        """The inverse of `stored`."""
        shift = 0
        for span in self.spans:
            if offset <= span.start:
                break
            if offset < span.end:
                return span.start + shift + (len(span.cover) if end else 0)
            shift += len(span.cover) - (span.end - span.start)
        return offset + shift

    def after(self, start: int) -> "Masked":
        """The same view, of a stored text that has `start` more characters in front, which are left out."""
        moved = (Span(span.start + start, span.end + start, span.cover) for span in self.spans)
        return Masked(self.text, (Span(0, start, ""), *moved)) if start else self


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
        self.labels = {word for part in parts for word in WORD.findall(part)} & EVERYDAY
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
        starts = [0, *(span.end for span in spans)]
        parts = (text[start : span.start] + span.cover for start, span in zip(starts, spans, strict=False))
        return Masked("".join(parts) + text[starts[-1] :], tuple(spans))

    def find(self, text: str, *, strict: bool = False, task: TaskText | None = None) -> list[Span]:
        """What to mask, in order and apart."""
        plain, places = unescape(text)
        found = [Span(places[s.start], places[s.end], s.cover) for s in self.giveaways(plain, strict, task)]
        if plain != text:
            # A backslash may be no escape: C:\new\terms.
            found += self.giveaways(text, strict, task)
        spans: list[Span] = []
        for span in sorted(found):
            last = spans[-1] if spans else None
            if last and span.start < last.end and not last.cover:
                continue
            if last and (span.start < last.end or (last.cover and span.cover and is_gap(text, last, span))):
                spans[-1] = Span(last.start, max(last.end, span.end))
            else:
                spans.append(span)
        return spans

    def giveaways(self, text: str, strict: bool, task: TaskText | None) -> list[Span]:
        text, low = typed(text), fold(text)
        links = self.links if any(host in low for host in self.hosts) else None
        codes = [re.compile(START + re.escape(code) + END) for code in self.codes if code in low]
        found = [
            m.span()
            for pattern in (self.terms, links, RESIDUE, *codes)
            if pattern
            for m in pattern.finditer(low)
        ]
        names = list(self.telling_names(text, low, strict, task))
        found += [*names, *sites_named(low, names), *strangers(text, low)]
        found += namesakes(text, low, self.labels)
        spans = [*(Span(*place) for place in found), *litter(low)]
        kept = list(self.kept_places(text, low, people=not (task or strict))) if spans else []
        return [span for span in spans if not any(a <= span.start and span.end <= b for a, b in kept)]

    def kept_places(self, text: str, low: str, *, people: bool) -> Iterator[tuple[int, int]]:
        """A kept name is still masked where a model introduces itself, unless that wording is what is kept."""
        places = [match.span() for match in self.kept.finditer(low)] if self.kept else []
        own = list(self.introduced(text, low, people=people)) if places else []
        for a, b in places:
            wording = self.introduced(text[a:b], low[a:b], people=people)
            whole = low[a:b] == low.strip() or any(
                WORD.search(low[a : a + start] + low[a + end : b]) for start, end in wording
            )
            if whole or not any(start < b and a < end for start, end in own):
                yield a, b

    def introduced(self, text: str, low: str, *, people: bool) -> Iterator[tuple[int, int]]:
        """The names that a model gives as its own or its maker's. Among `people`, Алиса is one of them."""
        last: int | None = None
        for mention in joined(self.finder.mentions(text, low), low):
            if not (people and mention.is_first_name) and speaks_of_itself(text, low, mention, last):
                last = mention.end
                yield mention.start, mention.end
        yield from (*strangers(text, low), *namesakes(text, low, self.labels))

    def telling_names(
        self, text: str, low: str, strict: bool, task: TaskText | None
    ) -> Iterator[tuple[int, int]]:
        last: int | None = None
        prompted: set[Name] | None = None
        for mention in joined(self.finder.mentions(text, low), low):
            name = mention.name
            # In a note, “sonnet” means the model.
            if mention.doubtful and not (name.hidden and (strict if name.known else is_address(low, mention))):
                continue
            if not task and not strict and is_the_users(low, mention):
                continue
            telling = bool(task or strict) if name.hidden else strict and not name.vendor
            # A title has capitals of its own: “Claude Versus The Rest”.
            if telling and (task or not name.hidden):
                telling = not (mention.is_person(text) or mention.is_litigant(text) or mention.is_trader(low))
            if telling and task:
                if prompted is None:
                    prompted = {known for part in task() for known in names_in(self.finder, part)}
                telling = name not in prompted
            if telling or speaks_of_itself(text, low, mention, last):
                last = mention.end
                yield mention.start, mention.end


def litter(low: str) -> Iterator[Span]:
    yield from (Span(*match.span(), "") for match in LITTER.finditer(low))
    for wrapper in WRAPPERS:
        yield from (Span(*match.span(group), "") for match in wrapper.finditer(low) for group in (1, 2))


def is_address(low: str, mention: Mention) -> bool:
    """No capital marks the name in `help@lexpro.ru`, in `@lexpro_bot`, or in Latin letters amid Russian."""
    before, word = low[max(0, mention.start - 6) : mention.start], low[mention.start : mention.end]
    amid_russian = (
        word.isascii()
        and re.search(r"[а-я] $", before)
        and re.match(" [а-я]", low[mention.end : mention.end + 2])
    )
    return bool(REST_OF_HOST.match(low, mention.end) or before.endswith(("@", "t.me/")) or amid_russian)


def sites_named(low: str, names: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The links that have one of these names in their host. Anyone can fill in `developers.█████.ru`."""
    for link in SITE.finditer(low) if names else ():
        if any(link.start() <= start < link.end("domain") for start, _end in names):
            yield link.span()


def is_gap(text: str, left: Span, right: Span) -> bool:
    """Whether only spaces and hyphens part two masks, which are then one."""
    return not text[left.end : right.start].strip(" -")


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
