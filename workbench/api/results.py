"""The report, and the study as a download."""

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agreement.reports import FORMS, study_file, study_report
from annotation import audit
from annotation.rest import StudyEndpoint, checked
from workbench.api.waiting import Building, not_ready
from workbench.views.exports import FORMATS, download

DOCUMENTS = [form for form in FORMS if form != "json"]


class ReportQuery(serializers.Serializer):
    split = serializers.CharField(default="", allow_blank=True, max_length=200)
    tag = serializers.CharField(default="", allow_blank=True, max_length=200)
    model = serializers.CharField(default="", allow_blank=True, max_length=200)
    sample = serializers.CharField(default="", allow_blank=True, max_length=200)
    full = serializers.BooleanField(
        default=False, help_text="Name the raters. A file also gets texts and notes."
    )


class LiveQuery(ReportQuery):
    stale = serializers.BooleanField(
        default=False, help_text="Take the last report even if the data has changed since, instead of a 202."
    )


@extend_schema(tags=["results"])
class Report(StudyEndpoint):
    @extend_schema(
        parameters=[LiveQuery],
        responses={200: OpenApiResponse(OpenApiTypes.OBJECT, "The JSON report."), 202: Building},
    )
    def get(self, request: Request, slug: str) -> Response:
        """Agreement, and each judge's provisional decision at `judges.NAME.decision`."""
        query = checked(LiveQuery, request.query_params)
        full, stale = query.pop("full"), query.pop("stale")
        kept = study_report(self.study, **query)
        if kept.value is None or (kept.stale and not stale):
            return not_ready(kept)
        headers = {"Blindbench-Stale": "true"} if kept.stale else {}
        return Response(kept.value if full else kept.value.pseudonymized(), headers=headers)


@extend_schema(tags=["results"])
class ReportFile(StudyEndpoint):
    @extend_schema(
        operation_id="studies_report_file",
        parameters=[ReportQuery, OpenApiParameter("form", location="path", enum=DOCUMENTS)],
        responses={(200, "*/*"): OpenApiTypes.BINARY, 202: Building},
    )
    def get(self, request: Request, slug: str, form: str) -> HttpResponseBase:
        """The report as a file, in the caller’s language."""
        if form not in DOCUMENTS:
            raise Http404
        query = checked(ReportQuery, request.query_params)
        kept = study_file(self.study, form, **query)
        if kept.value is None or kept.stale:
            return not_ready(kept)
        audit.record("exported_report", study=self.study, user=self.user, form=form, full=query["full"])
        return HttpResponse(kept.value, FORMS[form], headers={"Content-Disposition": "attachment"})


class ExportQuery(serializers.Serializer):
    tables = serializers.ChoiceField(list(FORMATS), default="auto", help_text="The format of the tables.")
    pseudonymize = serializers.BooleanField(default=False, help_text="Replace people’s names with numbers.")


@extend_schema(tags=["results"])
class Export(StudyEndpoint):
    @extend_schema(parameters=[ExportQuery], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """A zip of the study folder, which imports again without loss."""
        query = checked(ExportQuery, request.query_params)
        return download(self.study, self.user, format=query["tables"], pseudonymize=query["pseudonymize"])
