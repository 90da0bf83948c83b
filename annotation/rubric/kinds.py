"""The five criterion kinds. Each class holds all that is particular to its kind."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from msgspec import Meta, Struct

from annotation.errors import InputError

Value = str | int | float
Key = Annotated[str, Meta(pattern=r"^\w[\w-]*\Z", max_length=80)]

YES = ("yes", "y", "true", "1", "да", "истина", "есть")
NO = ("no", "n", "false", "0", "нет", "ложь")
PASS = ("pass", "passed", "met", "зачет", "выполнено", "выполнен", "пройдено", "пройден")
FAIL = ("fail", "failed", "not met", "незачет", "не выполнено", "не выполнен", "не пройдено", "не пройден")


def spelling(raw: object) -> str:
    """Reduce an answer as typed to one spelling: `Да ` is `да`, and `4,0` is `4`."""
    text = (
        " ".join(unicodedata.normalize("NFKC", str(raw)).split()).casefold().replace("ё", "е").removesuffix(".")
    )
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else str(number)


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of `study.toml`. A misspelled setting is an error, never a silent default."""


class Arbitration(Settings, frozen=True, kw_only=True):
    """What sends a fully rated item to the arbiter. A rater's flag always does."""

    rule: Literal["gap", "any", "no_majority", "lowest", "none"] = "gap"
    gap: Annotated[float, Meta(gt=0)] = 2


class Check(Settings, frozen=True, kw_only=True):
    """One line of a checklist. A forbidden check passes when the move is not made."""

    id: Annotated[str, Meta(min_length=1, max_length=200)]
    text: str
    weight: Annotated[float, Meta(gt=0, le=1e9)] = 1.0
    any_of: tuple[str, ...] = ()
    forbidden: bool = False


class Keyed(Settings, frozen=True, kw_only=True, tag_field="kind"):
    """What a criterion and a derived score share: a key, a title and one of several kinds."""

    key: Key
    title: str = ""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def name(self) -> str:
        return self.title or self.key.replace("_", " ").capitalize()


