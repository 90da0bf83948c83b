from typing import Any

from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.files.reading import read_tasks
from annotation.files.tables import Table
from annotation.rest import MAX_ID, PageQuery, StudyEndpoint, checked
from judging import runs
from judging.costs import estimate
from judging.exchanges import Dialog, stored_request
from judging.generation import open_generation, tasks_of
from judging.loading import judges_of
from judging.models import Call, Connection, Exchange, Run, Status
from judging.planning import MAX_REPEATS, measure, open_run


class RunSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    judge = serializers.IntegerField(
        source="judge_id", allow_null=True, help_text="Null if it collects responses."
    )
    name = serializers.CharField()
    model = serializers.CharField()
    state = serializers.CharField(help_text=", ".join(Run.State.values))
    halt = serializers.CharField(help_text="Why it paused by itself: " + ", ".join(Run.Halt.values))
    halt_detail = serializers.CharField()
    total = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="Ended calls, by status.")
    cap = serializers.FloatField(allow_null=True)
    spent = serializers.FloatField(allow_null=True)
    currency = serializers.CharField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()


class EstimateSerializer(serializers.Serializer):
    cost = serializers.FloatField(allow_null=True)
    tokens = serializers.IntegerField(allow_null=True)
    seconds = serializers.FloatField()


class RunDetailSerializer(RunSerializer):
    estimate = serializers.SerializerMethodField(help_text="For the whole run, once it is `ready`.")

    @extend_schema_field(EstimateSerializer(allow_null=True))
    def get_estimate(self, run: Run) -> Any:
        expected = estimate(run) if run.state == Run.State.READY else None
        return expected and EstimateSerializer(expected).data


class ScopeSerializer(serializers.Serializer):
    split = serializers.CharField(max_length=100, default="", allow_blank=True)
    repeats = serializers.IntegerField(min_value=1, max_value=MAX_REPEATS, default=1)


class RunInputSerializer(ScopeSerializer):
    judge = serializers.IntegerField(min_value=1, max_value=MAX_ID)
    sample = serializers.CharField(max_length=200, default="", allow_blank=True)


class GenerationSerializer(ScopeSerializer):
    connection = serializers.IntegerField(min_value=1, max_value=MAX_ID)
    model = serializers.CharField(max_length=200)
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)
    family = serializers.CharField(max_length=200, required=False, allow_blank=True)
    system_prompt = serializers.CharField(required=False, allow_blank=True)
    parameters = serializers.DictField(required=False)
    tasks = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Rows with a `prompt`; else the study's tasks."
    )


