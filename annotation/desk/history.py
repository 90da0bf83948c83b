"""A person's own past items, newest first, so that they can go back and correct one."""

from datetime import datetime

from django.db.models import QuerySet
from msgspec import Struct

from annotation.blinding import masked, masker_of
from annotation.models import Member, Seat
from annotation.ratings import why_final

PAGE = 30
EXCERPT = 140


class Entry(Struct):
    token: str
    at: datetime
    state: str
    excerpt: str
    final: bool


def past(member: Member, role: str, state: str, before: str) -> QuerySet[Seat]:
    """Seats in this state that are older than the submitted one with the token `before`, if there is one."""
    seats = member.seats.filter(role=role, state=state, token__isnull=False).order_by("-changed_at")
    at = seats.filter(token=before).values_list("changed_at", flat=True).first() if before else None
    return seats.filter(changed_at__lt=at) if at else seats


def entries(member: Member, role: str, state: str, before: str = "") -> list[Entry]:
    masker = masker_of(member.study)
    seats = past(member, role, state, before).select_related("item__response")[:PAGE]
    return [
        Entry(
            token=seat.token or "",
            at=seat.changed_at,
            state=seat.state,
            excerpt=masked(masker, seat.item.response.text_b if seat.swapped else seat.item.response.text).text[
                : EXCERPT + 1
            ],
            final=bool(why_final(seat)),
        )
        for seat in seats
    ]
