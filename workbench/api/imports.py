"""Adding rows or files to a study. Both take the same way as an upload in the browser."""

from collections.abc import Iterable
from typing import Any

import msgspec
from django.core.files import File
from django.core.files.base import ContentFile
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from msgspec import Struct
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.models import Job
from annotation.rest import JsonParser, StudyEndpoint, checked
from annotation.rubric.kinds import Settings
from annotation.work import parse
from judging.storing import Stored
from workbench import uploads

Rows = list[dict[str, Any]]


class RowsToImport(Settings, frozen=True, kw_only=True):
    """Rows have the columns of the study folder's files."""

    responses: Rows = []
    ratings: Rows = []
    verdicts: Rows = []
    samples: Rows = []
    options: ReadOptions = ReadOptions()
    dry_run: bool = False


class FilesToImport(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)
    options = serializers.CharField(default="{}", help_text="As with rows, spelled in JSON.")
    dry_run = serializers.BooleanField(default=False)


class ImportUnderWay(Struct):
    """Ask `url` until it answers otherwise. `progress` runs from 0 to 1."""

    url: str
    progress: float


class ImportResult(Struct):
    stored: Stored
    summary: str
    notices: list[str]


REPLIES = {200: ImportResult, 202: ImportUnderWay}


class ImportEndpoint(StudyEndpoint):
    def outcome(self, job: Job) -> Response:
        if job.state == Job.State.FAILED:
            raise InputError(*job.problems)
        if job.state == Job.State.DONE:
            return Response(job.result)
        url = self.request.build_absolute_uri(reverse("api-import", args=[self.study.slug, job.token]))
        return Response(ImportUnderWay(url, job.progress), status=202, headers={"Location": url})

    def take(self, files: Iterable[File], options: ReadOptions, *, dry_run: bool) -> Response:
        upload = uploads.keep(self.study, files)
        return self.outcome(upload.start(uploads.import_upload, self.user, options, dry_run=dry_run, once=True))


@extend_schema(tags=["imports"])
class Imports(ImportEndpoint):
    parser_classes = (JsonParser, MultiPartParser)

    @extend_schema(
        request={"application/json": RowsToImport, "multipart/form-data": FilesToImport},
        responses=REPLIES,
    )
    def post(self, request: Request, slug: str) -> Response:
        """Import responses, ratings, verdicts and samples: all or nothing, and a repeat adds nothing.

        A small import is done at once. A large one gets 202, and runs in the background.
        """
        if request.content_type.startswith(MultiPartParser.media_type):
            form = checked(FilesToImport, request.data)
            return self.take(
                form["files"], parse(form["options"].encode(), ReadOptions), dry_run=form["dry_run"]
            )
        body = parse(request.data, RowsToImport)
        tables = {name: getattr(body, name) for name in ("responses", "ratings", "verdicts", "samples")}
        if not any(tables.values()):
            raise InputError(_("Send rows under responses, ratings, verdicts or samples."))
        lines = msgspec.json.Encoder().encode_lines
        files = [ContentFile(lines(rows), f"{name}.jsonl") for name, rows in tables.items() if rows]
        return self.take(files, body.options, dry_run=body.dry_run)


@extend_schema(tags=["imports"])
class OneImport(ImportEndpoint):
    @extend_schema(responses=REPLIES)
    def get(self, request: Request, slug: str, token: str) -> Response:
        """How an import is going; then what it added, or with 400, why it added nothing."""
        imports = uploads.upload_jobs(self.study).filter(function__endswith=uploads.import_upload.__name__)
        return self.outcome(get_object_or_404(imports, token=token))
