"""Taking a rater's answers: once each, checked against the rubric, and never overwritten."""

from django.utils.translation import gettext as _

from annotation import seating, sql
from annotation.errors import Conflict, InputError
from annotation.models import Item, Member, Rating, Seat, Study
from annotation.models.items import EXERCISES, Purpose
from annotation.policy import sees_models
from annotation.queue import claim
from annotation.seats import check_revision, check_rubric, finish, keep, label_of, locked
from annotation.work import Work, order_of, stored_answers, stored_marks, version_seen


def submit(member: Member, token: str, work: Work) -> Seat:
    """Store a rating or a correction. Sending the same work again changes nothing."""
    with locked(member, token, Seat.Role.RATER) as seat:
        check_rubric(member.study, work)
        rating, standing = rating_of(seat, work), label_of(seat)
        if isinstance(standing, Rating) and content(standing) == content(rating):
            finish(seat)
            return seat
        check_revision(standing, work)
        if reason := why_final(seat):
            raise Conflict(reason, code="final")
        if (
            seat.state in (Seat.State.HELD, Seat.State.DONE)
            or seat.item.purpose in EXERCISES
            or claim(seat.item_id)
        ):
            if isinstance(standing, Rating):
                supersede(standing, rating)
            rating.save(force_insert=True)
            finish(seat)
            count(seat, new=standing is None)
            member.study.touch()
            confirm_rubric(member.study, rating)
            return seat
        keep(seat, work)
    raise Conflict(
        _("The item that you had open went to other raters. Your answers to it are kept, but do not count."),
        code="seat_taken",
    )


def confirm_rubric(study: Study, rating: Rating) -> None:
    """The rubric may have changed since this request read it. Now that the study's row is locked, it cannot."""
    [(version,)] = sql.select("SELECT rubric_version FROM annotation_study WHERE id = %s", study.pk)
    if version != study.rubric_version:
        check_rubric(Study.objects.get(pk=study.pk), Work(rubric_version=rating.rubric_version))


def why_final(seat: Seat) -> str:
    """Why this seat takes no more answers, if it does not."""
    if seat.state == Seat.State.DECLINED:
        return _("You declined this item.")
    if (seat.role, seat.state, seat.item.state) == (Seat.Role.RATER, Seat.State.DONE, Item.State.RULED):
        return _("The arbiter has ruled on this item, so it can no longer be corrected.")
    if seat.state == Seat.State.DONE and seat.item.purpose == Purpose.PRACTICE:
        return _("A practice item is answered once.")
    return ""


def rating_of(seat: Seat, work: Work) -> Rating:
    member = seat.member
    answers = stored_answers(seat, work)
    if work.flagged and not work.note.strip():
        raise InputError(_("Say in the note what you doubt."))
    return Rating(
        item_id=seat.item_id,
        rater_id=member.pk,
        purpose=seat.item.purpose,
        answers=answers,
        note=work.note.strip(),
        flagged=work.flagged,
        marks=stored_marks(seat, work.marks),
        seconds=work.seconds,
        order=order_of(seat),
        unblinded=bool(member.user and sees_models(member.user, member)),
        rubric_version=version_seen(seat, work),
    )


def content(rating: Rating) -> tuple[object, ...]:
    return (rating.answers, rating.note, rating.flagged, rating.marks)


def supersede(old: Rating, new: Rating) -> None:
    Rating.objects.filter(pk=old.pk).update(current=False)
    new.revision, new.purpose = old.revision + 1, old.purpose
    if old.seconds is not None:
        new.seconds = round(old.seconds + (new.seconds or 0), 3)


def count(seat: Seat, *, new: bool) -> None:
    """Bring the locked item in line with its ratings."""
    item = seat.item
    if item.purpose in EXERCISES:
        return
    item.rated += new
    if item.rated >= item.seats:
        # An open or agreed item has no ruling, which spares most submissions a query.
        unruled = item.state in (Item.State.OPEN, Item.State.AGREED)
        ruling = (
            None if unruled else item.rulings.filter(current=True).values_list("answers", flat=True).first()
        )
        query = 'FROM annotation_rating r WHERE r.item_id = %s AND r.purpose = %s AND r."current"'
        votes = [(r.answers, r.flagged) for [r] in sql.instances(query, item.pk, item.purpose, r=Rating)]
        item.state, item.severity = seating.standing(
            seat.member.study.spec,
            item.task.checks,
            votes,
            seats=item.seats,
            ruling=ruling,
            referred=item.referred,
        )
    sql.change(
        "UPDATE annotation_item SET rated = %s, state = %s, severity = %s, votes_version = votes_version + 1"
        " WHERE id = %s",
        *(item.rated, item.state, item.severity, item.pk),
    )
