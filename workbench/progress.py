"""How far a study has come, and how each person is doing. Counting is slow, so the result is kept."""

import math
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from statistics import median

from django.db.models import Count, Max, Q, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone
from msgspec import Struct

from agreement.keeping import Kept, kept
from annotation.bulk import stream
from annotation.loading import Shelf, decode
from annotation.models import Item, Rating, Ruling, Seat, Study
from annotation.models.items import EXERCISES, Purpose
from annotation.seating import ratable

# The pace is that of the last so many days.
PACE_DAYS = 7


class Effort(Struct):
    """One person's. Rulings and gold answers in a sealed split count only toward the hours."""

    ratings: int = 0
    rulings: int = 0
    median_seconds: float | None = None
    hours: float = 0
    last_at: datetime | None = None
    gold_answers: int = 0
    gold_right: int = 0


class StudyProgress(Struct, kw_only=True):
    # Items that people are to rate, their seats, and the ratings in those seats.
    queued: int
    seats: int
    rated: int
    # Items in a sealed split are in none of the counts of outcomes.
    sealed: int
    agreed: int
    disputed: int
    ruled: int
    # Cause -> rulings that name it.
    causes: dict[str, int]
    ratings_by_day: dict[date, int]
    mean_seconds: float | None
    # By member id.
    people: dict[int, Effort]

    @property
    def left(self) -> int:
        return self.seats - self.rated

    @property
    def hours_left(self) -> float | None:
        return self.left * self.mean_seconds / 3600 if self.mean_seconds else None

    @property
    def pace(self) -> float:
        """Ratings per calendar day, over the last week or since rating began."""
        today = timezone.localdate()
        ages = {(today - day).days: count for day, count in self.ratings_by_day.items() if day <= today}
        days = min(max(ages, default=0) + 1, PACE_DAYS)
        return sum(count for age, count in ages.items() if age < days) / days

    @property
    def expected_finish(self) -> date | None:
        days = math.ceil(self.left / self.pace) if self.pace else 0
        return timezone.localdate() + timedelta(days=days) if 0 < days < 3650 else None


def study_progress(study: Study) -> Kept[StudyProgress]:
    return kept(study, count_progress, StudyProgress)


def count_progress(study: Study) -> StudyProgress:
    shelf = Shelf(study, texts=False)
    queue = ratable(study).filter(queued=True)
    totals = queue.aggregate(n=Count("pk"), seats=Sum("seats", default=0), rated=Sum("rated", default=0))
    states = dict(Item.objects.unsealed(study).values_list("state").annotate(Count("pk")))
    rulings = shelf.labels(Ruling.objects.filter(current=True))
    ratings = shelf.narrow(Rating.objects.filter(current=True))
    seated = ratings.exclude(purpose__in=EXERCISES)
    days = seated.exclude(submitted_at=None).values_list(TruncDate("submitted_at")).annotate(Count("pk"))

    people: dict[int, Effort] = defaultdict(Effort)
    times = defaultdict(list)
    for member, seconds in stream(seated.filter(seconds__gt=0), "rater seconds"):
        times[member].append(seconds)
    counted = ratings.values_list("rater").annotate(
        n=Count("pk", filter=~Q(purpose__in=EXERCISES)),
        spent=Sum("seconds", default=0),
        last=Max("submitted_at"),
    )
    for member, count, spent, last in counted:
        typical = median(times[member]) if member in times else None
        people[member] = Effort(ratings=count, median_seconds=typical, hours=spent / 3600, last_at=last)
    ruled = rulings.exclude(arbiter=None).values_list("arbiter")
    for member, count, last in ruled.annotate(Count("pk"), Max("submitted_at")):
        work = people[member]
        work.rulings, work.last_at = count, max(filter(None, (work.last_at, last)), default=None)
    for member, seconds in ruling_seconds(shelf).items():
        people[member].hours += seconds / 3600
    gold = shelf.labels(Rating.objects.filter(current=True, purpose=Purpose.GOLD))
    for member, answers, expected in stream(gold, "rater answers item__response__expected"):
        given, right = decode(answers), decode(expected)
        people[member].gold_answers += len(right.keys() & given.keys())
        people[member].gold_right += len(right.items() & given.items())

    timed = sum(map(len, times.values()))
    return StudyProgress(
        queued=totals["n"],
        seats=totals["seats"],
        rated=totals["rated"],
        sealed=study.item_count - sum(states.values()) if study.spec.sealed_splits else 0,
        agreed=states.get(Item.State.AGREED, 0),
        disputed=states.get(Item.State.DISPUTED, 0),
        ruled=states.get(Item.State.RULED, 0),
        causes=dict(rulings.exclude(cause="").values_list("cause").annotate(n=Count("pk")).order_by("-n")),
        ratings_by_day=dict(days),
        mean_seconds=sum(map(sum, times.values())) / timed if timed else None,
        people=dict(people),
    )


def ruling_seconds(shelf: Shelf) -> dict[int, float]:
    """Each arbiter's time, sealed and withdrawn rulings included: people are paid by it.

    A revision holds the time of the one before it too, unless that was withdrawn in between.
    """
    withdrawn = defaultdict(list)
    for details, at in shelf.study.events.filter(action="sent_to_arbiter").values_list("details", "at"):
        withdrawn[details["item"]].append(at)
    rulings = shelf.narrow(Ruling.objects.filter(arbiter__isnull=False, seconds__gt=0)).order_by("revision")
    spent = {}
    for item, member, seconds, at in rulings.values_list("item", "arbiter", "seconds", "submitted_at"):
        spent[member, item, sum(bool(at and at > time) for time in withdrawn.get(item, ()))] = seconds
    totals: dict[int, float] = defaultdict(float)
    for (member, _item, _round), seconds in spent.items():
        totals[member] += seconds or 0
    return totals


def declines(study: Study) -> Counter[tuple[int, str]]:
    """(member id, reason) -> items declined. Counted afresh, since a decline changes no kept result."""
    seats = Seat.objects.filter(
        member__in=study.members.values("pk"), role__in=Seat.Role.values, state=Seat.State.DECLINED
    )
    if sealed := study.spec.sealed_splits:
        # Only a dispute reaches an arbiter.
        seats = seats.exclude(role=Seat.Role.ARBITER, item__task__split__in=sealed)
    return Counter(seats.values_list("member", "decline_reason"))
