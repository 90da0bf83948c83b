"""A Report, worded: the decision first, then a picture, then the tables, then the method."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from msgspec.structs import asdict

from agreement.leaderboard.section import leaderboard_section
from agreement.rendering.cases import status_name
from agreement.rendering.decisions import cards, headline
from agreement.rendering.document import Block, Cell, Document, Section, Table, Text
from agreement.rendering.favoritism import favoritism_section
from agreement.rendering.judges import judges_section, without_raters
from agreement.rendering.methods import methods_section
from agreement.rendering.numbers import count, exact, number, short_of, stated
from agreement.rendering.raters import cautions, raters_section, raters_sentence
from agreement.rendering.scores import models_section
from agreement.rendering.topic import Topic, rater_count, topics_of
from agreement.report.schema import Report
from agreement.stats.jackknife import ROUGH_BELOW
from annotation.rubric.spec import StudySpec, Thresholds


def outline(report: Report, spec: StudySpec, *, standing: str = "", leaderboard: bool = False) -> Document:
    """`standing` says that the decision is on record; without it, the decisions are provisional.

    In the app the `leaderboard` is a page of its own.
    """
    topics = topics_of(report, spec)
    provisional = _("Provisional: a decision here can change as data arrives. Only a validation is final.")
    boards = report.leaderboard.boards if leaderboard else {}

    def on_a_board(topic: Topic) -> bool:
        """A board has no row for a self-check."""
        models = topic.figures.models.values()
        return topic.criterion.key in boards and all(model.role != "self_check" for model in models)

    notices = caveats(report, spec)
    if report.judges and report.leaderboard.boards and not (leaderboard or report.counts.rated):
        sentence = _("The judges’ verdicts are summed up on the leaderboard.")
        notices.append(Text(sentence, "quiet", {"page": "leaderboard"}, _("See the models’ scores")))
    sections = [section for t in topics for section in criterion_section(t, scores=not on_a_board(t))]
    sections += leaderboard_section(report, spec) if leaderboard else []
    sections += calls_section(report)
    sections += [methods_section(report, topics)] if report.counts.rated else []
    return Document(
        title=report.title or _("Report"),
        scope=scope(report),
        headline=headline(report),
        standing=standing or (provisional if report.judges and report.counts.rated else ""),
        caveats=notices,
        cards=cards(report, topics, recorded=bool(standing)),
        sections=sections,
    )


def cut_words(
    split: str = "", tag: str = "", model: str = "", sample: str = "", *, sealed: bool = False
) -> str:
    whole = _("whole study but its sealed splits") if sealed else _("whole study")
    parts = (
        (_("sample “%(name)s”"), sample),
        (_("split “%(name)s”"), split),
        (_("tag “%(name)s”"), tag),
        (_("model “%(name)s”"), model),
    )
    return ", ".join(words % {"name": name} for words, name in parts if name) or whole


def scope(report: Report) -> str:
    counts, cut, raters, judges = report.counts, report.cut, rater_count(report), len(report.judges)
    part = cut_words(cut.split, cut.tag, cut.model, cut.sample, sealed=counts.sealed > 0)
    items = ngettext("%(rated)s of %(n)s item rated", "%(rated)s of %(n)s items rated", counts.items)
    if partly := counts.rated - counts.fully_rated:
        items += ", " + _("%(n)s of them in part") % {"n": count(partly)}
    facts = (
        part[0].upper() + part[1:],
        items % {"rated": count(counts.rated), "n": count(counts.items)},
        ngettext("%(n)s rater", "%(n)s raters", raters) % {"n": raters},
        ngettext("%(n)s judge", "%(n)s judges", judges) % {"n": judges},
    )
    return " · ".join(facts)


def caveats(report: Report, spec: StudySpec) -> list[Text]:
    """What a reader must know before trusting any figure."""
    counts, found = report.counts, []
    if report.synthetic:
        found.append(
            Text(_("The data are synthetic. They say nothing about any real model or person."), "warn")
        )
    found += [] if counts.rated else before_ratings(report)
    if report.selection == "unknown" and counts.rated:
        found.append(unknown_selection(report))
    if counts.uncovered and counts.rated:
        sentence = _(
            "Items that no sample could draw, such as those added later: %(n)s. "
            "Decisions, raters’ scores and corrected scores say nothing about them."
        )
        found.append(Text(sentence % {"n": count(counts.uncovered)}, "warn"))
    defaults = asdict(Thresholds())
    if changed := [f"{k} = {exact(v)}" for k, v in asdict(report.thresholds).items() if v != defaults[k]]:
        sentence = _("These thresholds differ from the defaults: %(thresholds)s.")
        found.append(Text(sentence % {"thresholds": "; ".join(changed)}, "warn"))
    judged = [judge for figures in report.criteria.values() for judge in figures.judges.values()]
    if any(judge.kappa_margin.clusters < ROUGH_BELOW and judge.decision != "inconclusive" for judge in judged):
        found.append(
            Text(_("Some decisions rest on fewer than 20 independent tasks, so they are less sure."), "warn")
        )
    found += unfinished(report, spec)
    if counts.unblinded:
        sentence = _("Ratings and rulings by people who could see model names: %(n)s.")
        found.append(Text(sentence % {"n": count(counts.unblinded)}, "warn"))
    if said := " ".join(remarks(report)):
        found.append(Text(said, "quiet"))
    return found


def before_ratings(report: Report) -> list[Text]:
    """What to do next where nothing is rated."""
    if not report.cuts.models and report.counts.sealed:
        sentence = _("Figures appear once the split is opened.")
        return [Text(sentence, "quiet", {"page": "splits"}, _("Open a sealed split"))]
    if not report.cuts.models:
        return [Text(_("Begin with the models’ responses."), "quiet", {"page": "imports"}, _("Add responses"))]
    if not report.counts.items or report.leaderboard.adopted:
        return []
    if report.judges.keys() - report.leaderboard.exact:
        sentence = _(
            "Unless a judge runs tests or matches fields, have two or more raters answer a sample to check it."
        )
        return [Text(sentence, "quiet", {"page": "samples"}, _("Freeze a sample"))]
    sentence = _("Figures appear as soon as raters answer or a judge runs.")
    return [] if report.judges else [Text(sentence, "quiet", {"page": "people"}, _("Invite raters"))]


def unknown_selection(report: Report) -> Text:
    sentence = _(
        "Only some of the items are rated, and no sample records how they were chosen. The raters’ "
        "figures and the decisions describe the rated items alone, and no validation can be recorded."
    )
    if report.cuts.samples and not report.cut.sample:
        sentence += " " + _("The study’s samples do not account for them, but each has a report of its own.")
        sentence += " " + _("If a sample is still being rated, go on until it holds most of the rated items.")
        if len(report.cuts.samples) > 1:
            sentence += " " + _(
                "Imported samples that overlap must also list the items that they did not draw, "
                "with their probabilities and “selected” set to “no”."
            )
        return Text(sentence, "warn", {"page": "samples"}, _("Choose a sample"))
    return Text(sentence, "warn", {"page": "samples"}, _("Freeze a sample"))


def unfinished(report: Report, spec: StudySpec) -> list[Text]:
    """With no two ratings anywhere, the criterion's own section says so."""
    key, share = report.unfinished() or ("", 0)
    if not share:
        return []
    least = report.thresholds.min_coverage
    sentence = _(
        "On “%(criterion)s”, only %(share)s of what is to be rated has at least two ratings. "
        "If the rest is harder, the agreement shown is too high. If it is easier, too low. "
        "The raters’ scores of the models may be off for the same reason."
    )
    if report.selection == "unknown":
        sentence = _(
            "On “%(criterion)s”, only %(share)s of what is rated has at least "
            "two ratings, and agreement rests on that."
        )
    elif report.judges:
        sentence += " " + _("A validation needs %(least)s.")
    words = {"share": short_of(share, least, "share"), "criterion": spec.criterion(key).name}
    return [Text(sentence % (words | {"least": stated(least)}), "warn")]


