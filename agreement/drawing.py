"""Choosing the items that people will rate. Nothing here touches the database."""

from collections.abc import Sequence

import numpy as np
from django.utils.translation import gettext as _

from agreement.selection import WHOLE_STUDY, Cut, select
from agreement.stats.jackknife import Floats, Ints, Mask, renumber
from agreement.stats.sampling import enriched_probabilities, systematic
from agreement.tables import Tables
from annotation.errors import InputError
from annotation.records import SampleRecord


def draw_sample(
    tables: Tables,
    name: str,
    size: int,
    *,
    seed: int,
    cut: Cut = WHOLE_STUDY,
    judges: Sequence[str] = (),
    criterion: str = "",
) -> list[SampleRecord]:
    """Draw about `size` new items of the cut, and list every item of it, drawn or not, with its probability.

    Items that an earlier sample drew are drawn at the same rate besides, so that this one stands by itself.
    With no `judges`, whole tasks are drawn, so every model has the same ones, and the mix of splits and tags
    is kept. With two, the items that either flags on `criterion` are drawn four times as often as the rest.
    """
    rows = np.flatnonzero(select(tables, cut).inside & ~tables.items.failed)
    new = ~tables.drawn[rows]
    if len(rows) and not new.any():
        raise InputError(_("Every one of these items is in a sample already."))
    if not 1 <= size <= new.sum():
        raise InputError(_("A sample takes from 1 to %(n)s items here.") % {"n": new.sum()})
    rng = np.random.default_rng(seed)
    if judges:
        flagged = _flagged(tables, judges, criterion, rows)
        probability = enriched_probabilities(flagged, size, new)
        stratum = tables.items.model[rows] + (flagged + 2 * new) * len(tables.models)
        drawn = systematic(probability, stratum, rng)
    else:
        probability, drawn = _by_task(tables, rows, new, size, rng)
    return [
        SampleRecord(sample=name, item=tables.items.keys[row], probability=chance, selected=selected)
        for row, chance, selected in zip(rows.tolist(), probability.tolist(), drawn.tolist(), strict=True)
    ]


def _by_task(tables: Tables, rows: Ints, new: Mask, size: int, rng: np.random.Generator) -> tuple[Floats, Mask]:
    items = tables.items
    tasks, task = renumber(items.task[rows])
    marks: dict[int, list[int]] = {number: [] for number in tasks.tolist()}
    # Commonest first: tasks that share the larger tags then lie together, and those get their exact share.
    groups = [*items.splits.values(), *sorted(items.tags.values(), key=len, reverse=True)]
    for mark, members in enumerate(groups):
        for number in marks.keys() & items.task[members].tolist():
            marks[number].append(mark)
    strata = {own: n for n, own in enumerate(sorted({tuple(own) for own in marks.values()}))}
    adds = np.bincount(task, new) > 0
    probability = np.full(len(tasks), max(1, round(size * adds.sum() / new.sum())) / adds.sum())
    stratum = np.array([strata[tuple(own)] for own in marks.values()]) + adds * len(strata)
    drawn = systematic(probability, stratum, rng)
    return probability[task], drawn[task]


def _flagged(tables: Tables, judges: Sequence[str], criterion: str, rows: Ints) -> Mask:
    with_defects = [key for key, labels in tables.criteria.items() if labels.critical is not None]
    labels = tables.labels(criterion or next(iter(with_defects or tables.criteria)))
    if labels.critical is None:
        raise InputError(_("Only a yes/no criterion or a checklist has flags to enrich a sample with."))
    places = {tables.judge(judge) for judge in judges}
    if len(places) < 2:
        raise InputError(_("Name two judges. One judge's flags would miss the very cases that it misses."))
    flags = sum(labels.shares(place)[:, labels.critical] for place in places)
    flagged = np.bincount(labels.item, flags, len(tables.items))[rows] > 0
    if not flagged.any():
        raise InputError(_("These judges flag none of these items. Run them first, or draw a random sample."))
    return flagged
