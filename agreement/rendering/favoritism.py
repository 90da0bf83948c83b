"""Whether a judge is kinder to its own vendor's models."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from agreement.rendering.document import Block, Cell, Section, Table, Text
from agreement.rendering.numbers import figure, show, why
from agreement.rendering.topic import Topic, family_name, named
from agreement.selection import WHOLE_STUDY
from agreement.stats.results import Favoritism


def why_not(found: Favoritism) -> str:
    """A judge that never varies defeats the test, but what it did is plain to see."""
    if found.wins is None:
        return why(found.reason)
    judge, human = (show(share, "share") for share in found.wins)
    seen = _("its family’s share of wins is %(judge)s by its verdicts, and %(human)s by the raters")
    return f"{why(found.reason)}; {seen % {'judge': judge, 'human': human}}"


def favoritism_warnings(topics: list[Topic], label: str) -> list[str]:
    sentences = {
        "favors_own_family": _(
            "It favors its own family on %(criteria)s. "
            "Do not use it alone to compare %(family)s models with others."
        ),
        "tilt": _(
            "It is kinder than the raters to %(family)s models on %(criteria)s, "
            "though kinship may not be the cause."
        ),
    }
    warnings = []
    for finding, sentence in sentences.items():
        if found := [t for t in topics if t.figures.judges[label].favoritism.finding == finding]:
            names = get_text_list([_("“%(name)s”") % {"name": topic.name} for topic in found], _("and"))
            warnings.append(sentence % {"criteria": names, "family": found[0].figures.judges[label].family})
    report, findings = topics[0].report, [topic.figures.judges[label].favoritism for topic in topics]
    untested = [found for found in findings if found.untested]
    tested = any(found.finding != "not_assessable" for found in findings)
    if report.judges[label].decision == "adopt" and len(report.cuts.models) > 1 and untested and not tested:
        sentence = _("It has not been tested for favoritism: %(why)s.")
        if report.cut != WHOLE_STUDY:
            sentence = _("It has not been tested for favoritism in this part of the study: %(why)s.")
        mixed = report.judges[label].panel and not report.judges[label].family
        warnings.append(sentence % {"why": _("a panel has no one family") if mixed else why_not(untested[0])})
    return warnings


def finding_cell(topic: Topic, found: Favoritism) -> Cell:
    if found.finding == "favors_own_family":
        return Cell(_("Favors its family"), tone="bad")
    if found.finding == "tilt":
        return Cell(_("Tilt"), _("kinship may not be the cause"), tone="warn")
    if found.finding == "not_assessable":
        return Cell(_("Cannot be assessed"), why_not(found), tone="quiet")
    if (found.vs_humans.low or 0) > found.margin:
        return Cell(_("Not detected"), _("plain strictness could explain the gap"), tone="quiet")
    if (found.vs_humans.low or 0) > 0:
        return Cell(_("Not proven"), _("kinder than the raters, but perhaps only slightly"), tone="warn")
    most = found.vs_humans.high
    note = _("up to %(gap)s is still possible") % {"gap": show(most, topic.gap_unit)} if (most or 0) > 0 else ""
    return Cell(_("Not detected"), note, tone="quiet")


def peers_may_be_off(found: Favoritism) -> bool:
    return found.finding == "not_detected" and (found.vs_peers.low or 0) > found.margin


def finding_row(topic: Topic, name: Cell, found: Favoritism, **filters: str) -> list[Cell]:
    if found.wide_gap:
        name = replace(name, text=f"{name.text} *")
    finding = finding_cell(topic, found)
    cells = [figure(e, topic.gap_unit, topic.link(**filters)) for e in (found.vs_humans, found.vs_peers)]
    if peers_may_be_off(found):
        cells[1] = replace(cells[1], text=f"{cells[1].text} †")
    return [name, finding, *(replace(c, note="") if c.note == why(found.reason) else c for c in cells)]


def doubts(topic: Topic, findings: list[Favoritism]) -> Iterator[str]:
    """Why no finding is no acquittal, and why a figure that looks large is no finding."""
    if any(f.finding == "not_detected" for f in findings):
        yield _("“Not detected” does not mean absent.")
        if topic.critical:
            yield _("On yes/no answers the test is weak, and usually misses a lenient judge’s favoritism.")
    if any(map(peers_may_be_off, findings)):
        yield "† " + _(
            "A judge that is kinder than the other judges, but not clearly kinder than the raters, is not "
            "found to favor its family. The other judges may be the ones who are off, "
            "as when they favor theirs."
        )
    if any(f.wide_gap for f in findings):
        yield _("* The raters scored this family very differently from the rest, so this is less sure.")


def why_unassessed(findings: Mapping[str, Favoritism]) -> Iterator[Text]:
    """A sentence for each reason, which names its judges unless it is everyone's."""
    reasons = {label: why_not(found) for label, found in findings.items()}
    for reason in dict.fromkeys(reasons.values()):
        labels = [label for label, own in reasons.items() if own == reason]
        sentence = _("Favoritism cannot be assessed for %(judges)s: %(why)s.")
        if len(labels) == len(reasons):
            sentence = _("Favoritism cannot be assessed: %(why)s.")
        if findings[labels[0]].reason == "unknown_family":
            sentence += " " + _("State it on the judge’s page, or with the families in the study’s settings.")
        if findings[labels[0]].reason == "unknown_models":
            sentence += " " + _("State the models’ families in the study’s settings.")
        yield Text(sentence % {"judges": ", ".join(labels), "why": reason}, summary=True)


