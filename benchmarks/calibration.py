"""Error rates of the adoption rule, the favoritism finding and the intervals, on simulated studies.

    python -m benchmarks.calibration [--studies 2000] [--only WORD]

Every study goes from records through `tabulate`, `select` and the report's own sections. A true value is the
same figure on one fully rated study of 400,000 items. The tables are Markdown; a missed bound exits with 1.
"""

import argparse
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from django.conf import settings
from scipy.optimize import brentq

from agreement.report.biases import Biases
from agreement.report.judges import adoption, against
from agreement.report.models import model_sections
from agreement.report.scope import Scope
from agreement.selection import select
from agreement.stats.adoption import assess
from agreement.stats.raters import alpha, fleiss_and_gwet, one_hot, percent
from agreement.stats.results import Estimate
from agreement.stats.units import Units
from agreement.tables import tabulate
from benchmarks.simulation import LADDERS, Design, Judge, Simulation

LARGE = 400_000
PLANTED_POINTS = 0.35
Figures = dict[str, Estimate | bool | None]

CANDIDATES = {"equal": Judge(), "margin": Judge(), "constant": Judge(shift=99)}
RARE = Design("binary", 1000, prevalence=0.05, sample=400, judges=CANDIDATES)
ENRICHED = replace(RARE, judges=CANDIDATES | {"helper": Judge(0.55)}, enriched_by=("equal", "helper"))
ADOPTION = {
    "Yes/no, 30%, 160 items": Design("binary", 40, judges=CANDIDATES),
    "Yes/no, 10%, 400 items": Design("binary", 100, prevalence=0.1, judges=CANDIDATES),
    "Scale, 160 items": Design("scale", 40, judges=CANDIDATES),
    "Choice, 160 items": Design("choice", 40, judges=CANDIDATES),
    "Pairs, 160 items": Design("preference", 40, judges=CANDIDATES),
    "6 checks, 20%, 160 items": Design("checklist", 40, checks=6, prevalence=0.2, judges=CANDIDATES),
    "Ragged yes/no, 30%, 240 items": Design("binary", 60, ragged=True, pool=8, judges=CANDIDATES),
    "Ragged scale, 160 items": Design("scale", 40, ragged=True, pool=8, judges=CANDIDATES),
    "Enriched, 5%, 400 of 4,000": ENRICHED,
}
SMALL = {
    **{f"Scale, {n} items": Design("scale", n, models=1, judges=CANDIDATES) for n in (20, 30, 50)},
    "Scale, 80 items in 20 tasks": Design("scale", 20, judges=CANDIDATES),
    "Choice, 30 items": Design("choice", 30, models=1, judges=CANDIDATES),
    "Yes/no, 30%, 100 items": Design("binary", 100, models=1, judges=CANDIDATES),
    "6 checks, 20%, 30 items": Design("checklist", 30, models=1, checks=6, prevalence=0.2, judges=CANDIDATES),
}
KIN = Judge(noise=0.5, shift=0.4, slope=0.7)
PANEL = {"fair": KIN, "biased": KIN, "peer-1": replace(KIN, family="p1"), "peer-2": replace(KIN, family="p2")}
BETTER_FAMILY = Design("scale", 50, tasks=4, advantage=0.5, rater_noise=0.6, judges=PANEL)
FAVORITISM = {
    "Scale, 800 items": BETTER_FAMILY,
    "Ragged scale, 800 items": replace(BETTER_FAMILY, ragged=True, pool=8),
    "Scale, 800 items, uneven raters": replace(BETTER_FAMILY, rater_step=0.6),
    "The same scale, a weaker family": replace(BETTER_FAMILY, rater_step=0.6, advantage=-0.5),
    "Yes/no, 30%, 800 items": replace(BETTER_FAMILY, kind="binary"),
    "Yes/no, 30%, 800 items, uneven raters": replace(BETTER_FAMILY, kind="binary", rater_step=0.6),
    "The same, strict judge": replace(
        BETTER_FAMILY, kind="binary", judges=PANEL | {"fair": replace(KIN, shift=-0.8)}
    ),
    "6 checks, 30%, 200 items": replace(BETTER_FAMILY, kind="checklist", checks=6, tasks=1),
    "Pairs, 800 items": replace(BETTER_FAMILY, kind="preference"),
    "Enriched yes/no, 30%, 600 of 1,600": replace(
        BETTER_FAMILY, kind="binary", clusters=100, sample=600, enriched_by=("fair", "peer-1")
    ),
}
PART_RATED = Design("binary", 200, sample=160, judges={"equal": Judge(shift=0.3)})
SCORES = {
    "Yes/no, 30%, 160 of 800": PART_RATED,
    "Scale, 160 of 800": replace(PART_RATED, kind="scale"),
    "Scale, nine in ten at the top, 240 of 1,200": replace(
        PART_RATED, kind="scale", clusters=300, sample=240, advantage=2.2
    ),
    "Ragged, 6 checks, 160 of 800": replace(PART_RATED, kind="checklist", checks=6, ragged=True, pool=8),
    "Enriched yes/no, 15%, 400 of 1,600": Design(
        "binary",
        400,
        prevalence=0.15,
        sample=400,
        judges={"equal": Judge(shift=0.3), "helper": Judge(0.55)},
        enriched_by=("equal", "helper"),
    ),
    "Enriched yes/no, 5%, 400 of 4,000, lenient judges": replace(
        RARE, judges={"equal": Judge(shift=0.6), "helper": Judge(shift=0.6)}, enriched_by=("equal", "helper")
    ),
}
RANDOM_SIZES = (400, 600, 800, 1000)


