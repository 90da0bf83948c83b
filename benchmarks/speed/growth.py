"""Blindbench against itself: as a study grows, in other shapes, and while something heavy runs."""

import random
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from benchmarks.speed.measuring import Cost, Loop, Refused, loop, row, table
from benchmarks.speed.ours import Blindbench
from benchmarks.speed.studies import Shape

JUDGED = Shape(100_000, shared_tasks=True, rated=1, judges=5)
MIDDLING = replace(JUDGED, items=10_000, rated=0.9, judges=3)
SHAPES = {
    "A pilot of 20 items": replace(MIDDLING, items=20, rated=0.5),
    "10,000 items, 3 judges": MIDDLING,
    "The same with 30 models": replace(MIDDLING, models=30),
    "The same with 200 raters": replace(MIDDLING, raters=200),
    "The same with 20 judges": replace(MIDDLING, judges=20),
    "The same with 40 checks": replace(MIDDLING, checks=40),
    "600 items on three 200-page contexts": replace(MIDDLING, items=600, rated=0.5, context=500_000),
}


def one_rater(ours: Blindbench, slug: str, cycles: int = 400, **options: object) -> Loop:
    rater = ours.raters(slug, 3, **options)[:1]
    loop(rater, cycles=cycles // 20 + 1)
    return loop(rater, cycles=cycles)


def export(ours: Blindbench, slug: str) -> Cost:
    cost = ours.command("export", slug, "-o", ours.installation.folder / "out")
    shutil.rmtree(ours.installation.folder / "out")
    return cost


def report(ours: Blindbench, slug: str) -> Cost:
    return ours.command("report", slug, "-o", ours.installation.folder / "report.html")


def million(ours: Blindbench) -> None:
    table("Submit and get the next item", "p50 / p95")
    ours.import_by_command("small", Shape(10_000))
    row("10,000 items", one_rater(ours, "small"))
    for part in range(5):
        ours.import_by_command("million", Shape(200_000, first=part * 200_000))
    row("1,000,000 items, at the start", one_rater(ours, "million"))
    ours.prepare("fast_forward", "million")
    row("1,000,000 items, 1,000 left", one_rater(ours, "million"))


def growth(ours: Blindbench) -> None:
    table("Items, each with 3 ratings and 5 verdicts", "`import`", "`report`", "`export`")
    for items in (1_000, 10_000, 100_000):
        slug = f"judged-{items}"
        row(
            f"{items:,}",
            ours.import_by_command(slug, replace(JUDGED, items=items)),
            report(ours, slug),
            export(ours, slug),
        )
    disturbances(ours)
    pages(ours, "judged-1000", "judged-100000")


def disturbances(ours: Blindbench) -> None:
    ours.import_by_command("live", Shape(50_000))
    rater, upload = ours.raters("live", 1, page=True), ours.upload_of("incoming", Shape(50_000))
    works: dict[str, Callable[[], object]] = {
        "Nothing": partial(time.sleep, 2),
        "An import of 50,000 items": partial(ours.upload, "incoming", *upload),
        "An export of 100,000 items": partial(ours.download, "judged-100000"),
        "A report on 100,000 items": partial(
            ours.await_result, "/api/studies/judged-100000/report/?model=model-1"
        ),
    }
    table("One rater's loop during", "p50 / p95", "Slowest")
    for name, work in works.items():
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(work)
            cycles = loop(rater, cycles=10_000, seconds=120, going=lambda job=running: not job.done())
            running.result()
        row(name, cycles, f"{cycles.percentile(1):.0f} ms")


def pages(ours: Blindbench, small: str, large: str) -> None:
    """Every GET that a slug, a code and an item can reach, once the kept results are built."""
    times: dict[str, list[float]] = {}
    for slug in (small, large):
        people = (ours.administrator, *ours.prepare("staff", slug, 1)["people"])
        clients = [ours.client(person, page=True) for person in people]
        reachable = {}
        for name, path in ours.prepare("addresses", slug).items():
            for client in clients if name != "api-export" else ():
                try:
                    client.send("GET", path)
                    reachable.setdefault(name, partial(client.send, "GET", path))
                except Refused:
                    continue
        ours.prepare("await_jobs")
        for name, fetch in reachable.items():
            times.setdefault(name, []).append(loop([fetch], cycles=15, seconds=5).percentile(0.5))
    table(
        f"The five of {len(times)} pages and endpoints that slow down most",
        "1,000 items",
        "100,000 items",
        "Ratio",
    )
    for name, (before, after) in sorted(times.items(), key=lambda pair: pair[1][0] / pair[1][1])[:5]:
        row(name, f"{before:.1f} ms", f"{after:.1f} ms", f"{after / before:.1f}")


def shapes(ours: Blindbench) -> None:
    table("Shape", "`import`", "Rater's loop, p50 / p95", "`report`", "`export`")
    for number, (name, shape) in enumerate(SHAPES.items()):
        slug = f"shape-{number}"
        loading = ours.import_by_command(slug, shape)
        answers = shape.answers(random.Random(0), 4)
        cycles = one_rater(ours, slug, min(200, shape.items // 4), answers=answers)
        row(name, loading, cycles, report(ours, slug), export(ours, slug))
