"""Why a judge is not adopted on a criterion, and what to do about it."""

from dataclasses import replace

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agreement.rendering.document import Text
from agreement.rendering.numbers import count, exact, short_of, show, stated
from agreement.rendering.topic import Topic
from agreement.report.schema import Report
from agreement.selection import WHOLE_STUDY

NEW_SAMPLE = {"page": "samples"}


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
            if raters_clearly_disagree(topic, label) or odd_rater(topic):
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
            shares = _("A case is a share of an item’s raters: one in three makes a third.")
            return f"{reason % words} {shares}", find_defects(topic.report)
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


def odd_rater(topic: Topic) -> str:
    """One whose kappa with the rest is clearly the lowest, and under two thirds of the next."""
    each = topic.figures.raters.each.items()
    kappas = {name: r.kappa for name, r in each if r.kappa.low is not None or r.kappa.reason == "no_spread"}
    if len(kappas) < 3:
        return ""
    name, other = sorted(kappas, key=lambda name: kappas[name].value or 0)[:2]
    worst, following = kappas[name], kappas[other]
    apart = worst.below(following.low or 0) and (worst.value or 0) < 2 / 3 * (following.value or 0)
    return name if apart else ""


def mend_the_rubric(topic: Topic) -> Text:
    if rater := odd_rater(topic):
        step = _(
            "%(rater)s agrees with the others far less than they do. Go through that person’s answers first."
        )
        return Text(
            step % {"rater": rater}, link=topic.link(rater=rater, only="differs"), action=_("Show them")
        )
    step, disputed = (
        _("Make the guidelines clearer, then rate new items."),
        len(topic.figures.raters.most_disputed),
    )
    action = ngettext("Start with the most disputed item", "Start with the %(n)s most disputed items", disputed)
    return Text(step, link=topic.link(only="split"), action=action % {"n": disputed}, informs=True)


def fill_gaps(report: Report) -> str:
    counts = report.counts
    if counts.fully_rated < counts.chosen or counts.ratings < 2 * counts.chosen:
        begun = counts.rated == counts.chosen
        return (
            _("Collect the ratings that are still missing.")
            if begun
            else _("Have the rest of the items rated.")
        )
    return _("Many answers were left blank: have them filled in, or leave that criterion out.")


def rest_is_due(report: Report) -> Text | None:
    """No new items are asked for while those already chosen wait for their ratings."""
    if report.selection == "unknown" or not report.unfinished():
        return None
    return Text(
        fill_gaps(report) + " " + _("The planner says whether more will be needed."),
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
    elif (
        not topic.by_check
        and any(c.judges[label].coverage == 1 for c in topic.report.criteria.values())
        and (judge.coverage or 0) < 1
    ):
        step = _(
            "It left this question blank on items where it answered others. If the question does not apply to "
            "every item, validate the judge without it, or lower min_coverage in the study’s thresholds."
        )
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
        summary = topic.report.judges[label]
        step = panel_gaps() if summary.panel else _("Run it on the rated items.")
        if summary.statuses and "ok" not in summary.statuses and not summary.panel:
            step = _("All its calls failed. Mend the cause, and run it again.")
        elif any(figures.judges[label].kappa.n for figures in topic.report.criteria.values()):
            step = _("Have it answer this too, or validate it only on the criteria that it is meant for.")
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
    if judge.majority_agreement.below(judge.kappa_ratio * (raters.percent.value or 0)):
        reason = _(
            "On “%(criterion)s” the ratings are too much alike for a decision. But it gives the raters’ "
            "majority answer in only %(judge)s of cases, where two raters agree in %(human)s."
        )
        shares = {"judge": judge.majority_agreement.value, "human": raters.percent.value}
        words |= {name: show(share, "share") for name, share in shares.items()}
        return reason % words, mend_the_judge(topic, label, "differs")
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
        step = _("It is too close to the threshold to say how many more ratings would settle it.")
        step += " " + _("Rate more and look again, or else improve the judge.")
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
