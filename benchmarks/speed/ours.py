"""Blindbench as its users run it: the real server over HTTP, and the real commands."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from urllib3 import encode_multipart_formdata

from benchmarks.speed.measuring import Client, Cost, Cycle, measured
from benchmarks.speed.studies import Shape
from tests.services import Installation, Postgres, free_port, wait_until

WORKERS, THREADS = 2, 4
ANSWERS = {"hallucination": "no", "response_quality": 4}


class Blindbench:
    """`serve` on SQLite, and gunicorn on PostgreSQL."""

    listing = "/api/studies/"

    def __init__(self, folder: Path, postgres: Postgres | None) -> None:
        self.installation, self.port, self.postgres = Installation(folder), free_port(), postgres
        self.database = postgres and postgres.new_database()
        if self.database:
            self.installation.env["DATABASE_URL"] = self.database

    def start(self) -> None:
        if self.postgres:
            self.installation.run("setup")
            options = ["-b", f"127.0.0.1:{self.port}", "-w", WORKERS, "--threads", THREADS]
            command = ["gunicorn", "-c", "python:blindbench.gunicorn", *options]
        else:
            command = ["blindbench", "serve", "--port", self.port]
        self.server = self.installation.start(*command, port=self.port)
        Client(self.port).send("GET", "/login/")

    def stop(self) -> None:
        self.installation.stop()

    @property
    def pid(self) -> int:
        return self.server.process.pid

    def prepare(self, *arguments: object) -> Any:
        command = [sys.executable, "-m", "benchmarks.speed.fixtures", *map(str, arguments)]
        return json.loads(subprocess.check_output(command, env=self.installation.env))

    def client(self, person: dict[str, str], *, page: bool = False) -> Client:
        if not page:
            return Client(self.port, {"Authorization": f"Bearer {person['token']}"})
        csrf = "x" * 32
        return Client(
            self.port, {"Cookie": f"sessionid={person['session']}; csrftoken={csrf}", "X-CSRFToken": csrf}
        )

    def sign_up(self) -> None:
        self.administrator = self.prepare("account", "admin")
        self.admin = self.client(self.administrator)

    def command(self, *arguments: object) -> Cost:
        command = [sys.executable, "-m", "blindbench", *map(str, arguments)]
        process = subprocess.Popen(command, env=self.installation.env, stdout=subprocess.DEVNULL)
        with measured(process.pid) as cost:
            if process.wait():
                raise RuntimeError(f"{command} failed")
        return cost

    def import_by_command(self, slug: str, shape: Shape) -> Cost:
        folder = shape.write(self.installation.folder / "incoming")
        cost = self.command("import", folder, "--study", slug)
        shutil.rmtree(folder)
        return cost

    def upload_of(self, slug: str, shape: Shape) -> tuple[bytes, str]:
        """Create an empty study, and return the request body that fills it, with its type."""
        self.admin.post("/api/studies/", {"title": slug, "slug": slug, "settings": shape.settings()})
        folder = shape.write(self.installation.folder / "incoming")
        body = encode_multipart_formdata([("files", (p.name, p.read_bytes())) for p in folder.glob("*.jsonl")])
        shutil.rmtree(folder)
        return body

    def upload(self, slug: str, body: bytes, kind: str) -> None:
        reply = self.admin.send("POST", f"/api/studies/{slug}/imports/", body, kind)
        if reply.status == 202:
            self.await_result(urlsplit(reply.headers["Location"]).path)

    def load(self, slug: str, shape: Shape) -> Cost:
        body = self.upload_of(slug, shape)
        with measured(self.pid) as cost:
            self.upload(slug, *body)
        return cost

    def download(self, slug: str) -> bytes:
        return self.admin.send("GET", f"/api/studies/{slug}/export/").content

    def export(self, slug: str) -> tuple[Cost, int]:
        """The cost, and the number of ratings that came out."""
        with measured(self.pid) as cost:
            content = self.download(slug)
        archive = zipfile.ZipFile(io.BytesIO(content))
        [name] = [name for name in archive.namelist() if Path(name).stem == "ratings"]
        return cost, len(archive.read(name).splitlines()) - name.endswith(".csv")

    def await_result(self, path: str) -> None:
        wait_until(lambda: self.admin.send("GET", path).status != 202, seconds=900)

    def raters(self, slug: str, count: int, *, page: bool = False, answers: Any = ANSWERS) -> list[Cycle]:
        staff = self.prepare("staff", slug, count)
        queue = f"/rate/{staff['code']}/" if page else f"/api/queues/{staff['code']}/ratings/"

        def rater(client: Client) -> Cycle:
            hand = client.post(f"{queue}next/", {})

            def cycle() -> None:
                hand.update(client.post(f"{queue}{hand['item']['token']}/", {"answers": answers}))

            return cycle

        return [rater(self.client(person, page=page)) for person in staff["people"]]
