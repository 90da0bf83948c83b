"""How long the statistics take on studies of several shapes, and alpha against a bootstrap.

    python -m benchmarks.reporting [--only WORD]

Each shape runs in a process of its own, from streams of records as the database gives them. Times are CPU
seconds, less the time that it takes to make the records.
"""

import argparse
import resource
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import krippendorff
import numpy as np
from django.conf import settings

from agreement.report.build import build_report
from agreement.stats.jackknife import t_quantile
from agreement.stats.raters import alpha, one_hot
from agreement.stats.units import Units
from agreement.tables import tabulate
from benchmarks.simulation import Design, Judge, Simulation

RESAMPLES, TIMED_RESAMPLES = 2000, 40


def judges(count: int) -> dict[str, Judge]:
    return {f"judge-{n}": Judge(family=f"family-{n % 3 + 1}") for n in range(count)}


BASE = Design("scale", 25_000, criteria=2, judges=judges(5))
SHAPES = {
    "20 items, 1 judge": replace(BASE, clusters=5, judges=judges(1)),
    "10,000 items": replace(BASE, clusters=2_500),
    "100,000 items": BASE,
    "300,000 items": replace(BASE, clusters=75_000),
    "100,000 items, 30 models": replace(BASE, clusters=3_334, models=30),
    "100,000 items, 200 raters": replace(BASE, pool=200),
    "100,000 items, 20 judges": replace(BASE, judges=judges(20)),
    "10,000 items, 40 checks": replace(BASE, kind="checklist", clusters=2_500, criteria=1, checks=40),
}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def time_shape(name: str) -> str:
    settings.configure(USE_I18N=False)
    study = Simulation(SHAPES[name], np.random.default_rng(0))
    data = study.study()
    making, _ = timed(lambda: [deque(records, maxlen=0) for records in (data.ratings, data.verdicts)])
    reading, tables = timed(partial(tabulate, study.study()))
    building, _ = timed(partial(build_report, tables))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {name} | {max(reading - making, 0):.2f} | {building:.2f} | {peak:.0f} |"


def time_alpha() -> str:
    """Ordinal alpha of 100,000 items. The bootstrap's time is that of 40 resamples, scaled to 2,000."""
    rng = np.random.default_rng(0)
    study = Simulation(replace(BASE, criteria=1, judges={}), rng)
    votes = np.hstack(study.votes)
    by_cluster = votes.reshape(BASE.clusters, -1, 3)
    t_quantile(1)

    def ours() -> None:
        counts = sum(one_hot(column, 5) for column in votes.T)
        alpha(Units.of(counts, study.cluster, np.ones(len(votes)), 1 - np.eye(5)), ordinal=True)

    def bootstrap() -> None:
        for _ in range(TIMED_RESAMPLES):
            drawn = by_cluster[rng.integers(BASE.clusters, size=BASE.clusters)].reshape(-1, 3)
            krippendorff.alpha(drawn.T, value_domain=range(5), level_of_measurement="ordinal")

    fast, slow = timed(ours)[0], timed(bootstrap)[0] * RESAMPLES / TIMED_RESAMPLES
    return f"Alpha with its interval: {fast:.3f} s. The bootstrap: {slow:.0f} s, {slow / fast:.0f} times more."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help='run the shapes whose name contains this, or "alpha"')
    only = parser.parse_args().only
    print("| Study | Tabulate, s | Report, s | Peak memory, MiB |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(time_shape, [name for name in SHAPES if only in name]):
            print(row, flush=True)
    if only in "alpha":
        print("\n" + time_alpha())


if __name__ == "__main__":
    main()
