"""How a study is going, and what to do next."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from agreement.reports import study_report
from annotation.jobs import path_of
from annotation.models import Job, Ruling, Seat, Study
from annotation.policy import researcher_required
from annotation.studies import reseat_job
from workbench.creating import copy_items
from workbench.progress import Effort, StudyProgress, declines, study_progress
from workbench.steps import next_steps

if TYPE_CHECKING:
    from agreement.report.schema import Report

# Jobs that have no page of their own.
BACKGROUND = {
    path_of(copy_items): _("The responses are being copied."),
    path_of(reseat_job): _("The new rules are being applied to the items."),
}


@researcher_required
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    last = {job.function: job for job in study.jobs.filter(function__in=BACKGROUND).order_by("pk")}
    background = [(BACKGROUND[name], job) for name, job in last.items() if job.state != Job.State.DONE]
    context: dict[str, Any] = {"study": study, "background": background}
    if study.item_count:
        counted, reported = study_progress(study), study_report(study)
        context["progress"] = counted.value
        context["kept"] = counted if counted.stale or counted.building or counted.problems else reported
        context |= work_of(study, counted.value) if counted.value else {}
        context |= agreement_of(study, reported.value) if reported.value else {}
    context["steps"] = next_steps(study, context.get("progress"))
    return render(request, "studio/dashboard.html", context)


def work_of(study: Study, progress: StudyProgress) -> dict[str, Any]:
    by_person, by_reason = Counter[int](), Counter[str]()
    for (member, reason), count in declines(study).items():
        by_person[member] += count
        by_reason[str(Seat.Reason(reason).label)] += count
    people = [
        (member, progress.people.get(member.pk, Effort()), by_person[member.pk])
        for member in study.members.order_by("-active", "name")
        if member.pk in progress.people or (member.active and (member.is_rater or member.is_arbiter))
    ]
    return {
        "people": people,
        "most": max((work.ratings for _member, work, _declined in people), default=0),
        "has_gold": any(work.gold_answers for work in progress.people.values()),
        "causes": [(cause, Ruling.Cause(cause).label, count) for cause, count in progress.causes.items()],
        "declines": by_reason.most_common(),
    }


def agreement_of(study: Study, report: "Report") -> dict[str, Any]:
    from agreement.rendering.decisions import DECISIONS, TONES
    from agreement.rendering.numbers import figure

    rows = [
        (study.spec.criterion(key).name, figure(part.raters.alpha), figure(part.raters.percent, "share"))
        for key, part in report.criteria.items()
    ]
    judges = [
        (label, TONES[decision], names)
        for decision, label in DECISIONS.items()
        if (names := [name for name, judge in report.judges.items() if judge.decision == decision])
    ]
    return {"agreement": rows if report.counts.ratings else [], "judges": judges}
