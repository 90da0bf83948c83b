"""One person's or judge's answers on one item, checked against the rubric."""

from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.rubric.kinds import Question, Value

# Question.field -> option, such as {"hallucination": "no", "checklist.deadline": "pass"}.
# A question that was not answered has no entry.
Answers = dict[str, Value]


def flatten(raw: Mapping[str, object]) -> dict[str, object]:
    """Spell `{"checklist": {"a": …}}` as `{"checklist.a": …}`, and drop empty answers."""
    flat: dict[str, object] = {}
    for key, value in raw.items():
        flat |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    return {field: value for field, value in flat.items() if value is not None and str(value).strip()}


def clean_answers(
    questions: Sequence[Question], raw: Mapping[str, object], *, complete: bool = True
) -> Answers:
    """Parse flat or nested answers, or raise every problem at once. `complete` allows no gaps."""
    given = flatten(raw)
    answers: Answers = {}
    problems = []
    for question in questions:
        if question.field in given:
            try:
                answers[question.field] = question.parse(given.pop(question.field))
            except InputError as error:
                problems += error.problems
        elif complete:
            problems.append(_("This question has no answer: %(question)s") % {"question": question.text})
    problems += [_("“%(field)s” is not a question for this item.") % {"field": field[:80]} for field in given]
    if problems:
        raise InputError(*problems)
    return answers


def mirror(questions: Sequence[Question], answers: Answers) -> Answers:
    """Turn answers on a swapped pair into stored ones, or back."""
    return {q.field: q.criterion.mirrored(answers[q.field]) for q in questions if q.field in answers}
