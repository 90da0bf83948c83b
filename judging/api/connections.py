from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation import policy
from annotation.rest import Endpoint, checked
from judging.connections import (
    MAX_CONCURRENCY,
    MAX_TIMEOUT,
    delete_connection,
    has_stored_key,
    save_connection,
    shown_headers,
)
from judging.models import Connection
from judging.providers import PROVIDERS


class ConnectionNameSerializer(serializers.Serializer):
    """All that a researcher sees of a connection."""

    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=200)
    preset = serializers.ChoiceField(list(PROVIDERS), required=False)
    concurrency = serializers.IntegerField(min_value=1, max_value=MAX_CONCURRENCY, required=False)
    prices = serializers.DictField(
        child=serializers.ListField(child=serializers.FloatField(min_value=0), min_length=2, max_length=2),
        required=False,
        help_text="A model, or `*`, and the prices of a million input and of a million output tokens.",
    )
    currency = serializers.CharField(max_length=8, required=False, allow_blank=True)


class ConnectionSerializer(ConnectionNameSerializer):
    base_url = serializers.CharField(max_length=500, required=False, help_text="By default, the preset's.")
    key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, help_text="Empty removes it."
    )
    has_key = serializers.BooleanField(read_only=True)
    key_env = serializers.CharField(max_length=100, required=False, allow_blank=True)
    headers = serializers.DictField(child=serializers.CharField(), required=False)
    parameters = serializers.DictField(required=False)
    timeout = serializers.IntegerField(min_value=1, max_value=MAX_TIMEOUT, required=False)


def described(connection: Connection, status: int = 200) -> Response:
    shown = vars(connection) | {"has_key": has_stored_key(connection), "headers": shown_headers(connection)}
    return Response(ConnectionSerializer(shown).data, status=status)


class ConnectionEndpoint(Endpoint):
    def connection(self, pk: int | None = None) -> Connection:
        """A saved connection or a new one, for an administrator alone."""
        if not self.user.is_admin:
            raise Http404
        return Connection() if pk is None else get_object_or_404(Connection, pk=pk)


@extend_schema(tags=["judges"])
class Connections(ConnectionEndpoint):
    @extend_schema(responses=ConnectionNameSerializer(many=True), summary="List the connections")
    def get(self, request: Request) -> Response:
        if not policy.can_create_study(self.user):
            raise Http404
        return self.page(Connection.objects.all(), ConnectionNameSerializer)

    @extend_schema(
        request=ConnectionSerializer, responses={201: ConnectionSerializer}, summary="Add a connection"
    )
    def post(self, request: Request) -> Response:
        new, fields = self.connection(), checked(ConnectionSerializer, request.data)
        new.currency = PROVIDERS[fields.get("preset", new.preset)].currency
        return described(save_connection(new, user=self.user, **fields), 201)


@extend_schema(tags=["judges"], responses=ConnectionSerializer)
class OneConnection(ConnectionEndpoint):
    @extend_schema(summary="Read a connection, less its secrets")
    def get(self, request: Request, connection_id: int) -> Response:
        return described(self.connection(connection_id))

    @extend_schema(request=ConnectionSerializer, summary="Change the fields that are given")
    def patch(self, request: Request, connection_id: int) -> Response:
        connection = self.connection(connection_id)
        fields = checked(ConnectionSerializer, {"name": connection.name} | dict(request.data))
        return described(save_connection(connection, user=self.user, **fields))

    @extend_schema(responses={204: None}, summary="Delete a connection that nothing uses")
    def delete(self, request: Request, connection_id: int) -> Response:
        delete_connection(self.connection(connection_id), user=self.user)
        return Response(status=204)
