"""Validations: freeze, decide, approve."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from agreement import validations
from agreement.models import Outcome, Validation
from annotation.rest import Page, PageQuery, StudyEndpoint
from annotation.rubric.kinds import Settings
from annotation.work import parse
from workbench.api.waiting import Building, building, is_under_way

RECORD = OpenApiResponse(OpenApiTypes.OBJECT, "The whole record. What has not happened yet is null.")


class NewValidation(Settings, frozen=True, kw_only=True):
    """`judge` is a name, or `name@version`. Defaults: every criterion, the study's thresholds."""

    judge: str
    split: str = ""
    sample: str = ""
    criteria: list[str] = []
    thresholds: dict[str, float] = {}


class ValidationLine(Struct):
    number: int
    judge: str
    version: str
    split: str
    sample: str
    decision: str | None
    approved: bool


class Validations(Page[ValidationLine]):
    pass


def line(v: Validation) -> ValidationLine:
    outcome = getattr(v, "outcome", None)
    decision, approved = outcome.decision if outcome else None, hasattr(outcome, "approval")
    return ValidationLine(v.number, v.judge, v.version, v.split, v.sample, decision, approved)


@extend_schema(tags=["validations"])
class ValidationList(StudyEndpoint):
    @extend_schema(operation_id="studies_validations_list", parameters=[PageQuery], responses=Validations)
    def get(self, request: Request, slug: str) -> Response:
        """The study's validations, oldest first."""
        return self.page_of(validations.validations_of(self.study), line)

    @extend_schema(request=NewValidation, responses={201: RECORD})
    def post(self, request: Request, slug: str) -> Response:
        """Freeze what a judge is held to. Nothing is decided yet."""
        choices = asdict(parse(request.data, NewValidation))
        return Response(
            validations.as_json(validations.freeze_validation(self.study, user=self.user, **choices)), 201
        )


class ValidationEndpoint(StudyEndpoint):
    validation: Validation

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.validation = get_object_or_404(self.study.validations, number=kwargs["number"])

    def record(self) -> Response:
        return Response(validations.as_json(self.validation))


@extend_schema(tags=["validations"])
class OneValidation(ValidationEndpoint):
    @extend_schema(responses=RECORD)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """A validation with its thresholds, decision, figures and approval."""
        return self.record()


@extend_schema(tags=["validations"])
class Decision(ValidationEndpoint):
    @extend_schema(request=None, responses={200: RECORD, 202: Building})
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Decide, once. Send it again after a 202: it returns the decision when there is one."""
        decided = Outcome.objects.filter(validation=self.validation)
        if decided.exists():
            return self.record()
        if is_under_way(self.study, validations.decide_number, number=self.validation.number):
            return building()
        waiting = not decided.exists() and validations.request_decision(self.validation, self.user)
        return building() if waiting else self.record()


@extend_schema(tags=["validations"])
class Approval(ValidationEndpoint):
    @extend_schema(request=None, responses=RECORD)
    def post(self, request: Request, slug: str, number: int) -> Response:
        """Sign the decision."""
        validations.approve(self.validation, self.user)
        return self.record()
