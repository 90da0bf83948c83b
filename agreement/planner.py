"""How many more items, and expert hours, a decision will take. Ask again as ratings arrive."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from agreement.report.judges import adoption
from agreement.report.scope import Scope
from agreement.selection import WHOLE_STUDY, Cut, select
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
    - `too_close`, `raters_disagree`, `low_coverage`: more items would not settle it, and it is None.
    """

    basis: Literal[
        "assumed",
        "judges",
        "ratings",
        "margin",
        "adopted",
        "rejected",
        "too_close",
        "raters_disagree",
        "low_coverage",
    ]
    more_items: int | None
    prevalence: float | None = None


class Plan(Result, frozen=True, kw_only=True):
    """`more_items` is the largest need; None if no criterion that is still open can be helped by items."""

    rated: int
    # Responses in the cut that nobody has rated. A need can be larger.
    available: int
    # Items in sealed splits, which a sample of the whole study draws too.
    sealed: int
    more_items: int | None
    expert_hours: float | None
    seconds_per_rating: float
    seconds_measured: bool
    dispute_share: float
    criteria: dict[str, Need]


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
    needs = {
        key: _need(Scope(tables, tables.labels(key), selection), place, prevalence)
        for key in criteria or tables.criteria
    }
    known = [need.more_items for need in needs.values() if need.more_items is not None]
    more = max(known) if any(known) or len(known) == len(needs) else None
    if any(need.basis == "rejected" for need in needs.values()):
        more = 0
    timed = progress.seconds[~np.isnan(progress.seconds)]
    measured = seconds is None and len(timed) >= 10
    seconds = float(timed.mean()) if measured else seconds or ASSUMED_SECONDS
    settled = progress.disputed[progress.full]
    disputes = float(settled.mean()) if len(settled) >= ENOUGH_TO_TELL else ASSUMED_DISPUTES
    hours = expert_hours(
        items=more or 0, raters=tables.spec.raters_per_item, seconds=seconds, dispute_share=disputes
    )
    return Plan(
        rated=int((selection.weight > 0).sum()),
        available=int((selection.inside & ~tables.items.failed & (progress.ratings == 0)).sum()),
        sealed=0 if cut.split else tables.sealed,
        more_items=more,
        expert_hours=None if more is None else hours,
        seconds_per_rating=seconds,
        seconds_measured=measured,
        dispute_share=disputes,
        criteria=needs,
    )


def _need(scope: Scope, judge: int | None, prevalence: float | None) -> Need:
    if judge is None:
        return _rule_of_thumb(scope, prevalence)
    found = adoption(scope, judge, scope.tables.spec.thresholds)
    match found.reason:
        case "raters_disagree" | "low_coverage":
            return Need(basis=found.reason, more_items=None)
        case "needs_more_items":
            return Need(basis="margin" if found.more_items else "too_close", more_items=found.more_items)
        case "too_few_items" | "too_few_critical":
            return _rule_of_thumb(scope, prevalence)
    return Need(basis="adopted" if found.decision == "adopt" else "rejected", more_items=0)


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
    more = max(units_for_cases(prevalence, found=found) / per_item, for_clusters)
    return Need(basis=basis, more_items=math.ceil(round(more, 6)), prevalence=prevalence)
