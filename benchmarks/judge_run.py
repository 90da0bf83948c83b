"""How near a run comes to the ideal rate of calls, and what it does to raters meanwhile.

    python -m benchmarks.judge_run [--calls N] [--concurrency N] [--celery]

The real server judges a study through a loopback provider that takes one second per call. Three raters submit
ratings all the while, each twice a second. `--celery` uses PostgreSQL, Redis and two Celery workers.
"""

import argparse
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tests.provider import Provider, completion
from tests.remote import Remote, client
from tests.services import Installation, Postgres, Redis

RATERS, PAUSE, QUIET_SECONDS = 3, 0.5, 15
ANSWERS = {"hallucination": "no", "response_quality": 4}


def rate_during(remote: Remote, wait: Callable[[], object]) -> str:
    """Time "submit and get the next item" until `wait` returns."""
    times: list[float] = []
    over = threading.Event()

    def rate(token: str) -> None:
        with client(f"{remote.server.url}/api/queues/{remote.code}/ratings/", token) as http:
            item = http.post("next/").raise_for_status().json()["item"]
            while item and not over.wait(PAUSE):
                start = time.perf_counter()
                item = (
                    http.post(f"{item['token']}/", json={"answers": ANSWERS}).raise_for_status().json()["item"]
                )
                times.append(1000 * (time.perf_counter() - start))

    raters = [threading.Thread(target=rate, args=(token,)) for token in remote.rater_tokens]
    for rater in raters:
        rater.start()
    wait()
    over.set()
    for rater in raters:
        rater.join()
    cuts = statistics.quantiles(times, n=20)
    return f"p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms, slowest {max(times):.0f} ms ({len(times)} ratings)"


def measure(installation: Installation, provider: Provider, calls: int, concurrency: int, workers: int) -> None:
    # One more item than calls, since the trial takes one.
    remote = Remote(installation, calls + 1, raters=RATERS, words=300)
    for _ in range(workers):
        installation.start("celery", "-A", "blindbench", "worker")
    run = remote.try_judge(remote.connect(provider.url, concurrency))
    remote.wait_for(run, "ready")
    print("Raters, no run:  ", rate_during(remote, lambda: time.sleep(QUIET_SECONDS)))

    def judge() -> None:
        start = time.perf_counter()
        remote.ask(run, action="start")
        while (state := remote.ask(run))["state"] == "running":
            time.sleep(0.25)
        seconds = time.perf_counter() - start
        assert state["counts"] == {"ok": calls + 1} and len(provider.requests) == calls + 1, state
        ideal = calls / concurrency
        print(f"{calls} calls in {seconds:.1f} s; ideal {ideal:.1f} s; {ideal / seconds:.1%} of the ideal rate")
        print(f"Most calls in flight: {provider.most_in_flight}")

    print("Raters, in a run:", rate_during(remote, judge))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--celery", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider, installation = stack.enter_context(Provider()), Installation(folder)
        provider.answer = lambda request: time.sleep(1) or completion()
        if options.celery:
            stack.callback((postgres := Postgres().start()).remove)
            stack.callback((redis := Redis(folder).start()).stop)
            installation.env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        stack.callback(installation.stop)
        measure(installation, provider, options.calls, options.concurrency, workers=2 * options.celery)


if __name__ == "__main__":
    main()