class Criterion(Keyed, frozen=True, kw_only=True):
    """One question with a declared set of answers.

    Answers are stored as the values in `options`. `labels` and `descriptions` only word them, so
    rewording changes no statistic.
    """

    question: str = ""
    labels: dict[str, str] = {}
    descriptions: dict[str, str] | tuple[str, ...] = ()

    ordered: ClassVar[bool] = False
    synonyms: ClassVar[dict[str, str]] = {}
    default_labels: ClassVar[dict[Value, Any]] = {}

    def __post_init__(self) -> None:
        spellings = {spelling(option) for option in self.options}
        if len(spellings) < max(2, len(self.options)):
            raise ValueError(_("%(key)s needs at least two values, all different") % {"key": self.key})
        if not isinstance(self.descriptions, dict) and len(self.descriptions) not in (0, len(self.options)):
            raise ValueError(_("%(key)s needs one description for each value") % {"key": self.key})

    @property
    def options(self) -> tuple[Value, ...]:
        """Every answer. Statistics code an answer by its place here."""
        raise NotImplementedError

    @property
    def points(self) -> tuple[float, ...] | None:
        """The score of each option, or None where answers are not scores."""
        return None

    @property
    def worst(self) -> Value | None:
        """The answer that marks a defect, or the lowest score."""
        return None

    def label(self, value: Value) -> str:
        return self.labels.get(str(value)) or str(self.default_labels.get(value, value))

    def description(self, value: Value) -> str:
        if isinstance(self.descriptions, dict):
            return self.descriptions.get(str(value), "")
        return self.descriptions[self.options.index(value)] if self.descriptions else ""

    def questions(self, task_checks: Sequence[Check] = ()) -> list["Question"]:
        return [Question(self.key, self)]

    def parse(self, raw: object, check: Check | None = None) -> Value:
        """Return the option that `raw` spells, by whole value."""
        if type(raw) in (str, int) and raw in self.options:
            return self.options[self.options.index(raw)]
        known = {spelling(label): v for v in self.options if (label := self.labels.get(str(v)))}
        known |= {**self.synonyms, **{spelling(option): option for option in self.options}}
        try:
            return known[spelling(raw)]
        except KeyError:
            labels = {v: spelling(self.label(v)) for v in self.options}
            offered = (
                f"{v} ({word})" if known.get(word) == v and word != spelling(v) else str(v)
                for v, word in labels.items()
            )
            raise InputError(
                _("“%(value)s” is not an answer to %(key)s. Use one of: %(options)s.")
                % {"value": str(raw)[:80], "key": self.key, "options": ", ".join(offered)}
            ) from None

    def distance(self, a: Value, b: Value) -> float:
        """How far apart two answers are, for kappa."""
        return float(a != b)

    def mirrored(self, value: Value) -> Value:
        """The same answer when a pair's responses are shown in the other order."""
        return value

    def majority(self, votes: Sequence[Value]) -> Value | None:
        """The answer that more than half gave."""
        return next((value for value, count in Counter(votes).items() if 2 * count > len(votes)), None)

    def consensus(self, votes: Sequence[Value]) -> Value | None:
        """The final label that undisputed votes give."""
        return self.majority(votes)

    def far_apart(self, votes: Sequence[Value], gap: float) -> bool:
        return len(set(votes)) > 1

    def disputed(self, votes: Sequence[Value], arbitration: Arbitration) -> bool:
        if not votes or arbitration.rule == "none":
            return False
        if arbitration.rule == "gap":
            return self.far_apart(votes, arbitration.gap)
        if arbitration.rule == "any":
            return len(set(votes)) > 1
        if arbitration.rule == "lowest" and self.worst is not None:
            return self.worst in votes
        return self.majority(votes) is None

    def json_schema(self, task_checks: Sequence[Check] = ()) -> dict[str, Any]:
        """The schema of this criterion's field in a judge's reply."""
        return {"type": "string", "enum": list(self.options)}


class Question(Struct, frozen=True):
    """One thing to answer: a criterion, or one check of a checklist. `field` names its answer."""

    field: str
    criterion: Criterion
    check: Check | None = None

    @property
    def text(self) -> str:
        return self.check.text if self.check else self.criterion.question or self.criterion.name

    def parse(self, raw: object) -> Value:
        return self.criterion.parse(raw, self.check)


class Binary(Criterion, frozen=True, kw_only=True, tag="binary"):
    critical: Literal["yes", "no"]

    synonyms = dict.fromkeys(YES, "yes") | dict.fromkeys(NO, "no")
    default_labels = {"yes": gettext_lazy("Yes"), "no": gettext_lazy("No")}

    @property
    def options(self) -> tuple[Value, ...]:
        return ("yes", "no")

    @property
    def points(self) -> tuple[float, ...]:
        return (1.0, 0.0)

    @property
    def worst(self) -> Value:
        return self.critical


