"""Replies for work that goes on in the background: 202 until it ends, and 409 if it failed."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from rest_framework.response import Response

from agreement.keeping import Kept
from annotation.errors import Conflict
from annotation.jobs import path_of
from annotation.models import Job, Study


class Building(Struct):
    """The result is being worked out. Ask again in a few seconds."""

    building: bool = True


def building() -> Response:
    return Response(Building(), status=202, headers={"Retry-After": "2"})


def not_ready(kept: Kept[Any]) -> Response:
    if kept.problems:
        raise Conflict(" ".join(kept.problems), code="failed")
    return building()


def is_under_way(study: Study, function: Callable[..., None], **arguments: object) -> bool:
    """Whether a job of `run_soon` has this call to make. A failure is raised once, and then forgotten.

    Ask before looking for the result: a job that ends in between must not look like one that never ran.
    """
    given = {f"arguments__arguments__{name}": value for name, value in arguments.items()}
    asked = study.jobs.filter(arguments__call=path_of(function), **given)
    job = asked.exclude(state=Job.State.DONE).order_by("pk").last()
    if job and job.state == Job.State.FAILED:
        asked.filter(state=Job.State.FAILED).delete()
        raise Conflict(" ".join(job.problems), code="failed")
    return job is not None
