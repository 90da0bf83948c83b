"""Single-use links: the only way to get an account, join a study or replace a lost password.

A function that makes a link returns its token, which is shown once and never stored. `by` is who
asks; a console command is None.
"""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from itertools import count
from typing import Any, get_args

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.request import split_domain_port
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation import audit, policy
from annotation.errors import Conflict, InputError
from annotation.models import Invitation, Member, Study, User

Kind = Invitation.Kind
LIFETIMES = {Kind.MEMBER: timedelta(days=7), Kind.ADMIN: timedelta(days=1), Kind.PASSWORD: timedelta(days=1)}
ROLES = get_args(policy.Role)
MAX_NAME_LENGTH = 200


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def link(request: HttpRequest, token: str) -> str:
    """The full address to send to the person."""
    local = split_domain_port(request.get_host())[0] in settings.LOOPBACK_HOSTS
    base = settings.PUBLIC_URL or (local and settings.SHARED_URL) or request.build_absolute_uri("/")
    return link_at(base, token)


def link_at(base: str, token: str) -> str:
    return (base or settings.PUBLIC_URL or "http://127.0.0.1:8000").rstrip("/") + reverse("join", args=[token])


def unused() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def pending(study: Study) -> QuerySet[Invitation]:
    return unused().filter(study=study, kind=Kind.MEMBER).order_by("pk")


def issue(kind: Kind, by: User | None, **fields: Any) -> str:
    token = secrets.token_hex(20)
    expires_at = timezone.now() + LIFETIMES[kind]
    Invitation.objects.create(
        kind=kind, token_hash=digest(token), created_by=by, expires_at=expires_at, **fields
    )
    return token


@transaction.atomic
def check_name(name: str, *, required: bool = False) -> None:
    if len(name) > MAX_NAME_LENGTH or not name.isprintable() or (required and not name):
        raise InputError(_("A name is one line of at most %(n)s characters.") % {"n": MAX_NAME_LENGTH})


def invite(study: Study, roles: Iterable[str], *, name: str = "", by: User | None) -> str:
    """Whoever joins under the name of an imported rater takes over that rater's ratings."""
    wanted, name = set(roles), name.strip()
    if not wanted or not wanted <= set(ROLES):
        raise InputError(_("Choose at least one role: rater, arbiter or researcher."))
    check_name(name)
    if name:
        namesake = member_named(study, name)
        if namesake and namesake.user_id:
            raise InputError(
                _("“%(name)s” has already joined. Change their roles, or make them a password link.")
                % {"name": name}
            )
        name = namesake.name if namesake else name
        for earlier in pending(study):
            if folded(earlier.name) == folded(name):
                earlier.delete()
    ordered = [role for role in ROLES if role in wanted]
    audit.record("invited", study=study, user=by, name=name, roles=ordered)
    return issue(Kind.MEMBER, by, study=study, roles=ordered, name=name)


@transaction.atomic
def invite_administrator(*, by: User | None) -> str:
    unused().filter(kind=Kind.ADMIN, created_by=None).delete()
    return issue(Kind.ADMIN, by)


@transaction.atomic
def invite_to_reset(user: User, *, by: User | None, study: Study | None = None) -> str:
    """A link that sets this user's password. `study` is the one whose audit log gets the line."""
    if by and not policy.can_reset_password(by, user):
        raise InputError(
            _("Only an administrator can make a password link for a researcher or a member of other studies.")
        )
    unused().filter(kind=Kind.PASSWORD, user=user).delete()
    audit.record("password_link", study=study, user=by, name=user.name)
    return issue(Kind.PASSWORD, by, user=user)


@transaction.atomic
def revoke(study: Study, pk: int, *, by: User | None) -> None:
    if invitation := pending(study).filter(pk=pk).first():
        audit.record("invitation_revoked", study=study, user=by, name=invitation.name, roles=invitation.roles)
        invitation.delete()


def find(token: str) -> Invitation | None:
    """The invitation, if it is unused and its maker could still make it today."""
    invitation = unused().select_related("study", "user", "created_by").filter(token_hash=digest(token)).first()
    if invitation is None or (by := invitation.created_by) is None:
        return invitation
    if invitation.user:
        allowed = policy.can_reset_password(by, invitation.user)
    elif invitation.study:
        allowed = policy.managed_studies(by).filter(pk=invitation.study.pk).exists()
    else:
        allowed = by.is_admin
    return invitation if allowed and by.is_active else None


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Use the link up, and save `user`: a new account, a signed-in one, or one with a new password."""
    if not unused().filter(pk=invitation.pk).update(used_at=timezone.now()):
        raise Conflict(_("This link has just been used. Ask for a new one."))
    if user.pk is None:
        user.save()
    if invitation.kind == Kind.PASSWORD:
        user.save(update_fields=["password"])
        # Whoever knew the old password may have made one.
        user.api_tokens.all().delete()
        audit.record("password_reset", study=None, user=user)
    elif invitation.study:
        member = enroll(invitation.study, user, invitation.roles, invitation.name)
        audit.record("joined", study=invitation.study, user=user, name=member.name, roles=invitation.roles)
    else:
        user.is_admin = True
        user.save(update_fields=["is_admin"])
        audit.record("administrator_added", study=None, user=user, name=user.name)


def enroll(study: Study, user: User, roles: list[str], name: str) -> Member:
    members = study.members.select_for_update(no_key=True)
    member = members.filter(user=user).first()
    if member and name and folded(member.name) != folded(name):
        raise Conflict(_("You are already in this study, and this link is for someone else."))
    if member is None:
        name = name or free_name(study, user.name)
        namesake = member_named(study, name)
        member = members.get(pk=namesake.pk) if namesake else Member(study=study, name=name)
        if member.user_id:
            raise Conflict(_("Someone has already joined under this name. Ask for a new link."))
    # Neither a removed member's old roles nor an imported rater's come back unasked.
    keeps_roles = member.active and member.user_id is not None
    for role in ROLES:
        setattr(member, f"is_{role}", role in roles or (keeps_roles and getattr(member, f"is_{role}")))
    member.user, member.active = user, True
    member.saw_models |= member.is_researcher
    member.save()
    study.touch()
    return member


def folded(name: str) -> str:
    """In a study's files, names that differ only in case or spacing are one person."""
    return " ".join(name.casefold().split())


def member_named(study: Study, name: str) -> Member | None:
    return next((member for member in study.members.all() if folded(member.name) == folded(name)), None)


def free_name(study: Study, username: str) -> str:
    """Choosing a username must never take over an imported rater, nor a name promised to another."""
    taken = {folded(name) for rows in (study.members, pending(study)) for (name,) in rows.values_list("name")}
    names = (username if number == 1 else f"{username} ({number})" for number in count(1))
    return next(name for name in names if folded(name) not in taken)
