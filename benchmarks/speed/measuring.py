"""A light HTTP client for loopback, and the stopwatch."""

import http.client
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

# Submits the item in hand and fetches the next.
Cycle = Callable[[], None]


class Refused(Exception):
    pass


@dataclass
class Client:
    """A new connection for each request: on a reused one, Label Studio's server stalls for 40 ms."""

    port: int
    headers: dict[str, str] = field(default_factory=dict)

    def send(self, method: str, path: str, body: bytes | None = None, kind: str = "application/json") -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=900)
        connection.request(method, path, body, self.headers | {"Content-Type": kind, "Connection": "close"})
        reply = connection.getresponse()
        reply.content = reply.read()
        connection.close()
        if reply.status >= 400:
            raise Refused(f"{method} {path}: {reply.status} {reply.content[:300]!r}")
        return reply

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path).content)

    def post(self, path: str, value: object) -> Any:
        return json.loads(self.send("POST", path, json.dumps(value).encode()).content)


def memory(pid: int) -> float:
    """Resident MiB of a process and its descendants."""
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total / 2**20


@dataclass
class Cost:
    seconds: float = 0
    mebibytes: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


@contextmanager
def measured(pid: int) -> Iterator[Cost]:
    """Wall time, and the peak memory of that process and its descendants."""
    cost, done = Cost(), threading.Event()

    def watch() -> None:
        while not done.is_set():
            cost.mebibytes = max(cost.mebibytes, memory(pid))
            done.wait(0.05)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()


@dataclass
class Loop:
    milliseconds: list[float] = field(default_factory=list)
    seconds: float = 0
    failures: int = 0

    def percentile(self, share: float) -> float:
        return sorted(self.milliseconds)[math.ceil(len(self.milliseconds) * share) - 1]

    @property
    def rate(self) -> float:
        return len(self.milliseconds) / self.seconds

    def __str__(self) -> str:
        return f"{self.percentile(0.5):.1f} / {self.percentile(0.95):.1f} ms"


def loop(
    raters: Sequence[Cycle], *, cycles: int, seconds: float = 40, going: Callable[[], bool] = lambda: True
) -> Loop:
    """Every rater cycles at once, without pause, until a bound is met. A refused cycle counts for nothing."""
    result, start = Loop(), time.perf_counter()

    def work(cycle: Cycle) -> None:
        for _ in range(cycles):
            if (begun := time.perf_counter()) > start + seconds or not going():
                return
            try:
                cycle()
                result.milliseconds.append(1000 * (time.perf_counter() - begun))
            except Refused:
                result.failures += 1

    with ThreadPoolExecutor(len(raters)) as pool:
        list(pool.map(work, raters))
    result.seconds = time.perf_counter() - start
    return result


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*header: str) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))
