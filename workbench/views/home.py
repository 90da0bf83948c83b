"""The first page of every role."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation import policy
from annotation.blinding import blind_spec
from annotation.desk.pages import PAGE_NAMES
from annotation.models import Study, User
from annotation.progress import Progress, progress_of


class Desk(NamedTuple):
    """A rater's or arbiter's way into a study. It must not hold the study, whose slug may name a model."""

    title: str
    label: str
    url: str
    open: bool
    # Counted only if the page is drawn: someone with one desk is sent straight to it.
    progress: Callable[[], Progress]


def desks_of(user: User) -> list[Desk]:
    members = user.memberships.filter(active=True, study__ready=True).exclude(study__state=Study.State.ARCHIVED)
    desks, labels = [], {"rater": _("Rate"), "arbiter": _("Settle disputes")}
    for member in members.select_related("study").order_by("-pk"):
        study = member.study
        desks += [
            Desk(
                blind_spec(study).title,
                labels[role],
                reverse(name, args=[study.code]),
                study.state == Study.State.OPEN,
                partial(progress_of, member, role),
            )
            for role, name in PAGE_NAMES.items()
            if getattr(member, f"is_{role}")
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
