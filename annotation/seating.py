"""Which items wait for raters, how many seats they have, and what state their ratings put them in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Case, Exists, F, Max, OuterRef, Q, When
from django.db.models.functions import Greatest

from annotation.bulk import chunks, stream
from annotation.loading import checks_of, decode
from annotation.models import Item, Member, Rating, Ruling, SampleItem, Study
from annotation.models.items import EXERCISES, ItemQuerySet, Purpose
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Check
from annotation.rubric.outcome import severity
from annotation.rubric.spec import StudySpec

# Items per transaction: SQLite has one writer, and raters wait while it is someone else.
CHUNK = 500


def standing(
    spec: StudySpec,
    checks: Sequence[Check],
    votes: Sequence[tuple[Answers, bool]],
    *,
    seats: int,
    ruling: Answers | None,
    referred: bool = False,
) -> tuple[str, float]:
    """An item's state and severity, from its seated ratings as (answers, flagged).

    An imported ruling may leave questions out, and settles no dispute about those.
    """
    if len(votes) < seats:
        return (Item.State.OPEN if ruling is None else Item.State.RULED).value, 0
    ratings, flags = zip(*votes, strict=True)
    questions = [question for question in spec.questions(checks) if question.field not in (ruling or ())]
    flagged = ruling is None and (referred or any(flags))
    gravity = severity(questions, ratings, spec.arbitration, flagged=flagged)
    calm = Item.State.AGREED if ruling is None else Item.State.RULED
    return (Item.State.DISPUTED if gravity else calm).value, gravity


def is_settled(state: str, *, rated: int, seats: int) -> bool:
    """Whether the raters' consensus is final."""
    return rated >= seats and state in (Item.State.AGREED, Item.State.RULED)


def settle(study: Study, item_ids: Iterable[int]) -> None:
    """Bring these items' states in line with their ratings, rulings and seats, and the dispute rule."""
    for ids in chunks(item_ids, CHUNK):
        with transaction.atomic():
            for (state, gravity), changed in unsettled(study, ids).items():
                Item.objects.filter(pk__in=changed).update(state=state, severity=gravity)


def unsettled(study: Study, ids: Sequence[int]) -> dict[tuple[str, float], list[int]]:
    """Lock these items, and group those that are out of line by the state and severity that they need."""
    locked = Item.objects.filter(pk__in=ids).select_for_update(of=["self"], no_key=True).order_by("pk")
    items = list(stream(locked, "pk purpose seats referred task__checklist state severity"))
    votes = defaultdict(list)
    for row in stream(Rating.objects.filter(item__in=ids, current=True), "item purpose answers flagged"):
        votes[row[:2]].append((decode(row[2]), bool(row[3])))
    rulings = dict(Ruling.objects.filter(item__in=ids, current=True).values_list("item", "answers"))
    changes = defaultdict(list)
    for pk, purpose, seats, referred, checklist, *old in items:
        if purpose not in EXERCISES:
            checks, seated = checks_of(checklist), votes[pk, purpose]
            new = standing(
                study.spec, checks, seated, seats=seats, ruling=rulings.get(pk), referred=bool(referred)
            )
            if new != tuple(old):
                changes[new].append(pk)
    return changes


def ratable(study: Study) -> ItemQuerySet:
    return Item.objects.of(study).filter(failure="").exclude(purpose__in=EXERCISES)


def ids_of(items: ItemQuerySet) -> list[int]:
    return list(items.order_by("pk").values_list("pk", flat=True))


def queue_floor(study: Study) -> float:
    """Where new items start in the queue, so that they mix with the items that are still to come.

    Behind the raters' cursors they would come as one run, and a file often holds one model.
    """
    cursor = study.members.filter(active=True, cursor__lt=1).aggregate(at=Max("cursor"))["at"]
    return min(cursor or 0, 0.99)


def rewind(study: Study, position: float = 0) -> None:
    """Have every rater look at the queue again from `position`. Call it once the items are open.

    No cursor is filtered out, so this waits for a deal that is under way and has not seen them.
    """
    with transaction.atomic():
        list(study.members.select_for_update(no_key=True).order_by("pk").values_list("pk"))
        Member.objects.filter(study=study, cursor__gt=position).update(cursor=position)


def resize(study: Study) -> None:
    """Apply the study's `raters_per_item` and dispute rule to its items.

    No taken seat is removed, and no seat of an item that was sent to one more rater.
    """
    sent = {event.details["item"] for event in study.events.filter(action="sent_to_rater")}
    for ids in chunks(ids_of(Item.objects.of(study).exclude(purpose__in=EXERCISES)), CHUNK):
        kept = Case(When(pk__in=sent.intersection(ids), then="seats"), default=F("seats") - F("open_seats"))
        seats = Greatest(kept, study.spec.raters_per_item)
        with transaction.atomic():
            Item.objects.filter(pk__in=ids).update(seats=seats, open_seats=F("open_seats") + seats - F("seats"))
            settle(study, ids)
    rewind(study)
    study.touch()


def requeue(study: Study) -> None:
    """Queue the sampled items and those sent to people; with no sample and `rate_all`, every item."""
    items = ratable(study)
    sampled = Q(Exists(SampleItem.objects.filter(item=OuterRef("pk"), selected=True)))
    # A sample needs independent ratings, so an item that had a second look starts anew if it is drawn.
    redrawn = ids_of(items.filter(sampled, purpose=Purpose.SECOND_LOOK))
    for ids in chunks(redrawn, CHUNK):
        with transaction.atomic():
            fresh = {"purpose": Purpose.INDEPENDENT, "open_seats": F("open_seats") + F("rated"), "rated": 0}
            Item.objects.filter(pk__in=ids).update(**fresh)
            settle(study, ids)
    wanted = Q(pk__isnull=False) if rates_everything(study) else sampled | Q(purpose=Purpose.SECOND_LOOK)
    for queued, changed in (
        (True, items.filter(wanted, queued=False)),
        (False, items.filter(~wanted, queued=True)),
    ):
        for ids in chunks(ids_of(changed), 4 * CHUNK):
            Item.objects.filter(pk__in=ids).update(queued=queued)
    rewind(study)
    study.touch()


def rates_everything(study: Study) -> bool:
    return study.spec.rate_all and not study.samples.exists()


def send_to_people(study: Study, item_ids: Iterable[int]) -> int:
    """Queue picked items for a second look, and say how many were not in the queue already.

    Their ratings stay out of every estimate that needs a random sample.
    """
    idle = ratable(study).filter(queued=False, open_seats=F("seats")).exclude(state=Item.State.RULED)
    sent = sum(
        idle.filter(pk__in=ids).update(queued=True, purpose=Purpose.SECOND_LOOK)
        for ids in chunks(item_ids, CHUNK)
    )
    rewind(study)
    study.touch()
    return sent
