"""The API's OpenAPI description, and the page that shows it."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.settings import patched_settings
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rest import Endpoint

SETTINGS = {
    "TITLE": "Blindbench API",
    "VERSION": "1",
    "DESCRIPTION": "Send a personal token as `Authorization: Bearer TOKEN`. It may do what its owner may do.",
    "TAGS": [{"name": name} for name in ("studies", "imports", "items", "results", "validations")],
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/",
    "COMPONENT_SPLIT_PATCH": False,
    "AUTHENTICATION_WHITELIST": ["annotation.rest.TokenAuthentication"],
}


def openapi() -> dict[str, object]:
    with patched_settings(SETTINGS):
        return SchemaGenerator().get_schema(public=True)


class SchemaEndpoint(Endpoint):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(openapi())


@login_required
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "studio/api_docs.html")
