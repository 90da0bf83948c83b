"""Panels: several judges' verdicts combined into those of one judge, which is validated like any other."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation import jobs
from annotation.bulk import chunks
from annotation.errors import InputError
from annotation.models import Item, Job, Study, User
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Criterion, Scale, Value
from annotation.rubric.spec import StudySpec
from judging.connections import check_name
from judging.judges import known_family, save_version
from judging.loading import judges_of
from judging.models import Judge, Status, Verdict
from judging.verdicts import Showings, by_item, save_verdicts

RULES = {
    "majority": gettext_lazy("Majority; on a scale, the median"),
    "mean": gettext_lazy("Mean on a scale; majority elsewhere"),
}
# Judges this many points apart on a scale disagree. On other criteria, any difference counts.
GAP = 2
# The status of a panel whose judges all answered, with no majority on any question.
UNDECIDED = "undecided"


def save_panel(
    study: Study, name: str, members: Sequence[int], rule: str, *, user: User | None, wait: bool = False
) -> Judge:
    check_name(name)
    judges = list(judges_of(study).filter(pk__in=members))
    if len(judges) < 2 or len(judges) < len(set(members)) or any(judge.record.panel for judge in judges):
        raise InputError(_("A panel takes two or more of this study’s judges, and no other panel."))
    if rule not in RULES:
        raise InputError(_("A panel combines its judges by majority or by mean."))
    settings = {"members": [judge.pk for judge in judges], "rule": rule}
    panel = save_version(study, name, Judge.Kind.PANEL, shared_family(judges), settings, user=user)
    update_panel(panel, user=user, wait=wait)
    return panel


def shared_family(members: Iterable[Judge]) -> str:
    """Always stated outright, or a panel called "GPT and Claude" would be taken for one of them."""
    families = set(map(known_family, members))
    return (families.pop() if len(families) == 1 else "") or "unknown"


def update_panel(panel: Judge, *, user: User | None, wait: bool = False) -> None:
    if jobs.is_large(panel.study.item_count) and not wait:
        jobs.enqueue(refresh_job, study=panel.study, user=user, panel=panel.pk)
    else:
        refresh_panel(panel)


def refresh_job(job: Job) -> None:
    refresh_panel(Judge.objects.get(pk=job.arguments["panel"]))


def panels_with(judge: Judge) -> list[Judge]:
    panels = Judge.objects.filter(study=judge.study_id, kind=Judge.Kind.PANEL)
    return [panel for panel in panels if judge.pk in panel.settings["members"]]


def ballots(said: Sequence[Showings]) -> Iterator[tuple[tuple[int, str], list[Answers | None]]]:
    """Each repeat and order that every judge has been asked, with their answers.

    A verdict whose order is unknown stands beside both of the others' orders.
    """
    keys = {key for showings in said for key in showings}
    for repeat, order in sorted(keys):
        if not order and keys & {(repeat, "ab"), (repeat, "ba")}:
            continue
        own = [(repeat, order) if (repeat, order) in showings else (repeat, "") for showings in said]
        if all(key in showings for key, showings in zip(own, said, strict=True)):
            yield (repeat, order), [showings[key] for key, showings in zip(own, said, strict=True)]


def votes_in(spec: StudySpec, ballot: Sequence[Answers | None]) -> Iterator[tuple[str, Criterion, list[Value]]]:
    given = [answers for answers in ballot if answers]
    for field in dict.fromkeys(field for answers in given for field in answers):
        yield field, spec.criterion(field.partition(".")[0]), [a[field] for a in given if field in a]


def combine(criterion: Criterion, votes: Sequence[Value], seats: int, rule: str) -> Value | None:
    """The panel's answer. Where a judge gave none, only an answer that it could not have changed stands."""
    if isinstance(criterion, Scale) and len(votes) == seats:
        if rule == "majority":
            return criterion.consensus(votes)
        mean = fmean(map(criterion.point, votes))
        return dict(zip(criterion.points, criterion.values, strict=True)).get(mean, mean)
    if isinstance(criterion, Scale) and rule == "mean":
        return None
    return next((value for value, count in Counter(votes).items() if 2 * count > seats), None)


def refresh_panel(panel: Judge) -> None:
    """Combine the members' verdicts as they now stand, and note how often the members agree."""
    study = Study.objects.get(pk=panel.study_id)
    spec, members, rule = study.spec, panel.settings["members"], panel.settings["rule"]
    sealed = set(Item.objects.of(study).filter(task__split__in=spec.sealed_splits).values_list("pk", flat=True))
    tally: dict[str, Counter[str]] = {criterion.key: Counter() for criterion in spec.criteria}
    rows: list[tuple[int, int, str, str, Answers]] = []
    published = Verdict.objects.filter(Q(batch=None) | Q(batch__published=True))
    for item_id, (stored, *said) in by_item(published, [panel.pk, *members]):
        for (repeat, order), ballot in ballots(said):
            answers = {}
            for field, criterion, votes in votes_in(spec, ballot):
                if (answer := combine(criterion, votes, len(members), rule)) is not None:
                    answers[field] = answer
                if len(votes) == len(members) and item_id not in sealed:
                    apart = criterion.far_apart(votes, GAP)
                    tally[criterion.key].update(n=1, exact=len(set(votes)) == 1, apart=apart)
            status = Status.OK if answers else Status.FAILED if None in ballot else UNDECIDED
            if not answers or answers != stored.get((repeat, order)):
                rows.append((item_id, repeat, order, status, answers))
    for group in chunks(rows, 500):
        save_verdicts(
            [Verdict(judge=panel, item_id=i, repeat=r, order=o, status=s, answers=a) for i, r, o, s, a in group]
        )
    with transaction.atomic():
        panel.settings["agreement"] = {"sealed": list(spec.sealed_splits), "criteria": tally}
        panel.family = shared_family(judges_of(study).filter(pk__in=members))
        panel.save(update_fields=["settings", "family"])
        study.touch()


def agreement_of(panel: Judge) -> list[dict[str, Any]]:
    """For each criterion: answers that every judge gave, the share that are equal, and how many are apart."""
    spec, kept = panel.study.spec, panel.settings.get("agreement")
    if not kept or not set(spec.sealed_splits) <= set(kept["sealed"]):
        return []
    return [
        {
            "criterion": c.key,
            "name": c.name,
            "n": t["n"],
            "exact": t["exact"] / t["n"],
            "apart": int(t["apart"]),
        }
        for c in spec.criteria
        if (t := kept["criteria"].get(c.key))
    ]
