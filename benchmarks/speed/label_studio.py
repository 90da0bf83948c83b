"""Label Studio, given the same work through its HTTP API."""

import json
import os
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from benchmarks.speed.measuring import Client, Cost, Cycle, measured
from benchmarks.speed.ours import ANSWERS, THREADS, WORKERS
from benchmarks.speed.studies import RATERS_PER_ITEM, Json, Shape
from tests.services import Postgres, Process, free_port

TOKEN, PASSWORD = "bench0admin0token", "bench-only-password"
CONFIG = """<View>
<Text name="prompt" value="$prompt"/><Text name="response" value="$response"/>
<Choices name="hallucination" toName="response" choice="single" required="true">
<Choice value="yes"/><Choice value="no"/></Choices>
<Rating name="quality" toName="response" maxRating="5" required="true"/>
</View>"""
QUIET = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
}


def result_of(answers: Json) -> list[Json]:
    parts = (
        ("hallucination", "choices", [answers["hallucination"]]),
        ("quality", "rating", answers["response_quality"]),
    )
    return [
        {"from_name": name, "to_name": "response", "type": kind, "value": {kind: v}} for name, kind, v in parts
    ]


class LabelStudio:
    """Its own server on SQLite. On PostgreSQL, gunicorn with as many workers and threads as ours."""

    listing = "/api/projects/"

    def __init__(self, folder: Path, postgres: Postgres | None, environment: Path) -> None:
        folder.mkdir()
        self.folder, self.environment, self.postgres, self.port = folder, environment, postgres, free_port()
        self.env = os.environ | QUIET | {"LABEL_STUDIO_BASE_DATA_DIR": str(folder)}
        self.admin = Client(self.port, {"Authorization": f"Token {TOKEN}"})
        self.projects: dict[str, int] = {}
        self.people: list[Client] = []
        self.database = postgres and postgres.new_database()
        if postgres:
            name = urlsplit(self.database).path[1:]
            place = {"HOST": "127.0.0.1", "PORT": str(postgres.port), "USER": "postgres", "NAME": name}
            self.env |= {"DJANGO_DB": "postgresql"} | {f"POSTGRE_{key}": value for key, value in place.items()}

    def start(self) -> None:
        command = [self.environment / "bin/label-studio", "start", "--no-browser", "--enable-legacy-api-token"]
        command += ["--internal-host", "127.0.0.1", "--port", self.port, "--user-token", TOKEN]
        command += ["--username", "admin@example.org", "--password", PASSWORD]
        env = self.env
        # The first start makes the tables and the administrator.
        if self.postgres and self.people:
            [package] = self.environment.glob("lib/*/site-packages/label_studio")
            command = [self.environment / "bin/gunicorn", "core.wsgi", "--chdir", package, "--timeout", 900]
            command += ["-b", f"127.0.0.1:{self.port}", "-w", WORKERS, "--threads", THREADS]
            env = env | {"DJANGO_SETTINGS_MODULE": "core.settings.label_studio"}
        self.server = Process(command, log=self.folder / "server.log", port=self.port, env=env)
        self.server.start()
        Client(self.port).send("GET", "/user/login/")

    def stop(self) -> None:
        self.server.stop()

    @property
    def pid(self) -> int:
        return self.server.process.pid

    def sign_up(self) -> None:
        for number in range(12):
            browser, cookies = Client(self.port), SimpleCookie()
            form = {"email": f"rater{number}@example.org", "password": PASSWORD}
            for method in ("GET", "POST"):
                body = urlencode(form).encode() if cookies else None
                reply = browser.send(method, "/user/signup/", body, "application/x-www-form-urlencoded")
                for header in reply.headers.get_all("Set-Cookie"):
                    cookies.load(header)
                form["csrfmiddlewaretoken"] = cookies["csrftoken"].value
                browser.headers["Cookie"] = "; ".join(f"{name}={c.value}" for name, c in cookies.items())
            token = browser.get("/api/current-user/token")["token"]
            self.people.append(Client(self.port, {"Authorization": f"Token {token}"}))

    def load(self, slug: str, shape: Shape) -> Cost:
        settings = {"title": slug, "label_config": CONFIG, "maximum_annotations": RATERS_PER_ITEM}
        self.projects[slug] = self.admin.post("/api/projects/", settings)["id"]
        users = [person.get("/api/current-user/whoami")["id"] for person in self.people[:RATERS_PER_ITEM]]
        tasks = []
        for item, ratings, _verdicts in shape.rows():
            labels = [{"completed_by": u, "result": result_of(r)} for u, r in zip(users, ratings, strict=False)]
            tasks.append({"data": item} | ({"annotations": labels} if labels else {}))
        body = json.dumps(tasks).encode()
        with measured(self.pid) as cost:
            self.admin.send("POST", f"/api/projects/{self.projects[slug]}/import", body)
        return cost

    def export(self, slug: str) -> tuple[Cost, int]:
        with measured(self.pid) as cost:
            reply = self.admin.send("GET", f"/api/projects/{self.projects[slug]}/export?exportType=JSON")
        return cost, sum(len(task["annotations"]) for task in json.loads(reply.content))

    def raters(self, slug: str, count: int) -> list[Cycle]:
        def rater(client: Client) -> Cycle:
            def cycle() -> None:
                task = client.get(f"/api/projects/{self.projects[slug]}/next/")
                label = {"result": result_of(ANSWERS), "lead_time": 5}
                lock = {"unique_id": task["unique_lock_id"]} if task.get("unique_lock_id") else {}
                client.post(f"/api/tasks/{task['id']}/annotations/", label | lock)

            return cycle

        return [rater(person) for person in self.people[:count]]
