"""A study as tidy arrays: the one input of the statistics, whether it came from files or the database.

Rows are sorted by name and id, so no figure depends on the order in which records were read.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from agreement.gathering import Gathered, Numbering, Questions, gather_ratings, gather_verdicts
from agreement.labels import Labels, code_of, per_pattern
from agreement.leaderboard.all_pass import all_pass_labels
from agreement.stats.jackknife import Floats, Ints, Mask
from agreement.tie_breaks import tie_breaks
from annotation.errors import InputError
from annotation.families import family_of
from annotation.records import ItemKey, ItemRecord, JudgeRecord, SampleRecord, StudyData
from annotation.rubric.kinds import Criterion
from annotation.rubric.spec import StudySpec


@dataclass(frozen=True)
class Items:
    """One row per item, sorted by key. Tasks and clusters are numbers, and models places in `Tables.models`."""

    keys: list[ItemKey]
    task: Ints
    cluster: Ints
    model: Ints
    # -1 unless the item is a pair.
    model_b: Ints
    length: Ints
    length_b: Ints
    # NaN where unknown.
    cost: Floats
    latency: Floats
    failed: Mask
    second_look: Mask
    # Name -> the rows that have it.
    splits: dict[str, Ints]
    tags: dict[str, Ints]

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Progress:
    """Where each item stands. `disputed` stays true after a ruling."""

    ratings: Ints
    full: Mask
    disputed: Mask
    ruled: Mask
    # Its third rating only broke a tie, and is no independent vote.
    tie_broken: Mask
    # Per item: ratings and rulings by someone who could see model names, and its ratings' mean seconds.
    unblinded: Ints
    seconds: Floats


@dataclass(frozen=True)
class Judge:
    """`label` is the name, or `name@version` where a name has several versions."""

    label: str
    name: str
    version: str
    family: str
    panel: bool
    # Status -> the item of each call that ended so.
    statuses: dict[str, Ints]


@dataclass(frozen=True)
class Sample:
    """Per item: whether it could be drawn, whether it was, and its probability (NaN if not recorded)."""

    frame: Mask
    selected: Mask
    probability: Floats


@dataclass(frozen=True)
class Tables:
    """Practice and gold items are not here. Nor are the items of sealed splits, which `sealed` counts."""

    spec: StudySpec
    items: Items
    progress: Progress
    models: tuple[str, ...]
    # The family of each of `models`; empty if unknown.
    families: tuple[str, ...]
    raters: tuple[str, ...]
    judges: tuple[Judge, ...]
    criteria: dict[str, Labels]
    samples: dict[str, Sample]
    sealed: int

    @property
    def drawn(self) -> Mask:
        """The items that any sample has drawn."""
        return np.any([np.zeros(len(self.items), bool), *(s.selected for s in self.samples.values())], axis=0)

    def judge(self, label: str) -> int:
        """A judge's place in `judges`, and in each criterion's `verdicts`."""
        for place, judge in enumerate(self.judges):
            if label in (judge.label, f"{judge.name}@{judge.version}"):
                return place
        raise InputError(_("There are no verdicts from a judge “%(name)s”.") % {"name": label})

    def labels(self, key: str) -> Labels:
        return self.criteria[self.spec.criterion(key).key]

    def since(self, repeats: dict[tuple[str, str], int]) -> "Tables":
        """By name and version: the first repeat that counts, on the units that have one so late."""
        first = [repeats.get((judge.name, judge.version), 0) for judge in self.judges]
        if not any(first):
            return self
        criteria = {
            key: replace(
                labels, verdicts=tuple(v.since(n) for v, n in zip(labels.verdicts, first, strict=True))
            )
            for key, labels in self.criteria.items()
        }
        return replace(self, criteria=criteria)


def tabulate(data: StudyData) -> Tables:
    """Read each of the study's streams once."""
    spec = data.spec
    records, sealed = _read_items(data)
    row = {record.key: place for place, record in enumerate(records)}
    models = sorted({r.model for r in records} | {r.model_b for r in records if r.model_b}, key=natural)
    samples = _samples(data.samples, row)
    ratings, verdicts = gather_ratings(data.ratings, row), gather_verdicts(data.verdicts, row)

    items = _items(records, models, _picked(records, ratings, samples))
    purpose, on_picked = ratings.kind_is, items.second_look[ratings.item]
    independent = purpose("independent") & ~on_picked
    seated = purpose("independent") | (purpose("second_look") & on_picked)
    raters = ratings.renumber_sources(independent, key=natural)
    judges = verdicts.renumber_sources(np.ones(len(verdicts.item), dtype=bool), key=_judge_order)

    checks = Numbering()
    task_checks = np.array([checks[record.task.checks] for record in records], dtype=np.intp)
    units = [Questions(spec, criterion, list(checks), task_checks) for criterion in spec.criteria]
    thirds = tie_breaks(ratings, independent, units, partial(_disputed, spec))
    seats = [unit.tally(ratings, seated) for unit in units]
    disputed = [_disputed(spec, unit.criterion, counts) for unit, counts in zip(units, seats, strict=True)]
    rulings = [unit.rulings(ratings) for unit in units]
    in_dispute = np.concatenate([unit.item[mask] for unit, mask in zip(units, disputed, strict=True)])
    unruled = np.concatenate(
        [u.item[mask & (r < 0)] for u, mask, r in zip(units, disputed, rulings, strict=True)]
    )
    progress = _progress(spec, records, ratings, seated, thirds, in_dispute, unruled)
    settled = progress.full & (progress.ruled | ~progress.disputed)

    criteria = {}
    for unit, counts, mask, ruling in zip(units, seats, disputed, rulings, strict=True):
        stands = (progress.full[unit.item] & ~mask) | progress.tie_broken[unit.item]
        consensus = np.where(stands, _consensus(unit.criterion, counts), -1)
        agreed = np.where(ruling >= 0, ruling, consensus)
        criteria[unit.criterion.key] = Labels(
            criterion=unit.criterion,
            item=unit.item,
            field=unit.field,
            fields=unit.fields,
            check_weight=unit.check_weight,
            votes=unit.votes(ratings, independent & ~thirds),
            verdicts=unit.verdicts(verdicts, len(judges)),
            ruling=ruling,
            final=np.where(settled[unit.item], agreed, ruling),
            agreed=agreed,
            disputed=mask,
        )
    model_families, judge_families = _families(spec, records, models, judges)
    return Tables(
        spec=spec,
        items=items,
        progress=progress,
        models=tuple(models),
        families=model_families,
        raters=tuple(raters),
        judges=_judges(judges, judge_families, verdicts),
        criteria=criteria | all_pass_labels(spec, criteria),
        samples=samples,
        sealed=sealed,
    )


