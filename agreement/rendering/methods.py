"""A methods paragraph for a paper. It states only what this report did."""

from dataclasses import replace

from django.utils.translation import gettext as _

from agreement.rendering.document import Cell, Section, Table, Text
from agreement.rendering.numbers import count, exact, inline, number, stated
from agreement.rendering.raters import one_side
from agreement.rendering.topic import Topic, rater_count
from agreement.report.schema import Report
from agreement.thresholds import THRESHOLDS
from annotation.rubric.spec import Thresholds


def thresholds_table(thresholds: Thresholds) -> Table:
    def cell(value: float) -> Cell:
        return replace(number(value), text=exact(value))

    rows = [
        [Cell(str(words), name), cell(getattr(thresholds, name)), cell(getattr(Thresholds(), name))]
        for name, words in THRESHOLDS.items()
    ]
    return Table(_("Thresholds"), [_("Threshold"), _("Used here"), _("Default")], rows)


def data_sentences(report: Report) -> list[str]:
    counts = report.counts
    sentences = [_("The data are synthetic.")] * report.synthetic
    sizes = {
        "raters": rater_count(report),
        "ratings": counts.ratings - counts.tie_breaks,
        "rated": counts.rated,
        "items": counts.items,
    }
    sentence = (
        _(
            "Of the items (n = %(items)s), %(rated)s had labels. "
            "Raters (n = %(raters)s) gave ratings (n = %(ratings)s)."
        )
        if counts.ratings
        else _("Final labels were imported for %(rated)s of the items (n = %(items)s).")
    )
    sentences.append(sentence % {name: count(size) for name, size in sizes.items()})
    if counts.tie_breaks:
        sentence = _("Further ratings that broke ties (n = %(n)s) enter model scores, but not agreement.")
        sentences.append(sentence % {"n": count(counts.tie_breaks)})
    if report.selection == "sample":
        sentences.append(_("The rated items were sampled with recorded probabilities."))
    if report.selection == "sample" and counts.chosen > counts.rated:
        sentence = _("Sampled items that were not rated (n = %(n)s) were taken to be missing by chance.")
        sentences.append(sentence % {"n": count(counts.chosen - counts.rated)})
    if counts.left_out:
        sentence = _("Items rated outside the samples, or only on a second look (n = %(n)s), were left out.")
        sentences.append(sentence % {"n": count(counts.left_out)})
    if report.selection == "unknown":
        sentences.append(
            _("How the rated items were chosen is not recorded, so the figures describe them alone.")
        )
    if report.weighted:
        sentences.append(_("Each was weighted by the inverse of its probability."))
    if counts.uncovered:
        sentence = _("Items that could not be drawn (n = %(n)s) enter only the judge-only scores.")
        sentences.append(sentence % {"n": count(counts.uncovered)})
    if counts.rulings and counts.ratings:
        sentence = _("Rulings and imported final labels (n = %(n)s) enter model scores, but not agreement.")
        sentences.append(sentence % {"n": count(counts.rulings)})
    if counts.unblinded:
        sentence = _("Some labels (n = %(n)s) came from people who could see model names.")
        sentences.append(sentence % {"n": count(counts.unblinded)})
    return sentences


