"""The demo's front door: the visitor takes a role with one click."""

import threading

from django.contrib import messages
from django.contrib.auth.hashers import make_password
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from annotation.accounts.sessions import sign_in
from annotation.deleting import delete_study
from annotation.invitations import ROLES
from annotation.models import Study, User
from judging.storing import store_study
from workbench.demo.study import demo_study

# A rubric is written in one language, so each language has a study of its own.
SLUGS = {"en": "demo", "ru": "demo-ru"}
building = threading.Lock()


def study_in(language: str) -> Study:
    """The demo study, made on first use and kept between runs."""
    with building:
        stored = Study.objects.filter(slug=SLUGS[language], ready=True)
        if not stored.exists():
            store_study(SLUGS[language], demo_study(language))
        return stored.get()


def visitor(study: Study, role: str) -> User:
    """An account with no password and one role, whatever the visitor has since done to it."""
    user, _created = User.objects.get_or_create(username=role, defaults={"password": make_password(None)})
    roles = {f"is_{name}": name == role for name in ROLES}
    study.members.update_or_create(user=user, defaults={"name": f"Visitor ({role})", "active": True, **roles})
    return user


def choose_role(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "demo.html")
    if "restart" in request.POST:
        for study in Study.objects.filter(slug__in=SLUGS.values()):
            delete_study(study, confirmation=study.slug, user=None)
        messages.success(request, _("The demo is as it was at the start."))
        return redirect("demo")
    if (role := request.POST.get("role", "")) not in ROLES:
        raise Http404
    study = study_in(request.LANGUAGE_CODE)
    sign_in(request, visitor(study, role))
    if role == "researcher":
        return redirect("report", study.slug)
    return redirect("rate" if role == "rater" else "arbitrate", study.code)
