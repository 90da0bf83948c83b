"""A person's own past items, newest first, so that they can go back and correct one."""

import re
from datetime import datetime, timedelta
from itertools import groupby

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.timesince import timesince
from django.utils.translation import gettext, ngettext_lazy
from msgspec import Struct

from annotation.blinding import masked, masked_responses, masker_of
from annotation.desk.sheet import sheet_of
from annotation.desk.typesetting import plain_line, wording
from annotation.masking import MASK
from annotation.models import Item, Member, Seat
from annotation.models.items import EXERCISES
from annotation.ratings import why_final
from annotation.seats import label_of
from annotation.work import Work, shown_answers, shown_questions

PAGE = 30
EXCERPT = 110
# Whole phrases, since “ago” changes the unit's case in Russian.
AGO = {
    "year": ngettext_lazy("%(num)d year ago", "%(num)d years ago", "num"),
    "month": ngettext_lazy("%(num)d month ago", "%(num)d months ago", "num"),
    "week": ngettext_lazy("%(num)d week ago", "%(num)d weeks ago", "num"),
    "day": ngettext_lazy("%(num)d day ago", "%(num)d days ago", "num"),
    "hour": ngettext_lazy("%(num)d hour ago", "%(num)d hours ago", "num"),
    "minute": ngettext_lazy("%(num)d minute ago", "%(num)d minutes ago", "num"),
}


class Entry(Struct):
    """`task` and `response` are how those texts begin. `answers` has a line for each criterion."""

    token: str
    at: datetime
    state: str
    task: str
    response: str
    answers: list[tuple[str, str]]
    final: bool
    unsent_correction: bool
    taken: bool

    @property
    def when(self) -> str:
        if timezone.now() - self.at < timedelta(minutes=1):
            return gettext("just now")
        return timesince(self.at, time_strings=AGO, depth=1)


def past(member: Member, role: str, state: str, before: str) -> QuerySet[Seat]:
    """Seats in this state that are older than the submitted one with the token `before`, if there is one."""
    seats = member.seats.filter(role=role, state=state, token__isnull=False).order_by("-changed_at")
    at = seats.filter(token=before).values_list("changed_at", flat=True).first() if before else None
    return seats.filter(changed_at__lt=at) if at else seats


def has_unsent_correction(seat: Seat) -> bool:
    def gist(work: Work) -> tuple[object, ...]:
        marks = sorted((mark.response, mark.start, mark.end) for mark in work.marks)
        return work.answers, work.note.strip(), work.flagged, work.cause, marks

    if not seat.draft:
        return False
    sheet = sheet_of(seat)
    return bool(sheet.draft and sheet.submitted and gist(sheet.draft) != gist(sheet.submitted))


def unsent_correction(member: Member, role: str) -> str:
    """The token of the newest item whose correction was begun and left, and could still be submitted."""
    drafted = past(member, role, Seat.State.DONE, "").filter(draft__isnull=False)
    return next(
        (seat.token or "" for seat in drafted if not why_final(seat) and has_unsent_correction(seat)), ""
    )


def is_taken(seat: Seat) -> bool:
    """Whether this person left the item, and it has no room for their work any more."""
    if seat.state == Seat.State.DONE or seat.item.purpose in EXERCISES:
        return False
    return (
        seat.item.state != Item.State.DISPUTED if seat.role == Seat.Role.ARBITER else not seat.item.open_seats
    )


def answers_of(seat: Seat) -> list[tuple[str, str]]:
    """As they were shown, with a checklist summed up."""
    label = label_of(seat)
    given = shown_answers(seat, label.answers) if label else {}
    answered = [question for question in shown_questions(seat) if question.field in given]
    summary: list[tuple[str, str]] = []
    for _key, group in groupby(answered, lambda question: question.criterion.key):
        [first, *_] = questions = list(group)
        if first.check:
            passed = sum(given[question.field] == "pass" for question in questions)
            answer = gettext("%(passed)d of %(all)d passed") % {"passed": passed, "all": len(questions)}
        else:
            answer = first.criterion.label(given[first.field])
        summary.append((plain_line(first.criterion.name), plain_line(answer)))
    return summary


def entries(member: Member, role: str, state: str, before: str = "") -> list[Entry]:
    masker = masker_of(member.study)

    def opening(text: str) -> str:
        words = wording(text[: 10 * EXCERPT])
        # A mask that the cut runs through is drawn whole.
        return plain_line(re.sub(f"{MASK[0]}+…$", f"{MASK}…", Truncator(words).chars(EXCERPT)))

    def responses(seat: Seat) -> str:
        texts = [opening(side.text) for side in masked_responses(member.study, seat.item, swapped=seat.swapped)]
        return texts[0] if len(texts) == 1 else format_html("A: {}<br>B: {}", *texts)

    return [
        Entry(
            token=seat.token or "",
            at=seat.changed_at,
            state=seat.state,
            task=""
            if seat.item.task.prompt.startswith("[")
            else opening(masked(masker, seat.item.task.prompt).text),
            response=responses(seat),
            answers=answers_of(seat),
            final=bool(why_final(seat)),
            unsent_correction=has_unsent_correction(seat),
            taken=is_taken(seat),
        )
        for seat in past(member, role, state, before).select_related("item__response", "item__task")[:PAGE]
    ]
