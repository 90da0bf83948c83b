"""A study in an installation with processes of its own, and its REST API as an administrator uses it."""

import json
import os
from pathlib import Path

import httpx

from tests.services import wait_until

ACCOUNTS = """
from annotation.models import Study
from annotation.tokens import issue_token
from tests.factories import make_member, make_user

study = Study.objects.get()
print(study.code, issue_token(make_user("admin", is_admin=True), "test"))
print(*(issue_token(make_member(study, f"rater-{n}").user, "test") for n in range(%d)))
"""


def import_study(installation, count, *, words=0):
    path = installation.folder / "responses.jsonl"
    rows = (
        {"id": n, "prompt": f"Question {n}?", "response": f"Response {n}." + " rent" * words, "model": "m"}
        for n in range(count)
    )
    path.write_text("\n".join(map(json.dumps, rows)))
    installation.run("import", path, "--study", "study")


def shell(installation, code):
    return installation.run("shell", "--no-imports", "-c", code).stdout


def client(url, token):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120)


class Remote:
    def __init__(self, installation, items, *, raters=0, words=0):
        import_study(installation, items, words=words)
        self.code, token, *self.rater_tokens = shell(installation, ACCOUNTS % raters).split()
        self.server = installation.serve()
        self.http = client(self.server.url + "/api/", token)

    def ask(self, path, **body):
        """GET, or with a body POST."""
        reply = self.http.post(path, json=body) if body else self.http.get(path)
        assert reply.is_success, reply.text
        return reply.json()

    def connect(self, url, concurrency):
        return self.ask("connections/", name="loopback", base_url=url, concurrency=concurrency)["id"]

    def try_judge(self, connection, name="judge"):
        """Make a judge, open a run, and return the run's path."""
        judge = self.ask("studies/study/judges/", name=name, connection=connection, model="judge-1")
        return f"studies/study/runs/{self.ask('studies/study/runs/', judge=judge['id'])['id']}/"

    def wait_for(self, run, state):
        return wait_until(lambda: (now := self.ask(run))["state"] == state and now)


def dying_job(job):
    """Dies on its first attempt, as if the system had run out of memory."""
    if job.attempts == 1:
        os._exit(137)
    Path(job.arguments["path"]).write_text(f"{job.attempts} {os.getpid()}")