def natural(name: str) -> tuple[list[Any], str]:
    """A sort key that puts `rater2` before `rater10`."""
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def _judge_order(judge: JudgeRecord) -> tuple[Any, ...]:
    return natural(judge.name), natural(judge.version)


def _read_items(data: StudyData) -> tuple[list[ItemRecord], int]:
    """The items that figures may use, and how many are sealed."""
    records = [record for record in data.items if record.purpose not in ("practice", "gold")]
    shown = [record for record in records if record.task.split not in data.spec.sealed_splits]
    shown.sort(key=lambda record: (record.id, record.model))
    return shown, len(records) - len(shown)


def _rows_by_name(names: Iterable[Iterable[str]]) -> dict[str, Ints]:
    rows: dict[str, list[int]] = {}
    for place, own in enumerate(names):
        for name in own:
            rows.setdefault(name, []).append(place)
    return {name: np.unique(rows[name]) for name in sorted(rows, key=natural) if name}


def _picked(records: list[ItemRecord], ratings: Gathered, samples: dict[str, Sample]) -> Mask:
    """The items that people saw only for a second look. One that a sample draws starts anew."""
    independent, second = (
        np.bincount(ratings.item, ratings.kind_is(purpose), len(records)) > 0
        for purpose in ("independent", "second_look")
    )
    picked = np.array([r.purpose == "second_look" for r in records], dtype=bool) | (second & ~independent)
    for sample in samples.values():
        picked &= ~sample.selected
    return picked


def _items(records: list[ItemRecord], models: list[str], second_look: Mask) -> Items:
    place, tasks, clusters = {name: number for number, name in enumerate(models)}, Numbering(), Numbering()
    return Items(
        keys=[r.key for r in records],
        task=np.array([tasks[r.task.key] for r in records], dtype=np.intp),
        cluster=np.array([clusters[r.task.cluster] for r in records], dtype=np.intp),
        model=np.array([place[r.model] for r in records], dtype=np.intp),
        model_b=np.array([place[r.model_b] if r.model_b else -1 for r in records], dtype=np.intp),
        length=np.array([r.length for r in records], dtype=np.intp),
        length_b=np.array([r.length_b for r in records], dtype=np.intp),
        cost=np.array([r.cost for r in records], dtype=float),
        latency=np.array([r.latency for r in records], dtype=float),
        failed=np.array([bool(r.failure) for r in records], dtype=bool),
        second_look=second_look,
        splits=_rows_by_name((r.task.split,) for r in records),
        tags=_rows_by_name(r.task.tags for r in records),
    )


