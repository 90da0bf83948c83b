"""How far a rater or an arbiter has come, without reading the whole study."""

from math import ceil
from statistics import median

from django.utils import timezone
from msgspec import Struct

from annotation import arbitration, queue, sql
from annotation.models import Member, Rating, Ruling, Seat

# Open items are counted up to here. Their positions are uniform, so the rest follows from how densely they lie.
COUNTED = 500
DISPUTES_COUNTED = 1000
PACE_OF_LAST = 20


class Progress(Struct):
    """`done` counts what was submitted here, not imported. `left` is this person's likely share.

    It is `exact` if it was counted and nobody else can take from it.
    `pace` is the median of their latest active times, in seconds.
    """

    done: int
    left: int
    exact: bool
    pace: float | None


def progress_of(member: Member, role: str) -> Progress:
    own = member.seats.filter(role=role, token__isnull=False)
    pool = member.study.members.filter(active=True, user__isnull=False, **{f"is_{role}": True}).count()
    if role == Seat.Role.RATER:
        (free, counted), share = free_items(member), member.study.spec.raters_per_item / max(pool, 1)
        alone = count(queue.EXERCISES_LEFT, member.pk, member.study_id)
    else:
        free = count(f"{arbitration.FREE} LIMIT {DISPUTES_COUNTED}", member.study_id, member.pk)
        counted, share, alone = free < DISPUTES_COUNTED, 1 / max(pool, 1), 0
    alone += own.filter(state=Seat.State.HELD).count() + skipped(member, role)
    return Progress(
        done=own.filter(state=Seat.State.DONE).count(),
        left=ceil(free * min(1, share)) + alone,
        exact=counted and (share >= 1 or not free),
        pace=pace(member, role),
    )


def count(query: str, *values: object) -> int:
    return sql.select(f"SELECT COUNT(*) FROM ({query}) AS counted", *values)[0][0]


def free_items(member: Member) -> tuple[int, bool]:
    """How many items this rater could be dealt, and whether that is a count rather than an estimate."""
    where = (member.pk, member.study_id)
    ahead = f"SELECT COUNT(*), MIN(position), MAX(position) FROM ({queue.AHEAD} LIMIT {COUNTED}) AS counted"
    [(seen, first, last)] = sql.select(ahead, *where, member.cursor)
    behind = count(f"{queue.RETURNED} AND i.position < %s LIMIT {COUNTED}", *where, member.cursor)
    if seen < COUNTED or first == last:
        return seen + behind, True
    return round(seen * (1 - first) / (last - first)) + behind, False


def pace(member: Member, role: str) -> float | None:
    latest = member.seats.filter(role=role, state=Seat.State.DONE, token__isnull=False).order_by("-changed_at")
    items = list(latest.values_list("item", flat=True)[:PACE_OF_LAST])
    model, person = (Rating, "rater") if role == Seat.Role.RATER else (Ruling, "arbiter")
    labels = model.objects.filter(item__in=items, current=True).values_list(person, "seconds")
    seconds = [seconds for who, seconds in labels if who == member.pk and seconds]
    return median(seconds) if len(seconds) >= 3 else None


def skipped(member: Member, role: str) -> int:
    return count(queue.SKIPPED if role == Seat.Role.RATER else arbitration.SKIPPED, member.pk)


def waiting(member: Member, role: str) -> bool:
    """Whether someone else holds a seat that this person could have if it came free."""
    query = (
        "SELECT 1 FROM annotation_seat h JOIN annotation_item i ON i.id = h.item_id"
        " WHERE h.held_until > %s AND h.role = %s AND i.study_id + 0 = %s AND i.seats > 0"
        f" AND COALESCE((SELECT s.state {queue.OWN_SEAT}), 'skipped') IN ('skipped', 'expired') LIMIT 1"
    )
    return bool(sql.select(query, timezone.now(), role, member.study_id, member.pk))
