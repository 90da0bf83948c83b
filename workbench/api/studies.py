"""Studies, their settings, progress and people."""

from datetime import date, datetime
from typing import Any, Literal

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from annotation import invitations, policy
from annotation.errors import InputError
from annotation.members import roles_of
from annotation.models import Member, Study
from annotation.presets import default_spec, preset_spec
from annotation.rest import Endpoint, Page, PageQuery, StudyEndpoint
from annotation.rubric.kinds import Settings
from annotation.rubric.spec import StudySpec, dump_spec, parse_spec
from annotation.studies import change_settings, set_state
from annotation.work import parse
from workbench.api.waiting import Building, not_ready
from workbench.creating import create_study
from workbench.progress import StudyProgress, study_progress

State = Literal["open", "closed", "archived"]


class StudyDetails(Struct):
    """`settings` are those of `study.toml`. One that has its default is left out."""

    slug: str
    title: str
    state: str
    items: int
    rubric_version: int
    created_at: datetime
    settings: dict[str, Any]


class Studies(Page[StudyDetails]):
    pass


class NewStudy(Settings, frozen=True, kw_only=True):
    """Each key of `settings` replaces the preset's. With no preset, the rubric is the default one."""

    title: str
    slug: str = ""
    preset: str = ""
    settings: dict[str, Any] = {}


class StudyChange(Settings, frozen=True, kw_only=True):
    """Each key of `settings` replaces the stored one, whole."""

    state: State | None = None
    settings: dict[str, Any] = {}


def details(study: Study) -> StudyDetails:
    return StudyDetails(
        study.slug,
        study.title,
        study.state,
        study.item_count,
        study.rubric_version,
        study.created_at,
        study.settings,
    )


@extend_schema(tags=["studies"])
class StudyList(Endpoint):
    @extend_schema(operation_id="studies_list", parameters=[PageQuery], responses=Studies)
    def get(self, request: Request) -> Response:
        """The studies in which you are a researcher."""
        return self.page_of(policy.managed_studies(self.user), details)

    @extend_schema(request=NewStudy, responses={201: StudyDetails})
    def post(self, request: Request) -> Response:
        """Create an empty study, with you as its researcher."""
        if not policy.can_create_study(self.user):
            raise PermissionDenied
        new = parse(request.data, NewStudy)
        preset = preset_spec(new.preset) if new.preset else default_spec()
        spec = parse_spec(dump_spec(preset) | new.settings | {"title": new.title}, source="settings")
        return Response(details(create_study(spec, user=self.user, slug=new.slug)), status=201)


@extend_schema(tags=["studies"])
class OneStudy(StudyEndpoint):
    @extend_schema(responses=StudyDetails)
    def get(self, request: Request, slug: str) -> Response:
        """A study and its settings."""
        return Response(details(self.study))

    @extend_schema(request=StudyChange, responses=StudyDetails)
    def patch(self, request: Request, slug: str) -> Response:
        """Change settings, or close, archive or reopen the study. A change of meaning gets 409."""
        change = parse(request.data, StudyChange)
        sealed = list(self.study.spec.sealed_splits)
        if change.settings.pop("sealed_splits", sealed) != sealed:
            raise InputError(_("Seal and open splits through splits/, which records it."))
        if unknown := sorted(change.settings.keys() - set(StudySpec.__struct_fields__)):
            raise InputError(_("There is no setting “%(name)s”.") % {"name": unknown[0][:80]})
        change_settings(self.study, user=self.user, **change.settings)
        if change.state:
            set_state(self.study, change.state, user=self.user)
        return Response(details(self.study))


class Standing(Struct):
    """`counts.people` is by member id. `pace` is in ratings a day."""

    counts: StudyProgress
    pace: float
    expected_finish: date | None
    hours_left: float | None
    stale: bool


@extend_schema(tags=["studies"])
class Progress(StudyEndpoint):
    @extend_schema(responses={200: Standing, 202: Building})
    def get(self, request: Request, slug: str) -> Response:
        """The dashboard's figures. Outcomes in a sealed split are left out."""
        kept = study_progress(self.study)
        if (counts := kept.value) is None:
            return not_ready(kept)
        return Response(Standing(counts, counts.pace, counts.expected_finish, counts.hours_left, kept.stale))


class Person(Struct):
    id: int
    name: str
    roles: list[str]
    active: bool
    has_account: bool


class People(Page[Person]):
    pass


class NewInvitation(Settings, frozen=True, kw_only=True):
    """`name` is the person's name in the study. An imported rater of that name is taken over."""

    roles: list[policy.Role]
    name: str = ""


class InvitationLink(Struct):
    link: str


def person(member: Member) -> Person:
    return Person(member.pk, member.name, roles_of(member), member.active, member.user_id is not None)


@extend_schema(tags=["studies"])
class Members(StudyEndpoint):
    @extend_schema(parameters=[PageQuery], responses=People)
    def get(self, request: Request, slug: str) -> Response:
        """Everyone who is or was in the study."""
        return self.page_of(self.study.members.all(), person)


@extend_schema(tags=["studies"])
class Invitations(StudyEndpoint):
    @extend_schema(request=NewInvitation, responses={201: InvitationLink})
    def post(self, request: Request, slug: str) -> Response:
        """Make a single-use link. It cannot be shown again."""
        new = parse(request.data, NewInvitation)
        token = invitations.invite(self.study, new.roles, name=new.name, by=self.user)
        return Response(InvitationLink(invitations.link(request, token)), status=201)
