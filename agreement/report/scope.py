"""One criterion within one selection: what every section of the report, and its drill-down, starts from."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from agreement.labels import Labels, Votes
from agreement.selection import Selection
from agreement.stats.jackknife import Floats, Ints, Mask, row_sums
from agreement.stats.units import Units
from agreement.tables import Tables
from annotation.rubric.kinds import Preference

RARE_BELOW = 12


@dataclass(frozen=True)
class Sides:
    """Whose response each unit is about. A preference has a row for each of its two models."""

    unit: Ints
    model: Ints
    # The row is `response_b`, whose win share is 1 less the unit's score.
    second: Mask

    def where(self, mask: Mask) -> "Sides":
        return Sides(self.unit[mask], self.model[mask], self.second[mask])

    def plus(self, other: "Sides") -> "Sides":
        return Sides(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def score(self, per_unit: Floats) -> Floats:
        return np.where(self.second, 1 - per_unit[self.unit], per_unit[self.unit])


@dataclass(frozen=True)
class Scope:
    """Arrays have a row for each unit of `labels`."""

    tables: Tables
    labels: Labels
    selection: Selection

    @cached_property
    def cluster(self) -> Ints:
        return self.tables.items.cluster[self.labels.item]

    @cached_property
    def weight(self) -> Floats:
        return self.selection.weight[self.labels.item]

    @cached_property
    def responses(self) -> Mask:
        """Every unit in the cut, whether or not a sample speaks for it."""
        return (self.selection.inside & ~self.tables.items.failed)[self.labels.item]

    @cached_property
    def rated(self) -> Units:
        return Units.of(self.labels.counts, self.cluster, self.weight, self.labels.distance)

    @cached_property
    def paired(self) -> Mask:
        """The units of `rated.paired`."""
        return (self.weight > 0) & (self.labels.raters >= 2)

    @cached_property
    def split(self) -> Mask:
        """Paired units whose raters are not unanimous."""
        return self.paired & (self.labels.counts.max(axis=1) < self.labels.raters)

    def votes_on(self, units: Mask) -> Votes:
        v = self.labels.votes
        kept = units[v.unit]
        return v if kept.all() else Votes(v.unit[kept], v.rater[kept], v.answer[kept], v.order[kept])

    @cached_property
    def shares(self) -> list[Floats]:
        """Each judge's `Labels.shares`."""
        return [self.labels.shares(judge) for judge in range(len(self.tables.judges))]

    @cached_property
    def judged(self) -> list[Mask]:
        return [row_sums(shares) > 0 for shares in self.shares]

    def compared(self, judge: int, label: Ints) -> Mask:
        """The units of a confusion table: `label` is the majority or the final label."""
        return self.judged[judge] & (self.weight > 0) & (label >= 0)

    @property
    def is_preference(self) -> bool:
        return isinstance(self.labels.criterion, Preference)

    @cached_property
    def anchor(self) -> int | None:
        """The model that is in every pair, now on one side and now on the other."""
        if not self.is_preference:
            return None
        rows = self.labels.item[self.responses]
        a, b = self.tables.items.model[rows], self.tables.items.model_b[rows]
        everywhere = (model for model in sorted({*a[:1], *b[:1]}) if ((a == model) | (b == model)).all())
        return next((int(model) for model in everywhere if 0 < (a == model).sum() < len(a)), None)

    def facing(self) -> "Scope":
        """For chance agreement. With mixed sides, always picking the anchor would seem to take skill."""
        if self.anchor is None:
            return self
        return replace(
            self, labels=self.labels.mirrored(self.tables.items.model[self.labels.item] != self.anchor)
        )

    @cached_property
    def sides(self) -> Sides:
        """Of `responses`. Any other answer on a pair, or a model against itself, is no one model's score."""
        items = self.tables.items
        a, b = items.model[self.labels.item], items.model_b[self.labels.item]
        if not self.is_preference:
            unit = np.flatnonzero(self.responses & (b < 0))
            return Sides(unit, a[unit], np.zeros(len(unit), dtype=bool))
        unit = np.flatnonzero(self.responses & (b >= 0) & (a != b))
        return Sides(np.tile(unit, 2), np.concatenate([a[unit], b[unit]]), np.repeat([False, True], len(unit)))

    @cached_property
    def own_pairs(self) -> Sides:
        """A preference's units where a model meets itself, by their first response."""
        items = self.tables.items
        a, b = items.model[self.labels.item], items.model_b[self.labels.item]
        unit = np.flatnonzero(self.responses & (a == b) & self.is_preference)
        return Sides(unit, a[unit], np.zeros(len(unit), dtype=bool))

    def contenders(self, sides: Sides) -> Sides:
        """Less the units of self-checks, which are reference answers and not a model's work."""
        tables, everyone = self.tables, self.sides
        is_check = np.array([model in tables.spec.self_checks for model in tables.models], dtype=bool)
        checked = np.bincount(everyone.unit[is_check[everyone.model]], minlength=len(self.labels.item))
        return sides.where(checked[sides.unit] == 0)

    def members(self, family: str) -> list[int]:
        """A family's judges, panels left out."""
        return [j for j, judge in enumerate(self.tables.judges) if judge.family == family and not judge.panel]

    def varied(self, units: Units) -> bool:
        """Whether enough items have any answer but the commonest for an interval to be trusted."""
        return len(self.items_of(units.rows[units.uncommon > 0])) >= RARE_BELOW

    def items_of(self, units: Mask | Ints) -> Ints:
        """The rows of the items that have any of these units."""
        return np.flatnonzero(np.bincount(self.labels.item[units]))
