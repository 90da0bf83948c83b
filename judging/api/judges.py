from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.rest import MAX_ID, StudyEndpoint, checked
from judging.judges import delete_judge, save_judge
from judging.loading import judges_of
from judging.models import Judge
from judging.panels import RULES, agreement_of, save_panel
from judging.picking import REASONS, send_picked

SHOWN_SETTINGS = ("connection", "model", "prompt", "parameters", "schema", "refused", "members", "rule")


class JudgeSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    version = serializers.CharField()
    kind = serializers.CharField(help_text="`llm`, `panel`, `field_match` or `imported`.")
    family = serializers.CharField()
    settings = serializers.SerializerMethodField()
    agreement = serializers.SerializerMethodField(help_text="Of a panel's judges, by criterion.")

    def get_settings(self, judge: Judge) -> dict[str, Any]:
        return {name: judge.settings[name] for name in SHOWN_SETTINGS if name in judge.settings}

    def get_agreement(self, judge: Judge) -> list[dict[str, Any]]:
        return agreement_of(judge) if judge.kind == Judge.Kind.PANEL else []


class JudgeInputSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    connection = serializers.IntegerField(min_value=1, max_value=MAX_ID, required=False)
    model = serializers.CharField(max_length=200, required=False)
    family = serializers.CharField(max_length=200, required=False, allow_blank=True)
    prompt = serializers.CharField(required=False, allow_blank=True, help_text="Empty for the default.")
    parameters = serializers.DictField(required=False)
    schema = serializers.BooleanField(required=False, help_text="Send the answer schema as `response_format`.")


class PanelSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    members = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID), max_length=100
    )
    rule = serializers.ChoiceField(list(RULES), default="majority")


class PickSerializer(serializers.Serializer):
    reasons = serializers.ListField(child=serializers.ChoiceField(list(REASONS)), min_length=1)
    only = serializers.BooleanField(default=False, help_text="Take unpicked, unsampled items out of the queue.")


class SentSerializer(serializers.Serializer):
    picked = serializers.IntegerField()
    sent = serializers.IntegerField(help_text="The other picked items were in the queue already, or are rated.")


@extend_schema(tags=["judges"])
class Judges(StudyEndpoint):
    @extend_schema(responses=JudgeSerializer(many=True), summary="List every version of every judge")
    def get(self, request: Request, slug: str) -> Response:
        return self.page(judges_of(self.study), JudgeSerializer)

    @extend_schema(request=JudgeInputSerializer, responses=JudgeSerializer, summary="Create or edit a judge")
    def post(self, request: Request, slug: str) -> Response:
        """Fields that are left out stay as they are. Editing a used judge makes a new version."""
        judge = save_judge(self.study, user=self.user, **checked(JudgeInputSerializer, request.data))
        return Response(JudgeSerializer(judge).data)


@extend_schema(tags=["judges"])
class OneJudge(StudyEndpoint):
    @extend_schema(responses=JudgeSerializer, summary="Read a version of a judge")
    def get(self, request: Request, slug: str, judge_id: int) -> Response:
        return Response(JudgeSerializer(get_object_or_404(judges_of(self.study), pk=judge_id)).data)

    @extend_schema(responses={204: None}, summary="Delete a version that was never used")
    def delete(self, request: Request, slug: str, judge_id: int) -> Response:
        delete_judge(get_object_or_404(judges_of(self.study), pk=judge_id), user=self.user)
        return Response(status=204)


@extend_schema(tags=["judges"])
class Panels(StudyEndpoint):
    @extend_schema(request=PanelSerializer, responses=JudgeSerializer, summary="Create or update a panel")
    def post(self, request: Request, slug: str) -> Response:
        panel = save_panel(self.study, user=self.user, **checked(PanelSerializer, request.data))
        return Response(JudgeSerializer(panel).data)


@extend_schema(tags=["judges"])
class SendToPeople(StudyEndpoint):
    @extend_schema(
        request=PickSerializer,
        responses={200: SentSerializer, 202: None},
        summary="Send picked items to people",
    )
    def post(self, request: Request, slug: str, judge_id: int) -> Response:
        """In a large study this is done in the background, and the audit log has the counts."""
        judge = get_object_or_404(judges_of(self.study), pk=judge_id)
        sent = send_picked(judge, user=self.user, **checked(PickSerializer, request.data))
        return Response(asdict(sent)) if sent else Response(status=202)
