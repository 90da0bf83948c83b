"""Runs and jobs in real processes, which are killed with SIGKILL in the middle of their work."""

import csv
import signal
import threading
from collections import Counter

import pytest

from tests.provider import Provider, completion
from tests.remote import Remote, shell
from tests.services import wait_until

ITEMS, CONCURRENCY = 60, 6


class Gated(Provider):
    """Answers `allowed` requests in all, and keeps the rest in flight until more are allowed."""

    def __init__(self):
        super().__init__()
        self.passes, self.answered, self.round = threading.Semaphore(0), Counter(), 0
        self.answer = self.when_allowed

    def when_allowed(self, request):
        mine = self.round
        while not self.passes.acquire(timeout=0.02):
            if mine != self.round:
                return None
        self.answered[request.prompt] += 1
        return completion()

    def let_through(self, count):
        self.passes.release(count)

    def drop_calls_in_flight(self):
        """Their caller is dead."""
        self.round += 1
        wait_until(lambda: not self.in_flight)


@pytest.fixture
def provider():
    with Gated() as server:
        yield server
        server.drop_calls_in_flight()


def advance(remote, run, provider, done):
    """Let calls through until `done` are saved and every place is taken by a call in flight."""
    provider.let_through(done - provider.answered.total())
    wait_until(lambda: remote.ask(run)["counts"] == {"ok": done} and provider.in_flight == CONCURRENCY)


def start_run(remote, provider):
    run = remote.try_judge(remote.connect(provider.url, CONCURRENCY))
    provider.let_through(1)
    remote.wait_for(run, "ready")
    remote.ask(run, action="start")
    return run


def finish_and_check(installation, remote, run, provider, *, kills):
    provider.let_through(ITEMS - provider.answered.total())
    assert remote.wait_for(run, "done")["counts"] == {"ok": ITEMS}
    assert list(provider.answered.values()) == [1] * ITEMS
    assert ITEMS <= len(provider.requests) <= ITEMS + kills * CONCURRENCY
    assert provider.most_in_flight == CONCURRENCY
    installation.run("export", "study", "-o", "out")
    with (installation.folder / "out" / "verdicts.csv").open(encoding="utf-8-sig") as file:
        assert sorted(int(row["id"]) for row in csv.DictReader(file)) == list(range(ITEMS))


def test_a_run_outlives_the_embedded_server_and_a_job_outlives_its_process(installation, provider):
    remote = Remote(installation, ITEMS)
    run = start_run(remote, provider)
    advance(remote, run, provider, 20)
    remote.server.kill()
    provider.drop_calls_in_flight()
    note = installation.folder / "note"
    enqueue = "from annotation import jobs; from tests.remote import dying_job as job; "
    shell(installation, enqueue + f"jobs.enqueue(job, study=None, user=None, path={str(note)!r})")
    remote.server.start()
    finish_and_check(installation, remote, run, provider, kills=1)
    attempts, pid = map(int, wait_until(lambda: note.exists() and note.read_text()).split())
    assert (attempts, pid == remote.server.process.pid) == (2, False)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_server_that_is_told_to_stop_keeps_the_calls_in_flight(installation, provider, stop):
    remote = Remote(installation, ITEMS)
    run = start_run(remote, provider)
    advance(remote, run, provider, 20)
    remote.server.process.send_signal(stop)
    provider.let_through(ITEMS)
    assert remote.server.process.wait(60) == 0
    remote.server.start()
    remote.wait_for(run, "done")
    assert len(provider.requests) == ITEMS


def test_a_run_outlives_a_celery_worker_redis_and_postgresql(installation, provider, postgres, redis):
    installation.env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    remote = Remote(installation, ITEMS)
    first = installation.start("celery", "-A", "blindbench", "worker")
    run = start_run(remote, provider)
    advance(remote, run, provider, 10)

    first.kill()
    provider.drop_calls_in_flight()
    first.start()
    installation.start("celery", "-A", "blindbench", "worker")
    advance(remote, run, provider, 20)

    redis.kill()
    advance(remote, run, provider, 30)
    redis.start()

    postgres.kill()
    provider.let_through(CONCURRENCY)
    wait_until(lambda: not provider.in_flight)
    postgres.start()
    finish_and_check(installation, remote, run, provider, kills=1)

    # This run's message is lost, and nobody sends another.
    redis.kill()
    second = remote.try_judge(remote.ask("connections/")["results"][0]["id"], "second")
    provider.let_through(1)
    redis.start()
    assert remote.wait_for(second, "ready")["counts"] == {"ok": 1}
