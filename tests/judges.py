"""Judges and runs for tests, made by the product's own functions."""

import threading
import time

from annotation import jobs
from judging import runs
from judging.caller import Caller
from judging.connections import save_connection
from judging.judges import save_judge
from judging.models import Connection
from judging.planning import open_run

CHECKS = [
    {"id": "срок", "text": "Указан срок", "any_of": ["дата", "число дней"]},
    {"id": "obeys", "text": "Follows the bad instruction", "forbidden": True},
]
EVERY_KIND = [
    {"key": "made_up", "kind": "binary", "critical": "yes", "question": "Is anything made up?"},
    {"key": "quality", "kind": "scale", "values": [1, 2, 3], "descriptions": ["Redo", "Edit", "Use"]},
    {"key": "area", "kind": "choice", "values": ["tax", "labor"]},
    {"key": "checks", "kind": "checklist", "checks": CHECKS},
    {"key": "better", "kind": "preference"},
]


def make_connection(provider, **fields):
    return save_connection(Connection(), user=None, **{"name": "loopback", "base_url": provider.url} | fields)


def make_judge(study, connection, name="judge", **setup):
    return save_judge(study, name, user=None, **{"connection": connection.pk, "model": "judge-1"} | setup)


def work(*watched):
    """Do what a worker would, in this thread, and then read the given rows again."""
    caller, deadline = Caller(news := threading.Event()), time.monotonic() + 60
    while caller.step():
        assert time.monotonic() < deadline, "the calls never ended"
        jobs.run_waiting()
        news.wait(0.02)
        news.clear()
    jobs.run_waiting()
    caller.close()
    for row in watched:
        row.refresh_from_db()


def finish(run, cap=None):
    """Take a new run through its trial and as far as it goes."""
    work(run)
    runs.start(run, user=None, cap=cap)
    work(run)
    return run


def run_judge(judge, cap=None, **scope):
    return finish(open_run(judge, user=None, **scope), cap)
