"""The page behind a single-use link. Only a POST uses the link up: messengers open links to preview them."""

from axes.utils import reset as forget_failures
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from annotation import invitations
from annotation.accounts.forms import NewAccountForm, NewPasswordForm
from annotation.accounts.sessions import sign_in
from annotation.desk.pages import PAGE_NAMES
from annotation.errors import Conflict
from annotation.models import User
from annotation.policy import user_of


def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find(token)
    if invitation is None:
        return render(request, "accounts/spent.html", status=410)
    posted = request.POST if request.method == "POST" else None
    form: NewAccountForm | NewPasswordForm | None = None
    if invitation.user:
        form = NewPasswordForm(invitation.user, posted)
    elif not request.user.is_authenticated:
        form = NewAccountForm(posted, instance=User(language=request.LANGUAGE_CODE))
    if posted is None or (form and not form.is_valid()):
        # The study's slug and title may name the models, so the page shows neither.
        shown = {field: getattr(invitation, field) for field in ("kind", "roles", "name", "created_by")}
        return render(request, "accounts/join.html", {"form": form, "owner": invitation.user, **shown})
    user = form.save(commit=False) if form else user_of(request)
    try:
        invitations.accept(invitation, user)
    except IntegrityError as error:
        raise Conflict(_("Someone has just taken this name. Open the link again.")) from error
    if form:
        forget_failures(username=user.username)
        sign_in(request, user)
    if invitation.study and not form and invitation.roles in (["rater"], ["arbiter"]):
        # Their first page may list other studies.
        return redirect(PAGE_NAMES[invitation.roles[0]], invitation.study.code)
    return redirect("home")
