"""Slow work in the background. The table is the queue, and a lease outlives a killed worker."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q
from django.utils import timezone, translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.models import Job, Study, User

LEASE = timedelta(seconds=30)
MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)
work_added = threading.Event()


def wake() -> None:
    work_added.set()


def enqueue(function: Callable[[Job], Any], *, study: Study | None, user: User | None, **arguments: Any) -> Job:
    """Have a worker call `function(job)`. It may be called again after a crash, so it must be safe to repeat.

    The function reads `job.arguments`, may set `job.progress` (0 to 1), and returns a JSON value.
    """
    transaction.on_commit(wake)
    return Job.objects.create(
        function=f"{function.__module__}.{function.__name__}",
        study=study,
        user=user,
        arguments=arguments,
        language=translation.get_language() or "en",
    )


def claim() -> Job | None:
    now = timezone.now()
    free = Job.objects.filter(Q(state=Job.State.WAITING) | Q(state=Job.State.RUNNING, leased_until__lt=now))
    for pk in free.order_by("pk").values_list("pk", flat=True)[:10]:
        if free.filter(pk=pk).update(
            state=Job.State.RUNNING, leased_until=now + LEASE, attempts=F("attempts") + 1
        ):
            return Job.objects.get(pk=pk)
    return None


def run(job: Job) -> None:
    """Run a claimed job to its end, renewing its lease and saving its progress meanwhile."""
    mine = Job.objects.filter(pk=job.pk, attempts=job.attempts, state=Job.State.RUNNING)
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(1):
            try:
                mine.update(leased_until=timezone.now() + LEASE, progress=job.progress)
            except DatabaseError:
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
        except Exception:
            logger.exception("Job %s failed", job.pk)
            mine.update(
                state=Job.State.FAILED, problems=[_("The work failed. The server’s log has the cause.")]
            )
        finally:
            finished.set()


def run_waiting() -> None:
    while job := claim():
        run(job)