class ActionSerializer(serializers.Serializer):
    action = serializers.ChoiceField(list(runs.ACTIONS))
    cap = serializers.FloatField(required=False, allow_null=True, help_text="If left out, the cap stays.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("cap") is not None and attrs["action"] not in runs.CAPPED_ACTIONS:
            message = _("A cap goes with one of these actions: %(actions)s.")
            raise serializers.ValidationError(message % {"actions": ", ".join(runs.CAPPED_ACTIONS)})
        return attrs


class CallSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    item = serializers.CharField(source="subject")
    repeat = serializers.IntegerField()
    order = serializers.CharField()
    status = serializers.CharField(help_text="Empty until the call ends. " + ", ".join(Status.values))
    problem = serializers.CharField()


class CallQuery(PageQuery):
    status = serializers.ChoiceField(Status.values, required=False)


class ExchangeSerializer(serializers.Serializer):
    request = serializers.SerializerMethodField()
    http_status = serializers.IntegerField()
    reply = serializers.CharField()
    input_tokens = serializers.IntegerField(allow_null=True)
    output_tokens = serializers.IntegerField(allow_null=True)
    cost = serializers.FloatField(allow_null=True)
    latency = serializers.FloatField()

    def get_request(self, exchange: Exchange) -> dict[str, Any]:
        return stored_request(exchange.call.run, exchange).body


class CallDetailSerializer(CallSerializer):
    answers = serializers.DictField(help_text="As stored: `a` means `response_a`, whatever the order.")
    text = serializers.CharField(help_text="The judge's explanation, or the collected response.")
    exchanges = ExchangeSerializer(many=True)


class RunEndpoint(StudyEndpoint):
    def run(self, pk: int) -> Run:
        return get_object_or_404(self.study.runs, pk=pk)


@extend_schema(tags=["runs"])
class Runs(StudyEndpoint):
    @extend_schema(responses=RunSerializer(many=True), summary="List the runs")
    def get(self, request: Request, slug: str) -> Response:
        return self.page(self.study.runs.select_related("connection"), RunSerializer)

    @extend_schema(request=RunInputSerializer, responses={201: RunDetailSerializer}, summary="Try a judge")
    def post(self, request: Request, slug: str) -> Response:
        """Makes the trial call. Once the run is `ready`, read its estimate and send it the action `start`."""
        fields = checked(RunInputSerializer, request.data)
        judge = get_object_or_404(judges_of(self.study), pk=fields.pop("judge"))
        return Response(RunDetailSerializer(open_run(judge, user=self.user, **fields)).data, status=201)


@extend_schema(tags=["runs"])
class Generations(StudyEndpoint):
    @extend_schema(
        request=GenerationSerializer, responses={201: RunDetailSerializer}, summary="Collect responses"
    )
    def post(self, request: Request, slug: str) -> Response:
        """Makes the trial call of a run, which is then started like a judge's."""
        fields, study = checked(GenerationSerializer, request.data), self.study
        fields["connection"] = get_object_or_404(Connection, pk=fields["connection"])
        rows = fields.pop("tasks", None)
        tasks = tasks_of(study) if rows is None else read_tasks(Table.of("tasks", rows), spec=study.spec).items
        run = open_generation(study, list(tasks), user=self.user, **fields)
        return Response(RunDetailSerializer(run).data, status=201)


@extend_schema(tags=["runs"], responses=RunDetailSerializer)
class OneRun(RunEndpoint):
    @extend_schema(summary="Read a run's progress")
    def get(self, request: Request, slug: str, run_id: int) -> Response:
        if (run := self.run(run_id)).state == Run.State.READY:
            measure(run)
        return Response(RunDetailSerializer(run).data)

    @extend_schema(request=ActionSerializer, summary="Act on a run", operation_id="studies_runs_act")
    def post(self, request: Request, slug: str, run_id: int) -> Response:
        run = self.run(run_id)
        fields = checked(ActionSerializer, request.data)
        runs.act(run, fields["action"], user=self.user, cap=fields.get("cap", run.cap))
        return Response(RunDetailSerializer(run).data)


@extend_schema(tags=["runs"])
class Calls(RunEndpoint):
    page_query = CallQuery

    @extend_schema(parameters=[CallQuery], responses=CallSerializer(many=True), summary="List a run's calls")
    def get(self, request: Request, slug: str, run_id: int) -> Response:
        """Those on a sealed split are left out."""
        calls = runs.shown_calls(self.run(run_id)).select_related("item")
        status = checked(CallQuery, request.query_params).get("status")
        return self.page(calls.filter(status=status) if status else calls, CallSerializer)


@extend_schema(tags=["runs"])
class OneCall(RunEndpoint):
    @extend_schema(responses=CallDetailSerializer, summary="Read a call's request and raw reply")
    def get(self, request: Request, slug: str, run_id: int, call_id: int) -> Response:
        run = self.run(run_id)
        call: Call = get_object_or_404(runs.shown_calls(run), pk=call_id)
        exchanges = list(call.exchanges.order_by("pk"))
        shown = vars(call) | {"subject": call.subject, "exchanges": exchanges, "answers": {}, "text": ""}
        if call.status == Status.OK:
            outcome = Dialog(run).read_again(call, exchanges[-1])
            shown |= {"answers": outcome.answers, "text": outcome.text}
        return Response(CallDetailSerializer(shown).data)
