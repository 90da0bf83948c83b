"""Who may do what. Pages and the API both ask here. What a person may not see is a 404."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation import sql
from annotation.models import Member, Study, User

Role = Literal["rater", "arbiter", "researcher"]
View = Callable[..., HttpResponseBase]


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise Http404
    return request.user


def managed_studies(user: User) -> QuerySet[Study]:
    """The studies in which this person sees model names, labels and settings."""
    studies = Study.objects.filter(ready=True)
    if user.is_admin:
        return studies
    return studies.filter(members__user=user, members__active=True, members__is_researcher=True)


def managed_study(user: User, slug: str) -> Study:
    return get_object_or_404(managed_studies(user), slug=slug)


def membership(user: User, code: str, role: Role) -> Member:
    query = (
        "FROM annotation_member m JOIN annotation_study s ON s.id = m.study_id"
        " WHERE m.user_id = %s AND s.code = %s AND m.active"
    )
    for member, study in sql.instances(query, user.pk, code, m=Member, s=Study):
        if getattr(member, f"is_{role}"):
            member.study, member.user = study, user
            return member
    raise Http404


def can_create_study(user: User) -> bool:
    return user.is_admin or managed_studies(user).exists()


def sees_models(user: User, member: Member) -> bool:
    return user.is_admin or member.is_researcher or member.saw_models


def can_reset_password(by: User, user: User) -> bool:
    """Whoever makes a password link can use it, so it must open nothing that is closed to them.

    A researcher may help a rater or arbiter all of whose studies, past ones too, are the researcher's own.
    """
    if not (by.is_active and user.is_active):
        return False
    if by.is_admin:
        return True
    memberships = user.memberships.all()
    beyond = memberships.exclude(study__in=managed_studies(by), is_researcher=False)
    return not user.is_admin and memberships.exists() and not beyond.exists()


def researcher_required(view: View) -> View:
    """For a URL with `<slug>`: calls `view(request, study, …)`."""

    @wraps(view)
    def guarded(request: HttpRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
        return view(request, managed_study(user_of(request), slug), **kwargs)

    return login_required(guarded)


def role_required(role: Role) -> Callable[[View], View]:
    """For a URL with `<code>`: calls `view(request, member, …)`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, code: str, **kwargs: Any) -> HttpResponseBase:
            return view(request, membership(user_of(request), code, role), **kwargs)

        return login_required(guarded)

    return decorate


def admin_required(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if not user_of(request).is_admin:
            raise Http404
        return view(request, **kwargs)

    return login_required(guarded)
