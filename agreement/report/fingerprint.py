"""A hash of the data that a decision rests on."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np

from agreement.selection import Cut, select
from agreement.tables import Tables


def fingerprint(tables: Tables, cut: Cut, judge: str, criteria: Sequence[str] | None = None) -> str:
    """SHA-256 of the counted items, their clusters, weights and votes, and this judge's verdicts on them.

    Raters' names, other judges and anything outside the cut are not part of it.
    """
    weight, place = select(tables, cut).weight, tables.judge(judge)
    rows = np.flatnonzero(weight > 0)
    _, first, cluster = np.unique(tables.items.cluster[rows], return_index=True, return_inverse=True)
    digest = hashlib.sha256(msgspec.json.encode([tables.items.keys[row] for row in rows]))
    tables_of_numbers = [first[cluster], weight[rows]]
    for key in sorted(criteria or tables.criteria):
        labels = tables.labels(key)
        units = weight[labels.item] > 0
        digest.update(msgspec.json.encode([key, [labels.fields[field] for field in labels.field[units]]]))
        tables_of_numbers += [labels.counts[units], labels.shares(place)[units]]
    for table in tables_of_numbers:
        digest.update(np.round(table * 1e9).astype("<i8").tobytes())
    return digest.hexdigest()
