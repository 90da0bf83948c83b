"""Dealing items to raters, at the same cost in a study of any size.

Items stand in a random order. A rater draws from a small window of it that starts at their cursor, so
raters see different orders, yet work on the same stretch and fill its seats early.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from annotation import sql
from annotation.models import Member, Seat, Study
from annotation.models.items import EXERCISES, Purpose
from annotation.models.studies import new_token
from annotation.seats import expire_lapsed, hold_until, lock_member, seat_of

WINDOW = 24
# A task's other responses wait until this many other items have passed, if the window allows.
SPACING = 12
GOLD_SHARE = 0.1
random = secrets.SystemRandom()

PUBLISHED = "(SELECT b.published FROM annotation_batch b WHERE b.id = i.batch_id)"
# One probe an item. PostgreSQL may turn NOT EXISTS, or a `member_id` without `+ 0`, into a scan of a
# person's seats, above all while its statistics do not know that person.
OWN_SEAT = "FROM annotation_seat s WHERE s.item_id = i.id AND s.member_id + 0 = %s"
# With IS NULL, the planner would expect to pass over nearly every item.
UNSEEN = f"COALESCE((SELECT FALSE {OWN_SEAT}), TRUE)"
OPEN = "i.queued AND i.open_seats > 0"
TASK = "(SELECT t.key FROM annotation_task t WHERE t.id = i.task_id)"
COLUMNS = f"i.id, i.position, i.purpose, i.model_b <> '', {TASK}"
FRESH = f"SELECT {COLUMNS} FROM annotation_item i WHERE {UNSEEN} AND {PUBLISHED}"

AHEAD = f"{FRESH} AND i.study_id = %s AND {OPEN} AND i.position >= %s ORDER BY i.position"
# `+ 0` keeps the planner off the index of all open items.
RETURNED = f"{FRESH} AND i.study_id = %s AND i.returned AND i.queued AND i.open_seats + 0 > 0"
EXERCISES_LEFT = (
    f"{FRESH} AND i.study_id = %s AND NOT (i.purpose = 'independent') AND i.purpose IN ('practice', 'gold')"
)
SIBLINGS = (
    f"{FRESH} AND {OPEN} AND i.task_id IN (SELECT id FROM annotation_task WHERE study_id = %s AND key = %s)"
)
OWN = (
    "FROM annotation_seat s JOIN annotation_item i ON i.id = s.item_id"
    " WHERE s.member_id = %s AND s.role = 'rater'"
)
RECENT = f"SELECT {TASK}, i.purpose {OWN} AND s.state = 'done' ORDER BY s.changed_at DESC LIMIT {SPACING}"
STILL_OPEN = f"({OPEN} OR i.purpose IN ('practice', 'gold'))"
UNFINISHED = (
    f"SELECT s.token, s.state, i.id, i.purpose {OWN} AND s.state IN ('held', 'expired')"
    f" AND (s.state = 'held' OR {STILL_OPEN}) ORDER BY s.state DESC, s.changed_at LIMIT 1"
)
SKIPPED = (
    f"SELECT s.token, i.id, i.purpose {OWN} AND s.state = 'skipped' AND {STILL_OPEN} ORDER BY s.changed_at"
)


class Candidate(NamedTuple):
    id: int
    position: float
    purpose: str
    pair: bool
    task: str


class Taken(Exception):
    """Someone else got the seat first."""


def deal(member: Member, *, but: str = "") -> Seat | None:
    """The seat that this rater holds, or a new one. `but` is the token of an item that was just skipped."""
    if member.study.state != Study.State.OPEN:
        return None
    while True:
        try:
            # One candidate a transaction: on PostgreSQL a claim that fails still keeps its row locked.
            with transaction.atomic():
                if not lock_member(member):
                    return None
                token = unfinished(member) or fresh(member) or skipped(member, but)
        except Taken:
            continue
        if token:
            return seat_of(member, token, Seat.Role.RATER)
        # A lapsed hold is taken away only when someone has nothing else to do.
        if not expire_lapsed(member, Seat.Role.RATER):
            return None


def claim(item_id: int) -> bool:
    query = (
        "UPDATE annotation_item SET open_seats = open_seats - 1, returned = (returned AND open_seats > 1)"
        " WHERE id = %s AND open_seats > 0"
    )
    return bool(sql.change(query, item_id))


def take(item_id: int, purpose: str) -> None:
    if purpose not in EXERCISES and not claim(item_id):
        raise Taken


def hold(token: str, state: str) -> str:
    """Start or renew a hold, unless the seat has left `state` since it was read."""
    query = "UPDATE annotation_seat SET state = 'held', held_until = %s WHERE token = %s AND state = %s"
    if not sql.change(query, hold_until(), token, state):
        raise Taken
    return token


def unfinished(member: Member) -> str | None:
    for token, state, item_id, purpose in sql.select(UNFINISHED, member.pk):
        if state == Seat.State.EXPIRED:
            take(item_id, purpose)
        return hold(token, state)
    return None


def skipped(member: Member, but: str) -> str | None:
    for token, item_id, purpose in sql.select(SKIPPED + " LIMIT 2", member.pk):
        if token != but:
            take(item_id, purpose)
            return hold(token, Seat.State.SKIPPED.value)
    return None


def fresh(member: Member) -> str | None:
    item = choose(member)
    if item is None:
        return None
    take(item.id, item.purpose)
    token = new_token()
    # A practice item's explanation speaks of A and B as the researcher has them.
    swapped = bool(item.pair) and item.purpose != Purpose.PRACTICE and random.random() < 0.5
    sql.change(
        "INSERT INTO annotation_seat (item_id, member_id, role, state, token, swapped, held_until, changed_at,"
        " decline_reason) VALUES (%s, %s, 'rater', 'held', %s, %s, %s, %s, '')",
        *(item.id, member.pk, token, swapped, hold_until(), timezone.now()),
    )
    return token


def choose(member: Member) -> Candidate | None:
    def candidates(query: str, *values: object) -> list[Candidate]:
        return [Candidate(*row) for row in sql.select(query, member.pk, member.study_id, *values)]

    exercise = next(iter(candidates(f"{EXERCISES_LEFT} ORDER BY i.purpose DESC, i.position LIMIT 1")), None)
    if exercise and exercise.purpose == Purpose.PRACTICE:
        return exercise
    recent = sql.select(RECENT, member.pk)
    tasks = [task for task, _purpose in recent]
    if member.study.spec.blinding.together and tasks and (siblings := candidates(SIBLINGS, tasks[0])):
        return random.choice(siblings)
    window = candidates(f"{AHEAD} LIMIT {WINDOW}", member.cursor)
    cursor = window[0].position if window else 1.0
    if cursor != member.cursor:
        sql.change('UPDATE annotation_member SET "cursor" = %s WHERE id = %s', cursor, member.pk)
    item = spaced(window + candidates(f"{RETURNED} ORDER BY i.position LIMIT {WINDOW}"), tasks)
    # Gold items come at random, and by their place in the queue at the latest, but never instead of all work.
    working = item or any(purpose != Purpose.PRACTICE for _task, purpose in recent)
    if exercise and working and (exercise.position <= cursor or random.random() < GOLD_SHARE):
        return exercise
    return item


def spaced(items: Sequence[Candidate], recent: Sequence[str]) -> Candidate | None:
    """Any item whose task was not seen lately; failing that, of the task seen longest ago."""

    def rest(item: Candidate) -> int:
        return recent.index(item.task) if item.task in recent else SPACING

    longest = max(map(rest, items), default=0)
    return random.choice([item for item in items if rest(item) == longest]) if items else None
