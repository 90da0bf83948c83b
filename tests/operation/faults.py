"""Raters and arbiters work over HTTP while the servers under them are killed.

The full size: `python -m tests.operation.faults sqlite`, or `postgres`.
"""

import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random

import httpx

from tests.operation.running import inside
from tests.services import Installation, Postgres, Process, Redis, free_port, wait_until

SEATS = 3
PREPARE = """
from annotation.models import User
from annotation.tokens import issue_token
from tests.factories import make_study
study = make_study({items})
make_study(slug="other")
def token(role, number):
    user = User.objects.create(username=f"{{role}}-{{number}}")
    study.members.create(user=user, name=user.username, **{{f"is_{{role}}": True}})
    return issue_token(user, "faults")
result = [study.code, [token("rater", n) for n in range({raters})], [token("arbiter", n) for n in range(2)]]
"""
# Background work, asked for while Redis is down.
DELETE_OTHER = """
from annotation.deleting import delete_study
from annotation.models import Study
delete_study(Study.objects.get(slug="other"), confirmation="other", user=None)
"""
JOB_STATES = "from annotation.models import Job; result = [job.state for job in Job.objects.all()]"
STORED = """
from django.db import connection
from annotation.models import Item, Rating, Ruling
from annotation.sql import select
result = {
    "ratings": list(Rating.objects.values_list("note", "answers", "item", "rater")),
    "rulings": list(Ruling.objects.values_list("note", "answers", "item")),
    "items": list(Item.objects.filter(study__slug="study").values_list("rated", "open_seats", "state")),
    "sound": connection.vendor != "sqlite" or select("PRAGMA integrity_check") == [("ok",)],
}
"""


class Killable(Process):
    """`kill` takes the server's own worker processes with it."""

    def __init__(self, installation, module, *arguments, port=None):
        command, log = [sys.executable, "-m", module, *arguments], installation.folder / f"{module}.log"
        super().__init__(
            command, log=log, port=port, env=installation.env, cwd=installation.folder, start_new_session=True
        )
        installation.processes.append(self)

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Crowd:
    """Impatient people, and what the server has promised them."""

    def __init__(self, url, code):
        self.url = f"{url}/api/queues/{code}/"
        self.acknowledged = {"ratings": {}, "rulings": {}}
        self.events, self.lock = Counter(), threading.Lock()
        self.rating_is_over, self.abandoned = threading.Event(), threading.Event()

    def count(self, event):
        with self.lock:
            self.events[event] += 1

    def post(self, client, path, body=None):
        """Send until it is acknowledged. Only an outage is an excuse."""
        while not self.abandoned.is_set():
            try:
                response = client.post(path, json=body)
                if response.status_code != 503:
                    assert response.status_code == 200, (path, response.status_code, response.text)
                    return response.json()["item"]
            except httpx.TransportError:
                pass
            self.count("retries")
            time.sleep(0.3)
        raise TimeoutError

    def work(self, queue, token, seed):
        random, headers = Random(seed), {"Authorization": f"Bearer {token}"}
        options = {"headers": headers, "timeout": 60, "trust_env": False, "verify": False}
        with httpx.Client(base_url=f"{self.url}{queue}/", **options) as client, ThreadPoolExecutor(1) as twin:
            item = None
            while True:
                last_look = queue == "ratings" or self.rating_is_over.is_set()
                if not (item := item or self.post(client, "next/")):
                    if last_look:
                        return
                    time.sleep(0.3)
                    continue
                answers = {
                    "hallucination": "yes" if random.random() < 0.05 else "no",
                    "response_quality": random.choices([3, 4, 5], [1, 12, 1])[0],
                }
                path, body = f"{item['token']}/", {"answers": answers, "note": item["token"]}
                if queue == "rulings":
                    body["votes_version"] = item["votes_version"]
                again = twin.submit(self.post, client, path, body) if random.random() < 0.1 else None
                item = self.post(client, path, body)
                assert body["note"] not in self.acknowledged[queue], "acknowledged work was dealt again"
                self.acknowledged[queue][body["note"]] = answers
                if again:
                    again.result()
                    self.count("double clicks")


