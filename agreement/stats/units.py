"""The rated units that a statistic is computed on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreement.stats.jackknife import Floats, Ints, Jackknife, Mask, Numbers, ratio, row_dots, row_sums


def take(table: Numbers, rows: Ints) -> Numbers:
    """`table[rows]` for increasing `rows`. Columns stay contiguous, which is how sums read them."""
    return table if len(rows) == len(table) else table.T.take(rows, axis=-1).T


@dataclass(frozen=True)
class Units:
    """Votes per unit and option, each unit's cluster and weight, and the distances between options.

    `rows` are the units' places in the table that they were first taken from. Arrays of that table's size,
    such as a judge's verdicts, line up with them through `take`.
    """

    counts: Floats
    cluster: Ints
    weight: Floats
    distance: Floats
    rows: Ints

    @classmethod
    def of(cls, counts: Floats, cluster: Ints, weight: Floats, distance: Floats) -> "Units":
        """Those that have a vote and a weight."""
        everything = cls(counts, cluster, weight, distance, np.arange(len(counts)))
        return everything.where((everything.raters > 0) & (weight > 0))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, mask: Mask) -> "Units":
        if mask.all():
            return self
        kept = np.flatnonzero(mask)
        return Units(
            take(self.counts, kept), self.cluster[kept], self.weight[kept], self.distance, self.rows[kept]
        )

    def take(self, table: Numbers) -> Numbers:
        return take(table, self.rows)

    def judged(self, *shares: Floats) -> "Units":
        """Those on which each of these judges has a verdict."""
        return self.where(np.logical_and.reduce([self.take(row_sums(table)) > 0 for table in shares]))

    @cached_property
    def raters(self) -> Floats:
        return row_sums(self.counts)

    @cached_property
    def paired(self) -> "Units":
        """Those with two votes or more."""
        kept = self.where(self.raters >= 2)
        # A copy, because a cached `self` would be a reference cycle that holds large arrays.
        return Units(kept.counts, kept.cluster, kept.weight, kept.distance, kept.rows)

    @cached_property
    def knife(self) -> Jackknife:
        return Jackknife(self.cluster, self.weight)

    @cached_property
    def shares(self) -> Floats:
        """Each option's share of a unit's votes."""
        return (self.counts.T / self.raters).T

    @cached_property
    def uncommon(self) -> Floats:
        """Each unit's votes for any answer but the commonest of all."""
        return self.raters - self.counts[:, self.counts.sum(axis=0).argmax()]

    @cached_property
    def label_totals(self) -> Floats:
        return self.knife.total(self.shares)

    @cached_property
    def costs(self) -> Floats:
        """Each option's mean distance to a unit's votes."""
        return (self.distance @ self.shares.T).T

    @cached_property
    def disagreement(self) -> Floats:
        """The mean distance between two different raters of a unit."""
        return ratio(row_dots(self.counts, self.costs), self.raters - 1)
