"""The report's section on how raters agree."""

from itertools import combinations

import numpy as np

from agreement.gathering import spans
from agreement.labels import ORDERS, Votes
from agreement.report.schema import Caution, Rater, RaterPair, Raters
from agreement.report.scope import Scope
from agreement.stats.bias import position_bias
from agreement.stats.jackknife import Ints, Jackknife, renumber, row_dots
from agreement.stats.raters import alpha, fleiss_and_gwet, kappa, kappa_between, one_hot, percent
from agreement.stats.results import Estimate, Position

MOST_DISPUTED = 10
ALL_PAIRS_UP_TO = 30


def raters_section(scope: Scope) -> Raters:
    labels, alike = scope.labels, scope.facing()
    rated, votes = alike.rated, alike.votes_on(scope.weight > 0)
    by_rater = np.argsort(votes.rater, kind="stable")
    active, starts = np.unique(votes.rater[by_rater], return_index=True)
    own_votes: dict[int, Ints] = dict(zip(active.tolist(), np.split(by_rater, starts[1:]), strict=False))
    fleiss, gwet = fleiss_and_gwet(rated)
    majority = labels.majority[scope.paired]
    due = scope.weight > 0 if scope.selection.design == "unknown" else scope.selection.chosen[labels.item]
    return Raters(
        alpha=alpha(rated, ordinal=labels.criterion.ordered),
        fleiss=fleiss,
        gwet=gwet,
        percent=percent(rated),
        pairs=_pairs(alike, votes, own_votes),
        each={scope.tables.raters[r]: _rater(alike, votes, rows) for r, rows in own_votes.items()},
        label_counts=scope.rated.counts.sum(axis=0).astype(int).tolist(),
        majority_counts=np.bincount(majority[majority >= 0], minlength=len(labels.distance)).tolist(),
        no_majority=int((majority < 0).sum()),
        split=int(scope.split.sum()),
        cautions=_cautions(alike),
        most_disputed=[_id_and_models(scope, row) for row in _most_disputed(scope)],
        position=_position(scope),
        overlap=float(scope.paired[due].mean()) if due.any() else None,
        rated_once=len(rated) - len(rated.paired),
        one_side=None if scope.anchor is None else scope.tables.models[scope.anchor],
    )


def _pairs(scope: Scope, votes: Votes, own_votes: dict[int, Ints]) -> list[RaterPair]:
    """Cohen's kappa of each rater with all the later ones at once. A unit's votes are in raters' order."""
    distance, names = scope.labels.distance, scope.tables.raters
    found = {}
    if len(own_votes) <= ALL_PAIRS_UP_TO:
        found = dict.fromkeys(combinations(own_votes, 2), Estimate(reason="no_overlap"))
    ends = np.cumsum(np.bincount(votes.unit))
    for rater, rows in own_votes.items():
        later = ends[votes.unit[rows]] - rows - 1
        first, second = np.repeat(rows, later), spans(rows + 1, later)
        if not len(first):
            continue
        unit, a, b = votes.unit[first], votes.answer[first], votes.answer[second]
        partners, group = renumber(votes.rater[second])
        knife = Jackknife(scope.cluster[unit], scope.weight[unit], group, len(partners))
        ours, theirs = (knife.total(one_hot(answer, len(distance))) for answer in (a, b))
        estimates = knife.estimates(kappa(knife.total(distance[a, b]), ours, theirs, distance), form="kappa")
        found |= {(rater, partner): e for partner, e in zip(partners.tolist(), estimates, strict=True)}
    return [RaterPair(raters=(names[a], names[b]), kappa=e) for (a, b), e in found.items()]


def _rater(scope: Scope, votes: Votes, rows: Ints) -> Rater:
    labels = scope.labels
    shared = rows[scope.paired[votes.unit[rows]]]
    unit, own = votes.unit[shared], one_hot(votes.answer[shared], len(labels.distance))
    others = ((labels.counts.T.take(unit, axis=1) - own.T) / (labels.raters[unit] - 1)).T
    knife = Jackknife(scope.cluster[unit], scope.weight[unit])
    kindness = (own - others) @ (labels.merit * np.nan if scope.is_preference else labels.merit)
    return Rater(
        answers=len(rows),
        kappa=knife.estimate(
            kappa_between(knife, own, others, labels.distance), form="kappa", empty="no_overlap"
        ),
        agreement=knife.estimate(knife.mean(row_dots(own, others)), form="share", empty="no_overlap"),
        leniency=knife.estimate(knife.mean(kindness), empty="no_overlap", undefined="no_scores").within(
            labels.gaps
        ),
    )


def _cautions(scope: Scope) -> list[Caution]:
    units = scope.rated.paired
    if not len(units):
        return []
    if not units.uncommon.any():
        return ["one_label"]
    lone: list[Caution] = ["lone_dissent"] if units.uncommon.sum() == 1 and units.raters.sum() > 2 else []
    return lone if scope.varied(units) else [*lone, "rare_label"]


def _most_disputed(scope: Scope) -> Ints:
    units = scope.rated.paired
    apart = np.bincount(scope.labels.item[units.rows], units.disagreement).round(9)
    worst = np.argsort(-apart, kind="stable")[:MOST_DISPUTED]
    return worst[apart[worst] > 0]


def _id_and_models(scope: Scope, row: int) -> tuple[str, ...]:
    items = scope.tables.items
    rival = items.model_b[row]
    return items.keys[row] if rival < 0 else (*items.keys[row], scope.tables.models[rival])


def _position(scope: Scope) -> Position | None:
    if not scope.is_preference:
        return None
    votes = scope.votes_on(scope.weight > 0)
    if not (known := votes.order > 0).any():
        return None
    unit, a_wins = votes.unit[known], scope.labels.points[votes.answer[known]]
    a_first = votes.order[known] == ORDERS.index("ab")
    return Position(bias=position_bias(a_wins, a_first, scope.cluster[unit], scope.weight[unit]))