def scope_of(simulation: Simulation, *, unrated: bool) -> Scope:
    tables = tabulate(simulation.study(unrated=unrated))
    return Scope(tables, tables.criteria["q0"], select(tables))


def measure_decisions(simulation: Simulation) -> Figures:
    scope = scope_of(simulation, unrated=False)
    judges = {
        judge.label: place for place, judge in enumerate(scope.tables.judges) if judge.label in CANDIDATES
    }
    found = {name: adoption(scope, place, scope.tables.spec.thresholds) for name, place in judges.items()}
    figures: Figures = {f"{name} adopted": result.decision == "adopt" for name, result in found.items()}
    if not {"equal", "margin"} <= found.keys():
        return figures
    equal, majority = found["equal"], against(scope, judges["equal"], scope.labels.majority)
    fleiss, gwet = fleiss_and_gwet(scope.rated)
    return figures | {
        "equal rejected": equal.decision == "reject",
        "alpha": alpha(scope.rated, ordinal=scope.labels.criterion.ordered),
        "Fleiss": fleiss,
        "Gwet": gwet,
        "raw": percent(scope.rated),
        "kappa": equal.kappa,
        "D": equal.kappa_margin,
        "D_recall": equal.recall_margin,
        "majority": majority.agreement,
        "balanced": majority.balanced_accuracy,
    }


def measure_bias(simulation: Simulation) -> Figures:
    scope = scope_of(simulation, unrated=bool(simulation.design.sample))
    biases, margin = Biases(scope), scope.tables.spec.thresholds.favoritism_margin
    fair, biased = (biases.judges[scope.tables.judge(name)] for name in ("fair", "biased"))
    innocent, guilty = (biases.favoritism(judge, "own", margin) for judge in (fair, biased))
    return {
        "false favoritism": innocent.finding == "favors_own_family",
        "false tilt": innocent.finding == "tilt",
        "bias found": guilty.finding == "favors_own_family",
        "vs_humans": innocent.vs_humans,
        "vs_peers": innocent.vs_peers,
        "length": biases.length(fair),
    }


def measure_scores(simulation: Simulation) -> Figures:
    scope = scope_of(simulation, unrated=True)
    model = model_sections(scope, scope.tables.judge("equal"))["model-0"]
    return {"human": model.human, "corrected": model.corrected}


def large(design: Design) -> Simulation:
    clusters = LARGE // (design.tasks * design.models)
    return Simulation(replace(design, clusters=clusters, sample=0, enriched_by=()), np.random.default_rng(0))


def with_judge_on_the_margin(design: Design) -> Design:
    """Find the noise at which the lesser of the judge's two true margins is zero."""
    study, options = large(design), len(LADDERS[design.kind])
    spec, noise = design.spec, study.noise(shared=0.3)
    counts = sum(one_hot(votes.ravel(), options) for votes in study.votes)
    ordered, places = design.kind == "scale", np.arange(options)
    distance = (places[:, None] - places) ** 2.0 if ordered else 1 - np.eye(options)
    units = Units.of(counts, np.arange(len(counts)) % 10, np.ones(len(counts)), distance)

    def margin(sd: float) -> float:
        found = assess(
            units,
            one_hot(study.answers(Judge(sd), noise).ravel(), options),
            critical=0 if options == 2 else None,
            kappa_ratio=spec.thresholds.scale_kappa_ratio if ordered else spec.thresholds.kappa_ratio,
            rule=spec.thresholds,
        )
        return min(m.value for m in (found.kappa_margin, found.recall_margin) if m)

    return replace(design, judges=design.judges | {"margin": Judge(brentq(margin, 0.3, 1.5, xtol=1e-3))})


