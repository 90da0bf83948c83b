"""Synthetic studies whose truth is known, for the calibration and the timing of the statistics.

An answer is a cut of a latent quality plus noise. Quality is N(0, 1), and half of its variance is shared
within a cluster. So is 30% of each rater's and each judge's noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from agreement.stats.jackknife import Floats, Ints
from agreement.stats.sampling import enriched_probabilities, systematic
from annotation.records import (
    ItemRecord,
    JudgeRecord,
    RatingRecord,
    SampleRecord,
    StudyData,
    TaskRecord,
    VerdictRecord,
)
from annotation.rubric.kinds import Value
from annotation.rubric.spec import StudySpec, parse_spec

# Each kind's answers, from the lowest latent quality up.
LADDERS: dict[str, list[Value]] = {
    "binary": ["yes", "no"],
    "checklist": ["fail", "pass"],
    "scale": [1, 2, 3, 4, 5],
    "choice": ["red", "green", "blue"],
    "preference": ["b", "tie", "a"],
}
CUTS = {"scale": [-1.8, -1, -0.2, 0.8], "choice": [-0.7, 0.3], "preference": [-0.2, 0.2]}


@dataclass(frozen=True)
class Judge:
    """Sees `shift + slope * quality`, with noise, and `bias` more in its own family's responses."""

    noise: float = 0.4
    shift: float = 0
    slope: float = 1
    bias: float = 0
    family: str = "own"


@dataclass(frozen=True)
class Design:
    """Every model answers every task. The first model's family is `own`, and is better by `advantage`."""

    kind: str
    clusters: int
    tasks: int = 1
    models: int = 4
    criteria: int = 1
    checks: int = 1
    prevalence: float = 0.3
    advantage: float = 0
    rater_noise: float = 0.4
    # How much kinder each of an item's raters is than the one before.
    rater_step: float = 0
    pool: int = 3
    # One to five raters an item, not three, and 2% of the verdicts missing.
    ragged: bool = False
    # Items to rate, if not all: whole tasks, or enriched by the flags of these judges.
    sample: int = 0
    enriched_by: tuple[str, ...] = ()
    judges: dict[str, Judge] = field(default_factory=dict)

    @property
    def items(self) -> int:
        return self.clusters * self.tasks * self.models

    @cached_property
    def spec(self) -> StudySpec:
        settings = {
            "binary": {"critical": "yes"},
            "checklist": {"checks": [{"id": f"c{n}", "text": f"Check {n}"} for n in range(self.checks)]},
            "preference": {},
        }.get(self.kind, {"values": LADDERS[self.kind]})
        criteria = [{"key": f"q{n}", "kind": self.kind, **settings} for n in range(self.criteria)]
        return parse_spec({"synthetic": True, "criteria": criteria})


