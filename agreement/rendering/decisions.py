"""Each decision in plain words: what it is, why, and what to do next."""

import math
from dataclasses import replace
from typing import get_args

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext, pgettext_lazy

from agreement.rendering.document import Card, Cell, Text, Tone
from agreement.rendering.favoritism import favoritism_warnings
from agreement.rendering.numbers import count, exact, short_of, show, stated
from agreement.rendering.topic import Topic, family_name
from agreement.report.schema import Report
from agreement.selection import WHOLE_STUDY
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
NEW_SAMPLE = {"page": "samples"}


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
        warnings=favoritism_warnings(topics, label),
    )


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
        return reason, Text(_("Have the rest of the items rated. Then confirm it with a validation."))
    step, judge = _("Confirm it once, on items that played no part in choosing it."), report.judges[label]
    link = {"page": "validations", "judge": f"{judge.name}@{judge.version}"}
    return reason, Text(step, link=link, action=_("Record a validation"))


def use_it() -> Text:
    return Text(_("Use this version on items like these. Validate it again if anything changes."))


def objection(topic: Topic, label: str) -> tuple[str, Text]:
    """The reason and the next step for a judge that this criterion does not adopt."""
    judge, limits = topic.figures.judges[label], topic.report.thresholds
    words = {
        "criterion": topic.name,
        "critical": topic.critical,
        "judge": show(judge.kappa.value),
        "human": show(judge.human_kappa.value),
    }
    match judge.reason:
        case "below_human" | "misses_critical" if judge.critical_recall and judge.critical_recall.value == 0:
            reason = _(
                "It catches no defects on the items with at least two ratings: "
                "where a rater answers “%(critical)s” on “%(criterion)s”, it never does."
            )
            if (topic.figures.raters.overlap or 0) >= limits.min_coverage:
                reason = _(
                    "It catches no defects: where a rater answers “%(critical)s” on “%(criterion)s”, "
                    "it never does."
                )
            return reason % words, mend_the_judge(topic, label, "missed")
        case "below_human":
            reason = _(
                "On “%(criterion)s” it agrees with the raters clearly less than they agree with each other: "
                "%(judge)s against %(human)s, where 0 is chance and 1 is perfect. It needs %(ratio)s of theirs."
            )
            words["ratio"] = stated(judge.kappa_ratio)
            return reason % words, mend_the_judge(topic, label, "differs")
        case "misses_critical":
            assert judge.critical_recall and judge.human_critical_recall
            reason = _(
                "It misses too many defects. When a rater answers “%(critical)s” on “%(criterion)s”, "
                "it does so in %(judge)s of cases, and another rater in %(human)s."
            )
            words["judge"] = show(judge.critical_recall.value, "share")
            words["human"] = show(judge.human_critical_recall.value, "share")
            return reason % words, mend_the_judge(topic, label, "missed")
        case "raters_disagree":
            reason = _(
                "The raters agree too little on “%(criterion)s” to measure a judge against them: "
                "%(human)s where %(least)s is needed (0 is chance, 1 is perfect)."
            )
            words["human"] = short_of(judge.human_kappa.value, limits.min_human_kappa)
            reason %= words | {"least": exact(limits.min_human_kappa)}
            if raters_clearly_disagree(topic, label):
                return reason, mend_the_rubric(topic)
            step = _("Check the guidelines against the disputed items, and have more items rated.")
            luck = _("With so little data, that could still be bad luck.")
            return f"{reason} {luck}", replace(mend_the_rubric(topic), text=step)
        case "too_few_critical":
            reason = _(
                "The items with at least two ratings and a verdict have too few "
                "defects to show whether it catches "
                "them. Cases of “%(critical)s” on “%(criterion)s”: %(cases)s (it takes %(least)s). "
                "Independent tasks with one: %(clusters)s (it takes %(least_clusters)s)."
            )
            cases, least = judge.critical_cases or 0, limits.min_critical
            words["cases"] = short_of(cases, least, "count") if cases < least else count(cases)
            words["least"] = count(least)
            words["clusters"] = count(judge.critical_clusters or 0)
            words["least_clusters"] = count(limits.min_critical_clusters)
            return reason % words, find_defects(topic.report)
        case "low_coverage":
            return low_coverage(topic, label)
        case "too_few_items":
            return too_little(topic, label)
    return too_close(topic, label)


