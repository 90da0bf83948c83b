"""What an item's ratings come to: a dispute, or a final label."""

from collections.abc import Sequence

from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Arbitration, Question, Value


def votes_on(question: Question, ratings: Sequence[Answers]) -> list[Value]:
    return [answers[question.field] for answers in ratings if question.field in answers]


def disputed_questions(
    questions: Sequence[Question], ratings: Sequence[Answers], arbitration: Arbitration
) -> list[Question]:
    return [q for q in questions if q.criterion.disputed(votes_on(q, ratings), arbitration)]


def severity(
    questions: Sequence[Question], ratings: Sequence[Answers], arbitration: Arbitration, *, flagged: bool
) -> float:
    """Zero where there is no dispute. Otherwise more for more questions, wider gaps and a flag."""
    total = 0.5 if flagged else 0.0
    for question in disputed_questions(questions, ratings, arbitration):
        criterion, votes = question.criterion, set(votes_on(question, ratings))
        widest = max(criterion.distance(a, b) for a in votes for b in votes)
        total += 1 + widest / criterion.distance(criterion.options[0], criterion.options[-1])
    return total


def final_answers(
    questions: Sequence[Question], ratings: Sequence[Answers], *, ruling: Answers | None, agreed: bool
) -> Answers:
    """The final label of each question that has one.

    `agreed` says that the seats are full and no dispute is open. Only then does a question that no
    ruling answers take the raters' consensus.
    """
    votes = ratings if agreed else ()
    labels = {
        q.field: (ruling or {}).get(q.field, q.criterion.consensus(votes_on(q, votes))) for q in questions
    }
    return {field: value for field, value in labels.items() if value is not None}