def remarks(report: Report) -> Iterator[str]:
    counts = report.counts
    if report.selection == "sample" and (n := counts.chosen - counts.rated):
        yield ngettext("%s sampled item is not rated yet.", "%s sampled items are not rated yet.", n) % count(n)
    if n := counts.rated - counts.fully_rated:
        yield ngettext("%s item lacks some of its ratings.", "%s items lack some of their ratings.", n) % count(
            n
        )
    if n := counts.open_disputes:
        yield ngettext("%s dispute has no ruling.", "%s disputes have no ruling.", n) % count(n)
    if n := counts.tie_breaks:
        yield _(
            "A third rater was called in mainly where two differed. Those ratings (%(n)s) would inflate "
            "agreement, so they are left out of it. They count in the models’ scores."
        ) % {"n": count(n)}
    if n := counts.left_out:
        yield ngettext(
            "%s rated item is left out: it was not sampled, or was only given a second look.",
            "%s rated items are left out: they were not sampled, or were only given a second look.",
            n,
        ) % count(n)
    if n := counts.failed:
        yield ngettext("%s item has no response.", "%s items have no response.", n) % count(n)
    if n := counts.sealed:
        yield ngettext(
            "%s item in a sealed split is left out.", "%s items in a sealed split are left out.", n
        ) % count(n)
    if report.weighted:
        yield _("Figures are weighted by each item’s chance of selection.")


def criterion_section(topic: Topic, *, scores: bool) -> list[Section]:
    blocks: list[Block] = [raters_sentence(topic), *cautions(topic)] if topic.report.counts.rated else []
    if any(judge.kappa.n for judge in topic.figures.judges.values()):
        blocks += [judges_section(topic), favoritism_section(topic)]
    else:
        blocks += without_raters(topic)
    blocks += [*raters_section(topic), *(models_section(topic) if scores else [])]
    question = topic.criterion.question
    asked = [Text(_("The question: %(question)s") % {"question": question})] if question else []
    return [Section(topic.name, [*asked, *blocks], f"criterion-{topic.criterion.key}")] if blocks else []


def calls_section(report: Report) -> list[Section]:
    """How each judge's calls ended, unless they all gave a verdict."""
    statuses = sorted({status for judge in report.judges.values() for status in judge.statuses} - {"ok"})
    # An item may have no checks.
    of_every_item = min(report.criteria, key=lambda key: report.criteria[key].kind == "checklist")

    def calls(label: str, status: str) -> Cell:
        link = {"criterion": of_every_item, "judge": label, "status": status}
        return number(report.judges[label].statuses.get(status, 0), link=link)

    rows = [[Cell(label), *(calls(label, status) for status in ("ok", *statuses))] for label in report.judges]
    note = _("A call that gave no verdict is never counted as a wrong answer. It can only lower coverage.")
    title = _("Calls without a verdict")
    table = Table(title, [_("Judge"), *map(status_name, ("ok", *statuses))], rows, note)
    return [Section(title, [table], "calls")] if statuses else []
