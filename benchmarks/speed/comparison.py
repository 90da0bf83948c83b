"""The same work in Blindbench and in Label Studio, one after the other."""

import time

import psycopg

from benchmarks.speed.label_studio import LabelStudio
from benchmarks.speed.measuring import Loop, loop, memory, row, table
from benchmarks.speed.ours import Blindbench
from benchmarks.speed.studies import Shape

LARGE, RATED = Shape(50_000), Shape(10_000, rated=1)
RATE = "ratings a second"
# A name -> the figure, and its unit.
Figures = dict[str, tuple[float, str]]


def percentiles(name: str, cycles: Loop) -> Figures:
    return {f"{name}, p{p}": (cycles.percentile(p / 100), "ms") for p in (50, 95)}


def analyze(product: Blindbench | LabelStudio) -> None:
    """Do now what PostgreSQL's autovacuum would do within a minute of an import."""
    if product.database:
        with psycopg.connect(product.database, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")


def figures_of(product: Blindbench | LabelStudio) -> Figures:
    def restart() -> None:
        """So that a peak of memory is the step's own. A few requests warm every worker."""
        product.stop()
        product.start()
        loop([lambda: product.admin.send("GET", product.listing)] * 4, cycles=3)

    start = time.perf_counter()
    product.start()
    figures: Figures = {"First start": (time.perf_counter() - start, "s")}
    product.sign_up()
    restart()
    figures["Idle memory"] = (memory(product.pid), "MiB")
    cost = product.load("large", LARGE)
    figures |= {"Import 50,000 items": (cost.seconds, "s"), "The same, peak memory": (cost.mebibytes, "MiB")}
    analyze(product)
    raters = product.raters("large", 12)
    loop(raters[:1], cycles=10)
    figures |= percentiles("Submit and get the next of 50,000 items", loop(raters[:1], cycles=500, seconds=30))
    crowd = loop(raters, cycles=300, seconds=30)
    figures["12 raters at once"] = (crowd.rate, RATE)
    figures["The same, p95"] = (crowd.percentile(0.95), "ms")
    print(f"{type(product).__name__} refused {crowd.failures} of the twelve raters' cycles.")
    figures["Import 10,000 items with 30,000 ratings"] = (product.load("rated", RATED).seconds, "s")
    analyze(product)
    restart()
    cost, ratings = product.export("rated")
    if ratings != 30_000:
        raise RuntimeError(f"the export holds {ratings} ratings")
    return figures | {"Export those": (cost.seconds, "s"), "Export those, peak memory": (cost.mebibytes, "MiB")}


def compare(ours: Blindbench, theirs: LabelStudio) -> None:
    try:
        baseline = figures_of(theirs)
    finally:
        theirs.stop()
    figures = figures_of(ours)
    rater = ours.raters("large", 1, page=True)
    loop(rater, cycles=10)
    others = {
        "by page": percentiles("Submit and get the next of 50,000 items", loop(rater, cycles=500)),
        "by command": {
            "Import 50,000 items": ((cost := ours.import_by_command("large-2", LARGE)).seconds, "s"),
            "The same, peak memory": (cost.mebibytes, "MiB"),
            "Import 10,000 items with 30,000 ratings": (ours.import_by_command("rated-2", RATED).seconds, "s"),
            "Export those": (
                ours.command("export", "rated", "-o", ours.installation.folder / "out").seconds,
                "s",
            ),
        },
    }
    table("Work", "Blindbench", "Label Studio", "Times better")
    for name, (their, unit) in baseline.items():
        ways = {name: figures[name]} | {f"… {way}": own[name] for way, own in others.items() if name in own}
        for label, (our, _unit) in ways.items():
            ratio = our / their if unit == RATE else their / our
            row(label, f"{short(our)} {unit}", f"{short(their)} {unit}", f"{ratio:.1f}")


def short(figure: float) -> str:
    return f"{figure:,.{2 if figure < 2 else 1 if figure < 100 else 0}f}"