def rule_sentences(report: Report, topics: list[Topic]) -> list[str]:
    limits = report.thresholds
    ratios = {
        topic.name: exact(judge.kappa_ratio) for topic in topics for judge in topic.figures.judges.values()
    }
    sentences = [
        _(
            "Each judge’s kappa with a single rater (quadratic on scales) was compared with the kappa between "
            "two raters on the same items. A judge was adopted if, on every criterion, the lower bound of its "
            "kappa less ρ times the raters’ was above zero, and rejected if an upper bound was below zero "
            "(ρ: %(ratios)s)."
        )
        % {"ratios": "; ".join(f"{name} {ratio}" for name, ratio in ratios.items())}
    ]
    sentences.append(_("The raters’ kappa took chance from their pooled answers, as Fleiss’s does."))
    if any(topic.critical for topic in topics):
        sentence = _(
            "Where a criterion has a critical answer, the same test was applied to its recall (ρ = %(ratio)s), "
            "and adoption needed at least %(cases)s such cases in %(clusters)s clusters."
        )
        words = {"cases": count(limits.min_critical), "clusters": limits.min_critical_clusters}
        sentences.append(sentence % (words | {"ratio": exact(limits.recall_ratio)}))
    if small := max(j.small_sample for topic in topics for j in topic.figures.judges.values()):
        sentence = _(
            "To allow for small samples, each margin’s standard error was multiplied by 1 + %(k)s/n, "
            "where n is the number of units compared."
        )
        sentences.append(sentence % {"k": small})
    sentence = _(
        "Adoption also needed %(clusters)s clusters, 12 items with any answer but the commonest, a kappa of "
        "%(kappa)s between raters, and usable verdicts on %(coverage)s of the rated items."
    )
    words = {"kappa": exact(limits.min_human_kappa), "coverage": stated(limits.min_coverage)}
    sentences.append(sentence % (words | {"clusters": limits.min_clusters}))
    if any(j.favoritism.vs_humans.n for topic in topics for j in topic.figures.judges.values()):
        sentences.append(
            _(
                "Favoritism was estimated as a judge’s gap between its own family and other models, less the "
                "same gap for the raters, and for judges of other families, rescaled to the judge’s scale."
            )
        )
    if any(j.favoritism.allowance for topic in topics for j in topic.figures.judges.values()):
        sentences.append(_("On yes/no answers, a figure must also exceed what plain strictness would produce."))
    sentences.append(
        _("The adoption rule and the favoritism estimators are Blindbench’s own, not published standards.")
    )
    return sentences


def methods_paragraph(report: Report, topics: list[Topic]) -> str:
    alphas = "; ".join(f"{topic.name}, {inline(topic.figures.raters.alpha)}" for topic in topics)
    sentences = data_sentences(report)
    if any(topic.figures.raters.percent.n for topic in topics):
        sentence = _(
            "Agreement between raters was Krippendorff’s alpha (ordinal on scales, else nominal): %(alphas)s."
        )
        sentences.append(sentence % {"alphas": alphas})
    else:
        sentences.append(_("No item had two ratings, so agreement between raters was not measured."))
    sentences += dict.fromkeys(one_side(model) for t in topics if (model := t.figures.raters.one_side))
    if any(topic.by_check for topic in topics):
        sentences.append(_("A checklist’s unit was one check on one item."))
    if any(judge.kappa.n for topic in topics for judge in topic.figures.judges.values()):
        sentences += rule_sentences(report, topics)
    models = [model for topic in topics for model in topic.figures.models.values()]
    if report.selection != "census" and any(model.corrected.value is not None for model in models):
        sentences.append(_("Corrected model scores are PPI++ estimates (Angelopoulos, Duchi and Zrnic, 2023)."))
    sentences.append(
        _(
            "Intervals are 95%% leave-one-cluster-out jackknife intervals, in Wilson’s form for shares and "
            "scores, where a cluster is a scenario or a task. They cover new tasks, not new raters."
        )
        % {}
    )
    return " ".join(sentences)


def methods_section(report: Report, topics: list[Topic]) -> Section:
    reading = (
        _(
            "With a figure comes its 95%% interval, or the reason why the figure or its interval is missing. "
            "A cluster is a task, or a group of tasks from one scenario; an interval from under 20 is rough. "
            "“pp” is percentage points."
        )
        % {}
    )
    thresholds = Section(_("Thresholds"), [thresholds_table(report.thresholds)], folded=True)
    return Section(
        _("Methods"), [Text(methods_paragraph(report, topics)), Text(reading), thresholds], "methods"
    )
