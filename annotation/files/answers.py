"""A row's cells as answers to the rubric."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells
from annotation.files.checklists import id_of
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Check, Checklist, Question, Scale, Value, spelling
from annotation.rubric.spec import StudySpec

# `KEY.all_checks` holds an object of answers like `KEY`, whose name a table may need for its tasks' own checks.
ALL_CHECKS = "all_checks"
_WORDED = re.compile(
    r"(?P<score>\d{1,3}) ?(?:(?:/|of|out of|из) ?(?P<top>\d{1,3})|[-–—:=.()] ?(?P<words>[^\W\d]\D{0,200}))"
)


class _Questions:
    """What is asked about one task."""

    def __init__(self, questions: list[Question]) -> None:
        self.by_field = {question.field: question for question in questions}

    @cached_property
    def by_name(self) -> dict[tuple[str, str], list[Question]]:
        """A check may be named in another case, by its text, or by its place in the item's list."""
        names: dict[tuple[str, str], list[Question]] = {}
        checks = [(q, q.check) for q in self.by_field.values() if q.check]
        # Where ids are numbers, a number is an id.
        numbered = {q.criterion.key for q, check in checks if check.id.isdigit()}
        places: Counter[str] = Counter()
        for question, check in checks:
            key = question.criterion.key
            places[key] += 1
            for name in {id_of(check.id), id_of(check.text), *([] if key in numbered else [str(places[key])])}:
                names.setdefault((key, name), []).append(question)
        return names

    def find(self, field: str) -> Question:
        key, _dot, name = field.partition(".")
        if len(found := self.by_name.get((key, id_of(name)), [])) != 1:
            raise InputError(_("“%(field)s” is not a question for this item.") % {"field": field[:80]})
        return found[0]

    def only_check(self, key: str) -> Question:
        """One `fail` for a whole checklist does not say which of several checks failed."""
        if len(found := [q for q in self.by_field.values() if q.criterion.key == key]) != 1:
            raise InputError(
                _(
                    "One answer cannot stand for a whole checklist (checks: %(n)s). Give each check a row, "
                    "or a column (%(key)s.1, %(key)s.2). For an overall verdict, add a yes-or-no question "
                    "to the rubric."
                )
                % {"n": len(found), "key": key}
            )
        return found[0]


class AnswerReader:
    def __init__(self, spec: StudySpec) -> None:
        self.spec = spec
        checklists = [criterion for criterion in spec.criteria if isinstance(criterion, Checklist)]
        self.checklists = {criterion.key for criterion in checklists}
        self.whole = {field: key for key in self.checklists for field in (key, f"{key}.{ALL_CHECKS}")}
        self.gold_checks = bool(checklists) and checklists[0].from_reference
        self.needs_checks = not spec.questions()
        # Some checklist asks nothing but what each task brings.
        self.wants_checks = bool(self.checklists - {question.criterion.key for question in spec.questions()})
        self.questions: dict[tuple[Check, ...], _Questions] = {}
        self.parsed: dict[tuple[str, bool, type, Any], Value | None] = {}
        # Some cell was not an answer, so the rubric may be the wrong one.
        self.misfit = False

    def read(
        self, given: Iterable[tuple[str, Any]], checks: tuple[Check, ...], *, means: bool = False
    ) -> Answers:
        """`given` is (field, cell). `means` allows a panel's mean between two points of a scale."""
        if checks not in self.questions:
            self.questions[checks] = _Questions(self.spec.questions(checks))
        questions = self.questions[checks]
        answers: Answers = {}
        problems = []
        for column, field, cell in self._flat(given):
            try:
                question = questions.by_field.get(field)
                if not (question or cells.missing(cell)):
                    key = self.whole.get(field)
                    question = questions.only_check(key) if key else questions.find(field)
                if not question or (value := self._value(question, cell, means)) is None:
                    continue
                if answers.setdefault(question.field, value) != value:
                    raise InputError(_("%(field)s is answered twice.") % {"field": question.field})
            except InputError as error:
                problems += [(column, partial(_in_column, problem, column)) for problem in error.problems]
        if problems:
            self.misfit = True
            raise cells.CellError(*problems)
        return {field: answers[field] for field in questions.by_field if field in answers}

    def count(self, checks: tuple[Check, ...]) -> int:
        """How many questions a task has, once a row about it has been read."""
        return len(self.questions[checks].by_field)

    def _flat(self, given: Iterable[tuple[str, Any]]) -> Iterable[tuple[str, str, Any]]:
        """Each answer with its column's field and its own."""
        for field, cell in given:
            key = field.partition(".")[0]
            if key in self.checklists and isinstance(inner := cells.nested(cell), dict):
                yield from ((field, f"{key}.{check}", value) for check, value in inner.items())
            elif cell is not None and cell != "":
                yield field, field, cell

    def _value(self, question: Question, cell: Any, means: bool) -> Value | None:
        if isinstance(cell, list | dict):
            return question.parse(cells.text(cell))
        key = (question.criterion.key, bool(question.check and question.check.forbidden), type(cell), cell)
        if key not in self.parsed:
            try:
                self.parsed[key] = question.parse(cell)
            except InputError:
                if cells.missing(cell):
                    self.parsed[key] = None
                elif (score := _worded_score(question, cell)) is not None:
                    self.parsed[key] = score
                elif means and (mean := _mean(question, cell)) is not None:
                    return mean
                else:
                    raise
        return self.parsed[key]


def _in_column(problem: str, field: str, header: str) -> str:
    return (
        problem if header == field else problem + " " + _("See the column “%(column)s”.") % {"column": header}
    )


def _worded_score(question: Question, cell: Any) -> Value | None:
    """A score as a form exports it: `4 - good`, `4 (good)`, `4/5`. Words of another score are no answer."""
    scale, found = question.criterion, _WORDED.fullmatch(str(cell).strip())
    if not (found and isinstance(scale, Scale) and scale.numeric and int(found["score"]) in scale.values):
        return None
    score = scale.parse(int(found["score"]))
    if found["top"]:
        return score if int(found["top"]) == max(scale.points) else None
    others = {
        spelling(words(v)) for v in scale.values if v != score for words in (scale.label, scale.description)
    }
    return None if spelling(found["words"].strip(" )")) in others - {""} else score


def _mean(question: Question, cell: Any) -> float | None:
    try:
        mean = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    scale = question.criterion
    return mean if isinstance(scale, Scale) and min(scale.points) <= mean <= max(scale.points) else None