def raters_clearly_disagree(topic: Topic, label: str) -> bool:
    human, least = topic.figures.judges[label].human_kappa, topic.report.thresholds.min_human_kappa
    return human.below(least) and "rare_label" not in topic.figures.raters.cautions


def doubt_of_rejection(topic: Topic, label: str) -> tuple[str, Text] | None:
    """The rule rejects before it asks about the ratings. If they are at fault, mending the judge is no use."""
    judge, least = topic.figures.judges[label], topic.report.thresholds.min_human_kappa
    human, recall = judge.human_kappa, judge.human_critical_recall
    # Where nearly everything is a defect, kappa is low although the raters confirm each other's defects.
    confirmed = judge.reason == "misses_critical" and recall is not None and (recall.low or 0) > 0.5
    if human.below(least) and not confirmed:
        doubt = _(
            "But the raters also agree too little with each other (%(human)s), so the fault may be theirs."
        )
        return doubt % {"human": short_of(human.value, least)}, mend_the_rubric(topic)
    if lacks_verdicts(topic, label):
        gaps, fill_them = low_coverage(topic, label)
        return _("But this rests on a part of the items.") + f" {gaps}", fill_them
    if "rare_label" in topic.figures.raters.cautions and not confirmed:
        step = _("Do not use it in the raters’ place until it is checked on more varied items.")
        doubt = _(
            "But fewer than 12 of the items with at least two ratings have any answer but the commonest, "
            "so this is less sure."
        )
        return doubt, Text(step, link=NEW_SAMPLE, action=_("Plan a sample"))
    if topic.report.selection == "unknown":
        doubt = _("But if the items were picked for being hard or flagged, a good judge would fail too.")
        step = _("Do not use it in the raters’ place until it is checked on a frozen sample.")
        return doubt, Text(step, link=NEW_SAMPLE, action=_("Freeze a sample"))
    return None


def improvement(topic: Topic, label: str) -> str:
    if topic.report.judges[label].panel:
        return _("Improve its judges or combine others.")
    return _("Improve its prompt or try another model.")


def mend_the_judge(topic: Topic, label: str, only: str) -> Text:
    step = _("Do not use it in the raters’ place.") + " " + improvement(topic, label)
    action = _("See what it missed") if only == "missed" else _("See where it differs")
    return Text(step, link=topic.link(judge=label, only=only), action=action)


def mend_the_rubric(topic: Topic) -> Text:
    step, disputed = (
        _("Make the guidelines clearer, then rate new items."),
        len(topic.figures.raters.most_disputed),
    )
    action = ngettext("Start with the most disputed item", "Start with the %(n)s most disputed items", disputed)
    return Text(step, link=topic.link(only="split"), action=action % {"n": disputed}, informs=True)


def rest_is_due(report: Report) -> Text | None:
    """No new items are asked for while those already chosen wait for their ratings."""
    if report.selection == "unknown" or not report.unfinished():
        return None
    return Text(
        _("Have the rest of the items rated. The planner says whether more will be needed."),
        link=NEW_SAMPLE,
        action=_("Plan a sample"),
    )


def find_defects(report: Report) -> Text:
    step = _("Rate more items. A sample enriched by two judges’ flags finds defects sooner.")
    return rest_is_due(report) or Text(step, link=NEW_SAMPLE, action=_("Plan a sample"))


def lacks_verdicts(topic: Topic, label: str) -> bool:
    return not topic.figures.judges[label].covered(topic.report.thresholds.min_coverage)


def panel_gaps() -> str:
    return _(
        "A panel has no verdict where its judges have no majority, or lack verdicts themselves. "
        "Finish their runs, or combine an odd number of judges."
    )


def low_coverage(topic: Topic, label: str) -> tuple[str, Text]:
    judge, least = topic.figures.judges[label], topic.report.thresholds.min_coverage
    if (judge.coverage or 0) < least:
        reason = _(
            "On “%(criterion)s” its usable verdicts cover %(share)s of what was rated; %(least)s is needed."
        )
        share = judge.coverage
    else:
        reason = _(
            "On “%(criterion)s” its usable verdicts cover %(share)s of the cases where a rater saw a defect; "
            "%(least)s is needed."
        )
        share = judge.critical_coverage
    words = {"criterion": topic.name, "share": short_of(share, least, "share"), "least": stated(least)}
    step = _("Run it on the rest, and retry its failed calls.")
    if topic.report.judges[label].panel:
        step = panel_gaps()
    return reason % words, Text(step, link=topic.link(judge=label, only="unanswered"), action=_("See the gaps"))


