"""One item as it is served to the person in a seat. Pages and the API send this, and nothing else of it."""

from typing import Any

import msgspec
from django.utils.translation import pgettext_lazy
from msgspec import Struct

from annotation import arbitration
from annotation.blinding import blind_item, remark
from annotation.models import Rating, Ruling, Seat
from annotation.models.items import Purpose
from annotation.ratings import why_final
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Question, Value
from annotation.seats import label_of
from annotation.work import (
    Passage,
    Work,
    is_outdated,
    meaning_since,
    order_of,
    shown_answers,
    shown_marks,
    shown_questions,
)

# Beside “Promises a refund”, “Pass” is easily read as “yes, it does”.
FORBIDDEN_LABELS: dict[Value, Any] = {
    "pass": pgettext_lazy("a forbidden move", "Absent"),
    "fail": pgettext_lazy("a forbidden move", "Present"),
}


class Option(Struct):
    value: Value
    label: str
    description: str


class Ask(Struct):
    """A question. `field` names its answer. A `forbidden` check passes when the move is not made."""

    field: str
    kind: str
    criterion: str
    text: str
    any_of: tuple[str, ...]
    forbidden: bool
    options: list[Option]


class Vote(Struct):
    """An anonymous rating. `other_order` says that its note calls the pair's A and B the other way round."""

    answers: Answers
    note: str
    flagged: bool
    marks: list[Passage]
    other_order: bool


class Feedback(Struct):
    """The right answers to a practice item."""

    expected: Answers
    explanation: str


class Sheet(Struct, kw_only=True):
    """A blind item. `final` says why it takes no more answers, if it does not.

    Answers to a rubric older than `meaning_since` meant something else, and are refused.
    Only an arbiter gets `votes`, `votes_version` and `agreed`, the answers that need no ruling.
    `ruled` names those of them that an imported ruling gave.
    """

    token: str
    prompt: str
    context: str
    reference: str
    responses: tuple[str, ...]
    questions: list[Ask]
    rubric_version: int
    meaning_since: int
    practice: bool
    submitted: Work | None
    draft: Work | None
    final: str
    feedback: Feedback | None
    votes: list[Vote] = []
    votes_version: int | None = None
    agreed: Answers = {}
    ruled: list[str] = []


def sheet_of(seat: Seat) -> Sheet:
    study = seat.member.study
    view = blind_item(study, seat.item, swapped=seat.swapped)
    label = label_of(seat)
    sheet = Sheet(
        token=seat.token or "",
        prompt=view.prompt,
        context=view.context,
        reference=view.reference,
        responses=view.responses,
        questions=[ask(question) for question in shown_questions(seat)],
        rubric_version=study.rubric_version,
        meaning_since=meaning_since(study.code, study.rubric_version),
        practice=seat.item.purpose == Purpose.PRACTICE,
        submitted=work_of(seat, label) if label else None,
        draft=draft_of(seat),
        final=why_final(seat),
        feedback=feedback_of(seat),
    )
    if seat.role == Seat.Role.ARBITER:
        votes = arbitration.votes_for(seat)
        sheet.votes = [vote_of(seat, rating) for rating in votes]
        sheet.votes_version = seat.item.votes_version
        earlier = arbitration.ruled_earlier(seat)
        sheet.agreed = shown_answers(seat, arbitration.undisputed(seat, votes) | earlier)
        sheet.ruled = list(shown_answers(seat, earlier))
    return sheet


def draft_of(seat: Seat) -> Work | None:
    draft = msgspec.convert(seat.draft, Work) if seat.draft else None
    if draft and is_outdated(draft, seat.member.study):
        draft.answers = {}
    return draft


def ask(question: Question) -> Ask:
    criterion, check = question.criterion, question.check
    forbidden = bool(check and check.forbidden)
    label = FORBIDDEN_LABELS.get if forbidden else criterion.label
    return Ask(
        field=question.field,
        kind=criterion.kind,
        criterion=criterion.name,
        text=question.text,
        any_of=check.any_of if check else (),
        forbidden=forbidden,
        options=[Option(v, str(label(v)), criterion.description(v)) for v in criterion.options],
    )


def work_of(seat: Seat, label: Rating | Ruling) -> Work:
    work = Work(answers=shown_answers(seat, label.answers), note=label.note, revision=label.revision)
    if isinstance(label, Rating):
        work.flagged, work.marks = label.flagged, shown_marks(seat, label.marks)
    else:
        work.cause = label.cause  # type: ignore[assignment]
    return work


def vote_of(seat: Seat, rating: Rating) -> Vote:
    return Vote(
        answers=shown_answers(seat, rating.answers),
        note=remark(seat.member.study, seat.item.task, rating.note),
        flagged=rating.flagged,
        marks=shown_marks(seat, rating.marks),
        # Imported ratings all saw `response_a` first, so this is told only where a note needs it.
        other_order=bool(seat.item.model_b and rating.note) and (rating.order or "ab") != order_of(seat),
    )


def feedback_of(seat: Seat) -> Feedback | None:
    if seat.item.purpose != Purpose.PRACTICE or seat.state != Seat.State.DONE:
        return None
    response = seat.item.response
    return Feedback(
        shown_answers(seat, response.expected), remark(seat.member.study, seat.item.task, response.explanation)
    )
