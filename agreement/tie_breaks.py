"""Third ratings that were asked for only where the first two differed. They would inflate agreement.

Files seldom mark them, but the pattern shows: two raters seldom differ on the items that have two ratings,
and often on those that have three.
"""

from collections.abc import Callable, Iterator, Sequence
from math import log

import numpy as np

from agreement.gathering import Gathered, Questions
from agreement.stats.jackknife import Floats, Ints, Mask
from annotation.rubric.kinds import Criterion

# Units by options -> the units whose votes are split.
Split = Callable[[Criterion, Floats], Mask]
# How many times as often two raters must differ where there is a third, and the G statistic of p = 0.00001.
CONTRAST, EVIDENCE = 3, 19.5
# A pilot may only have been harder than the rest. Tie-breaks leave next to no split with two ratings, or
# while they are under way, most items with three are split.
LEFT_SPLIT, OFTEN_SPLIT = 0.015, 0.7
# Someone is only called in if this share of their ratings are on items with three.
CALLED_IN = 0.9
# Without such a person, the votes tell which rating was the third. That is safe if this share are split.
MOSTLY_SPLIT = 0.8


def tie_breaks(ratings: Gathered, chosen: Mask, questions: Sequence[Questions], disputed: Split) -> Mask:
    """Those of the chosen ratings that broke a tie. `ratings.source` must be in the order of names."""
    count = np.bincount(ratings.item[chosen], minlength=ratings.item.max(initial=-1) + 1)
    twice, found = np.flatnonzero(count == 2), np.zeros(len(chosen), dtype=bool)
    rows: Ints = np.flatnonzero(chosen & (count[ratings.item] == 3))
    if not (len(twice) and len(rows)):
        return found
    # Each item's three ratings, as a row.
    rows = rows[np.argsort(ratings.item[rows], kind="stable")].reshape(-1, 3)
    trials = _triggers(ratings, chosen, questions, disputed, twice, rows)
    evidence, others_split = max(trials, key=lambda trial: trial[0], default=(0, found))
    if evidence < EVIDENCE:
        return found
    rater = ratings.source[rows]
    share = np.bincount(rater.ravel())[rater] / np.bincount(ratings.source[chosen])[rater]
    called_in = share >= CALLED_IN
    if (called_in.sum(axis=1) == 1).mean() >= CALLED_IN or others_split.any(axis=1).mean() >= MOSTLY_SPLIT:
        third = np.lexsort((rater, share, others_split, called_in))[:, -1]
        found[rows[np.arange(len(rows)), third]] = True
    return found


def _triggers(
    ratings: Gathered, chosen: Mask, questions: Sequence[Questions], disputed: Split, twice: Ints, rows: Ints
) -> Iterator[tuple[float, Mask]]:
    """A team may call in a third rater for a dispute or for any difference, on one criterion or on any.

    For each likely trigger: the evidence for it, and whether each of `rows` leaves a split pair behind.
    """
    tallies = [(asked, asked.tally(ratings, chosen)) for asked in questions]
    for rule in (disputed, _differ):
        split = [asked.item[rule(asked.criterion, counts)] for asked, counts in tallies]
        for some in (*([place] for place in range(len(split))), range(len(split))):
            items = np.concatenate([split[place] for place in some])
            pairs = np.isin(twice, items).mean()
            triples = np.isin(ratings.item[rows[:, 0]], items).mean()
            if triples > CONTRAST * pairs and (pairs <= LEFT_SPLIT or triples >= OFTEN_SPLIT):
                others = _others_split(ratings, rows, [tallies[place] for place in some], rule)
                if others.mean() > CONTRAST * pairs:
                    yield _g_statistic((len(twice), pairs), (len(rows), others.mean())), others


def _differ(criterion: Criterion, counts: Floats) -> Mask:
    return np.count_nonzero(counts, axis=1) > 1


def _others_split(
    ratings: Gathered, rows: Ints, tallies: Sequence[tuple[Questions, Floats]], rule: Split
) -> Mask:
    among, split = np.zeros((2, len(ratings.item)), dtype=bool)
    among[rows] = True
    for asked, counts in tallies:
        record, unit, answer = asked.find(ratings, among)
        others = counts[unit]
        others[np.arange(len(unit)), answer.astype(int)] -= 1
        split[record[rule(asked.criterion, others)]] = True
    return split[rows]


def _g_statistic(*groups: tuple[int, float]) -> float:
    """Of groups, each a size and a share, against their having one share."""
    common = sum(size * share for size, share in groups) / sum(size for size, _share in groups)
    cells = ((size, seen, due) for size, p in groups for seen, due in ((p, common), (1 - p, 1 - common)))
    return 2 * sum(size * seen * log(seen / due) for size, seen, due in cells if seen)
