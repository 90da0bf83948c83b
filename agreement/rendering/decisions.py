"""Each decision in plain words: what it is, why, and what to do next."""

import math
from typing import get_args

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext, pgettext_lazy

from agreement.rendering.document import Card, Cell, Text, Tone
from agreement.rendering.favoritism import favoritism_warnings
from agreement.rendering.numbers import stated
from agreement.rendering.objections import (
    NEW_SAMPLE,
    doubt_of_rejection,
    fill_gaps,
    objection,
    odd_rater,
)
from agreement.rendering.topic import Topic, family_name
from agreement.report.schema import Report
from agreement.stats.results import Adoption, DecisionReason

DECISIONS = {
    "adopt": pgettext_lazy("decision", "Adopt"),
    "reject": pgettext_lazy("decision", "Reject"),
    "inconclusive": pgettext_lazy("decision", "Inconclusive"),
}
TONES: dict[str, Tone] = {"adopt": "good", "reject": "bad", "inconclusive": "warn"}
BRIEFLY = {
    "below_human": gettext_lazy("below the raters"),
    "misses_critical": gettext_lazy("misses defects"),
    "too_few_items": gettext_lazy("too little data"),
    "raters_disagree": gettext_lazy("raters disagree"),
    "too_few_critical": gettext_lazy("too few defects"),
    "low_coverage": gettext_lazy("verdicts are missing"),
    "matches_human": gettext_lazy("good enough"),
    "needs_more_items": gettext_lazy("needs more items"),
}
# A criterion's reason speaks for the judge if it is the first of these. A pass comes last.
GRAVITY = [*(reason for reason in get_args(DecisionReason) if reason != "matches_human"), "matches_human"]
NAMED_JUDGES = 4


def decision_cell(decision: str, reason: str = "") -> Cell:
    return Cell(str(DECISIONS[decision]), str(BRIEFLY.get(reason, "")), tone=TONES[decision])


def headline(report: Report) -> str:
    decided = any(judge.decision != "inconclusive" for judge in report.judges.values())
    if decided and report.selection == "unknown":
        return findings(report) + " " + _("This holds for the rated items only.")
    if decided and report.counts.uncovered:
        return findings(report) + " " + _("This holds only for the part that was sampled.")
    return findings(report)


def findings(report: Report) -> str:
    if not report.cuts.models:
        sealed = _("Every item is in a sealed split, so no result is shown.")
        return sealed if report.counts.sealed else _("The study has no responses yet.")
    if not report.counts.items:
        return _("This part of the study has no items to show.")
    if not report.counts.rated and report.judges:
        return _("There are no ratings here to check a judge against, so any scores are the judges’ alone.")
    if not report.counts.rated:
        return _("There are no ratings or verdicts to report on.")
    if not report.judges:
        return _("There is no judge to check yet. The raters’ figures are below.")
    by = {d: [label for label, j in report.judges.items() if j.decision == d] for d in DECISIONS}
    adopted, rejected, undecided = by.values()
    if len(report.judges) > 1 and len(rejected) == len(report.judges):
        return _("None of these judges can stand in for the raters.")
    if len(report.judges) > 1 and len(undecided) == len(report.judges):
        return _("It is not yet clear whether any of these judges can stand in for the raters.")
    biased = [label for label in adopted if favors_its_family(report, label)]
    cannot = (
        ngettext("%(judges)s cannot.", "%(judges)s cannot.", len(rejected))
        if adopted and not biased
        else ngettext(
            "%(judges)s cannot stand in for the raters.",
            "%(judges)s cannot stand in for the raters.",
            len(rejected),
        )
    )
    unclear = _("It is not yet clear whether %(judges)s can stand in for the raters.")
    sentences = (
        (
            adopted,
            ngettext(
                "%(judges)s can stand in for the raters.",
                "%(judges)s can stand in for the raters.",
                len(adopted),
            ),
        ),
        (biased, _("But do not rely on %(judges)s for models of the same family.")),
        (rejected, cannot),
        (undecided, _("For %(judges)s it is not yet clear.") if adopted or rejected else unclear),
    )
    return " ".join(sentence % {"judges": listed(labels)} for labels, sentence in sentences if labels)


