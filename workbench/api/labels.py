"""Items with their labels, and judges' verdicts. A sealed split shows none."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.loading import Shelf
from annotation.models import Item, Rating, Ruling
from annotation.rest import MAX_ID, Page, PageQuery, StudyEndpoint, checked, next_url
from annotation.rubric.answers import Answers
from judging.loading import judges_of, verdicts_of
from judging.models import Verdict
from workbench.browsing import Filter, Labeled, find_items, labeled
from workbench.views.items import FILTERED_STATES


class HumanLabel(Struct):
    """A rating, or with the purpose `ruling`, a ruling."""

    by: str
    purpose: str
    answers: Answers
    note: str
    flagged: bool = False


class ItemLabels(Struct):
    """`number` is the item's place in URLs. `final` holds the questions that have a final label."""

    number: int
    id: str
    model: str
    model_b: str
    task_id: str
    split: str
    tags: list[str]
    state: str
    labels: list[HumanLabel]
    final: Answers


class Items(Page[ItemLabels]):
    pass


class JudgeVerdict(Struct):
    id: str
    model: str
    judge: str
    version: str
    status: str
    repeat: int
    order: str
    answers: Answers
    explanation: str


class Verdicts(Page[JudgeVerdict]):
    pass


class WholeItem(ItemLabels):
    prompt: str
    context: str
    reference: str
    response: str
    response_b: str
    metadata: dict[str, Any]
    verdicts: list[JudgeVerdict]


def human_label(label: Rating | Ruling) -> HumanLabel:
    if isinstance(label, Ruling):
        return HumanLabel(label.arbiter.name if label.arbiter else "", "ruling", label.answers, label.note)
    return HumanLabel(label.rater.name, label.purpose, label.answers, label.note, label.flagged)


def item_labels(one: Labeled) -> ItemLabels:
    item, task = one.item, one.item.task
    labels = [human_label(label) for label in (*one.ratings, one.ruling) if label]
    return ItemLabels(
        item.pk,
        item.source_id,
        item.model,
        item.model_b,
        task.key,
        task.split,
        task.tags,
        one.state,
        labels,
        one.final,
    )


def judge_verdict(v: Verdict) -> JudgeVerdict:
    return JudgeVerdict(
        v.item.source_id,
        v.item.model,
        v.judge.name,
        v.judge.version,
        v.status,
        v.repeat,
        v.order,
        v.answers,
        v.explanation,
    )


class ItemQuery(PageQuery):
    q = serializers.CharField(required=False, max_length=300, help_text="Words in the id, prompt or response.")
    state = serializers.ChoiceField(list(FILTERED_STATES), required=False)
    model = serializers.CharField(required=False)
    split = serializers.CharField(required=False)
    tag = serializers.CharField(required=False)
    rater = serializers.CharField(required=False)
    cause = serializers.ChoiceField(Ruling.Cause.values, required=False)
    flagged = serializers.BooleanField(default=False)


@extend_schema(tags=["items"])
class ItemList(StudyEndpoint):
    @extend_schema(operation_id="studies_items_list", parameters=[ItemQuery], responses=Items)
    def get(self, request: Request, slug: str) -> Response:
        """Items with their ratings, ruling and final label. A page may be short or empty before the last."""
        query = checked(ItemQuery, request.query_params)
        after, limit = query.pop("after"), query.pop("limit")
        found = find_items(self.study, Filter(**query), after=after, limit=limit)
        results = [item_labels(one) for one in labeled(self.study, found.ids)]
        return Response(Items(results, next_url(request, found.after)))


@extend_schema(tags=["items"])
class OneItem(StudyEndpoint):
    @extend_schema(responses=WholeItem)
    def get(self, request: Request, slug: str, pk: int) -> Response:
        """An item with its texts, unmasked, and every label and verdict."""
        if pk > MAX_ID or not (found := labeled(self.study, [pk])):
            raise Http404
        item = Item.objects.select_related("response", "task__context").get(pk=pk)
        verdicts = verdicts_of(Shelf(self.study, texts=True, only=[pk])).select_related("item", "judge")
        return Response(
            WholeItem(
                **asdict(item_labels(found[0])),
                prompt=item.task.prompt,
                context=item.task.context.text if item.task.context else "",
                reference=item.task.reference,
                response=item.response.text,
                response_b=item.response.text_b,
                metadata=item.response.metadata,
                verdicts=[judge_verdict(verdict) for verdict in verdicts.order_by("pk")],
            )
        )


class VerdictQuery(PageQuery):
    judge = serializers.CharField(required=False)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100, help_text="Items, not verdicts.")


@extend_schema(tags=["items"])
class VerdictList(StudyEndpoint):
    @extend_schema(parameters=[VerdictQuery], responses=Verdicts)
    def get(self, request: Request, slug: str) -> Response:
        """Verdicts, item by item. To add some, send them to `imports/`."""
        query = checked(VerdictQuery, request.query_params)
        found = find_items(self.study, Filter(), after=query["after"], limit=query["limit"])
        verdicts = verdicts_of(Shelf(self.study, texts=True, only=found.ids)).select_related("item", "judge")
        if "judge" in query:
            verdicts = verdicts.filter(judge__in=judges_of(self.study).filter(name=query["judge"]))
        results = [judge_verdict(verdict) for verdict in verdicts.order_by("item", "pk")]
        return Response(Verdicts(results, next_url(request, found.after)))
