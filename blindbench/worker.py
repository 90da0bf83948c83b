"""Background work. `serve` and Celery both call `work`; what is to be done is only ever in the database."""

import logging
import multiprocessing
import threading
import time
from multiprocessing.process import BaseProcess

from django.conf import settings
from django.db import Error, connection
from django.db.models import Q
from django.utils import timezone

from annotation import jobs
from annotation.models import Job
from blindbench.job import run_job
from judging.caller import Caller
from judging.calls import live_runs

# Seconds between looks for work that nobody announced, such as that of a worker that was killed.
PATROL = 3
JOBS_AT_ONCE = 2

logger = logging.getLogger(__name__)
working = threading.Lock()
stopping = threading.Event()


class JobProcesses:
    """The jobs that this worker runs, each in a process of its own."""

    def __init__(self) -> None:
        self.running: dict[Job, BaseProcess] = {}

    def step(self) -> bool:
        """Start what there is room for, and say whether anything is under way."""
        for ended, process in list(self.running.items()):
            if not process.is_alive():
                # A job that is still held has crashed, and is free at once.
                jobs.held(ended).update(leased_until=timezone.now())
                del self.running[ended]
        # A long write can keep a live job from renewing its lease, so this worker's own are left out.
        while len(self.running) < JOBS_AT_ONCE and (job := jobs.claim(~Q(pk__in=[j.pk for j in self.running]))):
            arguments = (job.pk, {"BLINDBENCH_HOME": str(settings.HOME)})
            process = multiprocessing.get_context("spawn").Process(target=run_job, args=arguments, daemon=True)
            process.start()
            self.running[job] = process
        return bool(self.running)


def has_work() -> bool:
    try:
        return jobs.free_jobs().exists() or live_runs(None).exists()
    except Error:
        connection.close()
        return False


def work() -> None:
    """Work until nothing is left. A process has one such loop, and a second call only nudges it."""
    jobs.work_added.set()
    if not working.acquire(blocking=False):
        return
    processes, caller, busy = JobProcesses(), Caller(jobs.work_added), True
    try:
        while busy:
            jobs.work_added.clear()
            try:
                busy = caller.step(take_more=not stopping.is_set())
                busy |= not stopping.is_set() and processes.step()
            except Error as error:
                logger.warning("The worker waits for the database: %s", error)
                connection.close()
                busy = True
                time.sleep(1)
            if busy:
                caller.rest()
    finally:
        caller.close()
        connection.close()
        working.release()


def stop(seconds: float = 10) -> None:
    """Take no more work, and give the calls in flight, which are paid for, some time to come back."""
    stopping.set()
    if working.acquire(timeout=seconds):
        working.release()


def start_embedded() -> None:
    """Work in this process for as long as it lives. With Redis, Celery's workers do it instead."""

    def patrol() -> None:
        while not stopping.is_set():
            jobs.work_added.clear()
            try:
                if has_work():
                    work()
            except Exception:
                logger.exception("The worker failed, and starts again")
            jobs.work_added.wait(PATROL)

    if not settings.REDIS_URL:
        threading.Thread(target=patrol, name="worker", daemon=True).start()
