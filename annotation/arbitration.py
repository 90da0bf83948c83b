"""Dealing disputes to arbiters, the worst first, and taking their rulings."""

from hashlib import sha256

from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation import audit, seating, sql
from annotation.errors import Conflict, InputError
from annotation.models import Item, Member, Rating, Ruling, Seat, Study, User
from annotation.models.items import EXERCISES
from annotation.models.studies import new_token
from annotation.policy import sees_models
from annotation.queue import OWN_SEAT, PUBLISHED, Taken, random
from annotation.rubric.answers import Answers, clean_answers
from annotation.rubric.outcome import disputed_questions, final_answers
from annotation.seats import (
    check_revision,
    expire,
    expire_lapsed,
    finish,
    hold_until,
    keep,
    label_of,
    lock_member,
    locked,
    seat_of,
)
from annotation.work import Work, order_of, questions_of, stored_answers, version_seen

ARBITER = Seat.Role.ARBITER
HELD = "(SELECT s.id FROM annotation_seat s WHERE s.item_id = i.id AND s.role = 'arbiter' AND s.state = 'held')"
DISPUTES = f"FROM annotation_item i WHERE i.study_id = %s AND i.state = 'disputed' AND {PUBLISHED}"
# Someone who was dealt the item as a rater and let it go unanswered may still arbitrate it.
OWN_STATE = f"COALESCE((SELECT s.role || ' ' || s.state {OWN_SEAT}), 'none')"
MAY_RULE = f"{OWN_STATE} IN ('none', 'rater skipped', 'rater expired', 'arbiter expired')"
FREE = f"SELECT i.id {DISPUTES} AND {HELD} IS NULL AND {MAY_RULE}"
WORST = f"{FREE} ORDER BY i.severity DESC, i.position LIMIT 1"
SKIPPED = (
    "SELECT i.id, o.token FROM annotation_seat o JOIN annotation_item i ON i.id = o.item_id"
    " WHERE o.member_id = %s AND o.role = 'arbiter' AND o.state = 'skipped'"
    f" AND i.state = 'disputed' AND {HELD} IS NULL ORDER BY o.changed_at"
)


def deal_dispute(member: Member, *, but: str = "") -> Seat | None:
    """The dispute that this arbiter holds, or the worst free one. `but` is the token of one just skipped."""
    if member.study.state != Study.State.OPEN:
        return None
    held = member.seats.filter(role=ARBITER, state=Seat.State.HELD)
    # A rater's correction may have ended the dispute.
    expire(held.exclude(item__state=Item.State.DISPUTED))
    expire_lapsed(member, ARBITER)
    while True:
        try:
            with transaction.atomic():
                if not lock_member(member):
                    return None
                held.update(held_until=hold_until())
                token = held.values_list("token", flat=True).first() or take_dispute(member, but)
        except Taken:
            continue
        return seat_of(member, token, ARBITER) if token else None


def take_dispute(member: Member, but: str) -> str | None:
    found = sql.select(WORST, member.study_id, member.pk) or [
        row for row in sql.select(SKIPPED + " LIMIT 2", member.pk) if row[1] != but
    ]
    if not found:
        return None
    item = Item.objects.select_for_update(no_key=True).get(pk=found[0][0])
    if not is_free(item):
        raise Taken
    own = (seat for seat in Seat.objects.filter(item=item) if seat.member_id == member.pk)
    seat = next(own, Seat(item=item, member=member))
    if seat.role != ARBITER or not seat.token:
        seat.token, seat.draft, seat.swapped = new_token(), None, bool(item.model_b) and random.random() < 0.5
    seat.role, seat.state, seat.held_until, seat.changed_at = (
        ARBITER,
        Seat.State.HELD,
        hold_until(),
        timezone.now(),
    )
    seat.save()
    return seat.token


def is_free(item: Item) -> bool:
    holders = Seat.objects.filter(item=item, role=ARBITER, state=Seat.State.HELD)
    return item.state == Item.State.DISPUTED and not holders.exists()


def votes_for(seat: Seat) -> list[Rating]:
    """The item's ratings, in an order that is this seat's own and says nothing of who or when."""
    ratings = Rating.objects.filter(item=seat.item_id, purpose=seat.item.purpose, current=True)
    return sorted(ratings, key=lambda rating: sha256(f"{seat.token} {rating.rater_id}".encode()).digest())


def undisputed(seat: Seat, votes: list[Rating]) -> Answers:
    """The answers on which the raters agree enough, as stored."""
    questions, ratings = questions_of(seat), [vote.answers for vote in votes]
    disputed = disputed_questions(questions, ratings, seat.member.study.spec.arbitration)
    return final_answers([q for q in questions if q not in disputed], ratings, ruling=None, agreed=True)


