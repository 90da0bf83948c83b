"""A judge against the raters' majority. These figures are always shown, and never decide."""

import math

import numpy as np
from msgspec.structs import replace

from agreement.stats.jackknife import (
    NO_SPREAD,
    Floats,
    Ints,
    Jackknife,
    Mask,
    ratio,
    row_dots,
    row_sums,
    sums_by,
    t_quantile,
    wilson,
)
from agreement.stats.raters import one_hot
from agreement.stats.results import Confusion, Estimate, LabelScores, Reason
from agreement.stats.units import Units


def confusion(knife: Jackknife, label: Ints, judge: Floats, critical: int | None, empty: Reason) -> Confusion:
    """`label` is each unit's answer code, and `judge` the verdict's share of each option."""
    options = judge.shape[1]
    truth = one_hot(label, options)
    hits, actual, called = knife.total(truth * judge), knife.total(truth), knife.total(judge)
    recall, present = ratio(hits, actual), np.flatnonzero(actual[0])

    def headline(scores: Floats, cases: Floats) -> Estimate:
        """A recall of 100% is only as sure as its cases are many, so only they count."""
        if not len(label):
            return Estimate(reason=empty)
        if critical is None:
            # An answer that the judge never gave has no precision.
            defined = present[~np.isnan(scores[0, present])]
            if not len(defined):
                return Estimate(reason="no_cases")
            return mean_of_shares(knife, np.nan_to_num(scores[:, defined]), cases[:, defined] > 0)
        return knife.estimate(
            scores[:, critical], form="share", empty="no_cases", counted=cases[:, critical] > 0
        )

    # With one label, balanced accuracy would be 100% for a judge that always gives it.
    balanced = Estimate(n=len(label), reason="one_reference" if len(label) else empty)
    if len(present) > 1:
        balanced = mean_of_shares(knife, recall[:, present], truth[:, present] > 0)
    weighted = sums_by(label, (judge.T * knife.weight).T, options)
    return Confusion(
        counts=sums_by(label, judge, options).tolist(),
        shares=(weighted / (weighted.sum() or 1)).tolist(),
        agreement=knife.estimate(ratio(row_sums(hits), knife.size), form="share", empty=empty),
        balanced_accuracy=balanced,
        precision=headline(ratio(hits, called), judge),
        recall=balanced if critical is None and len(present) > 1 else headline(recall, truth),
        f1=headline(ratio(2 * hits, actual + called), truth + judge),
    )


def mean_of_shares(knife: Jackknife, shares: Floats, cases: Mask) -> Estimate:
    """The mean of several shares, each a column with its own cases.

    A rare label's share is often 100% with no spread, and an interval on the mean alone is then too narrow.
    So each share gets Wilson's bounds, and their distances add in squares (Zou and Donner's MOVER), scaled by
    the correlation that the jackknife finds between the shares.
    """
    mean = knife.estimate(row_sums(shares) / shares.shape[1], form="share", rare_cases=True)
    if mean.value is None or mean.low is None:
        return mean
    errors, t = [float(knife.errors(share)[0]) for share in shares.T], t_quantile(mean.df)
    bounds = [
        wilson(share, se, t, max(int(knife.tally(own)[1][0]), 1))
        for share, se, own in zip(shares[0], errors, cases.T, strict=True)
    ]
    together = (mean.se or 0) * len(errors) / math.hypot(*errors) if max(errors) >= NO_SPREAD else 1
    down, up = (together * np.linalg.norm(np.array(bounds).T - shares[0], axis=1) / len(errors)).tolist()
    return replace(mean, low=max(mean.value - down, 0.0), high=min(mean.value + up, 1.0))


def label_scores(table: Confusion) -> list[LabelScores]:
    """Precision, recall and F1 of every option. On demand, as scikit-learn takes a second to load."""
    from sklearn.metrics import precision_recall_fscore_support

    shares = np.array(table.shares)
    if not shares.any():
        return [LabelScores(precision=None, recall=None, f1=None)] * len(shares)
    label, verdict = np.indices(shares.shape).reshape(2, -1)
    scores = precision_recall_fscore_support(
        label, verdict, labels=range(len(shares)), sample_weight=shares.ravel(), zero_division=np.nan
    )
    rows = [[None if math.isnan(x) else x for x in row] for row in np.transpose(scores[:3]).tolist()]
    return [LabelScores(precision=precision, recall=recall, f1=f1) for precision, recall, f1 in rows]


def human_majority_agreement(units: Units) -> Estimate:
    """The average rater's agreement with the majority that they are part of. Pass units that have one."""
    large = units.where(units.raters >= 3)
    empty: Reason = "needs_three_raters" if len(units) else "no_majority"
    return large.knife.estimate(large.knife.mean(large.shares.max(axis=1)), form="share", empty=empty)


def leave_one_out(units: Units, judge: Floats) -> tuple[Estimate, Estimate]:
    """The judge's and the held-out rater's agreement with the others' commonest answer. Tied answers share."""
    counts, knife, judge = units.counts, units.knife, units.take(judge)
    most = counts.max(axis=1, initial=0)
    top, near = counts == most[:, None], counts >= most[:, None] - 1
    # Holding out a vote changes the winner only if it was for the sole leader.
    changed = np.where(row_sums(top) == 1, most / units.raters, 0)
    on_top, on_near = (row_dots(judge, tied) / row_sums(tied) for tied in (top, near))
    return (
        knife.estimate(
            knife.mean(changed * on_near + (1 - changed) * on_top), form="share", empty="no_overlap"
        ),
        knife.estimate(knife.mean(changed / row_sums(near)), form="share", empty="no_overlap"),
    )
