"""What the statistics return. These structs are also the leaves of the JSON report."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

# Why a value is null.
NoValue = Literal[
    "no_ratings",  # nothing is rated
    "no_overlap",  # no item has two ratings, or these two answered no item in common
    "no_verdicts",  # no usable verdict on the items that the figure needs
    "few_verdicts",  # the judge has answered the rated items, and too few of the others
    "few_generations",  # pass@k: no task has k generations with a score
    "no_variation",  # every answer is the same, so chance agreement is total
    "one_reference",  # what the judge is set against is all one answer, whatever its own answers are
    "no_majority",  # no item has a majority, or a final label
    "needs_three_raters",  # with two raters, each agrees with their majority by construction
    "no_cases",  # the answer whose recall or precision this is was never given
    "no_scores",  # the answers are not scores, or do not belong to one model
    "no_judge",
    "no_lengths",
    "one_order",  # pairs were shown in one order only
    "unknown_selection",
    "too_few_clusters",
    "unknown_family",
    "no_own_responses",  # no response in the cut is from the judge's family
    "unknown_models",  # none is known to be, and some model's family is unknown
    "one_model",  # both responses of every pair are one model's
    "no_shared_tasks",  # no rated task has responses both from the judge's family and from another
    "constant_judge",  # it gives the same score to every response that the favoritism test uses
    "constant_outcome",  # by its verdicts, its family fares alike in every pair that the test uses
    "no_peers",  # no judge from another known family
    "weak_reference",  # the raters, or the peers, track quality too weakly to correct for scale
]
# Why a value has no interval. `too_few_clusters` can be either.
NoInterval = Literal["no_spread", "one_cluster_decides"]
Reason = NoValue | NoInterval

Decision = Literal["adopt", "reject", "inconclusive"]
DecisionReason = Literal[
    "below_human",
    "misses_critical",
    "too_few_items",
    "low_coverage",
    "raters_disagree",
    "too_few_critical",
    "matches_human",
    "needs_more_items",
]
Finding = Literal["favors_own_family", "tilt", "not_detected", "not_assessable"]


class Result(Struct, frozen=True, kw_only=True):
    pass


class Estimate(Result, frozen=True, kw_only=True):
    """A figure and its 95% interval. `reason` says why either is null.

    `n` counts units: items, or a checklist's checks. An interval from under 20 clusters is `rough`.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    reason: Reason | None = None
    se: float | None = None
    clusters: int = 0
    df: int = 0
    rough: bool = False

    def within(self, points: Sequence[float]) -> "Estimate":
        """With its interval cut at the least and the most that the figure can be."""
        if self.value is None or self.low is None or self.high is None:
            return self
        least, most = min(*points, self.value), max(*points, self.value)
        return replace(self, low=max(self.low, least), high=min(self.high, most))

    def below(self, level: float) -> bool:
        """Whether the whole interval is under this level. With no spread, the value stands for it."""
        high = self.value if self.reason == "no_spread" else self.high
        return high is not None and high < level

    def taken_from(self, whole: float) -> "Estimate":
        """`whole` less this figure: the same comparison, seen from the other side."""
        value, low, high = (None if x is None else whole - x for x in (self.value, self.high, self.low))
        return replace(self, value=value, low=low, high=high)


class LabelScores(Result, frozen=True, kw_only=True):
    precision: float | None
    recall: float | None
    f1: float | None


class Confusion(Result, frozen=True, kw_only=True):
    """A judge against one label per unit. Rows are the label and columns the judge, in the rubric's order.

    `counts` are unweighted, and fractional where repeats differ; `shares` are weighted and sum to 1.
    Precision, recall and F1 are of the critical answer; without one, means over the labels present.
    """

    counts: list[list[float]]
    shares: list[list[float]]
    agreement: Estimate
    balanced_accuracy: Estimate
    precision: Estimate
    recall: Estimate
    f1: Estimate


class Adoption(Result, frozen=True, kw_only=True):
    """The adoption rule's figures. A margin is the judge's figure less `ratio` times the raters'."""

    decision: Decision
    reason: DecisionReason
    kappa: Estimate
    human_kappa: Estimate
    kappa_ratio: float
    kappa_margin: Estimate
    # These three are None for a criterion with no critical answer.
    critical_recall: Estimate | None
    human_critical_recall: Estimate | None
    recall_margin: Estimate | None
    critical_cases: float | None
    critical_clusters: int | None
    # Shares of the rated units, and of those with a critical vote, that have a usable verdict.
    coverage: float | None
    critical_coverage: float | None
    # Further rated items that would probably settle it. None if more items would not help, or if unknown.
    more_items: int | None
    # Both margins' standard errors are the jackknife's times 1 + this / n.
    small_sample: int = 0

    @property
    def heads_for_rejection(self) -> bool:
        """Whether `more_items` would bring a rejection, which settles the judge on every criterion."""
        margins = (self.kappa_margin, self.recall_margin)
        return self.more_items is not None and any(m and (m.value or 0) < 0 for m in margins)

    def covered(self, least: float) -> bool:
        return all(share is None or share >= least for share in (self.coverage, self.critical_coverage))


class AltTest(Result, frozen=True, kw_only=True):
    """Null, with `raters` 0, unless some rater shares 30 units with the judge and another rater."""

    epsilon: float
    winning_rate: float | None = None
    advantage_probability: float | None = None
    raters: int = 0
    reason: Literal["too_few_items"] | None = None


class Favoritism(Result, frozen=True, kw_only=True):
    """In the criterion's points; positive is kinder to the judge's own family.

    With `not_detected`, `vs_humans.high` is the largest bias that is still possible.
    """

    finding: Finding
    vs_humans: Estimate
    vs_peers: Estimate
    reason: Reason | None = None
    margin: float = 0
    # For yes/no answers: how much of `vs_humans`, and of `vs_peers`, a strict threshold alone would explain.
    allowance: float = 0
    peer_allowance: float = 0
    # How much better the raters found the own family, and whether that is over half their SD.
    human_gap: float | None = None
    wide_gap: bool = False
    # With `constant_outcome`: the own family's share of wins by the judge, and by the raters.
    wins: tuple[float, float] | None = None

    @property
    def untested(self) -> bool:
        """It could not be assessed, though some of the models may be the judge's kin."""
        no_kin = ("no_own_responses", "no_scores", "one_model")
        return self.finding == "not_assessable" and self.reason not in no_kin


class Position(Result, frozen=True, kw_only=True):
    """`bias` is the share of wins of the response shown first, less one half."""

    bias: Estimate
    swap_consistency: Estimate | None = None
