"""The administrator's page: every account, password links, and more administrators."""

from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from annotation import audit, invitations
from annotation.errors import InputError
from annotation.models import User
from annotation.policy import admin_required, user_of

CHANGES = {
    "account_disabled": {"is_active": False},
    "account_enabled": {"is_active": True},
    "administrator_removed": {"is_admin": False},
}


@transaction.atomic
def change_account(user: User, action: str, *, by: User) -> None:
    admins = User.objects.select_for_update(no_key=True).filter(is_admin=True, is_active=True).order_by("pk")
    # Two administrators who remove each other at once must not leave none.
    if user == by or by not in admins:
        raise InputError(_("Only another administrator can change your account."))
    User.objects.filter(pk=user.pk).update(**CHANGES[action])
    audit.record(action, study=None, user=by, name=user.name)


@admin_required
def accounts(request: HttpRequest) -> HttpResponse:
    admin, action = user_of(request), request.POST.get("action", "")
    token = owner = None
    if action == "invite":
        token = invitations.invite_administrator(by=admin)
    elif action == "password" or action in CHANGES:
        owner = get_object_or_404(User, username=request.POST.get("username", ""))
        if action in CHANGES:
            change_account(owner, action, by=admin)
            return redirect("accounts")
        token = invitations.invite_to_reset(owner, by=admin)
    people = User.objects.annotate(studies=Count("memberships", filter=Q(memberships__active=True)))
    context = {
        "people": people.order_by("-is_active", "-is_admin", "username"),
        "link": token and invitations.link(request, token),
        "owner": owner,
    }
    return render(request, "accounts/all.html", context)
