"""The rater's and the arbiter's queues for programs: the pages' own steps, without the HTML."""

from typing import Any

from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from annotation import policy
from annotation.blinding import blind_spec
from annotation.desk import loop
from annotation.desk.loop import Passing, Role, Saved, Step
from annotation.desk.pages import PAGE_NAMES
from annotation.desk.sheet import Sheet, sheet_of
from annotation.models import Member
from annotation.progress import Progress, progress_of
from annotation.rest import Endpoint
from annotation.seats import seat_of
from annotation.work import Work, parse


class Membership(Struct):
    """A study in which the caller has work. `code` goes into the queue's URLs."""

    code: str
    title: str
    guidelines: str
    roles: list[Role]


class Memberships(Struct):
    results: list[Membership]


@extend_schema(tags=["queues"])
class Queues(Endpoint):
    @extend_schema(responses=Memberships)
    def get(self, request: Request) -> Response:
        """The studies in which you rate or arbitrate."""
        results = []
        for member in self.user.memberships.filter(active=True, study__ready=True).select_related("study"):
            roles: list[Role] = [role for role in PAGE_NAMES if getattr(member, f"is_{role}")]
            if roles:
                spec = blind_spec(member.study)
                results.append(Membership(member.study.code, spec.title, spec.guidelines, roles))
        return Response(Memberships(results))


@extend_schema(tags=["queues"])
class QueueEndpoint(Endpoint):
    role: Role = "rater"
    member: Member

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = policy.membership(self.user, kwargs["code"], self.role)


class Next(QueueEndpoint):
    @extend_schema(request=None, responses=Step)
    def post(self, request: Request, code: str) -> Response:
        """Get the item that you hold, or be dealt a new one."""
        return Response(loop.next_step(self.member, self.role))


class Item(QueueEndpoint):
    @extend_schema(responses=Sheet)
    def get(self, request: Request, code: str, token: str) -> Response:
        """An item that was dealt to you, with your draft or submission."""
        return Response(sheet_of(seat_of(self.member, token, self.role)))

    @extend_schema(request=Work, responses=Step)
    def post(self, request: Request, code: str, token: str) -> Response:
        """Submit or correct your answers, and get the next item. It is safe to send again."""
        return Response(loop.submit(self.member, self.role, token, parse(request.data, Work)))


class Draft(QueueEndpoint):
    @extend_schema(request=Work, responses=Saved)
    def post(self, request: Request, code: str, token: str) -> Response:
        """Save unfinished work, and renew your hold on the item."""
        return Response(loop.save_draft(self.member, self.role, token, parse(request.data, Work)))


class Pass(QueueEndpoint):
    @extend_schema(request=Passing, responses=Step)
    def post(self, request: Request, code: str, token: str) -> Response:
        """Skip or decline an item, and get the next."""
        return Response(loop.pass_on(self.member, self.role, token, parse(request.data, Passing)))


class OwnProgress(QueueEndpoint):
    @extend_schema(responses=Progress)
    def get(self, request: Request, code: str) -> Response:
        """How many items you have done, and about how many are left."""
        return Response(progress_of(self.member, self.role))
