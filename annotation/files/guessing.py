"""What each column holds, as far as its header and its cells tell."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.catalog import Catalog
from annotation.files.columns import (
    ABOUT,
    ITEM_FIELDS,
    LABEL_FIELDS,
    RESPONSE_TEXTS,
    Layout,
    named,
    stated_targets,
)
from annotation.files.headers import normal
from annotation.files.options import ReadOptions
from annotation.files.tables import Table
from annotation.rubric.kinds import Checklist, Criterion
from annotation.rubric.spec import StudySpec

_FINAL = {"final", "ruling", "arbiter", "итог", "итоговая", "арбитр"}
# Columns computed from the raters' own, which must not vote again.
_DERIVED = {"majority", "consensus", "mean", "average", "avg", "median", "sum", "total", "gold", "expected"}
_DERIVED |= {"agreement", "confidence", "большинство", "среднее", "медиана", "сумма", "эталон", "согласие"}
_DERIVED |= {"count", "prob", "probability", "число", "количество", "вероятность"}
_MACHINE = {"judge", "llm", "auto", "ai", "model", "pred", "predicted", "судья", "ии", "модель"}
# Words that make a header a fact about a prompt or a response, and not a model's name.
_ABOUT = set(
    "id time length len tokens quality score date type source status format language category topic rating "
    "grade cost comment comments note notes remarks время длина тип тема дата статус источник оценка "
    "комментарий feedback отзыв".split()
)
# Beside `answer`, these words speak of the right answer, and not of who gave it.
_RIGHT = set("correct correctness accuracy expected reference gold ideal suggested верен правильность".split())
_RESPONSE = headers.spellings({"response": headers.RESPONSE_FIELDS["response"]})
_WHOSE = re.compile(r"^(from|by|of|от)[ _]|['’]s$", re.IGNORECASE)
_NOT_PROMPT = _ABOUT | {"system", "judge", "template", "answer", "response", "системный", "судьи", "ответ"}
_OWN_MODEL = re.compile(r"(^|_)(ours?|own|in_house|base|baseline|tuned|finetuned|наша|v\d+)(_|$)")
# What a header says of its scale: `Quality (1-5)`, `Hallucination Y/N`, `quality_score`.
_SCALE = re.compile(
    r"(\s|[(\[])((от )?[01] ?([-–—/]|to|до) ?\d+|(out of|из) \d+|y(es)? ?/ ?no?|да ?/ ?нет|true/false"
    r"|pass/fail)([)\]]|$)|[ _](score|rating|label|grade|flag|балл|оценка)\b",
    re.IGNORECASE,
)


def lay_out(tables: Sequence[Table], spec: StudySpec, options: ReadOptions, catalog: Catalog) -> list[Layout]:
    """The stated mapping, completed from the headers. `catalog` has the stored items."""
    sharing = {model for entries in catalog.by_id.values() if len(entries) > 1 for model in entries}
    one = partial(_layout, spec=spec, options=options, models=() if options.model else sharing)
    unnamed = [one(replace(table, kind=None), alone=True) for table in tables]
    with_texts = [layout for layout in unnamed if layout.has_responses]
    given = any(
        table.kind == "responses" or (not table.kind and layout.has_responses)
        for table, layout in zip(tables, unnamed, strict=True)
    )

    def misnamed(table: Table, layout: Layout) -> bool:
        """People call their responses `Tasks and answers`, and their ratings `Ответы экспертов`."""
        if table.kind == "responses":
            return bool(layout.sources and layout.kind != "responses" and (catalog.by_id or with_texts))
        labeled = layout.sources or layout.names_source or options.states_source
        return layout.has_responses and not given and not (table.kind in ("ratings", "verdicts") and labeled)

    tables = [
        layout.table if misnamed(table, layout) else table
        for table, layout in zip(tables, unnamed, strict=True)
    ]
    alone = not any(table.kind in ("ratings", "verdicts") for table in tables)
    return [
        one(table, alone=alone) if table.kind else layout for table, layout in zip(tables, unnamed, strict=True)
    ]


def _layout(
    table: Table, *, spec: StudySpec, options: ReadOptions, alone: bool, models: Collection[str]
) -> Layout:
    """`alone`: no other table holds answers. `models` are those that share ids in the stored study."""
    stated = stated_targets(table, spec, options)
    guess = _Guess(table, spec, stated)
    if table.kind == "samples" or (
        not table.kind and {"sample", "probability"} <= set(map(normal, table.columns))
    ):
        guess.by_name(headers.KEY_FIELDS | headers.SAMPLE_FIELDS)
    elif table.kind in ("ratings", "verdicts"):
        guess.labels(stated_source=options.states_source)
        guess.items()
        guess.a_column_per_source()
    else:
        guess.items()
        guess.prompt_by_a_word()
        if table.kind is None or (table.kind == "responses" and alone):
            guess.labels(stated_source=options.states_source)
        guess.a_column_per_model()
    if table.kind != "tasks":
        guess.answers_per_model(models)
    if table.kind is None:
        guess.people_with_no_answers()
    guess.id_from_task()
    guess.stray_answers()
    targets = {column: guess.targets.get(column, "") for column in table.columns}
    return Layout(table, targets, spec, guess.doubts)


def criterion_names(spec: StudySpec) -> dict[str, str]:
    """Every normal name that a column of answers may have -> its field."""
    names: dict[str, str] = {}
    for c in spec.criteria:
        others = (c.title, c.question, *headers.CRITERIA.get(c.key, "").split())
        names |= {normal(name): c.key for name in others}
        for q in c.questions() if isinstance(c, Checklist) else ():
            names |= {normal(q.text): q.field, normal(q.field): q.field}
    names |= {normal(c.key): c.key for c in spec.criteria}
    return {name: field for name, field in names.items() if name}


def answers_fit(criterion: Criterion, values: Iterable[object]) -> bool:
    """Whether most of these cells are answers to the criterion."""
    votes = []
    for value in values:
        try:
            criterion.parse(value)
            votes.append(1)
        except InputError:
            votes += [] if cells.missing(value) else [-1]
    return sum(votes) > 0


class _Guess:
    def __init__(self, table: Table, spec: StudySpec, stated: dict[str, str]) -> None:
        self.table, self.spec, self.stated, self.targets = table, spec, stated, dict(stated)
        self.criteria = criterion_names(spec)
        self.doubts: dict[str, str] = {}
        # Columns that may or may not hold responses.
        self.unclear: list[str] = []

    @property
    def free(self) -> list[str]:
        return [column for column in self.table.columns if column not in self.targets]

    def has(self, *targets: str) -> bool:
        return not set(targets).isdisjoint(self.targets.values())

    def has_answers(self, suffix: str = "") -> bool:
        """A task's own `checklist` is no answer, though a criterion may have that key."""
        so_far = Layout(self.table, self.targets, self.spec, self.doubts)
        return any(
            so_far.is_answer(target.partition("@")[0]) and re.fullmatch(f"[^@]+{suffix}", target)
            for target in self.targets.values()
        )

    def give(self, column: str, target: str) -> None:
        if not self.has(target):
            self.targets[column] = target
            return
        other = next(other for other, taken in self.targets.items() if taken == target)
        self.doubts[target] = _(
            "In %(file)s, both “%(one)s” and “%(other)s” could be %(target)s. Map or remove one."
        ) % {"file": self.table.name, "one": other, "other": column, "target": named(target, self.spec)}

    def by_name(self, fields: dict[str, str]) -> None:
        """A field's own name wins over its other names, and so does a criterion's key."""
        keys = {normal(criterion.key) for criterion in self.spec.criteria}
        free: dict[str, list[str]] = {}
        for column in self.free:
            free.setdefault(normal(column), []).append(column)
        for field, others in fields.items():
            names = [name for name in map(normal, others.split()) if name not in keys]
            rivals = [column for name in names for column in free.get(name, ())]
            if not self.has(field):
                for column in free.get(field) or rivals[: None if field in ("prompt", "response") else 1]:
                    if column not in self.targets:
                        self.give(column, field)

    def items(self) -> None:
        names = {normal(column): column for column in self.free}
        if {"instruction", "input"} <= names.keys() and "context" not in names and not self.has("context"):
            self.give(names["input"], "context")
        self.by_name(ITEM_FIELDS)
        for column in self.free:
            if column.casefold().startswith("expected.") and (field := self.answer_field(column[9:])):
                self.give(column, f"expected.{field}")
        # Other tools use these names for other things.
        purposes = {
            normal(cells.text(v))
            for c, t in self.targets.items()
            if t == "purpose"
            for v in self.table.values(c)
        }
        if not purposes & {"practice", "gold", "second_look", "independent"} and self.table.kind != "ratings":
            self.release("purpose")
        if not purposes & {"practice", "gold"} and self.table.kind not in ("ratings", "verdicts"):
            self.release("explanation", "expected")
        if not self.has("model_b", "model_a") and not self.has("response"):
            self.release("response_a", "response_b")

    def release(self, *targets: str) -> None:
        self.targets = {column: target for column, target in self.targets.items() if target not in targets}
        self.targets |= self.stated

    def answer_field(self, column: str) -> str | None:
        key, _dot, check = column.partition(".")
        for criterion in self.spec.criteria:
            if check and isinstance(criterion, Checklist) and self.criteria.get(normal(key)) == criterion.key:
                return f"{criterion.key}.{check.strip()}"
        return self.criteria.get(normal(column)) or self.criteria.get(normal(_SCALE.sub("", column)))

    def answer_and_name(self, column: str) -> tuple[str, str]:
        """The field that a header names, and the name beside it."""
        if self.answer_field(column):
            return "", ""
        bare = _split(_SCALE.sub("", column), self.criteria)
        return bare if bare[0] else _split(column, self.criteria)

    def labels(self, *, stated_source: bool) -> None:
        before = dict(self.targets)
        fields = {"ratings": headers.RATING_FIELDS, "verdicts": headers.VERDICT_FIELDS}
        self.by_name(fields.get(str(self.table.kind), LABEL_FIELDS))
        asked = {column: field for column in self.free if (field := self.answer_field(column))}
        for column in sorted(asked, key=lambda column: normal(column) != normal(asked[column])):
            if normal(column) == normal(asked[column]) or not self.has(asked[column]):
                self.give(column, asked[column])
        if not self.has("rater", "judge"):
            self.named_sources()
        owned = self.has("rater", "judge") or stated_source or self.table.kind != "responses"
        if self.table.kind not in fields and not (self.has_answers("@.+") or (self.has_answers() and owned)):
            # A lone `version` or `note` says something about the response.
            kept = ("rater", "judge") if self.table.kind is None else ()
            self.targets = before | {
                column: target for column, target in self.targets.items() if target in kept
            }

    def named_sources(self) -> None:
        """`anna_hallucination`, `Hallucination (Anna)`, and then `anna_note`."""
        found = []
        for column in self.free:
            field, name = self.answer_and_name(column)
            if field and answers_fit(
                self.spec.criterion(field.partition(".")[0]), self.table.values(column, 50)
            ):
                found.append((column, field, name))
        # In `any_hallucination, writing_quality` nobody is named: a person has company, or several columns.
        fields, names = Counter(one[1] for one in found), Counter(normal(one[2]) for one in found)
        found = [
            (column, field, name)
            for column, field, name in found
            if self.source(name) != name
            or (normal(name) not in _RESPONSE and max(fields[field], names[normal(name)]) > 1)
        ]
        for column, field, name in found:
            if source := self.source(name):
                self.give(column, f"{field}@{source}")
        notes = headers.spellings({field: LABEL_FIELDS[field] for field in ("note", "explanation")})
        sources = {normal(name): self.source(name) for _column, _field, name in found}
        for column in self.free:
            field, name = _split(column, notes)
            if field and (source := sources.get(normal(name), "")):
                self.give(column, f"{field}@{source}")

    def a_column_per_source(self) -> None:
        """With one criterion, a column of its answers may be named only for whose they are."""
        if len(self.spec.criteria) == 1 and not self.has("rater", "judge") and not self.has_answers("(@.+)?"):
            criterion = self.spec.criteria[0]
            for column in self.free:
                if answers_fit(criterion, self.table.values(column, 50)) and (source := self.source(column)):
                    self.give(column, f"{criterion.key}@{source}")

    def source(self, name: str) -> str:
        """A column that a machine filled must never vote as a person."""
        words = _words(name)
        if words & _DERIVED or name.startswith("#"):
            return ""
        if words & _FINAL:
            return "final"
        machine = self.table.kind == "verdicts" or words & _MACHINE or family_of(name) not in ("", "Human")
        return f"judge:{name}" if machine else name

    def prompt_by_a_word(self) -> None:
        """`Client's question`, if no other column is like it."""
        free = [c for c in self.free if not self.answer_field(c) and not self.answer_and_name(c)[0]]
        like = [c for c in free if _words(c) & headers.PROMPT_WORDS and not _words(c) & _NOT_PROMPT]
        # A short `Task` is the name of a kind of tasks.
        like = like or [c for c in free if normal(c) in ("task", "задача") and self.table.length(c) > 20]
        if len(like) == 1 and not self.has("prompt", "messages") and self.table.length(like[0]) > 10:
            self.give(like[0], "prompt")

    def a_column_per_model(self) -> None:
        """`response_alpha`, `Ответ alpha`, or well-known models' names and the columns like them."""
        free = [c for c in self.free if not _words(c) & (_ABOUT | _RIGHT) and not self.answer_and_name(c)[0]]
        models = {column: _WHOSE.sub("", name) for column in free if (name := _split(column, _RESPONSE)[1])}
        if any(target.startswith("response@") for target in self.targets.values()):
            self.doubt_responses(list(models))
            return
        known = any(map(family_of, models.values()))
        if known and not self.has("model") and "response" not in self.stated.values():
            # To a lawyer, the `Model answer` beside `GPT-4o answer` is the right one.
            self.doubt_responses([column for column, target in self.targets.items() if target == "response"])
            self.release("response")
        if self.has(*RESPONSE_TEXTS) or (self.has("model") and not (self.has("prompt") and len(models) == 1)):
            return
        if len(models) == 1 and (self.has("model") or not known):
            # `Generated answer` names no model.
            self.give(next(iter(models)), "response")
            return
        # `Draft answer` and `Partner’s answer` are built like `Claude answer`.
        self.doubt_responses([c for c, name in models.items() if not _names_a_model(c, name)])
        if not models and self.has("prompt"):
            models = {column: column for column in self.like_known_models(free)}
        for column, name in models.items():
            self.give(column, f"response@{name}")

    def like_known_models(self, free: list[str]) -> list[str]:
        """Other text beside the responses may as well be the contract, so its header must be like a model's."""
        lengths = {
            c: length for c in free if normal(c) not in headers.KNOWN and (length := self.table.length(c))
        }
        if not (known := [column for column in lengths if family_of(column)]):
            return []
        texts = [column for column, length in lengths.items() if 2 * length >= min(lengths[c] for c in known)]
        between = texts[texts.index(known[0]) : texts.index(known[-1]) + 1]
        models = [column for column in texts if column in between or _OWN_MODEL.search(normal(column))]
        self.doubt_responses([column for column in texts if column not in models])
        return models

    def doubt_responses(self, columns: list[str]) -> None:
        self.unclear += columns
        if self.unclear:
            self.doubts["response"] = _(
                "In %(file)s, it is not clear whether these columns hold a model’s responses or something "
                "else, such as the context: %(columns)s. Say what each is read as."
            ) % {"file": self.table.name, "columns": ", ".join(self.unclear[:30])}

    def people_with_no_answers(self) -> None:
        """Beside responses that each come once and that nothing grades, `Lawyer` is a fact about the row."""
        texts = [c for c, target in self.targets.items() if target.partition("@")[0] in RESPONSE_TEXTS]
        if not texts or not self.has("rater", "judge") or self.has_answers("(@.+)?"):
            return
        item = [column for column, target in self.targets.items() if target not in ("", "rater", "judge")]
        rows = {tuple(cells.text(row.get(column)) for column in item) for _n, row in self.table.rows}
        graded = any(
            answers_fit(criterion, self.table.values(column, 50))
            for criterion in self.spec.criteria
            for column in self.free
        )
        if len(rows) == len(self.table.rows) and not graded:
            self.release("rater", "judge")

    def answers_per_model(self, stored: Collection[str]) -> None:
        """Beside a column of alpha's responses, `alpha quality` is about alpha, and not by it."""
        own = [target[9:] for target in self.targets.values() if target.startswith("response@")]
        models = {normal(model): model for model in own or (() if self.has("model", "model_a") else stored)}
        found = {}
        for column in self.table.columns:
            field, name = self.answer_and_name(column)
            if column not in self.stated and normal(name) in models and field:
                found[column] = field, models[normal(name)]
        if found and (own or len({model for _field, model in found.values()}) > 1):
            for column, (field, model) in found.items():
                self.give(column, f"{field}@{ABOUT}{model}")
            self.by_name(LABEL_FIELDS)

    def stray_answers(self) -> None:
        """A stored rating is never replaced, so a criterion that an import misses cannot be added later."""
        if not self.has_answers("(@.+)?") or (
            self.table.kind == "responses" and not self.has("rater", "judge")
        ):
            return
        answered = {re.split("[.@]", target)[0] for target in self.targets.values()}
        for criterion in self.spec.criteria:
            for column in () if criterion.key in answered else self.free:
                values = self.table.values(column, 200)
                fact = column.startswith("#") or normal(column) in headers.KNOWN or _words(column) & _DERIVED
                if not fact and len(set(map(cells.text, values))) > 1 and answers_fit(criterion, values):
                    self.doubts[criterion.key] = _(
                        "%(file)s has no column %(key)s, but “%(column)s” could be it. Say what it is read as."
                    ) % {"file": self.table.name, "key": named(criterion.key, self.spec), "column": column}

    def id_from_task(self) -> None:
        """`question_id` with `model` identifies a row, unless a model answers a task twice."""
        column_of = {target: column for column, target in self.targets.items()}
        if "id" not in column_of and (task := column_of.get("task_id")) and task not in self.stated:
            others = [column_of[field] for field in ("model", "rater", "judge") if field in column_of]
            keys = {tuple(cells.text(row.get(c)) for c in (task, *others)) for _n, row in self.table.rows}
            if len(keys) == len(self.table.rows) or not self.has(*RESPONSE_TEXTS):
                self.targets[task] = "id"


def _names_a_model(column: str, name: str) -> bool:
    return bool(family_of(name) not in ("", "Human") or _OWN_MODEL.search(normal(name))) or column.startswith(
        "response_"
    )


def _words(header: str) -> set[str]:
    return set(normal(header).split("_"))


def _split(column: str, names: dict[str, str]) -> tuple[str, str]:
    """The field whose name starts or ends a header, and the rest of the header. The longest name wins."""
    words = list(re.finditer(r"[^\W_]+", column[:200]))
    for size in range(len(words) - 1, 0, -1):
        start, end = words[-size].start(), words[size - 1].end()
        for name, rest in ((column[:end], column[end:]), (column[start:], column[:start])):
            if field := names.get(normal(name)):
                return field, rest.strip(" _-.:/()[]—–")
    return "", ""