def _samples(records: Iterable[SampleRecord], row: dict[ItemKey, int]) -> dict[str, Sample]:
    samples: dict[str, Sample] = {}
    framed = set()
    for record in records:
        if record.sample not in samples:
            size = len(row)
            samples[record.sample] = Sample(np.zeros(size, bool), np.zeros(size, bool), np.full(size, np.nan))
        if not record.selected:
            framed.add(record.sample)
        if (place := row.get(record.item)) is not None:
            sample = samples[record.sample]
            sample.frame[place], sample.selected[place] = True, record.selected
            sample.probability[place] = record.probability or np.nan
    for name, sample in samples.items():
        if (sample.probability[sample.selected] == 1).all():
            # Taken with certainty, these items say nothing of those that have no probability.
            sample.frame[np.isnan(sample.probability)] = False
        elif name not in framed:
            sample.frame[:] = True
    return {name: samples[name] for name in sorted(samples, key=natural)}


def _families(
    spec: StudySpec, records: list[ItemRecord], models: list[str], judges: list[JudgeRecord]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Of the models and of the judges. What one row states for a name holds for that name everywhere."""
    pairs = {(r.model, r.family) for r in records} | {(r.model_b, r.family_b) for r in records}
    stated = dict(sorted(pairs))
    named = [(name, stated[name]) for name in models] + [
        (j.name, j.family or stated.get(j.name, "")) for j in judges
    ]
    spelled: dict[str, str] = {}
    found = [family_of(name, stated=family, families=spec.families) for name, family in named]
    families = tuple(spelled.setdefault(family.casefold(), family) for family in found)
    return families[: len(models)], families[len(models) :]


def _judges(records: list[JudgeRecord], families: tuple[str, ...], verdicts: Gathered) -> tuple[Judge, ...]:
    names = [record.name for record in records]
    statuses = {status: verdicts.kind_is(status) for status in sorted(verdicts.kinds)}
    judges = []
    for place, (record, family) in enumerate(zip(records, families, strict=True)):
        own = verdicts.source == place
        calls = {status: np.sort(verdicts.item[own & mask]) for status, mask in statuses.items()}
        label = record.name if names.count(record.name) == 1 else f"{record.name}@{record.version}"
        calls = {status: items for status, items in calls.items() if len(items)}
        judges.append(Judge(label, record.name, record.version, family, record.panel, calls))
    return tuple(judges)


def _progress(
    spec: StudySpec,
    records: list[ItemRecord],
    ratings: Gathered,
    seated: Mask,
    thirds: Mask,
    in_dispute: Ints,
    unruled: Ints,
) -> Progress:
    """`in_dispute` has the item of each disputed unit, and `unruled` of each that no ruling answers."""
    size = len(records)

    def per_item(mask: Mask) -> Ints:
        return np.bincount(ratings.item[mask], minlength=size)

    flagged, unblinded, seconds = (ratings.extra[name] for name in ("flagged", "unblinded", "seconds"))
    full = (per_item(seated) >= spec.raters_per_item) & ~np.array([r.sent_to_rater for r in records], bool)
    contested = (np.bincount(in_dispute, minlength=size) > 0) | (per_item(seated & (flagged > 0)) > 0)
    contested |= np.array([r.sent_to_arbiter for r in records], bool)
    timed = seated & (seconds > 0)
    # Whole milliseconds add up to the same sum in any order.
    spent = np.bincount(ratings.item[timed], np.round(seconds[timed] * 1000), size) / 1000
    return Progress(
        ratings=per_item(seated),
        full=full,
        disputed=full & contested,
        ruled=(per_item(ratings.kind_is("ruling")) > 0) & ~(full & (np.bincount(unruled, minlength=size) > 0)),
        tie_broken=per_item(thirds) > 0,
        unblinded=per_item(unblinded > 0),
        seconds=spent / np.where(per_item(timed) > 0, per_item(timed), np.nan),
    )


def _disputed(spec: StudySpec, criterion: Criterion, counts: Floats) -> Mask:
    return per_pattern(criterion, counts, lambda votes: criterion.disputed(votes, spec.arbitration)) > 0


def _consensus(criterion: Criterion, counts: Floats) -> Ints:
    return per_pattern(criterion, counts, lambda votes: code_of(criterion, criterion.consensus(votes)))
