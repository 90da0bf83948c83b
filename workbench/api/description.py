"""The API's OpenAPI description, and the page that shows it."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rest import Endpoint


def openapi() -> dict[str, object]:
    return SchemaGenerator().get_schema(public=True)


class SchemaEndpoint(Endpoint):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(openapi())


@login_required
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "studio/api_docs.html")
