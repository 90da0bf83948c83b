"""Which column holds what.

A column's target is a field (`prompt`), a criterion (`hallucination`, `checklist.deadline`), or "" for
none. With a column for each model or source, `@` says whose it is: `response@MODEL`,
`hallucination@RATER`, `hallucination@judge:NAME` or `hallucination@final`. `hallucination@model:NAME`
holds answers about that model's response, and `hallucination@RATER@model:NAME` says whose they are too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells, headers
from annotation.files.answers import ALL_CHECKS
from annotation.files.headers import normal
from annotation.files.options import ReadOptions
from annotation.files.tables import Row, Table
from annotation.rubric.kinds import Checklist, spelling
from annotation.rubric.spec import StudySpec

ITEM_FIELDS = headers.KEY_FIELDS | headers.RESPONSE_FIELDS
LABEL_FIELDS = headers.RATING_FIELDS | headers.VERDICT_FIELDS
RESPONSE_TEXTS = {"response", "response_a", "response_b", "messages"}
ABOUT = "model:"


def who_and_about(whose: str) -> tuple[str, str]:
    """What follows a target's `@`, as the source and the model. Either may be empty."""
    who, _about, model = f"@{whose}".partition(f"@{ABOUT}")
    return who[1:], model


@dataclass
class Layout:
    table: Table
    targets: dict[str, str]
    spec: StudySpec
    # Target -> why it is not clear which column holds it.
    doubts: dict[str, str]
    # Its texts only tell which stored items its answers are about.
    quotes_stored: bool = False

    @cached_property
    def column_of(self) -> dict[str, str]:
        return {target: column for column, target in self.targets.items() if target}

    @cached_property
    def unused(self) -> list[str]:
        """Filled columns that are no field."""
        unread = ("",) if self.check_columns else ("", "check_weight")
        idle = (column for column, target in self.targets.items() if target in unread or self.is_idle(column))
        return [column for column in idle if self.table.values(column, 1)]

    def is_idle(self, column: str) -> bool:
        """Whether it is a detail of no label: a note beside no answers, or beside several raters'."""
        target = self.targets[column]
        # An item has a purpose, and with that perhaps an explanation.
        own = target in ITEM_FIELDS and self.gives_tasks and "purpose" in self.column_of
        if own or target.partition("@")[0] not in LABEL_FIELDS:
            return False
        if self.kind == "responses" and not self.answered:
            return True
        used = any(column in fields.values() for fields in self.sources.values())
        return bool(self.sources) and not used and target not in ("rater", "judge")

    @cached_property
    def answered(self) -> bool:
        asked = [c for target, c in self.column_of.items() if self.is_answer(target)]
        return any(self.table.values(column, 1) for column in asked)

    @cached_property
    def models(self) -> dict[str, str]:
        """Model -> its column, where there is a column for each."""
        return {target[9:]: column for target, column in self.column_of.items() if target[:9] == "response@"}

    @cached_property
    def check_columns(self) -> list[str]:
        """The columns of the tasks' own checks. No other field may have several."""
        return [c for c, target in self.targets.items() if target == "checklist" and not self.is_answer(target)]

    @property
    def has_responses(self) -> bool:
        return bool(self.models or RESPONSE_TEXTS & self.column_of.keys())

    def texts_in(self, row: Row) -> list[str]:
        """The prompt and responses that a row repeats."""
        repeated = (row.get(self.column_of[field]) for field in headers.QUOTED if field in self.column_of)
        return [cells.text(cell) for cell in repeated if not cells.blank(cell)]

    @cached_property
    def sources(self) -> dict[str, dict[str, str]]:
        """Whose answers ("" if the row says) -> field -> column."""
        found: dict[str, dict[str, str]] = {}
        for target, column in self.column_of.items():
            field, _at, source = target.partition("@")
            if self.is_answer(target) or field in LABEL_FIELDS:
                found.setdefault(source, {})[field] = column
        common = {field: column for field, column in found.get("", {}).items() if not self.is_answer(field)}
        sources = {
            source: common | fields if source.startswith(ABOUT) else fields
            for source, fields in found.items()
            if any(self.is_answer(f"{field}@{source}") for field in fields)
        }
        # An explanation is the only judge's, unless it serves as the note of each row's rater.
        judges = [fields for source, fields in sources.items() if source.startswith("judge:")]
        if len(judges) == 1 and "explanation" in common and ("" not in sources or "note" in common):
            judges[0].setdefault("explanation", common["explanation"])
        return sources

    def is_answer(self, target: str) -> bool:
        """Beside tasks, `checklist` is their own checks. `checklist@Anna` is her answers to them."""
        field, _at, whose = target.partition("@")
        own = field in ITEM_FIELDS and not whose
        if own and self.table.kind not in ("ratings", "verdicts") and self.gives_tasks:
            return False
        if target == "checklist" and self.names_checks:
            return False
        return field.partition(".")[0] in {criterion.key for criterion in self.spec.criteria}

    @cached_property
    def spells_checks(self) -> bool:
        """Whether `checklist` holds the checks' own words, and not answers to them."""
        spelled = map(cells.nested, self.table.values(self.column_of.get("checklist", ""), 20))
        texts = [spelling(cell) for cell in spelled if not (isinstance(cell, dict) or cells.missing(cell))]
        return bool(texts) and (Checklist.synonyms.keys().isdisjoint(texts) or {"2", "3"} <= set(texts))

    @cached_property
    def names_checks(self) -> bool:
        """Whether `checklist`, in a table of answers, says which checks they are about."""
        keys = tuple(f"{c.key}{mark}" for c in self.spec.criteria if isinstance(c, Checklist) for mark in ".@")
        return any(target.startswith(keys) for target in self.column_of) and self.spells_checks

    @cached_property
    def lists_checks(self) -> bool:
        """Whether it gives each task's checks, and nobody's answers."""
        return self.column_of.keys() <= ITEM_FIELDS.keys() - {"model"} and self.spells_checks

    @property
    def gives_tasks(self) -> bool:
        told = self.table.kind in ("responses", "tasks")
        return told or self.has_responses or "prompt" in self.column_of or self.lists_checks

    @property
    def names_source(self) -> bool:
        return "rater" in self.column_of or "judge" in self.column_of

    @property
    def has_unowned_answers(self) -> bool:
        """Some answers are nobody's by their header or their row."""
        return not self.names_source and any(not who_and_about(whose)[0] for whose in self.sources)

    @property
    def needs_source(self) -> bool:
        """Rulings need nobody's name: they are final labels. Nor do columns that are still to be filled in."""
        purpose = self.column_of.get("purpose")
        rulings = purpose and all(
            normal(cells.text(row.get(purpose))) == "ruling" for _n, row in self.table.rows
        )
        return self.has_unowned_answers and not rulings and self.answered

    @cached_property
    def kind(self) -> headers.Kind:
        """A table of responses may hold answers too."""
        if self.table.kind:
            return self.table.kind
        if "sample" in self.column_of:
            return "samples"
        whole = "prompt" in self.column_of or "messages" in self.column_of or not self.sources
        if self.has_responses and whole and not self.quotes_stored:
            return "responses"
        if self.sources or self.names_source:
            return "verdicts" if "judge" in self.column_of and "rater" not in self.column_of else "ratings"
        # Only a table that is named so may list responses without their texts.
        return "tasks" if "prompt" in self.column_of or self.lists_checks else "ratings"


