"""How endpoints are described in OpenAPI 3.1."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from msgspec import Struct


class Refusal(Struct):
    """`code` is for programs, such as `invalid` or `not_found`. Each problem is a sentence for people."""

    code: str
    problems: list[str]


class Schema(AutoSchema):
    """Gives every operation a summary, and the one shape of errors."""

    def get_summary(self) -> str:
        return self.get_description().partition("\n")[0].partition(". ")[0].removesuffix(".")

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self._get_response_for_code(Refusal, "4XX", ["application/json"])
        error["description"] = "The request was refused."
        return super()._get_response_bodies(direction) | {"4XX": error}


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = "annotation.rest.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class StructSchema(OpenApiSerializerExtension):
    """Describes a Struct from its own fields, so that the schema cannot drift from what is checked."""

    target_class = Struct
    match_subclasses = True
    priority = 1

    def get_name(self, auto_schema: AutoSchema, direction: Any) -> str:
        return self.target.__name__

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> Any:
        [own], parts = msgspec.json.schema_components([self.target], ref_template="{name}")
        return spelled_out(own, parts)


def spelled_out(schema: Any, parts: dict[str, Any]) -> Any:
    """With references filled in. A discriminator only maps to references, so it goes."""
    if isinstance(schema, list):
        return [spelled_out(value, parts) for value in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return spelled_out(parts[schema["$ref"]], parts)
    return {key: spelled_out(value, parts) for key, value in schema.items() if key != "discriminator"}
