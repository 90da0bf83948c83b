"""The frame of the REST API: who is calling, how a body is read, and how errors and long lists look."""

import re
from collections.abc import Callable, Mapping
from typing import IO, Any, Generic, TypeVar

import msgspec
from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404
from django.utils.functional import Promise
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions, serializers
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import BasePagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from annotation import policy
from annotation.errors import Conflict, InputError
from annotation.models import Study, User
from annotation.openapi import Refusal, Schema
from annotation.tokens import owner_of

T = TypeVar("T")
MAX_ID = 2**63 - 1
# In JSON text, after any escaped backslashes.
NUL = re.compile(rb"(?<!\\)((?:\\\\)*)\\u0000")


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        if user := owner_of(key):
            return user, None
        raise exceptions.AuthenticationFailed(_("This token is unknown or was revoked."))


class JsonParser(BaseParser):
    """Every body is a JSON object."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(body := stream.read(limit + 1)) > limit:
            message = _("A JSON body may be up to %(size)s MB. Send it in parts, or upload a file.")
            raise InputError(message % {"size": limit // 2**20})
        # PostgreSQL stores no NUL, so it is replaced as in files.
        body = NUL.sub(rb"\1\\ufffd", body) if rb"\u0000" in body else body
        try:
            return msgspec.json.decode(body, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(_("The body is not a JSON object: %(error)s") % {"error": error}) from None


class JsonRenderer(BaseRenderer):
    """Takes Structs and dataclasses as well as plain values."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else msgspec.json.encode(data, enc_hook=as_text)


def as_text(value: object) -> str:
    if not isinstance(value, str | Promise):
        raise NotImplementedError(type(value))
    return "".join(str(value))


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


class Page(msgspec.Struct, Generic[T]):
    results: list[T]
    next: str | None


class Keyset(BasePagination):
    """Rows in the order they were added. The last page costs as little as the first."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = checked(view.page_query, request.query_params)
        rows = list(queryset.filter(pk__gt=query["after"]).order_by("pk")[: query["limit"] + 1])
        self.next = next_url(request, rows[-2].pk if len(rows) > query["limit"] else None)
        return rows[: query["limit"]]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        following = {"type": ["string", "null"], "description": "The URL of the next page."}
        fields = {"results": schema, "next": following}
        return {"type": "object", "required": list(fields), "properties": fields}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        ranges = {"after": {"minimum": 0}, "limit": {"minimum": 1, "maximum": 1000, "default": 100}}
        return [{"name": name, "in": "query", "schema": {"type": "integer"} | ranges[name]} for name in ranges]


def next_url(request: Request, after: int | None) -> str | None:
    return replace_query_param(request.build_absolute_uri(), "after", after) if after else None


def checked(serializer: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    """A misspelled field is an error. Ignored, it would widen a report or lift a spending cap."""
    bound = serializer(data=data)
    if unknown := [name for name in data if name not in bound.fields]:
        message = _("There is no field or parameter “%(name)s” here. Use: %(names)s.")
        raise InputError(message % {"name": unknown[0][:80], "names": ", ".join(bound.fields)})
    bound.is_valid(raise_exception=True)
    return bound.validated_data


class Endpoint(GenericAPIView):
    """The base of every API view. A subclass asks `annotation.policy` what the caller may reach."""

    authentication_classes = (TokenAuthentication, authentication.SessionAuthentication)
    permission_classes = (IsAuthenticated,)
    parser_classes: Any = (JsonParser,)
    renderer_classes = (JsonRenderer,)
    pagination_class = Keyset
    # What a paged list takes: a subclass adds its filters.
    page_query: type[PageQuery] = PageQuery
    metadata_class = None
    schema = Schema()

    @property
    def user(self) -> User:
        return policy.user_of(self.request)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Each endpoint has one form of reply, so no `Accept` header is refused."""
        return JsonRenderer(), JsonRenderer.media_type

    def page(self, rows: QuerySet[Any], serializer: type[serializers.BaseSerializer]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)

    def page_of(self, rows: QuerySet[Any], shape: Callable[[Any], object]) -> Response:
        """Describe it with a subclass of `Page`, and `parameters=[PageQuery]`."""
        return self.get_paginated_response(list(map(shape, self.paginate_queryset(rows) or ())))

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Conflict):
            return Response(Refusal(exc.code, exc.problems), status=409)
        if isinstance(exc, InputError):
            return Response(Refusal("invalid", exc.problems), status=400)
        # Django's own message would name the model that was looked for.
        exc = exceptions.NotFound() if isinstance(exc, Http404) else exc
        response = super().handle_exception(exc)
        code = getattr(exc, "default_code", "permission_denied")
        response.data = Refusal(code, sentences(getattr(exc, "detail", str(exc))))
        return response


class StudyEndpoint(Endpoint):
    """For a URL with `<slug>`: only the study's researchers get through, and `self.study` is set."""

    study: Study

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.study = policy.managed_study(self.user, kwargs["slug"])
