"""A judge against the raters' majority. These figures are always shown, and never decide."""

import numpy as np

from agreement.stats.jackknife import Floats, Ints, Jackknife, ratio, row_dots, row_sums, sums_by
from agreement.stats.raters import one_hot
from agreement.stats.results import Confusion, Estimate, LabelScores, Reason
from agreement.stats.units import Units


def confusion(knife: Jackknife, label: Ints, judge: Floats, critical: int | None, empty: Reason) -> Confusion:
    """`label` is each unit's answer code, and `judge` the verdict's share of each option."""
    options = judge.shape[1]
    truth = one_hot(label, options)
    hits, actual, called = knife.total(truth * judge), knife.total(truth), knife.total(judge)
    recall, f1 = ratio(hits, actual), ratio(2 * hits, actual + called)
    present = actual > 1e-9

    def mean_over_present(scores: Floats) -> Floats:
        return ratio(row_sums(np.where(present, np.nan_to_num(scores), 0)), row_sums(present))

    def headline(scores: Floats) -> Estimate:
        theta = mean_over_present(scores) if critical is None else scores[:, critical]
        return knife.estimate(theta, form="share", empty=empty, undefined="no_cases")

    # With one label, balanced accuracy would be 100% for a judge that always gives it.
    balanced = np.where(row_sums(present) > 1, mean_over_present(recall), np.nan)
    weighted = sums_by(label, (judge.T * knife.weight).T, options)
    return Confusion(
        counts=sums_by(label, judge, options).tolist(),
        shares=(weighted / (weighted.sum() or 1)).tolist(),
        agreement=knife.estimate(ratio(row_sums(hits), knife.size), form="share", empty=empty),
        balanced_accuracy=knife.estimate(balanced, form="share", empty=empty),
        precision=headline(ratio(hits, called)),
        recall=headline(recall),
        f1=headline(f1),
    )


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
    rows = np.where(np.isnan(scores[:3]), None, scores[:3]).T.tolist()  # type: ignore[call-overload]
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