def ruled_earlier(seat: Seat) -> Answers:
    """An imported ruling that left a dispute open."""
    if seat.item.state != Item.State.DISPUTED:
        return {}
    return seat.item.rulings.filter(current=True).values_list("answers", flat=True).first() or {}


def rule(member: Member, token: str, work: Work) -> Seat:
    """Store a ruling or its revision. A question that is not in dispute may be left out."""
    with locked(member, token, ARBITER) as seat:
        answers = (
            undisputed(seat, votes_for(seat)) | ruled_earlier(seat) | stored_answers(seat, work, complete=False)
        )
        standing = label_of(seat)
        said = (answers, work.note.strip(), work.cause)
        if isinstance(standing, Ruling) and (standing.answers, standing.note, standing.cause) == said:
            finish(seat)
            return seat
        check_revision(standing, work)
        refusal = why_refused(seat, work, revising=standing is not None)
        if refusal is None:
            seconds = round((standing.seconds or 0) + (work.seconds or 0), 3) if standing else work.seconds
            store(seat, clean_answers(questions_of(seat), answers), work, seconds)
            return seat
        keep(seat, work)
    raise refusal


def why_refused(seat: Seat, work: Work, *, revising: bool) -> Conflict | None:
    if work.votes_version is None:
        raise InputError(_("Send the votes_version that came with the dispute."))
    if seat.state == Seat.State.DECLINED:
        return Conflict(_("You declined this item."), code="final")
    if not revising and seat.item.state not in (Item.State.DISPUTED, Item.State.RULED):
        return Conflict(
            _("The item that you had open is no longer in dispute: its ratings changed."), code="settled"
        )
    if not revising and not (
        seat.item.state == Item.State.DISPUTED if seat.state == Seat.State.HELD else is_free(seat.item)
    ):
        return Conflict(
            _("The dispute that you had open went to another arbiter, or got an imported label."),
            code="seat_taken",
        )
    if work.votes_version != seat.item.votes_version:
        return Conflict(
            _("A rating changed while you were looking. Check the votes, then submit again."),
            code="votes_changed",
        )
    return None


def store(seat: Seat, answers: Answers, work: Work, seconds: float | None) -> None:
    member, item = seat.member, seat.item
    rulings = Ruling.objects.filter(item=item)
    revision = (rulings.aggregate(last=Max("revision"))["last"] or 0) + 1
    rulings.update(current=False)
    Ruling.objects.create(
        item=item,
        arbiter=member,
        revision=revision,
        answers=answers,
        note=work.note.strip(),
        cause=work.cause,
        seconds=seconds,
        order=order_of(seat),
        unblinded=bool(member.user and sees_models(member.user, member)),
        rubric_version=version_seen(seat, work),
    )
    Item.objects.filter(pk=item.pk).update(state=Item.State.RULED, severity=0)
    finish(seat)
    audit.record("ruled", study=member.study, user=member.user, item=item.pk, revision=revision)
    member.study.touch()


def send_to_arbiter(study: Study, item_id: int, *, user: User | None) -> None:
    """Put a fully rated or ruled item before an arbiter. Its ruling is withdrawn, and stays on record."""
    with transaction.atomic():
        item = item_to_send(study, item_id)
        if item.rated < item.seats:
            raise Conflict(_("This item is still being rated. An arbiter can have it once its seats are full."))
        Ruling.objects.filter(item=item).update(current=False)
        Seat.objects.filter(item=item, role=ARBITER, state=Seat.State.DONE).update(state=Seat.State.EXPIRED)
        Item.objects.filter(pk=item.pk).update(referred=True)
        seating.settle(study, [item.pk])
        audit.record("sent_to_arbiter", study=study, user=user, item=item.pk)
        study.touch()


def send_to_rater(study: Study, item_id: int, *, user: User | None) -> None:
    """Give an item one more seat, for a rater who has not had it. A ruling on it stands."""
    with transaction.atomic():
        item = item_to_send(study, item_id)
        if not item.queued:
            raise Conflict(_("This item is not in the raters’ queue."))
        Item.objects.filter(pk=item.pk).update(
            seats=F("seats") + 1, open_seats=F("open_seats") + 1, returned=True
        )
        seating.settle(study, [item.pk])
        audit.record("sent_to_rater", study=study, user=user, item=item.pk)
        study.touch()


def item_to_send(study: Study, item_id: int) -> Item:
    item = Item.objects.unsealed(study).select_for_update(of=["self"], no_key=True).filter(pk=item_id).first()
    if item is None or item.purpose in EXERCISES or item.failure:
        raise InputError(_("This item cannot be sent back."))
    return item