def listed(labels: list[str]) -> str:
    if len(labels) > NAMED_JUDGES:
        return ngettext("%(n)s judge", "%(n)s judges", len(labels)) % {"n": len(labels)}
    return str(get_text_list(list(labels), _("and")))


def favors_its_family(report: Report, label: str) -> bool:
    return any(c.judges[label].favoritism.finding == "favors_own_family" for c in report.criteria.values())


def cards(report: Report, topics: list[Topic], *, recorded: bool = False) -> list[Card]:
    """Adopted judges first, and rejected ones last."""
    order = ["adopt", "inconclusive", "reject"]
    labels = sorted(report.judges, key=lambda label: order.index(report.judges[label].decision))
    return [card(report, topics, label, recorded=recorded) for label in labels if report.counts.rated]


def precedence(judge: Adoption) -> tuple[int, bool, float]:
    """Of the criteria that need more items, the nearest rejection settles the judge, or else the slowest."""
    more = math.inf if judge.more_items is None else judge.more_items
    return (
        GRAVITY.index(judge.reason),
        not judge.heads_for_rejection,
        more if judge.heads_for_rejection else -more,
    )


def card(report: Report, topics: list[Topic], label: str, *, recorded: bool) -> Card:
    summary = report.judges[label]
    deciding = min(topics, key=lambda topic: precedence(topic.figures.judges[label]))
    if summary.decision == "adopt":
        reason, step = adoption(report, topics, label, recorded=recorded)
    else:
        reason, step = objection(deciding, label)
    if summary.decision == "reject" and (doubt := doubt_of_rejection(deciding, label)):
        reason, step = f"{reason} {doubt[0]}", doubt[1]
    on_each = [(topic.name, topic.figures.judges[label]) for topic in topics]
    return Card(
        judge=label,
        about=_("panel") if summary.panel else family_name(summary.family),
        decision=decision_cell(summary.decision),
        reason=reason,
        step=step,
        criteria=[(name, decision_cell(judge.decision, judge.reason)) for name, judge in on_each],
        warnings=favoritism_warnings(topics, label) + lowered_bar(topics) * (summary.decision == "adopt"),
    )


def lowered_bar(topics: list[Topic]) -> list[str]:
    sentence = _(
        "%(raters)s: far less agreement with the other raters than they have. That lowers the level that a "
        "judge must reach, so go through those answers before you rely on this."
    )
    odd = dict.fromkeys(filter(None, map(odd_rater, topics)))
    return [sentence % {"raters": ", ".join(odd)}] if odd else []


def adoption(report: Report, topics: list[Topic], label: str, *, recorded: bool) -> tuple[str, Text]:
    ratio = min(topic.figures.judges[label].kappa_ratio for topic in topics)
    reason = _(
        "Its agreement with the raters is at least %(ratio)s of their agreement with each other, "
        "even after allowing for the luck of the sample."
    ) % {"ratio": stated(ratio)}
    if all(topic.figures.judges[label].kappa_margin.reason == "no_spread" for topic in topics):
        reason = _(
            "Its agreement with the raters is at least %(ratio)s of their agreement with each other. "
            "That held alike on every task, so there is no margin of error to give."
        ) % {"ratio": stated(ratio)}
    if any(topic.critical for topic in topics):
        reason += " " + _("It also catches defects at least %(ratio)s as often as a rater does.") % {
            "ratio": stated(report.thresholds.recall_ratio)
        }
    if recorded:
        return reason, use_it()
    if report.selection == "unknown":
        step = _("This holds for the rated items only. Confirm it on a frozen sample.")
        return reason, Text(step, link=NEW_SAMPLE, action=_("Freeze a sample"))
    if report.unfinished():
        return reason, Text(fill_gaps(report) + " " + _("Then confirm it with a validation."))
    judge = report.judges[label]
    step = _(
        "Confirm it once. If you tuned it, or chose it from several, use items that played no part in that."
    )
    link = {"page": "validations", "judge": f"{judge.name}@{judge.version}"}
    return reason, Text(step, link=link, action=_("Record a validation"))


def use_it() -> Text:
    return Text(_("Use this version on items like these. Validate it again if anything changes."))