def favoritism_section(topic: Topic) -> Section:
    families, summaries = topic.figures.judge_families, topic.report.judges
    panels = [name for name, judge in summaries.items() if judge.panel and not judge.family]
    judges = {name: judge for name, judge in topic.figures.judges.items() if name not in panels}
    sentence = _(
        "Not tested for favoritism: %(panels)s. "
        "A panel has no one family, and can inherit its judges’ favoritism."
    )
    of_panels = [Text(sentence % {"panels": ", ".join(panels)}, summary=True)] * bool(panels)
    findings = [judge.favoritism for judge in judges.values()]
    title = _("Favoritism")
    if not findings:
        return Section(title, [*of_panels])
    if all(found.vs_humans.value is None for found in findings):
        reasons = why_unassessed({label: judge.favoritism for label, judge in judges.items()})
        return Section(title, [*reasons, *of_panels, *family_matrix(topic)])
    rows = [
        finding_row(topic, named(label, j.family), j.favoritism, judge=label, model_family=j.family or "")
        for label, j in judges.items()
    ]
    # A family of one judge would repeat that judge's row.
    shared = {name: family for name, family in families.items() if len(family.judges) > 1}
    for name, family in shared.items():
        whole = Cell(_("All %(family)s judges") % {"family": name}, ", ".join(family.judges))
        rows.append(finding_row(topic, whole, family.favoritism, judge_family=name, model_family=name))
    note = _(
        "How much kinder a judge is to its own family than to other models, beyond what the raters, or the "
        "judges of other families, see in the same responses. Favoritism must show against both, and clearly "
        "exceed %(margin)s against the judges. If it clearly exceeds that against the raters alone, "
        "it is a tilt."
    ) % {"margin": show(max(found.margin for found in findings), topic.gap_unit)}
    if any(found.allowance or found.peer_allowance for found in findings):
        note += " " + _("On yes/no answers, a figure must also exceed what plain strictness would produce.")
    gist = " ".join(doubts(topic, [*findings, *(family.favoritism for family in shared.values())]))
    head = [_("Judge"), _("Finding"), _("Against the raters"), _("Against other judges")]
    table = Table(
        _("Is a judge kinder to its own family?"), head, rows, f"{note} {gist}".strip(), summary=True, gist=gist
    )
    return Section(title, [table, *of_panels, *family_matrix(topic)])


def family_matrix(topic: Topic) -> list[Block]:
    families = topic.figures.judge_families
    cells = {(j, m): e for j, family in families.items() for m, e in family.minus_raters.items()}
    if all(estimate.value is None for estimate in cells.values()):
        return []
    columns = list(dict.fromkeys(model_family for _judges, model_family in cells))
    points = topic.criterion.points or (0, 1)
    # So that small differences stay pale, the darkest shade is never less than a quarter of the scale.
    darkest = max((max(points) - min(points)) / 4, *(abs(estimate.value or 0) for estimate in cells.values()))

    def cell(judges: str, models: str) -> Cell:
        estimate = cells.get((judges, models))
        shown = figure(estimate, topic.gap_unit, topic.link(judge_family=judges, model_family=models))
        return replace(shown, shade=((estimate and estimate.value) or 0) / darkest, marked=judges == models)

    note = _(
        "The judges’ score less the raters’; positive is kinder. A family’s own models are in bold. "
        "Judges have tastes about unrelated models too, so a high own cell is not in itself favoritism. "
        "Unlike the test, this makes no allowance for a judge that flattens differences in quality."
    )
    head = [_("Judges ↓ Models →"), *map(family_name, columns)]
    rows = [[Cell(name), *(cell(name, column) for column in columns)] for name in families]
    return [Table(_("Judge family by model family"), head, rows, note, matrix=True)]
