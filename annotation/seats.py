"""What raters' and arbiters' seats share: finding one, holding it, giving it up, and its draft."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation import sql
from annotation.errors import Conflict
from annotation.models import Document, Item, Member, Rating, Response, Ruling, Seat, Study, Task
from annotation.models.items import EXERCISES
from annotation.rubric.answers import clean_answers
from annotation.work import Work, is_outdated, shown_questions, version_seen

# How long a seat is kept for someone who gives no sign of life. Every saved draft renews it.
HOLD = timedelta(minutes=30)
# `+ 0` keeps the planner on the token's index, and off the one of all a person's seats.
WITH_TEXTS = (
    "FROM annotation_seat s JOIN annotation_item i ON i.id = s.item_id"
    " JOIN annotation_response r ON r.item_id = i.id JOIN annotation_task t ON t.id = i.task_id"
    " LEFT JOIN annotation_document d ON d.id = t.context_id"
    " WHERE s.token = %s AND s.member_id + 0 = %s AND s.role = %s"
)


def hold_until() -> datetime:
    return timezone.now() + HOLD


def seat_of(member: Member, token: str, role: str) -> Seat:
    """The seat that was dealt to this person under this token, with its item and texts."""
    models = {"s": Seat, "i": Item, "r": Response, "t": Task, "d": Document}
    for seat, item, response, task, document in sql.instances(WITH_TEXTS, token, member.pk, role, **models):
        seat.member, seat.item, item.response, item.task, task.context = member, item, response, task, document
        return seat
    raise Http404


def lock_member(member: Member) -> bool:
    """Make one person's requests take turns. Reads their cursor anew, and says if they are still a member."""
    query = 'SELECT active, "cursor" FROM annotation_member WHERE id = %s'
    [(active, member.cursor)] = sql.locking(query, member.pk)
    return bool(active)


@contextmanager
def locked(member: Member, token: str, role: str) -> Iterator[Seat]:
    """A transaction in which nobody else changes the seat or its item."""
    if member.study.state != Study.State.OPEN:
        raise Conflict(_("This study is closed, and takes no more work."), code="closed")
    with transaction.atomic():
        if not lock_member(member):
            raise Http404
        dealt = "SELECT item_id FROM annotation_seat WHERE token = %s AND member_id + 0 = %s"
        sql.locking(f"SELECT 1 FROM annotation_item WHERE id = ({dealt})", token, member.pk)
        yield seat_of(member, token, role)


def label_of(seat: Seat) -> Rating | Ruling | None:
    """What stands submitted from this seat."""
    if seat.state != Seat.State.DONE:
        return None
    if seat.role == Seat.Role.ARBITER:
        rulings = Ruling.objects.filter(item=seat.item_id, current=True)
        return next((ruling for ruling in rulings if ruling.arbiter_id == seat.member_id), None)
    ratings = Rating.objects.filter(item=seat.item_id, current=True).order_by("-pk")
    return next((rating for rating in ratings if rating.rater_id == seat.member_id), None)


def check_revision(label: Rating | Ruling | None, work: Work) -> None:
    if work.revision != (label.revision if label else 0):
        raise Conflict(
            _("You have already submitted this item, perhaps in another tab. That version was kept."),
            code="stale",
        )


def check_rubric(study: Study, work: Work) -> None:
    if is_outdated(work, study):
        raise Conflict(
            _("The researcher has changed the questions or their answers. Please answer this item anew."),
            code="rubric_changed",
        )


def finish(seat: Seat) -> None:
    """The first submission fixes the seat's place in the person's history."""
    at = seat.changed_at if seat.state == Seat.State.DONE else timezone.now()
    done = "state = 'done', held_until = NULL, draft = NULL, changed_at = %s"
    sql.change(f"UPDATE annotation_seat SET {done} WHERE id = %s", at, seat.pk)
    seat.state, seat.draft, seat.changed_at = Seat.State.DONE, None, at


def keep(seat: Seat, work: Work) -> None:
    """Store unfinished work, unless a later draft is there, and renew the hold."""
    if not seat.draft or seat.draft["edited"] <= work.edited:
        answers = clean_answers(shown_questions(seat), work.answers, complete=False)
        seat.draft = msgspec.to_builtins(work) | {
            "answers": answers,
            "rubric_version": version_seen(seat, work),
        }
    if seat.state == Seat.State.HELD:
        seat.held_until = hold_until()
    seat.save(update_fields=["draft", "held_until"])


def save_draft(member: Member, token: str, work: Work, *, role: str = "rater") -> Seat:
    with locked(member, token, role) as seat:
        check_revision(label_of(seat), work)
        check_rubric(member.study, work)
        keep(seat, work)
    return seat


def release(seat: Seat, state: str, reason: str = "") -> None:
    """End a hold, so that someone else gets the seat. The caller has locked the item."""
    if seat.state == Seat.State.HELD and seat.role == Seat.Role.RATER:
        # Cursors pass an item only while it is full, or for those who have had it.
        Item.objects.filter(pk=seat.item_id).exclude(purpose__in=EXERCISES).update(
            returned=Case(When(open_seats=0, then=True), default=F("returned")), open_seats=F("open_seats") + 1
        )
    seat.state, seat.decline_reason, seat.held_until, seat.changed_at = state, reason, None, timezone.now()
    seat.save(update_fields=["state", "decline_reason", "held_until", "changed_at"])


def pass_on(member: Member, token: str, *, role: str = "rater", reason: str = "") -> Seat:
    """Skip an item for later or, with a `Seat.Reason`, decline it for good."""
    with locked(member, token, role) as seat:
        if seat.state == Seat.State.DONE:
            raise Conflict(_("You have already submitted this item."), code="stale")
        if seat.state != Seat.State.DECLINED:
            release(seat, Seat.State.DECLINED if reason else Seat.State.SKIPPED, reason)
    return seat


def expire(seats: QuerySet[Seat]) -> int:
    """End these holds. Their drafts stay, and their work is still taken while a seat is open."""
    held = seats.filter(state=Seat.State.HELD)
    count = 0
    for pk, item_id in sorted(held.values_list("pk", "item"), key=lambda row: row[1]):
        with transaction.atomic():
            sql.locking("SELECT 1 FROM annotation_item WHERE id = %s", item_id)
            for seat in held.filter(pk=pk):
                release(seat, Seat.State.EXPIRED)
                count += 1
    return count


def expire_lapsed(member: Member, role: str) -> int:
    """End the holds that other people in this person's study have let run out."""
    lapsed = Seat.objects.filter(held_until__lt=timezone.now(), member__study=member.study_id, role=role)
    return expire(lapsed.exclude(member=member))


def free_seats(member: Member, role: str | None = None) -> int:
    """Give others the seats of a person who leaves, or loses a role. Save that change first."""
    return expire(member.seats.filter(role__in=[role] if role else Seat.Role.values))
