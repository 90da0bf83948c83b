"""All-pass: one outcome for a whole checklist. It is 1, 0, or `UNDECIDED`."""

from collections.abc import Mapping

import numpy as np

from agreement.labels import Labels, Verdicts, Votes
from agreement.stats.jackknife import Floats, Ints, Mask, renumber
from annotation.rubric.kinds import Binary
from annotation.rubric.scores import all_pass_criteria
from annotation.rubric.spec import StudySpec

# No check fails, but one is unanswered or its votes are tied.
UNDECIDED = 0.5


def outcomes(group: Ints, passed: Floats, checks: Ints) -> Floats:
    """All-pass of each group of answers, out of `checks`. NaN for a group with no answer."""
    size = len(checks)
    answered, passes, fails = (
        np.bincount(group[mask], minlength=size) for mask in (~np.isnan(passed), passed > 0.5, passed < 0.5)
    )
    return np.select([answered == 0, fails > 0, passes == checks], [np.nan, 0, 1], UNDECIDED)


def checks_per_item(labels: Labels, items: int) -> Ints:
    return np.bincount(labels.item, minlength=items)


def by_author(item: Ints, author: Ints, answer: Floats | Ints, checks: Ints | None) -> tuple[Ints, Floats]:
    """All-pass of each rating or verdict, with one of its rows. They are sorted by item and author.

    It is out of each item's `checks`, or else of those that it answers.
    """
    codes, group = renumber(item.astype(np.int64) * (int(author.max(initial=0)) + 1) + author)
    row = np.zeros(len(codes), dtype=np.intp)
    row[group] = np.arange(len(group))
    due = np.bincount(group) if checks is None else checks[item[row]]
    return row, outcomes(group, 1 - answer.astype(float), due)


def of_verdicts(labels: Labels, judge: int, applies: Mask | None = None) -> tuple[Ints, Floats]:
    """On every check, or on the units that `applies` marks."""
    verdicts = labels.verdicts[judge]
    applies = np.ones(len(labels.item), dtype=bool) if applies is None else applies
    kept = np.flatnonzero(applies[verdicts.unit])
    call = verdicts.repeat[kept].astype(np.int64) * 3 + verdicts.order[kept]
    checks = np.bincount(labels.item[applies])
    row, outcome = by_author(labels.item[verdicts.unit[kept]], call, verdicts.answer[kept], checks)
    return kept[row], outcome


def all_pass_labels(spec: StudySpec, criteria: Mapping[str, Labels]) -> dict[str, Labels]:
    """Each checklist's all-pass as a criterion of its own: errors that are small per check compound."""
    derived = all_pass_criteria(spec.criteria, spec.scores)
    return {binary.key: _labels(binary, criteria[key]) for key, binary in derived.items()}


def _labels(criterion: Binary, checklist: Labels) -> Labels:
    """A check that people left blank does not apply. Were such items kept only once failed, all would agree."""
    items, unit_of = renumber(checklist.item)
    answered = (checklist.raters > 0) | (checklist.ruling >= 0)
    applies = answered | (np.bincount(unit_of, answered) == 0)[unit_of]
    checks = np.bincount(unit_of[applies])

    def code(outcome: Floats) -> Ints:
        return np.select([outcome == 1, outcome == 0], [0, 1], -1).astype(np.int8)

    def per_item(answer: Ints) -> Ints:
        return code(outcomes(unit_of, np.where(answer < 0, np.nan, 1.0 - answer), checks))

    def decided(row: Ints, outcome: Floats) -> tuple[Ints, Ints]:
        return row[outcome != UNDECIDED], code(outcome[outcome != UNDECIDED])

    votes, verdicts = checklist.votes, []
    for judge, given in enumerate(checklist.verdicts):
        row, answer = decided(*of_verdicts(checklist, judge, applies))
        verdicts.append(
            Verdicts(unit_of[given.unit[row]], answer.astype(float), given.repeat[row], given.order[row])
        )
    row, answer = decided(*by_author(checklist.item[votes.unit], votes.rater, votes.answer, None))
    ruled = np.bincount(unit_of, checklist.ruling >= 0, len(items)) > 0
    final = per_item(checklist.final)
    return Labels(
        criterion=criterion,
        item=items,
        field=np.zeros(len(items), dtype=np.int32),
        fields=(criterion.key,),
        check_weight=np.ones(len(items)),
        votes=Votes(unit_of[votes.unit[row]], votes.rater[row], answer, votes.order[row]),
        verdicts=tuple(verdicts),
        ruling=np.where(ruled, final, -1),
        final=final,
        agreed=per_item(checklist.agreed),
        disputed=np.bincount(unit_of, checklist.disputed, len(items)) > 0,
    )
