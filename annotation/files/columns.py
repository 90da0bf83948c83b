"""Which column holds what.

A column's target is a field (`prompt`), a criterion (`hallucination`, `checklist.deadline`), or "" for
none. With a column for each model or source, `@` says whose it is: `response@MODEL`,
`hallucination@RATER`, `hallucination@judge:NAME` or `hallucination@final`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.headers import normal
from annotation.files.options import ReadOptions
from annotation.files.tables import Table
from annotation.rubric.kinds import Checklist, Criterion
from annotation.rubric.spec import StudySpec

ITEM_FIELDS = headers.KEY_FIELDS | headers.RESPONSE_FIELDS
LABEL_FIELDS = headers.RATING_FIELDS | headers.VERDICT_FIELDS
RESPONSE_TEXTS = {"response", "response_a", "response_b", "messages"}

_FINAL = {"final", "ruling", "arbiter", "итог", "итоговая", "арбитр"}
# Columns computed from the raters' own, which must not vote again.
_DERIVED = {"majority", "consensus", "mean", "average", "avg", "median", "sum", "total", "gold", "expected"}
_DERIVED |= {"agreement", "confidence", "большинство", "среднее", "медиана", "сумма", "эталон", "согласие"}
_MACHINE = {"judge", "llm", "auto", "ai", "model", "судья", "ии", "модель"}
# Words that make `response_…` a fact about the response, and not a model's name.
_ABOUT = {"id", "time", "length", "len", "tokens", "quality", "score", "date", "type", "время", "длина"}


@dataclass
class Layout:
    table: Table
    targets: dict[str, str]
    spec: StudySpec
    # Target -> why it is not clear which column holds it.
    doubts: dict[str, str]

    @cached_property
    def column_of(self) -> dict[str, str]:
        return {target: column for column, target in self.targets.items() if target}

    @cached_property
    def unused(self) -> list[str]:
        return [
            column for column, target in self.targets.items() if not target and self.table.values(column, 1)
        ]

    @cached_property
    def models(self) -> dict[str, str]:
        """Model -> its column, where there is a column for each."""
        return {target[9:]: column for target, column in self.column_of.items() if target[:9] == "response@"}

    @property
    def has_responses(self) -> bool:
        return bool(self.models or RESPONSE_TEXTS & self.column_of.keys())

    @cached_property
    def sources(self) -> dict[str, dict[str, str]]:
        """Whose answers ("" if the row says) -> field -> column."""
        found: dict[str, dict[str, str]] = {}
        for target, column in self.column_of.items():
            field, _at, source = target.partition("@")
            if self.is_answer(field) or field in LABEL_FIELDS:
                found.setdefault(source, {})[field] = column
        return {source: fields for source, fields in found.items() if any(map(self.is_answer, fields))}

    def is_answer(self, field: str) -> bool:
        if field in ITEM_FIELDS and self.table.kind not in ("ratings", "verdicts") and self.gives_tasks:
            return False
        return field.partition(".")[0] in {criterion.key for criterion in self.spec.criteria}

    @property
    def gives_tasks(self) -> bool:
        return self.table.kind in ("responses", "tasks") or self.has_responses or "prompt" in self.column_of

    @property
    def names_source(self) -> bool:
        return "rater" in self.column_of or "judge" in self.column_of

    @property
    def needs_source(self) -> bool:
        """Rulings need nobody's name: they are final labels."""
        purpose = self.column_of.get("purpose")
        rulings = purpose and all(
            normal(cells.text(row.get(purpose))) == "ruling" for _n, row in self.table.rows
        )
        return "" in self.sources and not self.names_source and not rulings

    @cached_property
    def kind(self) -> headers.Kind:
        """A table of responses may hold answers too."""
        if self.table.kind:
            return self.table.kind
        if "sample" in self.column_of:
            return "samples"
        if self.has_responses and (
            "prompt" in self.column_of or "messages" in self.column_of or not self.sources
        ):
            return "responses"
        if self.sources or self.names_source:
            return "verdicts" if "judge" in self.column_of and "rater" not in self.column_of else "ratings"
        # Only a table that is named so may list responses without their texts.
        return "tasks" if "prompt" in self.column_of else "ratings"


def lay_out(table: Table, spec: StudySpec, options: ReadOptions, *, alone: bool) -> Layout:
    """The stated mapping, completed from the header. `alone`: no other table holds answers."""
    stated = stated_targets(table, spec, options)
    guess = _Guess(table, spec, stated)
    if table.kind == "samples" or (
        not table.kind and {"sample", "probability"} <= set(map(normal, table.columns))
    ):
        guess.by_name(headers.KEY_FIELDS | headers.SAMPLE_FIELDS)
    elif table.kind in ("ratings", "verdicts"):
        guess.labels(stated_source=bool(options.source))
        guess.items()
        guess.a_column_per_source()
    else:
        guess.items()
        if table.kind is None or (table.kind == "responses" and alone):
            guess.labels(stated_source=bool(options.source))
        guess.a_column_per_model()
    guess.id_from_task()
    return Layout(
        table, {column: guess.targets.get(column, "") for column in table.columns}, spec, guess.doubts
    )


def in_words(target: str, field_name: str = "") -> str:
    """A target as a person would say it. `field_name` is what to call the part before `@`."""
    field, _at, whose = target.partition("@")
    names = {"what": field_name or field, "name": whose.removeprefix("judge:")}
    if not whose:
        return names["what"]
    if field == "response":
        return _("Responses of the model “%(name)s”") % names
    if whose == "final":
        return _("%(what)s: the final label") % names
    if whose.startswith("judge:"):
        return _("%(what)s: by the judge “%(name)s”") % names
    return _("%(what)s: by the rater “%(name)s”") % names


