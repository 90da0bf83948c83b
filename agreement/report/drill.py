"""Which items lie behind a figure, by the same masks that count it."""

import numpy as np
from django.utils.translation import gettext as _
from msgspec import Struct

from agreement.report.scope import Scope
from agreement.selection import Cut, select
from agreement.stats.jackknife import Floats, Ints, Mask, ratio, row_dots
from agreement.stats.raters import one_hot
from agreement.tables import Tables
from annotation.errors import InputError
from annotation.records import ItemKey


class Cell(Struct, frozen=True, kw_only=True):
    """Filters on a criterion's units, all of which must hold. An empty one does not filter.

    `only` is one of:
    - `paired`: two raters or more answered.
    - `split`: the raters are not unanimous.
    - `no_majority`: they are two or more, and have none.
    - `not_final`: rated, with no final label yet.
    - `differs`: the judge differs from the other judge, else from the label; the rater from the other
      rater, else from any other.
    - `missed`: a rater gave the critical answer, and the judge did not.
    - `defect`: a rater gave the critical answer.
    - `compared`: in the judge's confusion table.
    - `unanswered`: rated, with no usable verdict.
    - `judged`, `unjudged`: with a usable verdict, or with none, whether rated or not.
    """

    criterion: str
    judge: str = ""
    other_judge: str = ""
    # A cell of a confusion table: options as text. `against` is "majority", "final" or "single".
    label: str = ""
    verdict: str = ""
    against: str = "majority"
    # An option that some rater gave; and how one of the judge's calls ended.
    vote: str = ""
    status: str = ""
    rater: str = ""
    other_rater: str = ""
    model: str = ""
    # Both models' responses to the tasks that both answered; of pairs, those in which the two meet.
    other_model: str = ""
    judge_family: str = ""
    # None does not filter; "" is the unknown family.
    model_family: str | None = None
    only: str = ""


def items_behind(tables: Tables, cut: Cut, cell: Cell) -> list[tuple[ItemKey, tuple[str, ...]]]:
    """Each item with the fields of its matching units, widest disagreement first."""
    scope = Scope(tables, tables.labels(cell.criterion), select(tables, cut))
    labels = scope.labels
    matching, apart = _compare(scope, cell)
    units = np.flatnonzero(matching & _of_models(scope, cell) & _only(scope, cell, apart))
    fields: dict[int, list[str]] = {}
    for item, field in zip(labels.item[units].tolist(), labels.field[units].tolist(), strict=True):
        fields.setdefault(item, []).append(labels.fields[field])
    width = np.bincount(labels.item[units], apart[units]).round(9).tolist()
    return [(tables.items.keys[item], tuple(fields[item])) for item in sorted(fields, key=lambda i: -width[i])]


def _place(name: str, names: list[str] | tuple[str, ...]) -> int:
    if name not in names:
        raise InputError(_("The report has no figure for “%(name)s”.") % {"name": name[:80]})
    return names.index(name)


def _compare(scope: Scope, cell: Cell) -> tuple[Mask, Floats]:
    """The units on which the cell's two sides both answered, and how far apart they are on each."""
    labels, tables = scope.labels, scope.tables
    options = [str(option) for option in labels.criterion.options]
    against = _place(cell.against, ("majority", "final", "single"))
    label: Ints = (labels.majority, labels.final, labels.single)[against]
    units = (scope.weight > 0) & ((labels.raters > 0) | (labels.final >= 0))
    first = second = np.nan_to_num(ratio(labels.counts.T, labels.raters).T)
    if cell.rater:
        first = _answers_of(scope, cell.rater)
        second = _answers_of(scope, cell.other_rater) if cell.other_rater else labels.counts - first
        units &= first.any(axis=1) & (second.any(axis=1) | (not cell.other_rater))
    elif cell.status:
        calls = tables.judges[tables.judge(cell.judge)].statuses
        _place(cell.status, list(calls))
        units = scope.selection.inside[labels.item] & np.isin(labels.item, calls[cell.status])
    elif cell.only in ("judged", "unjudged"):
        judge = tables.judge(cell.judge)
        first, units = scope.shares[judge], scope.responses & (scope.judged[judge] == (cell.only == "judged"))
    elif cell.judge and cell.only != "unanswered":
        judge = tables.judge(cell.judge)
        first = scope.shares[judge]
        if cell.other_judge:
            other = tables.judge(cell.other_judge)
            second, units = scope.shares[other], scope.responses & scope.judged[other]
        elif cell.label or cell.verdict or cell.only in ("differs", "compared"):
            second, units = one_hot(label, len(options)), scope.compared(judge, label)
        else:
            units = scope.paired
        units = units & scope.judged[judge]
        if cell.verdict:
            units &= first[:, _place(cell.verdict, options)] > 0
    elif cell.judge_family:
        members = [scope.judged[judge] for judge in scope.members(cell.judge_family)]
        units = scope.paired & np.logical_or.reduce(members, initial=False)
    if cell.vote:
        units &= labels.counts[:, _place(cell.vote, options)] > 0
    if cell.label:
        units &= label == _place(cell.label, options)
    return units, row_dots(first @ labels.distance, second)


def _answers_of(scope: Scope, rater: str) -> Floats:
    votes, answer = scope.labels.votes, np.full(len(scope.labels.item), -1)
    own = votes.rater == _place(rater, scope.tables.raters)
    answer[votes.unit[own]] = votes.answer[own]
    return one_hot(answer, len(scope.labels.distance))


def _of_models(scope: Scope, cell: Cell) -> Mask | bool:
    tables, sides = scope.tables, scope.sides
    if cell.other_model:
        first, second = (sides.model == _place(name, tables.models) for name in (cell.model, cell.other_model))
        meeting = sides.unit if scope.is_preference else tables.items.task[scope.labels.item[sides.unit]]
        sides = sides.where(
            (first | second) & np.isin(meeting, np.intersect1d(meeting[first], meeting[second]))
        )
    elif cell.model:
        sides = sides.where(sides.model == _place(cell.model, tables.models))
    if cell.model_family is not None:
        sides = scope.contenders(sides.where((np.array(tables.families) == cell.model_family)[sides.model]))
    return sides is scope.sides or np.bincount(sides.unit, minlength=len(scope.labels.item)) > 0


def _only(scope: Scope, cell: Cell, apart: Floats) -> Mask | bool:
    labels = scope.labels
    match cell.only:
        case "" | "compared" | "judged" | "unjudged":
            return True
        case "paired":
            return scope.paired
        case "split":
            return scope.split
        case "no_majority":
            return scope.paired & (labels.majority < 0)
        case "not_final":
            return labels.final < 0
        case "differs":
            return apart > 0
        case "unanswered":
            return (labels.raters > 0) & ~scope.judged[scope.tables.judge(cell.judge)]
        case "defect" if labels.critical is not None:
            return labels.counts[:, labels.critical] > 0
        case "missed" if labels.critical is not None:
            caught = scope.shares[scope.tables.judge(cell.judge)][:, labels.critical]
            return (labels.counts[:, labels.critical] > 0) & (caught < 1 - 1e-9)
    raise InputError(_("The report has no figure for “%(name)s”.") % {"name": cell.only[:80]})
