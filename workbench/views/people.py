"""Inviting people, and changing or ending their part in a study."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from annotation import invitations, members
from annotation.errors import InputError
from annotation.models import Member, Study
from annotation.policy import can_reset_password, researcher_required, user_of

ROLES = {
    "rater": gettext_lazy("Rater"),
    "arbiter": gettext_lazy("Arbiter"),
    "researcher": gettext_lazy("Researcher"),
}
MAX_LINKS = 200


class InviteForm(forms.Form):
    rater = forms.IntegerField(label=gettext_lazy("Raters"), min_value=0, max_value=MAX_LINKS, required=False)
    arbiter = forms.IntegerField(
        label=gettext_lazy("Arbiters"), min_value=0, max_value=MAX_LINKS, required=False
    )
    researcher = forms.IntegerField(
        label=gettext_lazy("Researchers"), min_value=0, max_value=20, required=False
    )

    def roles(self) -> list[str]:
        """A role for each link."""
        return [role for role in ROLES for _link in range(self.cleaned_data[role] or 0)]


def worded(roles: list[str]) -> str:
    return ", ".join(str(ROLES[role]) for role in roles)


@researcher_required
def people(request: HttpRequest, study: Study) -> HttpResponse:
    user, invited = user_of(request), members.invited_roles(study)
    lacking = {role: max(count - invited[role], 0) for role, count in members.shortage(study).items()}
    form = InviteForm(request.POST or None, initial=lacking | {"researcher": 0})
    if form.is_valid():
        if form.roles():
            with transaction.atomic():
                tokens = [(ROLES[role], invitations.invite(study, [role], by=user)) for role in form.roles()]
            return links_page(request, study, tokens)
        form.add_error(None, _("Say how many people to invite."))
    numbers = members.link_numbers(study)
    everyone = study.members.select_related("user").order_by("-active", "name")
    context = {
        "study": study,
        "form": form,
        "members": [(member, worded(members.roles_of(member))) for member in everyone],
        "pending": [(link, numbers.get(link.pk), worded(link.roles)) for link in invitations.pending(study)],
    }
    return render(request, "studio/people.html", context, status=400 if form.errors else 200)


def links_page(
    request: HttpRequest, study: Study, tokens: Sequence[tuple[object, str]], *, password: bool = False
) -> HttpResponse:
    """Links are shown in the reply that made them and never again, since only their hashes are kept."""
    by_pk = members.link_numbers(study)
    numbers = {link.token_hash: by_pk.get(link.pk) for link in invitations.pending(study)}
    links = [(label, numbers.get(invitations.digest(t)), invitations.link(request, t)) for label, t in tokens]
    local = split_domain_port(urlsplit(links[0][2]).netloc)[0] in settings.LOOPBACK_HOSTS
    context = {"study": study, "tab": "people", "links": links, "password": password, "local": local}
    return render(request, "studio/links.html", context)


@researcher_required
@require_POST
def revoke(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    invitations.revoke(study, pk, by=user_of(request))
    messages.success(request, _("The link no longer works."))
    return redirect("people", study.slug)


@researcher_required
def person(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    member, problems = get_object_or_404(study.members.select_related("user"), pk=pk), []
    if request.method == "POST":
        try:
            return act(request, member)
        except InputError as error:
            problems = error.problems
    context = {
        "study": study,
        "tab": "people",
        "member": member,
        "problems": problems,
        "roles": ROLES,
        "held": members.roles_of(member) or ["rater"],
        "can_reset": member.user and can_reset_password(user_of(request), member.user),
    }
    return render(request, "studio/person.html", context, status=400 if problems else 200)


def act(request: HttpRequest, member: Member) -> HttpResponse:
    study, by, action = member.study, user_of(request), request.POST.get("action")
    if member.user is None and action == "rename":
        members.rename(member, request.POST.get("name", ""), by=by)
        messages.success(request, _("Saved."))
        return redirect("people", study.slug)
    if member.user is None:
        token = invitations.invite(study, request.POST.getlist("roles"), name=member.name, by=by)
        return links_page(request, study, [(member.name, token)])
    if action == "password":
        token = invitations.invite_to_reset(member.user, by=by, study=study)
        return links_page(request, study, [(member.name, token)], password=True)
    if action == "replace":
        token = members.replace(member, by=by)
        return links_page(request, study, [(_("In place of %(name)s") % {"name": member.name}, token)])
    if action == "remove":
        members.remove(member, by=by)
        messages.success(request, _("%(name)s was removed. Their ratings stay.") % {"name": member.name})
    else:
        members.set_roles(member, request.POST.getlist("roles"), by=by)
        messages.success(request, _("Saved."))
    return redirect("people", study.slug)
