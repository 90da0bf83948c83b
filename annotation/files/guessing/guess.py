"""One table's mapping while it is being worked out, and the names that a rubric's criteria go by."""

import re
from collections.abc import Iterable

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells, headers
from annotation.files.columns import (
    Layout,
    named,
)
from annotation.files.headers import normal, split_header
from annotation.files.tables import Table
from annotation.rubric.kinds import Binary, Checklist, Criterion, spelling
from annotation.rubric.spec import StudySpec

# What a header says of its scale: `Quality (1-5)`, `Hallucination Y/N`, `quality_score`.
_SCALE = re.compile(
    r"(\s|[(\[])((от )?[01] ?([-–—/]|to|до) ?\d+|(out of|из) \d+|y(es)? ?/ ?no?|да ?/ ?нет|true/false"
    r"|pass/fail)([)\]]|$|(?=[\s,:]))|[ _](score|rating|label|grade|flag|балл|оценка)\b",
    re.IGNORECASE,
)
# A letter may be a batch's name as well as a tick.
_MARKS = {tick for tick in cells.TICKS if not tick.isalpha()} | {"✗", "✘", "✕", "❌", "☐"}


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
    """Whether most of these cells are meant as answers to the criterion. A tick is, though it is refused."""
    marks = _MARKS if isinstance(criterion, Binary | Checklist) else ()
    votes = []
    for value in values:
        try:
            criterion.parse(value)
            votes.append(1)
        except InputError:
            votes += [] if cells.missing(value) else [1 if spelling(value) in marks else -1]
    return sum(votes) > 0


class Guess:
    def __init__(self, table: Table, spec: StudySpec, stated: dict[str, str], people: Iterable[str]) -> None:
        self.table, self.spec, self.stated, self.targets = table, spec, stated, dict(stated)
        self.criteria = criterion_names(spec)
        self.checklists = [c.key for c in spec.criteria if isinstance(c, Checklist)]
        self.people = set(map(normal, people))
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
            so_far.is_answer(target) and re.fullmatch(f"[^@]+{suffix}", target)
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

    def release(self, *targets: str) -> None:
        self.targets = {column: target for column, target in self.targets.items() if target not in targets}
        self.targets |= self.stated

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

    def answer_field(self, column: str) -> str | None:
        key, _dot, check = column.partition(".")
        for criterion in self.spec.criteria:
            if check and isinstance(criterion, Checklist) and self.criteria.get(normal(key)) == criterion.key:
                return f"{criterion.key}.{check.strip()}"
        # A form's grid: `Checklist [Point 1]`.
        key, rest = split_header(column, self.criteria)
        if (place := headers.NUMBERED_CHECK.fullmatch(rest)) and key in self.checklists:
            return f"{key}.{place[1]}"
        return self.criteria.get(normal(column)) or self.criteria.get(normal(_SCALE.sub("", column)))

    def answer_and_name(self, column: str) -> tuple[str, str]:
        """The field that a header names, and the name beside it."""
        if self.answer_field(column):
            return "", ""
        bare = split_header(_SCALE.sub("", column), self.criteria)
        return bare if bare[0] else split_header(column, self.criteria)
