"""The field-match judge's own figures: accuracy by field, macro-F1 and the recall of each label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from agreement.leaderboard.schema import Leaderboard
from agreement.report.build import build_report
from agreement.selection import WHOLE_STUDY, Cut, select
from agreement.stats.jackknife import Ints, Jackknife, ratio
from agreement.stats.results import Estimate, Result
from agreement.stats.scores import mean_score
from agreement.tables import natural, tabulate
from annotation.errors import InputError
from annotation.models import Study
from annotation.records import JudgeRecord, StudyData
from judging.field_match import (
    MAX_SHOWN,
    NAME,
    Match,
    Rules,
    as_text,
    breach_of,
    checklist_of,
    item_validator,
    matches,
    verdict_on,
)
from judging.field_match_runs import saved_rules
from judging.loading import load_study

# A field with more gold values than this is not a set of labels.
MAX_LABELS = 200
MAX_FIELDS = 100


class FieldScores(Result, frozen=True, kw_only=True):
    """One model on one field. Labels are judged as for field-only accuracy."""

    field_only: Estimate
    strict: Estimate
    macro_f1: Estimate | None
    recall: dict[str, Estimate]


class FieldFigures(Result, frozen=True, kw_only=True):
    # The tasks whose gold has the field.
    tasks: int
    # The labels present in gold, which macro-F1 is over, and the tasks that have each.
    labels: dict[str, int]
    models: dict[str, FieldScores]


class FieldReport(Result, frozen=True, kw_only=True):
    format: int = 1
    synthetic: bool
    cut: Cut
    splits: list[str]
    sealed: int
    # The study's scores, by this judge alone.
    leaderboard: Leaderboard
    fields: dict[str, FieldFigures]
    # Those past `MAX_FIELDS`.
    more_fields: int
    # Tasks where validity tells nothing, and those where a response equal to gold would be invalid.
    without_schema: int
    invalid_gold: int
    # Named as sets, and in no task's gold.
    unknown_sets: list[str]


class Case(NamedTuple):
    cluster: int
    found: Match


def field_report(data: StudyData, rules: Rules, cut: Cut = WHOLE_STUDY) -> FieldReport:
    """From a study with its texts. A task that a model did not answer is wrong on every field."""
    checklist_of(data.spec)
    items, judge = list(data.items), JudgeRecord(name=NAME)
    matched = list(matches(items, rules))
    verdicts = [verdict_on(item, found, data.spec, judge) for item, found in matched if not item.failure]
    tables = tabulate(StudyData(data.spec, items, verdicts=verdicts, samples=data.samples))
    leaderboard = build_report(tables, cut).leaderboard
    by_key, rows = {item.key: (item, found) for item, found in matched}, tables.items
    answered: dict[str, dict[int, list[Case]]] = defaultdict(lambda: defaultdict(list))
    unanswered: dict[int, Case] = {}
    without_schema = invalid_gold = 0
    for row in np.flatnonzero(select(tables, cut).inside).tolist():
        (item, found), task, cluster = by_key[rows.keys[row]], int(rows.task[row]), int(rows.cluster[row])
        answered[tables.models[rows.model[row]]][task].append(Case(cluster, found))
        if task not in unanswered:
            unanswered[task] = Case(cluster, Match(found.gold, {}, False, "", dict.fromkeys(found.gold, False)))
            validator = item_validator(item, rules)
            without_schema += not validator.schema
            invalid_gold += bool(breach_of(validator, found.gold, partial=True))
    cases = {
        name: [case for task, missing in unanswered.items() for case in answered[name].get(task, [missing])]
        for name, participant in leaderboard.participants.items()
        if participant.role == "model"
    }
    golds = [case.found.gold for case in unanswered.values()]
    names = sorted({field for gold in golds for field in gold}, key=natural)
    return FieldReport(
        synthetic=data.spec.synthetic,
        cut=cut,
        splits=list(rows.splits),
        sealed=tables.sealed,
        leaderboard=leaderboard,
        fields={
            field: _field(field, [gold[field] for gold in golds if field in gold], cases)
            for field in names[:MAX_FIELDS]
        },
        more_fields=len(names[MAX_FIELDS:]),
        without_schema=without_schema,
        invalid_gold=invalid_gold,
        unknown_sets=sorted(set(rules.sets).difference(*(found.gold for _item, found in matched))),
    )


def stored_field_report(study: Study, **cut: str) -> FieldReport:
    return field_report(load_study(study, texts=True), saved_rules(study), Cut(**cut))


def _field(field: str, golds: list[Any], cases: dict[str, list[Case]]) -> FieldFigures:
    """Only short strings, yes/no, whole numbers and null are labels, and only if some value comes twice."""
    counts: dict[str, int] = defaultdict(int)
    if all(gold is None or (isinstance(gold, str | int) and len(as_text(gold)) < MAX_SHOWN) for gold in golds):
        for gold in golds:
            counts[as_text(gold)] += 1
    labels = sorted(counts, key=natural) if len(counts) <= min(MAX_LABELS, len(golds) - 1) else []
    return FieldFigures(
        tasks=len(golds),
        labels={label: counts[label] for label in labels},
        models={
            name: _scores(field, labels, [case for case in own if field in case.found.gold])
            for name, own in cases.items()
        },
    )


def _scores(field: str, labels: Sequence[str], cases: list[Case]) -> FieldScores:
    cluster = np.array([case.cluster for case in cases], dtype=np.intp)
    right = np.array([case.found.equal[field] for case in cases], dtype=float)
    valid = np.array([not case.found.breach for case in cases], dtype=float)
    code = {label: place for place, label in enumerate(labels)}

    def codes(values: list[dict[str, Any]]) -> Ints:
        # 2.0 is the label 2.
        plain = (
            int(v) if isinstance(v := own.get(field, ()), float) and v.is_integer() else v for own in values
        )
        return np.array([code.get(as_text(value), -1) for value in plain], dtype=np.intp)

    macro_f1, recall = None, {}
    if labels:
        gold, given = codes([case.found.gold for case in cases]), codes([case.found.given for case in cases])
        is_gold, is_given = (own[:, None] == np.arange(len(labels)) for own in (gold, given))
        knife = Jackknife(cluster)
        hits, in_gold = knife.total(is_gold & is_given), knife.total(is_gold)
        # Without a cluster, the mean is over the labels that are left in gold.
        present = in_gold > 0.5
        f1 = np.where(present, ratio(2 * hits, in_gold + knife.total(is_given)), 0)
        macro_f1 = knife.estimate(ratio(f1.sum(axis=1), present.sum(axis=1)), form="share")
        recall = {
            label: mean_score(right[gold == place], cluster[gold == place], share=True)
            for label, place in code.items()
        }
    return FieldScores(
        field_only=mean_score(right, cluster, share=True),
        strict=mean_score(right * valid, cluster, share=True),
        macro_f1=macro_f1,
        recall=recall,
    )


def named_label(report: FieldReport, named: str) -> tuple[str, str]:
    """The field and the label that `intent=refund` or `urgent=true` names."""
    field, _equals, value = (part.strip() for part in named.partition("="))
    labels = report.fields[field].labels if field in report.fields else {}
    for label in (as_text(value), value):
        if label in labels:
            return field, label
    known = [f"{name}={label}" for name, figures in report.fields.items() for label in figures.labels]
    raise InputError(
        _("No gold label is “%(named)s”. Name one as FIELD=LABEL, such as: %(labels)s.")
        % {"named": named[:200], "labels": ", ".join(known[:20])}
    )
