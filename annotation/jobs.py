"""Slow work in the background. The table is the queue, and a lease outlives a killed worker."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone, translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.models import Job, Study, User
from annotation.outages import describe_outage

LEASE = timedelta(seconds=15)
MAX_ATTEMPTS = 3
# Work on up to this many items is done on the spot, so that a pilot never waits for a worker.
INLINE_ITEMS = 2000
OPEN = (Job.State.WAITING, Job.State.RUNNING)

logger = logging.getLogger(__name__)
work_added = threading.Event()


def wake() -> None:
    """Tell the workers that there is work. They also look by themselves, so a lost call only delays it."""
    work_added.set()
    if settings.REDIS_URL:
        # In a thread, so that a page waits neither for Celery to load nor for a Redis that is down.
        threading.Thread(target=lambda: import_string("blindbench.celery.ring")(), daemon=True).start()


def path_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def is_large(items: int) -> bool:
    return items > INLINE_ITEMS


def enqueue(function: Callable[[Job], Any], *, study: Study | None, user: User | None, **arguments: Any) -> Job:
    """Have a worker call `function(job)`. It may be called again after a crash, so it must be safe to repeat.

    The function reads `job.arguments`, may set `job.progress` (0 to 1), and returns a JSON value.
    """
    job = Job.objects.create(
        function=path_of(function),
        study=study,
        user=user,
        arguments=arguments,
        language=translation.get_language() or "en",
    )
    transaction.on_commit(wake)
    return job


def free_jobs() -> QuerySet[Job]:
    abandoned = Q(state=Job.State.RUNNING, leased_until__lt=timezone.now())
    return Job.objects.filter(Q(state=Job.State.WAITING) | abandoned)


def claim(*conditions: Q) -> Job | None:
    """Take the oldest free job that meets the conditions."""
    free = free_jobs().filter(*conditions)
    for pk in free.order_by("pk").values_list("pk", flat=True)[:10]:
        if free.filter(pk=pk).update(
            state=Job.State.RUNNING, leased_until=timezone.now() + LEASE, attempts=F("attempts") + 1
        ):
            return Job.objects.get(pk=pk)
    return None


def held(job: Job) -> QuerySet[Job]:
    """The job's row, unless it has ended or another worker has taken it over."""
    return Job.objects.filter(pk=job.pk, attempts=job.attempts, state=Job.State.RUNNING)


def run(job: Job) -> None:
    """Run a claimed job to its end, renewing its lease and saving its progress meanwhile."""
    mine = held(job)
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(1):
            try:
                mine.update(leased_until=timezone.now() + LEASE, progress=job.progress)
            except Error:
                connection.close()
        connection.close()

    threading.Thread(target=renew, daemon=True).start()
    with translation.override(job.language):
        try:
            if job.attempts > MAX_ATTEMPTS:
                raise InputError(
                    _("The work was interrupted several times. The server may be short of memory.")
                )
            mine.update(result=import_string(job.function)(job), state=Job.State.DONE, progress=1)
        except InputError as error:
            mine.update(state=Job.State.FAILED, problems=error.problems)
        except Exception as error:
            logger.exception("Job %s failed", job.pk)
            problem = describe_outage(error) or _("The work failed. The server’s log has the cause.")
            mine.update(state=Job.State.FAILED, problems=[problem])
        finally:
            finished.set()


def run_waiting(*conditions: Q) -> None:
    while job := claim(*conditions):
        run(job)
