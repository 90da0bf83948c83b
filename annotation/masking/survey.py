"""What the masker does to a study's texts, and what it leaves that might still tell the models apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from annotation.masking.escapes import is_json, unescape
from annotation.masking.inflection import fold
from annotation.masking.masker import Masker, Span, TaskText

LISTED = 40
AROUND = 70
HOST = re.compile(r"https?://(?:www\.)?([\w-]+(?:\.[\w-]+)+)")
TELL = re.compile(
    r"</?think(?:ing)?>|\bas an ai\b|\bas a (?:large )?language model|\b(?:knowledge|training) cut-?off"
    r"|\bmy last (?:knowledge )?update|\bкак (?:языковая модель|нейросеть|искусственный интеллект|ии)\b"
    # The stock refusals of GigaChat and YandexGPT, which their users know by heart.
    r"|\bне облада[ею]т собственным мнением|\bразговоры на \w+ темы (?:временно|могут быть) ограничены"
    r"|\bчто-то в вашем вопросе меня смущает|\bне люблю менять тему разговора"
    r"|\bв интернете есть много сайтов с информацией|\bя не могу обсуждать эту тему"
)

Reason = Literal["masked", "name", "host", "phrase"]


class Finding(Struct):
    """One wording, with the number of each model's responses that have it. `""` stands for the tasks' texts."""

    reason: Reason
    text: str
    item: int
    before: str
    after: str
    models: dict[str, int] = {}

    @property
    def count(self) -> int:
        return sum(self.models.values())


class ModelCount(Struct):
    name: str
    responses: int
    masked: int
    # Masks are so much commoner here than elsewhere that a mask points to this model.
    stands_out: bool
    # Responses whose thinking is left out.
    thinking: int = 0


class Survey(Struct):
    items: int
    models: list[ModelCount]
    masked: list[Finding]
    suspicious: list[Finding]

    @property
    def has_thinking(self) -> bool:
        return any(model.thinking for model in self.models)


class Surveyor:
    def __init__(self, masker: Masker) -> None:
        self.masker = masker
        self.responses: Counter[str] = Counter()
        self.masked: Counter[str] = Counter()
        self.thinking: Counter[str] = Counter()
        self.findings: dict[Reason, dict[str, Finding]] = defaultdict(dict)

    def read(self, stored: str, *, item: int, model: str = "", task: TaskText | None = None) -> None:
        """Take in a model's response to `task` or, with no model, one of a task's texts."""
        text, offsets = unescape(stored)
        # In an example, a backslash is an escape only in JSON. Elsewhere it stays: \text, C:\new.
        shown, offsets = (text, range(len(text) + 1)) if is_json(stored) else (stored, offsets)
        spans = self.masker.find(text, task=task)
        self.responses[model] += 1
        places: list[tuple[Reason, int, int]] = [("masked", s.start, s.end) for s in spans if s.cover]
        self.masked[model] += bool(places)
        places += self.suspects(text, spans, response=bool(model))
        for reason, first, last in {(p[0], fold(text[p[1] : p[2]])): p for p in places}.values():
            wording, start, end = text[first:last][:200], offsets[first], offsets[last]
            before = "…" * (start > AROUND) + shown[max(0, start - AROUND) : start]
            after = shown[end : end + AROUND] + "…" * (end + AROUND < len(shown))
            example = Finding(reason, wording, item, before, after)
            finding = self.findings[reason].setdefault(fold(wording), example)
            finding.models[model] = finding.models.get(model, 0) + 1

    def suspects(self, text: str, spans: list[Span], *, response: bool) -> Iterator[tuple[Reason, int, int]]:
        low = fold(text)
        mentions = self.masker.finder.mentions(text, low)
        found: list[tuple[Reason, int, int]] = [("name", m.start, m.end) for m in mentions if not m.doubtful]
        if response:
            found += [("host", *match.span(1)) for match in HOST.finditer(low)]
            found += [("phrase", *match.span()) for match in TELL.finditer(low)]
        for reason, start, end in found:
            if not any(span.start < end and start < span.end for span in spans):
                yield reason, start, end

    def survey(self, items: int) -> Survey:
        names = sorted(self.responses.keys() - {""})
        # A site that every model cites tells nothing.
        hosts = [f for f in self.findings["host"].values() if len(f.models) == 1 < len(names) and f.count > 1]
        suspicious = [*self.findings["name"].values(), *self.findings["phrase"].values(), *hosts]
        return Survey(
            items=items,
            models=[
                ModelCount(n, self.responses[n], self.masked[n], self.stands_out(n, names), self.thinking[n])
                for n in names
            ],
            masked=sorted(self.findings["masked"].values(), key=lambda f: -f.count)[:LISTED],
            suspicious=sorted(suspicious, key=lambda f: (len(f.models) > 1 or "" in f.models, -f.count))[
                :LISTED
            ],
        )

    def stands_out(self, model: str, names: list[str]) -> bool:
        others = [name for name in names if name != model]
        if not others:
            return False
        elsewhere = sum(self.masked[name] for name in others) / sum(self.responses[name] for name in others)
        return self.masked[model] / self.responses[model] > 3 * elsewhere
