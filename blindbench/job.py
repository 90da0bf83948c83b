"""The process in which a worker runs one job, so that the job shares neither its GIL nor its memory."""

import multiprocessing
import os
import signal
import threading

import django


def exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def run_job(pk: int, environment: dict[str, str]) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # Ctrl-C reaches every process of the terminal. The worker decides what ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)
    os.environ.update(environment)
    django.setup()
    from annotation import jobs
    from annotation.models import Job

    jobs.run(Job.objects.get(pk=pk))
