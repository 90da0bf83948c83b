"""A study's settings: the contents of `study.toml`, and of `Study.settings`."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from django.utils.translation import gettext as _
from msgspec import Meta

from annotation.errors import InputError
from annotation.rubric.kinds import (
    AnyCriterion,
    Arbitration,
    Check,
    Checklist,
    Preference,
    Question,
    Settings,
)
from annotation.rubric.scores import Score, all_pass_criteria, check_scores

Share = Annotated[float, Meta(ge=0, le=1)]

# The other columns of the ratings and verdicts files.
RESERVED_KEYS = {
    *("id", "model", "rater", "note", "purpose", "flagged", "marks", "seconds", "order", "cause", "unblinded"),
    *("rubric_version", "submitted_at", "judge", "judge_family", "version", "status", "explanation", "repeat"),
    "panel",
}


class Thresholds(Settings, frozen=True, kw_only=True):
    """What adoption and favoritism are held to. docs/methods.md explains each."""

    kappa_ratio: Share = 0.8
    scale_kappa_ratio: Share = 0.9
    recall_ratio: Share = 0.8
    min_human_kappa: Share = 0.4
    min_clusters: Annotated[int, Meta(ge=10)] = 20
    min_critical: Annotated[float, Meta(ge=0)] = 20
    min_critical_clusters: Annotated[int, Meta(ge=0)] = 10
    min_coverage: Share = 0.95
    favoritism_margin: Share = 0.025
    alt_test_epsilon: Share = 0.2


class Blinding(Settings, frozen=True, kw_only=True):
    """What else to mask, what never to mask, and whether a task's responses come together."""

    terms: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    # Show the thinking that a response starts with, though only some models write it.
    thinking: bool = False
    together: bool = False


class StudySpec(Settings, frozen=True, kw_only=True):
    title: str = ""
    guidelines: str = ""
    synthetic: bool = False
    raters_per_item: Annotated[int, Meta(ge=1, le=100)] = 3
    # False: people rate only the items that are sampled or sent to them.
    rate_all: bool = True
    sealed_splits: tuple[str, ...] = ()
    # Models that are reference answers scored as a check, and models that left the comparison.
    self_checks: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    # Name of a model or judge -> its family.
    families: dict[str, str] = {}
    arbitration: Arbitration = Arbitration()
    blinding: Blinding = Blinding()
    thresholds: Thresholds = Thresholds()
    criteria: Annotated[tuple[AnyCriterion, ...], Meta(min_length=1, max_length=100)]
    scores: tuple[Score, ...] = ()

    def __post_init__(self) -> None:
        keys = [criterion.key.casefold() for criterion in self.criteria]
        for key in keys:
            if keys.count(key) > 1 or key in RESERVED_KEYS:
                raise ValueError(_("the key “%(key)s” is taken; give the criterion another") % {"key": key})
        check_scores(self.criteria, self.scores)

    @property
    def reported(self) -> tuple[AnyCriterion, ...]:
        """The criteria, then each checklist's all-pass: all that a judge is validated on."""
        return (*self.criteria, *all_pass_criteria(self.criteria, self.scores).values())

    @property
    def has_pairs(self) -> bool:
        return any(isinstance(criterion, Preference) for criterion in self.criteria)

    @property
    def meaning(self) -> dict[str, object]:
        """What stored answers depend on, by criterion. All the rest may be reworded."""
        return {
            c.key: (
                c.kind,
                c.options,
                c.worst,
                {(q.field, q.check and q.check.forbidden) for q in c.questions()},
            )
            for c in self.criteria
        }

    def criterion(self, key: str) -> AnyCriterion:
        for criterion in self.reported:
            if criterion.key == key:
                return criterion
        raise InputError(_("The rubric has no criterion “%(key)s”.") % {"key": key})

    def checks_of(self, criterion: AnyCriterion, task_checks: Sequence[Check]) -> Sequence[Check]:
        """A task's own checks belong to the rubric's first checklist."""
        first = next((c for c in self.criteria if isinstance(c, Checklist)), None)
        return task_checks if criterion is first else ()

    def questions(self, task_checks: Sequence[Check] = ()) -> list[Question]:
        """All that is asked about an item whose task has these checks of its own."""
        return [q for c in self.criteria for q in c.questions(self.checks_of(c, task_checks))]


def parse_spec(raw: dict[str, Any], *, source: str = "study.toml") -> StudySpec:
    """Check settings as TOML or JSON gave them. A threshold may stand outside `[thresholds]`."""
    loose = {key: raw[key] for key in Thresholds.__struct_fields__ if key in raw}
    if loose and isinstance(table := raw.get("thresholds", {}), dict):
        raw = {key: value for key, value in raw.items() if key not in loose} | {"thresholds": loose | table}
    try:
        return msgspec.convert(raw, StudySpec)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: {error}") from None


def dump_spec(spec: StudySpec) -> dict[str, Any]:
    """The inverse of `parse_spec`, in plain JSON types."""
    return msgspec.json.decode(msgspec.json.encode(spec))
