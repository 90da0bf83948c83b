"""How many more items, and expert hours, a decision will take. Ask again as ratings arrive."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from agreement.report.build import overall
from agreement.report.judges import adoption
from agreement.report.scope import Scope
from agreement.selection import WHOLE_STUDY, Cut, select
from agreement.stats.adoption import human_kappa
from agreement.stats.jackknife import distinct
from agreement.stats.planning import ITEMS_ON_A_SCALE, ITEMS_OTHERWISE, expert_hours, units_for_cases
from agreement.stats.results import Result
from agreement.tables import Tables

# Used until the study has its own figures.
ASSUMED_PREVALENCE = 0.1
ASSUMED_SECONDS = 180
ASSUMED_DISPUTES = 0.25
ENOUGH_TO_TELL = 30


class Need(Result, frozen=True, kw_only=True):
    """One criterion's need. The `basis` of `more_items` is one of:

    - `assumed`, `judges`, `ratings`: a rule of thumb, with the prevalence taken from there.
    - `margin`: the judge's own figures so far. `adopted`: it needs nothing.
    - `rejected`: nor does any other criterion, since one rejection decides.
    - `too_alike`, `one_rater`, `raters_disagree`, `low_coverage`: more items would not settle it, and
      it is None. `too_close`: they may, but there is no telling how many.
    """

    basis: Literal[
        "assumed",
        "judges",
        "ratings",
        "margin",
        "adopted",
        "rejected",
        "too_close",
        "too_alike",
        "one_rater",
        "raters_disagree",
        "low_coverage",
    ]
    more_items: int | None
    prevalence: float | None = None
    # That many more would probably bring a rejection, and then the other criteria need none.
    rejecting: bool = False


class Plan(Result, frozen=True, kw_only=True):
    """`more_items` is the largest need, or the nearest rejection; None if what is open has no forecast."""

    rated: int
    # Responses in the cut that lack the two ratings that make them count. A need can be larger.
    available: int
    # Items in sealed splits, which a sample of the whole study draws too.
    sealed: int
    # Rated items that no sample drew, where that rules out a validation.
    unsampled: int
    # Sampled items that lack their ratings, and count toward `more_items`.
    waiting: int
    more_items: int | None
    # How many items a new sample has to add to the earlier ones.
    sample_size: int
    expert_hours: float | None
    seconds_per_rating: float
    seconds_measured: bool
    dispute_share: float
    disputes_measured: bool
    criteria: dict[str, Need]
    # Of a plan for no judge in particular: the study's judges, and whether the report decides on each.
    decided: dict[str, bool]
    judge: str = ""


def plan(
    tables: Tables,
    cut: Cut = WHOLE_STUDY,
    *,
    judge: str = "",
    criteria: Sequence[str] | None = None,
    seconds: float | None = None,
    prevalence: float | None = None,
) -> Plan:
    """For this `judge`, or with none, for a judge as good as a rater. `seconds` is the time of one rating."""
    selection, progress = select(tables, cut), tables.progress
    place = tables.judge(judge) if judge else None
    scopes = {key: Scope(tables, tables.labels(key), selection) for key in criteria or tables.criteria}
    needs = {key: _need(scope, place, prevalence) for key, scope in scopes.items()}
    decided = {j.label: _decided(scopes.values(), at) for at, j in enumerate(tables.judges) if not judge}
    known = [need.more_items for need in needs.values() if need.more_items is not None]
    more = max(known) if any(known) or len(known) == len(needs) else None
    more = min((need.more_items or 0 for need in needs.values() if need.rejecting), default=more)
    timed = progress.seconds[~np.isnan(progress.seconds)]
    measured = seconds is None and len(timed) >= 10
    seconds = float(timed.mean()) if measured else seconds or ASSUMED_SECONDS
    settled = progress.disputed[progress.full]
    disputes = float(settled.mean()) if len(settled) >= ENOUGH_TO_TELL else ASSUMED_DISPUTES
    hours = expert_hours(
        items=more or 0, raters=tables.spec.raters_per_item, seconds=seconds, dispute_share=disputes
    )
    responses, sealed = selection.inside & ~tables.items.failed, 0 if cut.split else tables.sealed
    rated = int((selection.weight > 0).sum())
    drawn, unsampled = responses & tables.drawn, rated * (selection.design == "unknown")
    lacking = responses & (progress.ratings < min(2, tables.spec.raters_per_item))
    waiting = int((drawn & lacking).sum())
    wanted = (more or 0) + unsampled - (int(drawn.sum()) if unsampled else waiting)
    undrawn = int((responses & ~drawn).sum()) + sealed
    worth_drawing = wanted > 0 and undrawn > 0 and (selection.design != "census" or sealed > 0)
    return Plan(
        rated=rated,
        available=int(lacking.sum()),
        sealed=sealed,
        unsampled=unsampled,
        waiting=waiting,
        more_items=more,
        sample_size=min(wanted, undrawn) if worth_drawing else 0,
        expert_hours=None if more is None else hours,
        seconds_per_rating=seconds,
        seconds_measured=measured,
        dispute_share=disputes,
        disputes_measured=len(settled) >= ENOUGH_TO_TELL,
        criteria=needs,
        decided=decided,
        judge=judge,
    )


def _decided(scopes: Iterable[Scope], judge: int) -> bool:
    decisions = [adoption(scope, judge, scope.tables.spec.thresholds).decision for scope in scopes]
    return overall(decisions) != "inconclusive"


def _need(scope: Scope, judge: int | None, prevalence: float | None) -> Need:
    scope = scope.facing()
    spec, units = scope.tables.spec, scope.rated.paired
    found = None if judge is None else adoption(scope, judge, spec.thresholds)
    if found and found.decision != "inconclusive":
        rejected = found.decision == "reject"
        return Need(basis="rejected" if rejected else "adopted", more_items=0, rejecting=rejected)
    if spec.raters_per_item == 1:
        return Need(basis="one_rater", more_items=None)
    if found and found.reason == "needs_more_items":
        return Need(
            basis="margin" if found.more_items else "too_close",
            more_items=found.more_items,
            rejecting=found.heads_for_rejection,
        )
    varied, among_raters = scope.varied(units), units.knife.estimate(human_kappa(units), form="kappa")
    if varied and among_raters.below(spec.thresholds.min_human_kappa):
        return Need(basis="raters_disagree", more_items=None)
    need = _rule_of_thumb(scope, prevalence)
    gaps = found and not found.covered(spec.thresholds.min_coverage)
    if found and gaps and (found.reason == "low_coverage" or not need.more_items):
        return Need(basis="low_coverage", more_items=None)
    if need.more_items or (varied and not found):
        return need
    # The rule of thumb is met, and there is still no decision.
    disagree = varied and found and found.reason == "raters_disagree"
    return Need(basis="raters_disagree" if disagree else "too_alike", more_items=None)


def _rule_of_thumb(scope: Scope, prevalence: float | None) -> Need:
    labels, units = scope.labels, scope.rated.paired
    items, rated = scope.items_of(scope.responses), len(scope.items_of(units.rows))
    per_cluster = len(items) / max(distinct(scope.cluster[scope.responses]), 1)
    for_clusters = (scope.tables.spec.thresholds.min_clusters - distinct(units.cluster)) * max(per_cluster, 1)
    if labels.critical is None:
        target = ITEMS_ON_A_SCALE if labels.criterion.ordered else ITEMS_OTHERWISE
        return Need(basis="assumed", more_items=math.ceil(max(target - rated, for_clusters, 0)))

    votes = units.shares[:, labels.critical]
    flags = np.concatenate(
        [
            [],
            *(s[j & scope.responses, labels.critical] for s, j in zip(scope.shares, scope.judged, strict=True)),
        ]
    )
    basis: Literal["assumed", "judges", "ratings"] = "assumed"
    if prevalence is None and len(units) >= ENOUGH_TO_TELL:
        # Half a case each way keeps the forecast finite while none has been seen.
        basis, prevalence = (
            "ratings",
            (np.average(votes, weights=units.weight) * len(votes) + 0.5) / (len(votes) + 1),
        )
    elif prevalence is None and len(flags) >= ENOUGH_TO_TELL and 0 < flags.mean() < 1:
        basis, prevalence = "judges", flags.mean()
    prevalence = float(prevalence if prevalence and prevalence < 1 else ASSUMED_PREVALENCE)
    found = votes.sum() if prevalence <= 0.5 else (1 - votes).sum()
    per_item = max(scope.responses.sum() / max(len(items), 1), 1)
    least = scope.tables.spec.thresholds.min_critical
    more = max(units_for_cases(prevalence, found=found, least=least) / per_item, for_clusters)
    return Need(basis=basis, more_items=math.ceil(round(more, 6)), prevalence=prevalence)
