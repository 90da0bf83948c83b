"""The first page of every role."""

from typing import NamedTuple

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation import policy
from annotation.blinding import blind_spec
from annotation.models import Study, User
from annotation.progress import Progress, progress_of


class Desk(NamedTuple):
    """A rater's or arbiter's way into a study. It must not hold the study, whose slug may name a model."""

    title: str
    label: str
    url: str
    open: bool
    progress: Progress


def desks_of(user: User) -> list[Desk]:
    members = user.memberships.filter(active=True, study__ready=True).exclude(study__state=Study.State.ARCHIVED)
    desks = []
    for member in members.select_related("study").order_by("-pk"):
        study = member.study
        ways = (
            (member.is_rater, "rater", _("Rate"), "rate"),
            (member.is_arbiter, "arbiter", _("Settle disputes"), "arbitrate"),
        )
        desks += [
            Desk(
                blind_spec(study).title,
                label,
                reverse(name, args=[study.code]),
                study.state == Study.State.OPEN,
                progress_of(member, role),
            )
            for held, role, label, name in ways
            if held
        ]
    return desks


@login_required
def home(request: HttpRequest) -> HttpResponse:
    user = policy.user_of(request)
    studies, desks = list(policy.managed_studies(user).order_by("-pk")), desks_of(user)
    manages = user.is_admin or bool(studies)
    if not manages and len(urls := [desk.url for desk in desks if desk.open]) == 1:
        return redirect(urls[0])
    context = {
        "manages": manages,
        "desks": desks,
        "studies": [study for study in studies if study.state != Study.State.ARCHIVED],
        "archived": [study for study in studies if study.state == Study.State.ARCHIVED],
    }
    return render(request, "studio/home.html", context)
