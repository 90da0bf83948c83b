"""Jobs that a page follows by their row, and that are done on the spot when they are small."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation import jobs
from annotation.models import Job, Study, User


def start(function: Callable[[Job], Any], study: Study, user: User, *, weight: int, **arguments: Any) -> Job:
    """`weight` is about how many items the job handles. The job comes back as it stands now."""
    with transaction.atomic():
        job = jobs.enqueue(function, study=study, user=user, **arguments)
        if jobs.is_large(weight):
            return job
        job.state, job.attempts, job.leased_until = Job.State.RUNNING, 1, timezone.now() + jobs.LEASE
        job.save()
    jobs.run(job)
    job.refresh_from_db()
    return job
