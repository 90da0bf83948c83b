"""The frame of the REST API: who is calling, how a body is read, and how errors and long lists look."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec
from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from rest_framework import authentication, exceptions, serializers
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import BasePagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from annotation import policy
from annotation.errors import Conflict, InputError
from annotation.models import Study, User
from annotation.tokens import owner_of

MAX_ID = 2**63 - 1


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if user := owner_of(key):
            return user, None
        raise exceptions.AuthenticationFailed(_("This token is unknown or was revoked."))


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class JsonParser(BaseParser):
    """Every body is a JSON object."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(body := stream.read(limit + 1)) > limit:
            message = _("A JSON body may be up to %(size)s MB. Send it in parts, or upload a file.")
            raise InputError(message % {"size": limit // 2**20})
        try:
            return msgspec.json.decode(body, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(_("The body is not a JSON object: %(error)s") % {"error": error}) from None


class ErrorSerializer(serializers.Serializer):
    code = serializers.CharField(help_text="For programs, such as `invalid`, `not_found` or `conflict`.")
    problems = serializers.ListField(child=serializers.CharField(), help_text="One sentence each.")


def sentences(detail: object, place: str = "") -> list[str]:
    """Flatten DRF's nested errors, naming each one's field."""
    if isinstance(detail, Mapping):
        inner = {("" if key == "non_field_errors" else f"{place}.{key}"): v for key, v in detail.items()}
        return [line for name, value in inner.items() for line in sentences(value, name or place)]
    if isinstance(detail, list):
        return [line for value in detail for line in sentences(value, place)]
    return [f"{place[1:]}: {detail}" if place else str(detail)]


class PageQuery(serializers.Serializer):
    after = serializers.IntegerField(min_value=0, max_value=MAX_ID, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class Keyset(BasePagination):
    """Rows in the order they were added. The last page costs as little as the first."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = checked(PageQuery, request.query_params)
        rows = list(queryset.filter(pk__gt=query["after"]).order_by("pk")[: query["limit"] + 1])
        self.next = None
        if len(rows) > query["limit"]:
            self.next = replace_query_param(request.build_absolute_uri(), "after", rows[-2].pk)
        return rows[: query["limit"]]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        following = {"type": "string", "nullable": True, "description": "The URL of the next page."}
        fields = {"results": schema, "next": following}
        return {"type": "object", "required": list(fields), "properties": fields}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        ranges = {"after": {"minimum": 0}, "limit": {"minimum": 1, "maximum": 1000, "default": 100}}
        return [{"name": name, "in": "query", "schema": {"type": "integer"} | ranges[name]} for name in ranges]


def checked(serializer: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    bound = serializer(data=data)
    bound.is_valid(raise_exception=True)
    return bound.validated_data


class Schema(AutoSchema):
    """Adds the one shape of errors to every operation."""

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self._get_response_for_code(ErrorSerializer, "4XX", ["application/json"])
        error["description"] = "The request was refused, and nothing changed."
        return super()._get_response_bodies(direction) | {"4XX": error}


class Endpoint(GenericAPIView):
    """The base of every API view. A subclass asks `annotation.policy` what the caller may reach."""

    authentication_classes = (TokenAuthentication, authentication.SessionAuthentication)
    permission_classes = (IsAuthenticated,)
    parser_classes: Any = (JsonParser,)
    renderer_classes = (JSONRenderer,)
    pagination_class = Keyset
    metadata_class = None
    schema = Schema()

    @property
    def user(self) -> User:
        return policy.user_of(self.request)

    def page(self, rows: QuerySet[Any], serializer: type[serializers.BaseSerializer]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Conflict):
            return Response({"code": exc.code, "problems": exc.problems}, status=409)
        if isinstance(exc, InputError):
            return Response({"code": "invalid", "problems": exc.problems}, status=400)
        # Django's own message would name the model that was looked for.
        exc = exceptions.NotFound() if isinstance(exc, Http404) else exc
        response = super().handle_exception(exc)
        code = getattr(exc, "default_code", "permission_denied")
        response.data = {"code": code, "problems": sentences(getattr(exc, "detail", str(exc)))}
        return response


class StudyEndpoint(Endpoint):
    """For a URL with `<slug>`: only the study's researchers get through, and `self.study` is set."""

    study: Study

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.study = policy.managed_study(self.user, kwargs["slug"])