def survive(installation, *, raters, items, kills, postgres=None, redis=None):
    """With PostgreSQL and Redis the server is gunicorn with Celery, and those two are killed as well."""
    port = free_port()
    if postgres:
        installation.env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        arguments = ("-c", "python:blindbench.gunicorn", "--bind", f"127.0.0.1:{port}", "--workers", 2)
        server = Killable(installation, "gunicorn", *arguments, port=port)
    else:
        server = Killable(installation, "blindbench", "serve", "--port", port, port=port)
    installation.run("setup")
    code, rater_tokens, arbiter_tokens = inside(installation, PREPARE.format(items=items, raters=raters))
    if postgres:
        installation.start("celery", "-A", "blindbench", "worker")
    crowd = Crowd(server.start().url, code)

    def kill_server():
        server.kill()
        wait_until(lambda: is_free(port))
        server.start()

    def crash_postgres():
        postgres.kill()
        postgres.start()

    def kill_redis():
        redis.kill()
        if not crowd.events["kill_redis"]:
            inside(installation, DELETE_OTHER)
        redis.start()

    faults = [kill_server] * kills + ([crash_postgres, kill_redis] * max(kills // 5, 1) if postgres else [])
    Random(0).shuffle(faults)
    with ThreadPoolExecutor(raters + 2) as pool:
        try:
            rating = [pool.submit(crowd.work, "ratings", token, n) for n, token in enumerate(rater_tokens)]
            ruling = [pool.submit(crowd.work, "rulings", token, n) for n, token in enumerate(arbiter_tokens)]
            for number, fault in enumerate(faults, start=1):
                due = 0.8 * SEATS * items * number / len(faults)
                wait_until(lambda due=due: progress(crowd, rating + ruling) >= due)
                crowd.events["faults under load"] += progress(crowd, []) < SEATS * items
                fault()
                crowd.count(fault.__name__)
            for person in rating:
                person.result(600)
            crowd.rating_is_over.set()
            for person in ruling:
                person.result(600)
        finally:
            crowd.abandoned.set()
    if postgres:
        wait_until(lambda: inside(installation, JOB_STATES) == ["done"])
    return audit(crowd, inside(installation, STORED), items) | crowd.events


def is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def progress(crowd, people):
    for person in people:
        if person.done():
            person.result()
    return len(crowd.acknowledged["ratings"])


def audit(crowd, stored, items):
    """Compare the database with what people were told, and work the disputes out afresh."""
    assert stored["sound"]
    for queue, promised in crowd.acknowledged.items():
        assert len(stored[queue]) == len(promised), f"{queue} were lost or doubled"
        assert {note: answers for note, answers, *_ in stored[queue]} == promised
    votes = defaultdict(dict)
    for _note, answers, item, rater in stored["ratings"]:
        votes[item][rater] = answers
    assert len(stored["ratings"]) == SEATS * items
    assert Counter(map(len, votes.values())) == {SEATS: items}

    def is_dispute(ratings):
        scores = [answers["response_quality"] for answers in ratings]
        return len({answers["hallucination"] for answers in ratings}) > 1 or max(scores) - min(scores) >= 2

    disputes = sorted(item for item in votes if is_dispute(votes[item].values()))
    assert sorted(item for *_, item in stored["rulings"]) == disputes
    expected = {(SEATS, 0, "ruled"): len(disputes), (SEATS, 0, "agreed"): items - len(disputes)}
    assert Counter(map(tuple, stored["items"])) == expected
    return {"ratings": len(stored["ratings"]), "disputes": len(disputes)}


def main(database):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        installation, services = Installation(Path(folder)), {}
        if {"sqlite": False, "postgres": True}[database]:
            services = {"postgres": Postgres().start(), "redis": Redis(Path(folder)).start()}
            cleanup.callback(services["postgres"].remove)
            cleanup.callback(services["redis"].stop)
        cleanup.callback(installation.stop)
        print(survive(installation, raters=50, items=3334, kills=20, **services))


if __name__ == "__main__":
    main(*sys.argv[1:])