class Simulation:
    """One study. Answers are places on the kind's ladder, items by questions."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.design, self.rng = design, rng
        self.task, self.model = np.divmod(np.arange(design.items), design.models)
        self.cluster = self.task // design.tasks
        # In a pair, each model meets the next, so the first is side A once and side B once.
        self.own = (self.model == 0) * 1.0 - (design.kind == "preference") * (self.model == design.models - 1)
        quality = self.noise(shared=0.5)
        if design.checks > 1:
            quality = np.sqrt(0.5) * (quality[:, :1] + rng.normal(size=quality.shape))
        self.quality = quality + design.advantage * self.own[:, None]
        self.length = np.exp(6 + 0.3 * self.quality[:, 0] + 0.4 * rng.normal(size=design.items)).astype(int)
        self.seats = rng.integers(1, 6, design.items) if design.ragged else np.full(design.items, 3)
        shifts = design.rater_step * np.arange(-1, self.seats.max() - 1)
        self.votes = [self.answers(Judge(design.rater_noise, shift)) for shift in shifts]
        self.verdicts = {name: self.answers(judge) for name, judge in design.judges.items()}

    def noise(self, shared: float) -> Floats:
        d = self.design
        common = self.rng.normal(size=(d.clusters, d.criteria * d.checks))[self.cluster]
        return np.sqrt(shared) * common + np.sqrt(1 - shared) * self.rng.normal(size=common.shape)

    def answers(self, judge: Judge, noise: Floats | None = None) -> Ints:
        d = self.design
        seen = judge.shift + judge.slope * self.quality + judge.bias * self.own[:, None]
        defect = NormalDist(sigma=np.hypot(1, d.rater_noise)).inv_cdf(d.prevalence)
        noise = self.noise(shared=0.3) if noise is None else noise
        return np.digitize(seen + judge.noise * noise, CUTS.get(d.kind, [defect]))

    def draw(self) -> tuple[Floats, Ints]:
        """Each item's probability, and the rows drawn."""
        d = self.design
        if d.enriched_by:
            flagged = np.any([self.verdicts[name][:, 0] == 0 for name in d.enriched_by], axis=0)
            probability = enriched_probabilities(flagged, d.sample)
            return probability, np.flatnonzero(
                systematic(probability, self.model + flagged * d.models, self.rng)
            )
        chance = np.full(d.clusters * d.tasks, (d.sample or d.items) / d.items)
        drawn = systematic(chance, np.zeros(len(chance), dtype=int), self.rng)
        return chance[self.task], np.flatnonzero(drawn[self.task])

    def study(self, *, unrated: bool = True) -> StudyData:
        """Streams of records. Without `unrated`, only the items drawn are in the study."""
        d, (probability, drawn) = self.design, self.draw()
        rows = np.arange(d.items) if unrated else drawn
        items = dict(zip(rows.tolist(), self.items(rows), strict=True))
        keys, fields = {row: item.key for row, item in items.items()}, [q.field for q in d.spec.questions()]
        ladder = np.array(LADDERS[d.kind], dtype=object)

        def spelled(table: Ints, rows: Ints) -> Iterator[tuple[int, dict[str, Value]]]:
            for row, answers in zip(rows.tolist(), ladder[table[rows]].tolist(), strict=True):
                yield row, dict(zip(fields, answers, strict=True))

        def ratings() -> Iterator[RatingRecord]:
            # Consecutive raters of a shuffled pool, so that all the pairs of them occur.
            names = [f"rater-{n}" for n in range(d.pool)]
            first = self.rng.integers(d.pool, size=d.items) * (d.pool > 3)
            step = self.rng.integers(1, max(2, d.pool // len(self.votes) + 1), size=d.items)
            for seat, votes in enumerate(self.votes):
                rater = ((first + seat * step) % d.pool).tolist()
                for row, answers in spelled(votes, drawn[self.seats[drawn] > seat]):
                    yield RatingRecord(item=keys[row], rater=names[rater[row]], answers=answers)

        def verdicts() -> Iterator[VerdictRecord]:
            for name, table in self.verdicts.items():
                judge = JudgeRecord(name=name, family=d.judges[name].family)
                for row, answers in spelled(table, rows[self.rng.random(len(rows)) >= 0.02 * d.ragged]):
                    yield VerdictRecord(item=keys[row], judge=judge, answers=answers)

        # As when a sample is frozen, the items that were not drawn have their probabilities too.
        chosen = set(drawn.tolist())
        samples = [
            SampleRecord(sample="drawn", item=keys[row], probability=chance, selected=row in chosen)
            for row, chance in zip(rows.tolist(), probability[rows].tolist(), strict=True)
            if d.sample
        ]
        return StudyData(d.spec, items.values(), ratings(), verdicts(), samples)

    def items(self, rows: Ints) -> Iterator[ItemRecord]:
        d, pairs = self.design, self.design.kind == "preference"
        names = [f"model-{n}" for n in range(d.models)]
        families = ["own", *(f"family-{n}" for n in range(1, d.models))]
        for row, length in zip(rows.tolist(), self.length[rows].tolist(), strict=True):
            task, a = divmod(row, d.models)
            b = (a + 1) % d.models
            yield ItemRecord(
                id=f"{task:07}",
                task=TaskRecord(key=str(task), scenario=str(task // d.tasks)),
                model=names[a],
                family=families[a],
                model_b=names[b] if pairs else "",
                family_b=families[b] if pairs else "",
                length=length,
                length_b=400 * pairs,
            )
