"""Slow results, kept until the study's data changes.

A small study's are built on the spot. A large one's are built by a job, whose process is not the
server's, and meanwhile the last result is shown as stale.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from django.apps import apps
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from agreement.models import KeptResult
from annotation.jobs import enqueue, path_of
from annotation.models import Job, Study, User
from annotation.rubric.kinds import Checklist

T = TypeVar("T")

# Answers, of raters and judges together, that are worked through in a fraction of a second.
INLINE_ANSWERS = 200_000
# Loading a rating or a verdict takes as long as this many of its answers.
ROW_COST = 4
# While raters work, a result is stale as soon as it is built. It is not built again for this long.
REST = timedelta(seconds=15)
KEPT_PER_STUDY = 100
OUR_APPS = ("annotation", "judging", "agreement", "workbench")


@dataclass(frozen=True)
class Kept(Generic[T]):
    """`value` is None until the first build ends. `problems` say why the last one failed."""

    value: T | None
    built_at: datetime | None
    stale: bool = False
    building: bool = False
    problems: list[str] = field(default_factory=list)


def kept(study: Study, build: Callable[..., T], shape: type[T], **arguments: Any) -> Kept[T]:
    """The result of `build(study, **arguments)`, a module-level function whose arguments are JSON values.

    msgspec stores the result and reads it back as `shape`. Every language gets the same one.
    """
    function = path_of(build)
    key = key_of(study, function, arguments)
    row = KeptResult.objects.filter(study=study, key=key).first() or KeptResult(study=study, key=key)
    if row.data_version < study.data_version and is_small(study):
        row = rebuild(study, function, arguments)
    value = msgspec.json.decode(row.value, type=shape) if row.value else None
    if row.data_version >= study.data_version:
        return Kept(value, row.built_at)
    job = Job.objects.filter(token=row.job).first()
    if job is None or (job.state in (Job.State.DONE, Job.State.FAILED) and rested(row, job)):
        job = request_build(row, function, arguments)
    building = job is None or job.state in (Job.State.WAITING, Job.State.RUNNING)
    return Kept(value, row.built_at, value is not None, building, job.problems if job else [])


def run_soon(function: Callable[..., None], *, study: Study, user: User | None, **arguments: Any) -> Job | None:
    """Call `function(study, user, **arguments)`: now in a small study, else in the job that is returned."""
    if not is_small(study):
        return enqueue(call_job, study=study, user=user, call=path_of(function), arguments=arguments)
    function(study, user, **arguments)
    return None


def call_job(job: Job) -> None:
    import_string(job.arguments["call"])(job.study, job.user, **job.arguments["arguments"])


def is_small(study: Study) -> bool:
    spec = study.spec
    # Tasks may bring checks of their own.
    questions = len(spec.questions()) + 10 * any(isinstance(c, Checklist) for c in spec.criteria)
    rows = study.item_count * (spec.raters_per_item + study.judges.count())
    return rows * (ROW_COST + questions) <= INLINE_ANSWERS


def key_of(study: Study, function: str, arguments: dict[str, Any]) -> str:
    """With the settings in it, a result from before a split was sealed is never shown, even as stale."""
    return digest([function, arguments, study.settings, code_digest()])


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


@cache
def code_digest() -> str:
    """An upgrade may change how figures are worked out, or their shape."""
    folders = [Path(app.path) for app in apps.get_app_configs() if app.label in OUR_APPS]
    return digest([path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))])


def rested(row: KeptResult, job: Job) -> bool:
    ended = row.built_at if job.state == Job.State.DONE else job.leased_until
    return (ended or job.created_at) + REST < timezone.now()


@transaction.atomic
def request_build(seen: KeptResult, function: str, arguments: dict[str, Any]) -> Job | None:
    """Queue a job, unless another request has queued one since `seen` was read."""
    row, _ = KeptResult.objects.select_for_update().get_or_create(study=seen.study, key=seen.key)
    if row.job != seen.job:
        return None
    job = enqueue(rebuild_job, study=seen.study, user=None, build=function, arguments=arguments)
    KeptResult.objects.filter(pk=row.pk).update(job=job.token)
    return job


def rebuild_job(job: Job) -> None:
    assert job.study
    rebuild(job.study, job.arguments["build"], job.arguments["arguments"])


def rebuild(study: Study, function: str, arguments: dict[str, Any]) -> KeptResult:
    value = msgspec.json.encode(import_string(function)(study, **arguments)).decode()
    fields = {"value": value, "data_version": study.data_version, "built_at": timezone.now()}
    row, _ = KeptResult.objects.update_or_create(
        study=study, key=key_of(study, function, arguments), defaults=fields
    )
    newest = KeptResult.objects.filter(study=study).order_by(F("built_at").desc(nulls_last=True))
    if old := list(newest.values_list("pk", flat=True)[KEPT_PER_STUDY:]):
        KeptResult.objects.filter(pk__in=old).delete()
    return row
