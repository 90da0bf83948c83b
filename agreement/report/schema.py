"""The report. Its JSON form is this structure, field for field. It holds no texts or notes.

Validations store reports for good. So a new field needs a default, and none may be renamed or retyped.
"""

from typing import Literal

import msgspec
from msgspec.structs import replace

from agreement.leaderboard.schema import Leaderboard
from agreement.selection import Cut, Design
from agreement.stats.results import (
    Adoption,
    AltTest,
    Confusion,
    Decision,
    Estimate,
    Favoritism,
    Position,
    Result,
)
from annotation.rubric.kinds import Value
from annotation.rubric.spec import Thresholds

# What a reader must be told beside alpha: everyone always gave one answer; a single vote differs, which
# makes alpha 0; fewer than 12 items carry any answer but the commonest, so no interval is honest.
Caution = Literal["one_label", "lone_dissent", "rare_label"]


def write_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


class RaterPair(Result, frozen=True, kw_only=True):
    raters: tuple[str, str]
    kappa: Estimate


class Rater(Result, frozen=True, kw_only=True):
    """One rater against the others on the same units. Positive `leniency` is kinder, in points."""

    answers: int
    kappa: Estimate
    agreement: Estimate
    leniency: Estimate


class Raters(Result, frozen=True, kw_only=True):
    alpha: Estimate
    fleiss: Estimate
    gwet: Estimate
    percent: Estimate
    # With more than 30 raters, only the pairs that share a unit.
    pairs: list[RaterPair]
    each: dict[str, Rater]
    # For each option: the votes for it, and the units where it has the majority.
    label_counts: list[int]
    majority_counts: list[int]
    # Units with two votes or more: those without a majority, and those that are not unanimous.
    no_majority: int
    split: int
    cautions: list[Caution]
    # Up to ten items on which the raters are furthest apart, worst first: the id, then the model or two.
    most_disputed: list[tuple[str, ...]]
    # Pairs that were shown in a recorded order.
    position: Position | None
    # The share with two votes, of the units meant to be rated; if the selection is unknown, of the rated.
    overlap: float | None = None
    # Units with one vote.
    rated_once: int = 0
    # The model that is in every pair, if it had to be put on one side for the coefficients.
    one_side: str | None = None


class Consistency(Result, frozen=True, kw_only=True):
    """A judge against itself, on the units that it answered more than once."""

    alpha: Estimate
    percent: Estimate


class JudgeReport(Adoption, frozen=True, kw_only=True):
    """One judge on one criterion. The decision and its figures are the fields of `Adoption`."""

    # None if unknown.
    family: str | None
    majority_agreement: Estimate
    human_majority_agreement: Estimate
    balanced_accuracy: Estimate
    # The judge, and a rater, against the majority of the other raters: the fair comparison.
    leave_one_out: Estimate
    human_leave_one_out: Estimate
    # Units with a verdict and two votes or more that are left out for want of a majority.
    no_majority: int
    against_majority: Confusion
    # Only where there are rulings or imported final labels.
    against_final: Confusion | None
    # On the units with one rating, if those are the most. It decides nothing: there is no human level.
    against_single: Confusion | None
    alt_test: AltTest
    favoritism: Favoritism
    # Points that the judge gives beyond the raters for each unit of log length: 2.7 times the text.
    length_bias: Estimate
    position: Position | None
    consistency: Consistency | None
    # Model -> the share of all its units, rated or not, that have a usable verdict.
    model_coverage: dict[str, float]


class JudgeFamily(Result, frozen=True, kw_only=True):
    judges: list[str]
    favoritism: Favoritism
    # Model family -> judge minus raters, positive if kinder. Unknown families are under "".
    minus_raters: dict[str, Estimate]


class JudgePair(Result, frozen=True, kw_only=True):
    """Two judges, or two versions: how they agree, and the first's kappa with the raters less the second's."""

    judges: tuple[str, str]
    kappa: Estimate
    percent: Estimate
    kappa_difference: Estimate
    # Holm-adjusted over all pairs. `better` is the judge ahead, if that is under 0.05.
    p_value: float | None
    better: str | None


