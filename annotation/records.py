"""A study as plain records: the one form between files, the database and the statistics.

Readers and database loaders make these; the store, the exporter and the report take them.
Values are already checked: answers are options of the rubric, and every `item` key exists.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Check
from annotation.rubric.spec import StudySpec

# (id, model). A pair's model is its `model_a`.
ItemKey = tuple[str, str]
ItemPurpose = Literal["independent", "second_look", "practice", "gold"]
RatingPurpose = Literal["independent", "second_look", "practice", "gold", "ruling"]
# A pair as it was shown: "ba" puts `response_b` first. Empty for a single response, or if unknown.
Order = Literal["", "ab", "ba"]
# The file and row that a record was read from, for messages.
Origin = tuple[str, int] | None


class TaskRecord(Struct, kw_only=True, gc=False):
    """Items with equal `key` answer one task, even if their prompts were worded apart."""

    key: str
    prompt: str = ""
    context: str = ""
    reference: str = ""
    checks: tuple[Check, ...] = ()
    scenario: str = ""
    split: str = ""
    tags: tuple[str, ...] = ()

    @property
    def cluster(self) -> str:
        return f"scenario:{self.scenario}" if self.scenario else f"task:{self.key}"


class ItemRecord(Struct, kw_only=True, gc=False):
    """A response, or a pair if it has `model_b`. Families are as stated in the file, often empty."""

    id: str
    task: TaskRecord
    model: str
    family: str = ""
    response: str = ""
    model_b: str = ""
    family_b: str = ""
    response_b: str = ""
    # Characters of each response. They are known where the texts are not loaded.
    length: int = 0
    length_b: int = 0
    cost: float | None = None
    latency: float | None = None
    # Why generation gave no response. Such an item is counted, but nobody rates it.
    failure: str = ""
    purpose: ItemPurpose = "independent"
    # It waits for a rating beyond the study's `raters_per_item`; it is in dispute, whatever its ratings say.
    sent_to_rater: bool = False
    sent_to_arbiter: bool = False
    # Practice and gold items: the right answers, and why.
    expected: Answers = {}
    explanation: str = ""
    metadata: dict[str, Any] = {}
    origin: Origin = None

    @property
    def key(self) -> ItemKey:
        return (self.id, self.model)


class Mark(Struct, frozen=True):
    """A passage given as evidence: `text` is the stored `field`, sliced from `start` to `end`."""

    field: Literal["response", "response_b"]
    start: int
    end: int
    text: str


class RatingRecord(Struct, kw_only=True, gc=False):
    """A rating or a ruling. A final label from elsewhere is a ruling with no `rater`."""

    item: ItemKey
    rater: str
    answers: Answers
    purpose: RatingPurpose = "independent"
    flagged: bool = False
    # The person could look up model names when they answered.
    unblinded: bool = False
    order: Order = ""
    seconds: float | None = None
    note: str = ""
    marks: tuple[Mark, ...] = ()
    cause: str = ""
    rubric_version: int | None = None
    submitted_at: datetime | None = None
    origin: Origin = None


class JudgeRecord(Struct, frozen=True, kw_only=True):
    name: str
    version: str = "1"
    family: str = ""
    panel: bool = False


class VerdictRecord(Struct, kw_only=True, gc=False):
    """A judge's answers. Any status but "ok" has none.

    On a scale, a panel's mean may lie between two points: a float on the scale of `points`.
    """

    item: ItemKey
    judge: JudgeRecord
    answers: Answers
    status: str = "ok"
    repeat: int = 1
    order: Order = ""
    explanation: str = ""
    origin: Origin = None


class SampleRecord(Struct, kw_only=True, gc=False):
    """An item of a sample, or with `selected` off, an item that could have been drawn and was not.

    A sample that lists no such item was drawn from the whole study.
    """

    sample: str
    item: ItemKey
    probability: float | None
    selected: bool = True
    origin: Origin = None


@dataclass(frozen=True)
class StudyData:
    """A whole study. Files give lists; the database gives streams, to be read once and in any order."""

    spec: StudySpec
    items: Iterable[ItemRecord] = ()
    ratings: Iterable[RatingRecord] = ()
    verdicts: Iterable[VerdictRecord] = ()
    samples: Iterable[SampleRecord] = ()
