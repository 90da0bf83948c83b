"""Real programs for tests, each on a free loopback port and in a directory of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).resolve().parent.parent


def require(program, *more_places):
    """The program's path. Without it the test is skipped, or with BLINDBENCH_TEST_STRICT it fails."""
    found = shutil.which(program, path=os.pathsep.join([*map(str, more_places), os.environ["PATH"]]))
    if not found:
        stop = pytest.fail if os.environ.get("BLINDBENCH_TEST_STRICT") else pytest.skip
        stop(f"{program} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, *, seconds=120):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class Process:
    """A server that can be stopped or killed, and started again on the same port."""

    def __init__(self, command, *, log, port=None, **options):
        self.command, self.log, self.port, self.options = list(map(str, command)), Path(log), port, options
        self.url = f"http://127.0.0.1:{port}"
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        try:
            wait_until(self.ready, seconds=300)
        except BaseException:
            self.kill()
            raise
        return self

    def ready(self):
        assert self.process.poll() is None, self.output()
        with socket.socket() as probe:
            return self.port is None or probe.connect_ex(("127.0.0.1", self.port)) == 0

    def output(self):
        return self.log.read_text(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(15)
        except subprocess.TimeoutExpired:
            self.kill()


class Redis(Process):
    def __init__(self, folder):
        port = free_port()
        command = [require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__(command, log=folder / "redis.log", port=port, cwd=folder)
        self.url = f"redis://127.0.0.1:{port}/0"


class Postgres:
    """A cluster of its own. PostgreSQL refuses to run as root, so root runs it as `postgres`."""

    def __init__(self):
        self.control = require("pg_ctl", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self.user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="blindbench-pg-")), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-o", "-A trust -U postgres -E UTF8 --no-locale --no-sync")

    def run(self, *arguments):
        command = [self.control, "-D", self.folder / "data", "-w", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -N 200"
        self.run("start", "-l", self.folder / "log", "-o", options)
        return self

    def kill(self):
        """Stop with no checkpoint, so that the next start is a crash recovery."""
        self.run("stop", "-m", "immediate")

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder)

    def new_database(self):
        server, name = f"postgres://postgres@127.0.0.1:{self.port}", f"db_{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class Installation:
    """The product as a user runs it: commands and servers in processes of their own. SQLite by default."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.home, self.processes = folder, folder / "home", []
        ours = ("DJANGO_", "BLINDBENCH_", "DATABASE_URL", "REDIS_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"BLINDBENCH_HOME": str(self.home), "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}

    def run(self, *arguments, status=0):
        """Run `blindbench …`, and check its exit status unless that is None."""
        command = [sys.executable, "-m", "blindbench", *map(str, arguments)]
        options = {"capture_output": True, "encoding": "utf-8", "stdin": subprocess.DEVNULL, "timeout": 600}
        done = subprocess.run(command, env=self.env, cwd=self.folder, **options)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def start(self, module, *arguments, port=None):
        """Start `python -m module …`, and wait for its port if it has one."""
        log = self.folder / f"{module}-{len(self.processes)}.log"
        process = Process(
            [sys.executable, "-m", module, *arguments], log=log, port=port, env=self.env, cwd=self.folder
        )
        self.processes.append(process)
        return process.start()

    def serve(self, command="serve"):
        port = free_port()
        return self.start("blindbench", command, "--port", port, port=port)

    def stop(self):
        for process in self.processes:
            process.stop()