class ModelReport(Result, frozen=True, kw_only=True):
    """A score is a scale's mean, or the share of `yes`, of checks passed or of wins (a tie is half)."""

    family: str | None
    human: Estimate
    corrected: Estimate
    # By the criterion's `scoring_judge` alone.
    judge_only: Estimate
    # Items with a response; those of them whose ratings count; those of these with no final label yet.
    items: int
    rated: int
    not_final: int
    coverage: float | None
    failed: int
    # For each option, its share of the human labels. None if nothing is rated.
    label_shares: list[float] | None
    role: Literal["model", "self_check", "withdrawn"]
    # The same shares with their intervals.
    label_estimates: list[Estimate] | None = None


class CriterionReport(Result, frozen=True, kw_only=True):
    kind: str
    options: list[Value]
    critical: Value | None
    raters: Raters
    judges: dict[str, JudgeReport]
    # Known families only.
    judge_families: dict[str, JudgeFamily]
    judge_pairs: list[JudgePair]
    models: dict[str, ModelReport]
    # The judge behind corrected scores, as `models.best_judge` chooses it.
    scoring_judge: str | None


class JudgeSummary(Result, frozen=True, kw_only=True):
    """Adopted if every criterion of the report adopts it, and rejected if any rejects it."""

    name: str
    version: str
    family: str | None
    panel: bool
    decision: Decision
    # Status -> calls.
    statuses: dict[str, int]


class Counts(Result, frozen=True, kw_only=True):
    """Of the items in the cut, unweighted. `sealed` is of the whole study."""

    items: int
    tasks: int
    clusters: int
    failed: int
    # Meant to be rated; counted in the figures; of those, with all their seats filled or a ruling.
    chosen: int
    rated: int
    fully_rated: int
    # Rated, but outside the samples or picked for a second look, and so in no figure.
    left_out: int
    # Responses that no sample could draw, and that the ratings do not speak for.
    uncovered: int
    ratings: int
    open_disputes: int
    rulings: int
    # Third ratings that were only given where two differed. They count in scores, and not in agreement.
    tie_breaks: int = 0
    # Ratings and rulings by people who could see model names. Disclose any.
    unblinded: int
    sealed: int


class Cuts(Result, frozen=True, kw_only=True):
    """What the study can be cut by."""

    splits: list[str]
    tags: list[str]
    models: list[str]
    samples: list[str]


class Report(Result, frozen=True, kw_only=True):
    format: int = 1
    title: str
    synthetic: bool
    cut: Cut
    cuts: Cuts
    # With "unknown", figures describe the rated items alone, and no validation can be recorded.
    selection: Design
    # The rated items have unequal weights.
    weighted: bool
    counts: Counts
    thresholds: Thresholds
    raters: list[str]
    judges: dict[str, JudgeSummary]
    criteria: dict[str, CriterionReport]
    leaderboard: Leaderboard

    def unfinished(self) -> tuple[str, float] | None:
        """The criterion with the least `overlap`, and that share, if it is too little for a validation.

        Raters put off hard items, so those that they have finished are no random part.
        """
        shares = [(c.raters.overlap, key) for key, c in self.criteria.items() if c.raters.overlap is not None]
        share, key = min(shares, key=lambda pair: pair[0], default=(1, ""))
        return (key, share) if share < self.thresholds.min_coverage else None

    def to_json(self) -> bytes:
        return write_json(self)

    @classmethod
    def from_json(cls, encoded: bytes | str) -> "Report":
        return msgspec.json.decode(encoded, type=cls)

    def pseudonymized(self, pattern: str = "Rater {}") -> "Report":
        """The same report, with each rater's name replaced by their number."""
        alias = {name: pattern.format(number) for number, name in enumerate(self.raters, start=1)}

        def renamed(section: CriterionReport) -> CriterionReport:
            pairs = [replace(p, raters=(alias[p.raters[0]], alias[p.raters[1]])) for p in section.raters.pairs]
            each = {alias[name]: rater for name, rater in section.raters.each.items()}
            return replace(section, raters=replace(section.raters, pairs=pairs, each=each))

        criteria = {key: renamed(section) for key, section in self.criteria.items()}
        return replace(self, raters=list(alias.values()), criteria=criteria)
