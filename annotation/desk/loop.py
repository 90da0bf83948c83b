"""The steps of a rater's or an arbiter's day. Each one ends with the next item, to save a round trip."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Literal

from django.db import connection, transaction
from msgspec import Struct

from annotation import arbitration, progress, queue, ratings, seats
from annotation.desk.history import unsent_correction
from annotation.desk.sheet import Feedback, Sheet, feedback_of, sheet_of
from annotation.errors import Conflict
from annotation.models import Member, Seat, Study
from annotation.work import Work

Role = Literal["rater", "arbiter"]


class Step(Struct, kw_only=True):
    """The next item. With none, `waiting` says that others hold items that may yet come free.

    `skipped` is then the number of items that this person put off and can still take, and `unsent` is the
    token of one whose correction they began and did not submit.
    `feedback` is on the practice item that was just submitted.
    """

    item: Sheet | None
    closed: bool = False
    waiting: bool = False
    skipped: int = 0
    unsent: str = ""
    feedback: Feedback | None = None


class Passing(Struct, forbid_unknown_fields=True):
    """With no reason the item is skipped for later. With one it is declined for good."""

    reason: Literal["", "conflict", "field"] = ""


class Saved(Struct):
    """An arbiter compares `votes_version` with the item's, to learn that a rating changed."""

    votes_version: int | None


def deal(member: Member, role: Role, but: str = "") -> Seat | None:
    return (queue.deal if role == "rater" else arbitration.deal_dispute)(member, but=but)


def step_to(seat: Seat | None, member: Member, role: Role) -> Step:
    if seat:
        return Step(item=sheet_of(seat))
    if member.study.state != Study.State.OPEN:
        return Step(item=None, closed=True)
    return Step(
        item=None,
        waiting=progress.waiting(member, role),
        skipped=progress.skipped(member, role),
        unsent=unsent_correction(member, role),
    )


def next_step(member: Member, role: Role, *, but: str = "") -> Step:
    return step_to(deal(member, role, but), member, role)


@contextmanager
def one_commit() -> Iterator[None]:
    """On SQLite, wait for the disk once. On PostgreSQL, one transaction must not lock two items."""
    refusal = None
    with transaction.atomic() if connection.vendor == "sqlite" else nullcontext():
        try:
            yield
        except Conflict as conflict:
            # Refused work is kept as a draft, which has to be committed too.
            refusal = conflict
    if refusal:
        raise refusal


def submit(member: Member, role: Role, token: str, work: Work) -> Step:
    with one_commit():
        done = (ratings.submit if role == "rater" else arbitration.rule)(member, token, work)
        seat = deal(member, role)
    step = step_to(seat, member, role)
    step.feedback = feedback_of(done)
    return step


def pass_on(member: Member, role: Role, token: str, passing: Passing) -> Step:
    seats.pass_on(member, token, role=role, reason=passing.reason)
    return next_step(member, role, but=token)


def save_draft(member: Member, role: Role, token: str, work: Work) -> Saved:
    seat = seats.save_draft(member, token, work, role=role)
    return Saved(seat.item.votes_version if role == Seat.Role.ARBITER else None)
