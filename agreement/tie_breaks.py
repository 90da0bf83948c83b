"""Third ratings that were asked for only where the first two differed. They would inflate agreement.

Files seldom mark them, but the pattern shows: items with three ratings are split, and those with two are not.
"""

from collections.abc import Callable, Sequence

import numpy as np

from agreement.gathering import Gathered, Questions
from agreement.stats.jackknife import Floats, Mask, ratio
from annotation.rubric.kinds import Criterion

# Units by options -> the units whose votes are split.
Split = Callable[[Criterion, Floats], Mask]
# The fewest items with two ratings and with three, and how many of each may be split.
MIN_TWICE, MOST_SPLIT_TWICE = 20, 0.25
MIN_THRICE, LEAST_SPLIT_THRICE = 10, 0.95


def _differ(criterion: Criterion, counts: Floats) -> Mask:
    return np.count_nonzero(counts, axis=1) > 1


def tie_breaks(ratings: Gathered, chosen: Mask, questions: Sequence[Questions], disputed: Split) -> Mask:
    """Those of the chosen ratings that broke a tie. `ratings.source` must be in the order of names.

    A team may call in a third rater for a dispute or for any difference, on one criterion or on any.
    """
    count = np.bincount(ratings.item[chosen], minlength=ratings.item.max(initial=-1) + 1)
    twice, thrice = np.flatnonzero(count == 2), np.flatnonzero(count == 3)
    if len(twice) >= MIN_TWICE and len(thrice) >= MIN_THRICE:
        tallies = [(asked, asked.tally(ratings, chosen)) for asked in questions]
        for rule in (disputed, _differ):
            split = [asked.item[rule(asked.criterion, counts)] for asked, counts in tallies]
            for some in (*([place] for place in range(len(split))), range(len(split))):
                items = np.concatenate([split[place] for place in some])
                few, most = (np.isin(group, items).mean() for group in (twice, thrice))
                if few <= MOST_SPLIT_TWICE and most >= LEAST_SPLIT_THRICE:
                    third = chosen & (count[ratings.item] == 3)
                    return _thirds(ratings, chosen, third, [tallies[place] for place in some], rule)
    return np.zeros(len(chosen), dtype=bool)


def _thirds(
    ratings: Gathered, chosen: Mask, among: Mask, tallies: Sequence[tuple[Questions, Floats]], rule: Split
) -> Mask:
    """On each item, a rating without which it is still split: that of the rater most often called in."""
    leaves_split = np.zeros(len(chosen), dtype=bool)
    for asked, counts in tallies:
        record, unit, answer = asked.find(ratings, among)
        others = counts[unit]
        others[np.arange(len(unit)), answer.astype(int)] -= 1
        leaves_split[record[rule(asked.criterion, others)]] = True
    rows = np.flatnonzero(among)
    rater = ratings.source[rows]
    called_in = ratio(np.bincount(rater)[rater], np.bincount(ratings.source[chosen])[rater])
    ranked = rows[np.lexsort((rater, called_in, leaves_split[rows], ratings.item[rows]))]
    found = np.zeros(len(chosen), dtype=bool)
    found[ranked[2::3]] = True
    return found