class Scale(Criterion, frozen=True, kw_only=True, tag="scale", dict=True):
    """Ordered answers, worst first. Numbers score as themselves, and words as 1, 2, 3…"""

    values: Annotated[tuple[Value, ...], Meta(max_length=101)]

    ordered = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if sorted(self.points) not in (list(self.points), list(reversed(self.points))):
            raise ValueError(_("the values of %(key)s must be in order, worst first") % {"key": self.key})

    @property
    def numeric(self) -> bool:
        return not any(isinstance(value, str) for value in self.values)

    @property
    def options(self) -> tuple[Value, ...]:
        return self.values

    @cached_property
    def points(self) -> tuple[float, ...]:
        return tuple(map(float, self.values if self.numeric else range(1, len(self.values) + 1)))

    @property
    def worst(self) -> Value:
        return self.values[0]

    def point(self, value: Value) -> float:
        return self.points[self.values.index(value)]

    def distance(self, a: Value, b: Value) -> float:
        return (self.point(a) - self.point(b)) ** 2

    def consensus(self, votes: Sequence[Value]) -> Value | None:
        """The median, if it is a point of the scale."""
        points = sorted(map(self.point, votes))
        if not points:
            return None
        median = (points[len(points) // 2] + points[(len(points) - 1) // 2]) / 2
        return dict(zip(self.points, self.values, strict=True)).get(median)

    def far_apart(self, votes: Sequence[Value], gap: float) -> bool:
        points = [self.point(vote) for vote in votes]
        return max(points) - min(points) >= gap

    def json_schema(self, task_checks: Sequence[Check] = ()) -> dict[str, Any]:
        if not self.numeric:
            return {"type": "string", "enum": [str(value) for value in self.values]}
        whole = all(isinstance(value, int) for value in self.values)
        return {"type": "integer" if whole else "number", "enum": list(self.values)}


class Choice(Criterion, frozen=True, kw_only=True, tag="choice"):
    values: Annotated[tuple[Value, ...], Meta(max_length=101)]

    @property
    def options(self) -> tuple[Value, ...]:
        return tuple(map(str, self.values))


class Checklist(Criterion, frozen=True, kw_only=True, tag="checklist"):
    """Pass or fail on each of the common checks, then on each of the task's own."""

    checks: tuple[Check, ...] = ()
    # A task with no checks of its own gets one for each field of its reference, a JSON object.
    from_reference: bool = False

    synonyms = dict.fromkeys(YES + PASS, "pass") | dict.fromkeys(NO + FAIL, "fail")
    default_labels = {"pass": pgettext_lazy("a check", "Pass"), "fail": pgettext_lazy("a check", "Fail")}

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({check.id for check in self.checks}) < len(self.checks):
            raise ValueError(_("two checks of %(key)s have the same id") % {"key": self.key})

    @property
    def options(self) -> tuple[Value, ...]:
        return ("pass", "fail")

    @property
    def points(self) -> tuple[float, ...]:
        return (1.0, 0.0)

    @property
    def worst(self) -> Value:
        return "fail"

    def checks_for(self, task_checks: Sequence[Check]) -> list[Check]:
        """A task's own check takes the place of a common one with the same id."""
        return list({check.id: check for check in (*self.checks, *task_checks)}.values())

    def questions(self, task_checks: Sequence[Check] = ()) -> list[Question]:
        return [Question(f"{self.key}.{check.id}", self, check) for check in self.checks_for(task_checks)]

    def parse(self, raw: object, check: Check | None = None) -> Value:
        if check and check.forbidden and spelling(raw) in YES + NO:
            raise InputError(
                _("“%(value)s” is ambiguous for the forbidden move %(check)s. Write pass or fail.")
                % {"value": raw, "check": check.id}
            )
        return super().parse(raw)

    def json_schema(self, task_checks: Sequence[Check] = ()) -> dict[str, Any]:
        answer = super().json_schema()
        return object_schema({check.id: answer for check in self.checks_for(task_checks)})


class Preference(Criterion, frozen=True, kw_only=True, tag="preference"):
    """Which of a pair is better. Stored answers always mean `response_a` and `response_b`."""

    synonyms = {"а": "a", "б": "b"} | dict.fromkeys(
        ("=", "equal", "draw", "ничья", "одинаково", "равны"), "tie"
    )
    default_labels = {
        "a": gettext_lazy("A is better"),
        "b": gettext_lazy("B is better"),
        "tie": gettext_lazy("Tie"),
    }

    @property
    def options(self) -> tuple[Value, ...]:
        return ("a", "b", "tie")

    @property
    def points(self) -> tuple[float, ...]:
        """The win share of `response_a`."""
        return (1.0, 0.0, 0.5)

    def mirrored(self, value: Value) -> Value:
        return {"a": "b", "b": "a"}.get(str(value), value)


AnyCriterion = Binary | Scale | Choice | Checklist | Preference


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON object that has exactly these fields."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
