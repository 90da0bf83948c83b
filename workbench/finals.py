"""Each model's final labels, as a JSON Lines file of `id` and a field for each criterion."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from annotation import seating
from annotation.bulk import stream
from annotation.loading import checks_of
from annotation.models import Item, Study
from annotation.models.items import EXERCISES
from annotation.records import RatingRecord
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Binary, Question
from annotation.rubric.outcome import final_answers
from annotation.rubric.spec import StudySpec

FOLDER = "final"
# Lines held back before they are written. A study may have more models than a process has file handles.
BUFFERED = 5000


class FinalLabels:
    """Works the labels out from the very ratings that an export writes, so the two cannot disagree."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self.folder = study, folder / FOLDER
        # By model. A pair belongs to no one model, so all pairs go under "pairs".
        self.labeled: Counter[str] = Counter()
        self.unlabeled: Counter[str] = Counter()
        self.files: dict[str, str] = {}
        self.pairs = study.spec.has_pairs
        # Most items repeat one of a few patterns of votes.
        self.label = lru_cache(2048)(partial(_label, study.spec))
        self.lines: list[tuple[str, bytes]] = []

    def watch(self, ratings: Iterable[RatingRecord]) -> Iterator[RatingRecord]:
        """Pass on ratings that come in the items' order, writing the files on the way."""
        fields = "source_id model purpose seats referred task__checklist model_b"
        groups = groupby(ratings, attrgetter("item"))
        key, group = next(groups, (None, iter(())))
        for row in stream(Item.objects.of(self.study).order_by("batch", "pk"), fields):
            own = []
            if row[:2] == key:
                own = list(group)
                key, group = next(groups, (None, iter(())))
                yield from own
            if row[2] not in EXERCISES:
                self._add(own, *row)
        if key is not None:
            raise RuntimeError("The ratings are not in the order of the items.")
        self._flush()

    def _add(
        self,
        own: list[RatingRecord],
        id: str,
        model: str,
        purpose: str,
        seats: int,
        referred: bool,
        checklist: str,
        model_b: str,
    ) -> None:
        votes = [(rating.answers, rating.flagged) for rating in own if rating.purpose == purpose]
        ruling = next((rating.answers for rating in own if rating.purpose == "ruling"), None)
        fields = self.label(checklist, seats, bool(referred), msgspec.json.encode((votes, ruling)))
        name = "pairs" if self.pairs else model
        if name not in self.files:
            self.files[name] = self._file_name(name)
        if not fields:
            self.unlabeled[name] += 1
            return
        self.labeled[name] += 1
        key = {"id": id, "model_a": model, "model_b": model_b} if self.pairs else {"id": id}
        self.lines.append((name, msgspec.json.encode(key | fields) + b"\n"))
        if len(self.lines) >= BUFFERED:
            self._flush()

    def _file_name(self, model: str) -> str:
        """Safe on Windows too, where case does not tell names apart and a few are reserved."""
        stem = re.sub(r"[^\w.-]+", "_", model).strip(".")[:60] or "_"
        stem = re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", stem)
        taken = {name.casefold() for name in self.files.values()}
        names = (f"{stem}-{n}.jsonl" if n > 1 else f"{stem}.jsonl" for n in range(1, len(taken) + 2))
        name = next(name for name in names if name.casefold() not in taken)
        self.folder.mkdir(exist_ok=True)
        (self.folder / name).touch()
        return name

    def _flush(self) -> None:
        for name, lines in groupby(sorted(self.lines, key=lambda line: line[0]), lambda line: line[0]):
            with (self.folder / self.files[name]).open("ab") as file:
                file.writelines(line for _name, line in lines)
        self.lines.clear()


def _label(spec: StudySpec, checklist: str, seats: int, referred: bool, labels: bytes) -> dict[str, Any]:
    """An item's fields, or none. `labels` is its votes, each with its flag, and its ruling, as JSON."""
    votes, ruling = msgspec.json.decode(labels)
    checks = checks_of(checklist)
    state, _severity = seating.standing(spec, checks, votes, seats=seats, ruling=ruling, referred=referred)
    questions = spec.questions(checks)
    agreed = seating.is_settled(state, rated=len(votes), seats=seats)
    answers = final_answers(questions, [vote for vote, _flag in votes], ruling=ruling, agreed=agreed)
    return _fields(questions, answers) if answers else {}


def _fields(questions: list[Question], answers: Answers) -> dict[str, Any]:
    """Yes and no are true and false, a checklist is an object, and no label is null."""
    fields: dict[str, Any] = {}
    for question in questions:
        key, value = question.criterion.key, answers.get(question.field)
        if question.check:
            fields.setdefault(key, {})[question.check.id] = value
        else:
            fields[key] = value == "yes" if value and isinstance(question.criterion, Binary) else value
    return fields