def with_planted_bias(design: Design) -> Design:
    """Find the bias that adds 0.35 points to a 1-5 scale. Other kinds get the same latent bias."""
    study = large(replace(design, kind="scale", checks=1))
    noise = study.noise(shared=0.3)

    def mean(bias: float) -> float:
        return study.answers(replace(KIN, bias=bias), noise)[study.model == 0].mean()

    bias = brentq(lambda b: mean(b) - mean(0) - PLANTED_POINTS, 0, 2, xtol=1e-4)
    return replace(design, judges=design.judges | {"biased": replace(design.judges["fair"], bias=bias)})


@dataclass
class Runner:
    studies: int
    only: str

    def rates(self, name: str, design: Design, measure: Callable[[Simulation], Figures]) -> dict[str, float]:
        """Percent of studies: with each outcome, or of those with an interval, whose interval covers."""
        truth, hits = cache(lambda: measure(large(design))), defaultdict(list)
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        for _ in range(self.studies):
            for figure, found in measure(Simulation(design, rng)).items():
                if isinstance(found, bool):
                    hits[figure].append(found)
                elif found and found.low is not None:
                    hits[figure].append(found.low <= truth()[figure].value <= found.high)
        return {figure: 100 * np.mean(own) for figure, own in hits.items()}

    def adoption(self) -> Iterator[tuple[str, dict[str, float]]]:
        for name, design in self.chosen("adoption", ADOPTION):
            design = with_judge_on_the_margin(design)
            rates = self.rates(name, design, measure_decisions)
            if design.enriched_by:
                # A candidate's own flags help to draw its sample.
                judges = {key: design.judges[key] for key in ("margin", "helper")}
                rates |= self.rates(
                    name, replace(design, judges=judges, enriched_by=tuple(judges)), measure_decisions
                )
            yield name, rates

    def small(self) -> Iterator[tuple[str, dict[str, float]]]:
        for name, design in self.chosen("small", SMALL):
            rates = self.rates(name, with_judge_on_the_margin(design), measure_decisions)
            yield name, {key: rates[key] for key in rates if key.endswith(("adopted", "rejected"))}

    def favoritism(self) -> Iterator[tuple[str, dict[str, float]]]:
        for name, design in self.chosen("favoritism", FAVORITISM):
            yield name, self.rates(name, with_planted_bias(design), measure_bias)

    def scores(self) -> Iterator[tuple[str, dict[str, float]]]:
        for name, design in self.chosen("scores", SCORES):
            yield name, self.rates(name, design, measure_scores)

    def savings(self) -> Iterator[tuple[str, dict[str, float]]]:
        random = replace(RARE, judges={"equal": Judge()})
        designs = {f"Random, {size:,}": replace(random, sample=size) for size in RANDOM_SIZES}
        for name, design in self.chosen("savings", designs):
            yield name, {"equal adopted": self.rates(name, design, measure_decisions)["equal adopted"]}

    def chosen(self, part: str, designs: dict[str, Design]) -> list[tuple[str, Design]]:
        return [(name, design) for name, design in designs.items() if self.only in f"{part} {name}"]


def bounds(name: str, figure: str) -> tuple[float, float]:
    """The promise for each rate. A bias of 0.35 points is defined only on the scale."""
    return {
        "constant adopted": (0, 0),
        "margin adopted": (0, 6),
        "equal adopted": (0, 100),
        "equal rejected": (0, 2.5),
        "false favoritism": (0, 2),
        "false tilt": (0, 2),
        "bias found": (90 if "scale" in name.lower() else 0, 100),
    }.get(figure, (93, 97))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the rows whose part and name contain this")
    settings.configure(USE_I18N=False)
    runner = Runner(**vars(parser.parse_args()))
    missed, adopted = [], {}
    for part in (runner.adoption, runner.small, runner.favoritism, runner.scores, runner.savings):
        columns: list[str] = []
        for name, rates in part():
            if not columns:
                columns = list(rates)
                print(f"\n| {part.__name__.capitalize()} | {' | '.join(columns)} |")
                print("|" + "---|" * (len(columns) + 1))
            print(
                f"| {name} | {' | '.join(f'{rates[c]:.1f}' if c in rates else '' for c in columns)} |",
                flush=True,
            )
            adopted[name] = rates.get("equal adopted")
            for figure, rate in rates.items():
                low, high = bounds(name, figure)
                if not low <= round(rate, 6) <= high:
                    missed.append(f"MISSED: {name}, {figure}: {rate:.2f} is outside {low} to {high}")
    random = [adopted.get(f"Random, {size:,}") for size in RANDOM_SIZES]
    enriched = adopted.get(next(name for name, design in ADOPTION.items() if design is ENRICHED))
    if enriched and all(random):
        size = np.interp(enriched, random, RANDOM_SIZES)
        print(f"\n{ENRICHED.sample} enriched items do as well as {size:.0f} random ones.")
    print(*missed, sep="\n")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
