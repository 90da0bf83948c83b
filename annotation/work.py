"""What a rater or an arbiter sends. All of it is as shown: a swapped pair's first response is `a`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from django.utils.translation import gettext as _
from msgspec import Meta, Struct

from annotation.blinding import blind_questions, masked_responses, renamed, responses_of
from annotation.errors import Conflict, InputError
from annotation.models import RubricVersion, Seat, Study
from annotation.rubric.answers import Answers, clean_answers
from annotation.rubric.kinds import Question, Value
from annotation.rubric.spec import parse_spec

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
NOTE_LIMIT = 20_000


class Passage(Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """A slice, in code points, of the first (0) or second (1) response as it is served.

    `out_of` is that response's length. If it is sent, a slice made before the masks changed is refused.
    """

    start: Count
    end: Count
    response: Literal[0, 1] = 0
    out_of: Count = 0


class Work(Struct, kw_only=True, forbid_unknown_fields=True):
    """A rating, a ruling, or a draft of either.

    `revision` is the one being corrected, and 0 at first. `seconds` is the active time since then.
    `flagged` and `marks` are a rater's; `cause` and `votes_version` are an arbiter's.
    `rubric_version` is the one that came with the item.
    Of two drafts, the one with the greater `edited` is kept.
    """

    answers: dict[str, Any] = {}
    note: Annotated[str, Meta(max_length=NOTE_LIMIT)] = ""
    flagged: bool = False
    marks: Annotated[list[Passage], Meta(max_length=200)] = []
    cause: Literal["", "slip", "guidelines", "ambiguous"] = ""
    seconds: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    revision: Count = 0
    votes_version: Count | None = None
    rubric_version: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None
    edited: Annotated[int, Meta(ge=0, le=2**53)] = 0

    def __post_init__(self) -> None:
        # PostgreSQL cannot store NUL, which comes along with text pasted from a PDF.
        self.note = self.note.replace("\0", "\ufffd")


def parse(body: object, shape: type[T]) -> T:
    """Check a request's body: JSON, or what a parser has made of it."""
    try:
        if isinstance(body, bytes):
            return msgspec.json.decode(body or b"{}", type=shape)
        return msgspec.convert(body or {}, shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(_("The request cannot be read: %(error)s") % {"error": error}) from None


def questions_of(seat: Seat) -> list[Question]:
    """With masked wording, and the fields of stored answers."""
    return blind_questions(seat.member.study, seat.item.task)


def stored_and_shown(seat: Seat) -> list[tuple[Question, Question]]:
    return [(stored, renamed(seat.member.study, stored)) for stored in questions_of(seat)]


def shown_questions(seat: Seat) -> list[Question]:
    """Answers are checked against these, because a message quotes its question and key."""
    return [shown for _stored, shown in stored_and_shown(seat)]


def turned(seat: Seat, value: Value, source: Question, target: Question) -> Value:
    """From a stored answer to the one shown, or back."""
    value = target.criterion.options[source.criterion.options.index(value)]
    return target.criterion.mirrored(value) if seat.swapped else value


def shown_answers(seat: Seat, answers: Answers) -> Answers:
    return {
        shown.field: turned(seat, answers[stored.field], stored, shown)
        for stored, shown in stored_and_shown(seat)
        if stored.field in answers
    }


def stored_answers(seat: Seat, work: Work, *, complete: bool = True) -> Answers:
    pairs = stored_and_shown(seat)
    given = clean_answers([shown for _stored, shown in pairs], work.answers, complete=complete)
    return {
        stored.field: turned(seat, given[shown.field], shown, stored)
        for stored, shown in pairs
        if shown.field in given
    }


def version_seen(seat: Seat, work: Work) -> int:
    """The rubric may have been reworded while the item was on the screen."""
    current = seat.member.study.rubric_version
    return min(work.rubric_version or current, current)


@lru_cache(64)
def meaning_since(code: str, version: int) -> int:
    """The first of a study's rubrics whose answers mean what they do in this version."""
    earlier = RubricVersion.objects.filter(study__code=code, number__lte=version).order_by("-number")
    meanings = ((kept.number, parse_spec(kept.settings).meaning) for kept in earlier.iterator())
    _number, meaning = next(meanings, (0, None))
    return next((number + 1 for number, other in meanings if other != meaning), 1)


def is_outdated(work: Work, study: Study) -> bool:
    """Until a study has a label, its answers may change their meaning: a 4 of 5 is not a 4 of 10."""
    seen = work.rubric_version or study.rubric_version
    return seen < study.rubric_version and seen < meaning_since(study.code, study.rubric_version)


def order_of(seat: Seat) -> str:
    return "" if not seat.item.model_b else "ba" if seat.swapped else "ab"


def stored_marks(seat: Seat, passages: Sequence[Passage]) -> list[dict[str, Any]]:
    """Marks on the stored text, from passages of the masked one."""
    marks = []
    responses = responses_of(seat.item, swapped=seat.swapped)
    views = masked_responses(seat.member.study, seat.item, swapped=seat.swapped) if passages else []
    for passage in sorted(set(passages)):
        index = passage.response
        if index < len(views) and passage.out_of not in (0, len(views[index].text)):
            message = _("The masks in this response have changed. Mark its passages anew.")
            raise Conflict(message, code="masks_changed")
        if index >= len(views) or not passage.start < passage.end <= len(views[index].text):
            raise InputError(_("A marked passage lies outside the response. Remove it and mark it again."))
        field, text = responses[index]
        start, end = views[index].stored(passage.start), views[index].stored(passage.end, end=True)
        marks.append({"field": field, "start": start, "end": end, "text": text[start:end]})
    return marks


def shown_marks(seat: Seat, marks: Sequence[dict[str, Any]]) -> list[Passage]:
    """The inverse of `stored_marks`, for whoever sits in this seat."""
    passages = []
    views = masked_responses(seat.member.study, seat.item, swapped=seat.swapped) if marks else []
    for index, (field, _text) in enumerate(responses_of(seat.item, swapped=seat.swapped)):
        if own := [mark for mark in marks if mark["field"] == field]:
            view = views[index]
            side: Literal[0, 1] = 1 if index else 0
            for mark in own:
                start, end = view.shown(mark["start"]), view.shown(mark["end"], end=True)
                if start < end:
                    passages.append(Passage(start, end, side, out_of=len(view.text)))
    return passages