def stated_for(table: Table, options: ReadOptions) -> dict[str, str]:
    """Column -> the key of `options.columns` that speaks of it."""
    by_name = {normal(key): key for key in options.columns}
    found = {}
    for column in table.columns:
        keys = (f"{table.name}:{column}", column, by_name.get(normal(column)))
        if (key := next((key for key in keys if key in options.columns), None)) is not None:
            found[column] = key
    return found


def stated_targets(table: Table, spec: StudySpec, options: ReadOptions) -> dict[str, str]:
    keys = [criterion.key for criterion in spec.criteria]
    stated: dict[str, str] = {}
    for column, key in stated_for(table, options).items():
        target = cells.storable(options.columns[key]).strip()
        field, at, whose = target.partition("@")
        root, dot, _check = field.partition(".")
        label = root in keys or field in LABEL_FIELDS
        plain = not target or field in ITEM_FIELDS | headers.SAMPLE_FIELDS or (root == "expected" and dot)
        if not (whose and (label or field == "response") if at else label or plain):
            raise InputError(
                _("A column cannot hold “%(target)s”. Use a criterion (%(keys)s) or a field, such as response.")
                % {"target": target[:80], "keys": ", ".join(keys)}
            )
        if target and target in stated.values():
            raise InputError(
                _("Two columns of %(file)s are both given as %(target)s.")
                % {"file": table.name, "target": target}
            )
        stated[column] = target
    return stated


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
        ) % {"file": self.table.name, "one": other, "other": column, "target": target}

    def by_name(self, fields: dict[str, str]) -> None:
        """A field's own name wins over its other names."""
        free: dict[str, list[str]] = {}
        for column in self.free:
            free.setdefault(normal(column), []).append(column)
        for field, others in fields.items():
            rivals = [c for name in others.split() for c in free.get(normal(name), ())]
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
        if not self.has("model_b", "model_a") and not self.spec.has_pairs and not self.has("response"):
            self.release("response_a", "response_b")

    def release(self, *targets: str) -> None:
        self.targets = {column: target for column, target in self.targets.items() if target not in targets}
        self.targets |= self.stated

    def answer_field(self, column: str) -> str | None:
        key, _dot, check = column.partition(".")
        for criterion in self.spec.criteria:
            if check and isinstance(criterion, Checklist) and self.criteria.get(normal(key)) == criterion.key:
                return f"{criterion.key}.{check.strip()}"
        return self.criteria.get(normal(column))

    def labels(self, *, stated_source: bool) -> None:
        before = dict(self.targets)
        fields = {"ratings": headers.RATING_FIELDS, "verdicts": headers.VERDICT_FIELDS}
        self.by_name(fields.get(str(self.table.kind), LABEL_FIELDS))
        named = {column: field for column in self.free if (field := self.answer_field(column))}
        for column in sorted(named, key=lambda column: normal(column) != normal(named[column])):
            if normal(column) == normal(named[column]) or not self.has(named[column]):
                self.give(column, named[column])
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
            field, name = _split(column, self.criteria)
            if field and answers_fit(
                self.spec.criterion(field.partition(".")[0]), self.table.values(column, 50)
            ):
                found.append((column, field, name))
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
        words = set(normal(name).split("_"))
        if words & _DERIVED or name.startswith("#"):
            return ""
        if words & _FINAL:
            return "final"
        machine = self.table.kind == "verdicts" or words & _MACHINE or family_of(name) not in ("", "Human")
        return f"judge:{name}" if machine else name

    def a_column_per_model(self) -> None:
        """`response_alpha`, `Ответ alpha`, or a well-known model's name and the columns like it."""
        if self.has("model", *RESPONSE_TEXTS) or any(t.startswith("response@") for t in self.targets.values()):
            return
        words = headers.spellings({"response": headers.RESPONSE_FIELDS["response"]})
        named = {column: name for column in self.free if (name := _split(column, words)[1])}
        named = {c: name for c, name in named.items() if _ABOUT.isdisjoint(normal(name).split("_"))}
        if not named and self.has("prompt"):
            lengths = {
                column: median(map(len, values))
                for column in self.free
                if (values := [cells.text(value) for value in self.table.values(column, 50)])
                and _ABOUT.isdisjoint(normal(column).split("_"))
                and normal(column) not in headers.KNOWN
            }
            known = [length for column, length in lengths.items() if family_of(column)]
            named = {column: column for column, length in lengths.items() if known and 2 * length >= min(known)}
        for column, name in named.items():
            self.give(column, f"response@{name}")

    def id_from_task(self) -> None:
        """`question_id` with `model` identifies a row, unless a model answers a task twice."""
        column_of = {target: column for column, target in self.targets.items()}
        if "id" not in column_of and (task := column_of.get("task_id")) and task not in self.stated:
            others = [column_of[field] for field in ("model", "rater", "judge") if field in column_of]
            keys = {tuple(cells.text(row.get(c)) for c in (task, *others)) for _n, row in self.table.rows}
            if len(keys) == len(self.table.rows) or not self.has(*RESPONSE_TEXTS):
                self.targets[task] = "id"


def _split(column: str, names: dict[str, str]) -> tuple[str, str]:
    """The field whose name starts or ends a header, and the rest of the header. The longest name wins."""
    words = list(re.finditer(r"[^\W_]+", column[:200]))
    for size in range(len(words) - 1, 0, -1):
        start, end = words[-size].start(), words[size - 1].end()
        for name, rest in ((column[:end], column[end:]), (column[start:], column[:start])):
            if field := names.get(normal(name)):
                return field, rest.strip(" _-.:/()[]—–")
    return "", ""
