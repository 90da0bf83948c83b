"""A validation's figures, and the judge's drift since it was adopted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace as with_fields

import msgspec
import numpy as np
from django.utils.translation import gettext as _
from msgspec import Struct
from msgspec.structs import replace

from agreement.models import Outcome, Validation
from agreement.rendering.numbers import short_of, stated
from agreement.report.build import build_report
from agreement.report.fingerprint import fingerprint
from agreement.report.schema import CriterionReport, Report
from agreement.selection import Cut, select
from agreement.stats.results import Estimate
from agreement.tables import tabulate
from annotation.errors import Conflict
from annotation.records import JudgeRecord, VerdictRecord
from annotation.rubric.spec import Thresholds
from judging.loading import load_study


class Change(Struct):
    """One criterion. With fresh verdicts: how often they repeat the old ones, and the change in kappa
    when both are held to today's ratings."""

    kappa_then: Estimate
    kappa_now: Estimate
    same_answer: Estimate | None = None
    kappa_change: Estimate | None = None


class Drift(Struct):
    """Against the validation numbered `since`. Unless `fresh`, the judge was not asked again."""

    since: int
    fresh: bool
    criteria: dict[str, Change]


def work_out(validation: Validation) -> Outcome:
    """Unsaved, with every split that it touches in `uses`."""
    study, cut = validation.study, Cut(split=validation.split, sample=validation.sample)
    tables = tabulate(load_study(study))
    selection, place = select(tables, cut), tables.judge(validation.label)
    counted = selection.weight > 0
    if not counted.any():
        raise Conflict(_("None of these items is rated yet."), code="unrated")
    if selection.design == "unknown":
        problem = _(
            "No validation can be recorded, because it is not known how the rated items were chosen. "
            "Rate all the items, or freeze a sample, rate it and validate on that sample."
        )
        raise Conflict(problem, code="unknown_selection")
    repeats = np.concatenate(
        [
            labels.verdicts[place].repeat[counted[labels.item[labels.verdicts[place].unit]]]
            for labels in tables.criteria.values()
        ]
    )
    if not len(repeats):
        raise Conflict(_("The judge has no usable verdict on these items. Run it first."), code="unjudged")

    last = int(repeats.max())
    first, adoption = history(validation, int(repeats.min()), last)
    fresh = adoption is not None and (
        adoption.validation.version != validation.version or first > adoption.first_repeat
    )
    # It stands as a panel, which keeps it out of every family's figures.
    old = JudgeRecord(name=f"{validation.label} then", panel=True)
    if fresh and adoption:
        data = load_study(study)
        tables = tabulate(
            with_fields(data, verdicts=set_apart(data.verdicts, validation, first, adoption, old))
        )
    thresholds = msgspec.convert(validation.thresholds, Thresholds)
    report = build_report(tables, cut, criteria=validation.criteria, thresholds=thresholds)
    if unfinished := report.unfinished():
        problem = _(
            "Rating is not finished: on “%(criterion)s”, %(share)s of what is "
            "to be rated has at least two ratings, "
            "and a validation needs %(least)s. The rest may be harder. Have it rated, and then decide."
        )
        (key, share), least = unfinished, thresholds.min_coverage
        words = {"criterion": tables.spec.criterion(key).name, "share": short_of(share, least, "share")}
        raise Conflict(problem % (words | {"least": stated(least)}), code="unfinished")
    label = tables.judges[tables.judge(validation.label)].label
    splits = [name for name, rows in tables.items.splits.items() if counted[rows].any()]
    return Outcome(
        decision=report.judges[label].decision,
        data_hash=fingerprint(tables, cut, label, validation.criteria),
        first_repeat=first,
        last_repeat=last,
        uses=dict.fromkeys(splits or [""], 1),
        settings=study.settings,
        report=msgspec.json.encode(alone(report, label).pseudonymized()).decode(),
        drift=adoption and msgspec.to_builtins(drift(report, label, adoption, old.name if fresh else "")),
    )


def history(validation: Validation, first_repeat: int, last_repeat: int) -> tuple[int, Outcome | None]:
    """The first repeat to use, and the adoption on the same items that drift is measured from.

    Once a version is adopted, later repeats are judged by themselves: pooling would hide half of any drift.
    """
    same = {f"validation__{name}": getattr(validation, name) for name in ("study", "judge", "split", "sample")}
    earlier = list(Outcome.objects.filter(**same).select_related("validation").order_by("at"))
    own = [outcome for outcome in earlier if outcome.validation.version == validation.version]
    if adoption := next((outcome for outcome in own if outcome.decision == "adopt"), None):
        return (
            own[-1].last_repeat + 1 if last_repeat > own[-1].last_repeat else own[-1].first_repeat
        ), adoption
    return first_repeat, next((outcome for outcome in reversed(earlier) if outcome.decision == "adopt"), None)


def set_apart(
    verdicts: Iterable[VerdictRecord], validation: Validation, first: int, adoption: Outcome, old: JudgeRecord
) -> Iterator[VerdictRecord]:
    """Give the verdicts that were adopted to the judge `old`, and drop the rest of those before `first`."""
    then, repeats = adoption.validation.version, range(adoption.first_repeat, adoption.last_repeat + 1)
    for verdict in verdicts:
        version = verdict.judge.version if verdict.judge.name == validation.judge else None
        if version == then and verdict.repeat in repeats:
            yield replace(verdict, judge=old)
        if version != validation.version or verdict.repeat >= first:
            yield verdict


def drift(report: Report, label: str, adoption: Outcome, old: str) -> Drift:
    changes, recorded = {}, Report.from_json(adoption.report).criteria
    for key in (key for key in report.criteria if key in recorded):
        (then,), now = recorded[key].judges.values(), report.criteria[key]
        change = changes[key] = Change(then.kappa, now.judges[label].kappa)
        for pair in (pair for pair in now.judge_pairs if set(pair.judges) == {label, old}):
            change.same_answer = pair.percent
            change.kappa_change = (
                pair.kappa_difference if pair.judges[0] == label else pair.kappa_difference.taken_from(0)
            )
    return Drift(adoption.validation.number, bool(old), changes)


def alone(report: Report, label: str) -> Report:
    """The report of one judge and the raters."""

    def narrowed(figures: CriterionReport) -> CriterionReport:
        families = {name: f for name, f in figures.judge_families.items() if f.judges == [label]}
        own = {label: figures.judges[label]}
        return replace(
            figures, judges=own, judge_families=families, judge_pairs=[], models={}, scoring_judge=None
        )

    criteria = {key: narrowed(figures) for key, figures in report.criteria.items()}
    no_boards = replace(report.leaderboard, participants={}, boards={})
    return replace(report, judges={label: report.judges[label]}, criteria=criteria, leaderboard=no_boards)