def in_words(target: str, spec: StudySpec) -> str:
    """A target as a person would say it."""
    field, _at, source = target.partition("@")
    whose, model = who_and_about(source)
    if model:
        what = in_words(f"{field}@{whose}", spec)
        if whose:
            return _("%(what)s, about the model “%(name)s”") % {"what": what, "name": model}
        return _("%(what)s: about the model “%(name)s”") % {"what": what, "name": model}
    titles = {q.field: q.text[:60] for q in spec.questions()} | {c.key: c.name for c in spec.criteria}
    title = titles.get(field) or headers.TITLES.get(field, field)
    key, _dot, check = field.partition(".")
    if key in titles and check == ALL_CHECKS:
        title = _("%(what)s: the answers") % {"what": titles[key]}
    elif field not in titles and key in titles and check:
        # A task's own check, which the rubric does not know.
        title = _("%(what)s: the answer to check %(check)s") % {"what": titles[key], "check": check}
    names = {"what": str(title), "name": whose.removeprefix("judge:")}
    if not whose:
        return names["what"]
    if field == "response":
        return _("Responses of the model “%(name)s”") % names
    if whose == "final":
        return _("%(what)s: the final label") % names
    if whose.startswith("judge:"):
        return _("%(what)s: by the judge “%(name)s”") % names
    return _("%(what)s: by the rater “%(name)s”") % names


def named(target: str, spec: StudySpec) -> str:
    """For a message: as files and commands spell it, and as the page does if that differs."""
    words = in_words(target, spec)
    return target if normal(words) == normal(target) else f"{target} ({words})"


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
        if target not in ("", "checklist") and target in stated.values():
            raise InputError(
                _("Two columns of %(file)s are both given as %(target)s.")
                % {"file": table.name, "target": named(target, spec)}
            )
        stated[column] = target
    return stated


def listed(names: Sequence[str], length: int = 60) -> str:
    return ", ".join(name[:length] for name in names[:30]) + (", …" if len(names) > 30 else "")