def too_little(topic: Topic, label: str) -> tuple[str, Text]:
    """`too_few_items` has several causes, and each has its own remedy."""
    judge, least = topic.figures.judges[label], topic.report.thresholds.min_clusters
    words = {"criterion": topic.name, "n": judge.kappa.clusters, "least": least}
    if not topic.figures.raters.percent.n:
        reason = _("No item has two ratings on “%(criterion)s”, so there is no human level to compare it with.")
        step = _("Have at least two raters answer the same items.")
        return reason % words, Text(step, link={"page": "people"}, action=_("Invite raters"))
    if not judge.kappa.n:
        reason = _("It has no usable verdict on “%(criterion)s” for the items that two raters answered.")
        step = panel_gaps() if topic.report.judges[label].panel else _("Run it on the rated items.")
        return reason % words, Text(step, link={"page": "judges"}, action=_("Judges"))
    if judge.kappa.clusters < least:
        reason = ngettext(
            "There is too little data: “%(criterion)s” was compared on %(n)s independent task or scenario, "
            "and adoption needs at least %(least)s.",
            "There is too little data: “%(criterion)s” was compared on %(n)s independent tasks or scenarios, "
            "and adoption needs at least %(least)s.",
            judge.kappa.clusters,
        )
        if topic.figures.raters.percent.clusters >= least:
            return reason % words, low_coverage(topic, label)[1]
        step = _("Have more independent tasks rated. More of the same tasks or scenarios will not do.")
        more = Text(step, link=NEW_SAMPLE, action=_("Plan a sample"))
        return reason % words, rest_is_due(topic.report) or more
    if lacks_verdicts(topic, label):
        return low_coverage(topic, label)
    raters = topic.figures.raters
    if "one_label" in raters.cautions:
        reason = _(
            "On “%(criterion)s”, the items with at least two ratings all have one and the same answer, "
            "so nothing shows whether it can tell good from bad."
        )
    elif any(m and m.reason == "one_cluster_decides" for m in (judge.kappa_margin, judge.recall_margin)):
        reason = _(
            "On “%(criterion)s” the comparison hangs on a single task or scenario, "
            "so too little shows whether it can tell good from bad."
        )
    else:
        reason = _(
            "On “%(criterion)s”, fewer than 12 of the items with at least two "
            "ratings and a verdict have any answer "
            "but the commonest, so too little shows whether it can tell good from bad."
        )
    commonest = topic.figures.options[raters.label_counts.index(max(raters.label_counts))]
    if topic.figures.critical not in (None, commonest):
        return reason % words, find_defects(topic.report)
    return reason % words, Text(_("Have more varied items rated."))


def too_close(topic: Topic, label: str) -> tuple[str, Text]:
    judge, counts = topic.figures.judges[label], topic.report.counts
    more, summary = judge.more_items, topic.report.judges[label]
    if (judge.kappa_margin.value or 0) <= 0:
        reason = _("On “%(criterion)s” it falls short so far, but that could still be bad luck.")
    elif judge.recall_margin and (judge.recall_margin.value or 0) <= 0:
        reason = _("On “%(criterion)s” it catches too few defects so far, but that could still be bad luck.")
    elif (judge.kappa_margin.low or 0) > 0:
        reason = _("On “%(criterion)s” it agrees well enough, but it is not yet sure to catch enough defects.")
    else:
        reason = _("On “%(criterion)s” it looks good enough so far, but that could still be luck.")
    if more is None:
        step = _("It would take very many more ratings to tell.") + " " + improvement(topic, label)
        link = topic.link(judge=label, only="differs")
        return reason % {"criterion": topic.name}, Text(step, link=link, action=_("See where it differs"))
    step = ngettext(
        "About %(n)s more rated item would probably settle it.",
        "About %(n)s more rated items would probably settle it.",
        more,
    ) % {"n": count(more)}
    whole = topic.report.cut == WHOLE_STUDY and not counts.sealed
    # An item with one rating is still to be had. A checklist's figures count checks, not items.
    spent = counts.fully_rated if topic.by_check else topic.figures.raters.percent.n
    if whole and more > counts.items - counts.failed - spent:
        step += " " + _("That means adding new items.")
    link = NEW_SAMPLE | {"judge": f"{summary.name}@{summary.version}", "split": topic.report.cut.split}
    return reason % {"criterion": topic.name}, Text(step, link=link, action=_("Plan a sample"))
