"""Sending to people the items that a judge or a panel could not settle."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation import audit, jobs, seating
from annotation.errors import InputError
from annotation.loading import Shelf
from annotation.models import Job, User
from annotation.rubric.answers import Answers
from annotation.rubric.spec import StudySpec
from annotation.studies import change_settings
from judging.loading import verdicts_of
from judging.models import Judge
from judging.panels import GAP, ballots, votes_in
from judging.verdicts import Showings, by_item

REASONS = {
    "apart": gettext_lazy("The judges disagree; on a scale, by two points or more"),
    "no_verdict": gettext_lazy("A judge gave no answer"),
    "defect": gettext_lazy("A judge found a defect, failed a check or gave the lowest score"),
}


@dataclass(frozen=True)
class Sent:
    """Of the picked items, those not sent were in the raters' queue already, or are rated."""

    picked: int
    sent: int


def reasons_of(spec: StudySpec, said: Sequence[Showings]) -> Iterator[str]:
    verdicts: list[Answers | None] = [answers for showings in said for answers in showings.values()]
    if None in verdicts:
        yield "no_verdict"
    if any(criterion.worst in votes for _field, criterion, votes in votes_in(spec, verdicts)):
        yield "defect"
    for _showing, ballot in ballots(said) if len(said) > 1 else ():
        if any(criterion.far_apart(votes, GAP) for _field, criterion, votes in votes_in(spec, ballot)):
            yield "apart"


def pick(judge: Judge, reasons: Sequence[str]) -> list[int]:
    """A sealed split is left out: the queue would give its verdicts away."""
    members = judge.settings["members"] if judge.kind == Judge.Kind.PANEL else [judge.pk]
    spec, verdicts = judge.study.spec, verdicts_of(Shelf(judge.study, texts=False))
    return [pk for pk, said in by_item(verdicts, members) if any(r in reasons for r in reasons_of(spec, said))]


def send_picked(judge: Judge, reasons: Sequence[str], *, user: User | None, only: bool = False) -> Sent | None:
    """Queue the picked items for a second look. In a large study a job does it, and this returns None.

    In a study where people rate everything, they are queued already. With `only`, the rest leave the queue.
    """
    if not reasons or not set(reasons) <= REASONS.keys():
        raise InputError(_("Choose at least one reason to pick an item."))
    if not jobs.is_large(judge.study.item_count):
        return send(judge, reasons, user=user, only=only)
    jobs.enqueue(send_job, study=judge.study, user=user, judge=judge.pk, reasons=list(reasons), only=only)
    return None


def send_job(job: Job) -> dict[str, int]:
    judge = Judge.objects.get(pk=job.arguments["judge"])
    return asdict(send(judge, job.arguments["reasons"], user=job.user, only=job.arguments["only"]))


def send(judge: Judge, reasons: Sequence[str], *, user: User | None, only: bool) -> Sent:
    study, picked = judge.study, pick(judge, reasons)
    if only and picked:
        change_settings(study, user=user, rate_all=False)
        seating.requeue(study)
    sent = Sent(len(picked), seating.send_to_people(study, picked))
    audit.record("sent_to_people", study=study, user=user, name=judge.name, **asdict(sent))
    return sent
