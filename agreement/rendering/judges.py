"""The tables that set each judge against the raters, and against the other judges."""

from dataclasses import replace

from django.utils.translation import gettext as _

from agreement.rendering.decisions import TONES, decision_cell
from agreement.rendering.document import Block, Cell, Chart, Point, Section, Table, Text
from agreement.rendering.numbers import NOTHING, exact, figure, number, p_cell, stated, why
from agreement.rendering.topic import Topic
from agreement.report.schema import JudgePair
from agreement.stats.majority import label_scores
from agreement.stats.results import Confusion, Estimate


def against_bar(judge: Estimate, human: Estimate, margin: Estimate, ratio: float) -> Point:
    """The line is the margin's interval, laid off from the bar: so the picture shows what the rule tests."""
    bar = None if human.value is None else ratio * human.value
    if bar is None or margin.low is None or margin.high is None:
        return Point(judge.value, level=human.value, bar=bar)
    return Point(judge.value, bar + margin.low, bar + margin.high, human.value, bar)


def kappa_table(topic: Topic) -> Table:
    rows, points = [], []
    for label, j in topic.figures.judges.items():
        differs = topic.link(judge=label, only="differs")
        rows.append(
            [
                topic.judge_cell(label),
                figure(j.kappa, link=differs),
                figure(j.human_kappa, link=topic.link(only="split")),
                figure(j.kappa_margin, "coefficient_gap", differs),
                decision_cell(j.decision, j.reason),
            ]
        )
        point = against_bar(j.kappa, j.human_kappa, j.kappa_margin, j.kappa_ratio)
        points.append(replace(point, tone=TONES[j.decision]))
    note = _(
        "Agreement is kappa: 0 is chance and 1 is perfect. The threshold is %(ratio)s of the raters’ agreement "
        "with each other, and the margin is how far the judge is above it. For adoption, all of the "
        "margin’s 95%% interval must be above zero."
    ) % {"ratio": stated(j.kappa_ratio)}
    head = [_("Judge"), _("Judge with a rater"), _("Rater with a rater"), _("Margin"), _("Decision")]
    drawn = _("The line through a dot is that interval, measured from the threshold.")
    chart = Chart(points, "coefficient", (_("judge"), _("raters"), _("threshold")), note=drawn)
    return Table(_("Does the judge agree with the raters?"), head, rows, note, chart, summary=True)


def recall_table(topic: Topic) -> list[Block]:
    rows, points, ratio = [], [], topic.report.thresholds.recall_ratio
    for label, j in topic.figures.judges.items():
        if j.critical_recall and j.human_critical_recall and j.recall_margin:
            missed, human = topic.link(judge=label, only="missed"), j.human_critical_recall
            rows.append(
                [
                    topic.judge_cell(label),
                    figure(j.critical_recall, "share", missed),
                    figure(human, "share", topic.link(only="split")),
                    figure(j.recall_margin, "share_gap", missed),
                    number(j.critical_cases, link=topic.link(judge=label, only="defect")),
                ]
            )
            points.append(against_bar(j.critical_recall, human, j.recall_margin, ratio))
    if all(point.value is None for point in points):
        return []
    note = _(
        "When one rater answers “%(critical)s”: how often the judge does too, and how often another rater "
        "does. The threshold is %(ratio)s of the raters’ figure. A case counts by the share of its raters who "
        "saw the defect."
    ) % {"critical": topic.critical, "ratio": stated(ratio)}
    head = [_("Judge"), _("The judge catches"), _("A rater catches"), _("Margin"), _("Cases")]
    chart = Chart(points, "share", (_("judge"), _("raters"), _("threshold")))
    # Without it, the terminal would show a margin that passes beside a decision that does not.
    decides = any(
        j.reason in ("misses_critical", "needs_more_items")
        and j.recall_margin
        and (j.recall_margin.low or 0) <= 0
        for j in topic.figures.judges.values()
    )
    return [Table(_("Does the judge catch the defects?"), head, rows, note, chart, summary=decides)]


def coverage_cell(topic: Topic, share: float | None, **filters: str) -> Cell:
    return number(share, "share", None if share == 1 else topic.link(**filters))


def majority_table(topic: Topic) -> Table:
    rows = []
    for label, j in topic.figures.judges.items():
        differs, split = topic.link(judge=label, only="differs"), topic.link(only="split")
        rows.append(
            [
                Cell(label),
                figure(j.majority_agreement, "share", differs),
                figure(j.human_majority_agreement, "share", split),
                figure(j.balanced_accuracy, "share", differs),
                figure(j.leave_one_out, "share", differs),
                figure(j.human_leave_one_out, "share", split),
                coverage_cell(topic, j.coverage, judge=label, only="unanswered"),
                number(j.no_majority, link=topic.link(judge=label, only="no_majority")),
            ]
        )
    note = _(
        "These figures do not decide. A rater is part of the majority, which flatters them; leaving that rater "
        "out makes the comparison fair. Balanced accuracy gives each answer the same weight, however rare. "
        "Coverage is the share of what was rated that has a usable verdict."
    )
    head = [_("Judge"), _("Judge with the majority"), _("Rater with the majority"), _("Balanced accuracy")]
    head += [_("Judge with all raters but one"), _("Rater with the others"), _("Coverage"), _("No majority")]
    return Table(_("Agreement with the raters’ majority"), head, rows, note, summary=True)


def confusion_matrix(topic: Topic, label: str, confusion: Confusion, against: str, corner: str) -> Table:
    options, rows = topic.figures.options, []
    for option, name, counts in zip(options, topic.labels, confusion.counts, strict=True):
        cells = [Cell(name)]
        for verdict, n in zip(options, counts, strict=True):
            cell = number(n, link=topic.link(judge=label, against=against, label=option, verdict=verdict))
            cells.append(replace(cell, shade=n / (sum(counts) or 1) * (1 if verdict == option else -1)))
        rows.append(cells)
    return Table(label, [corner, *topic.labels], rows, matrix=True)


def confusion_section(topic: Topic, against: str) -> list[Section]:
    """`against` is "majority", "final" or "single"."""
    found = {label: getattr(judge, f"against_{against}") for label, judge in topic.figures.judges.items()}
    confusions: dict[str, Confusion] = {label: c for label, c in found.items() if c and c.agreement.n}
    if not confusions:
        return []
    title, corner, in_figures = {
        "majority": (
            _("Confusion tables: against the majority"),
            _("Majority ↓ Judge →"),
            _("Each judge against the majority"),
        ),
        "final": (
            _("Confusion tables: against the final labels"),
            _("Final label ↓ Judge →"),
            _("Each judge against the final labels"),
        ),
        "single": (
            _("Confusion tables: against an item’s only rater"),
            _("Rater ↓ Judge →"),
            _("Each judge against an item’s only rater"),
        ),
    }[against]
    rows = []
    for label, c in confusions.items():
        link = topic.link(judge=label, against=against, only="differs")
        estimates = (c.agreement, c.balanced_accuracy, c.precision, c.recall, c.f1)
        compared = number(c.agreement.n, link=topic.link(judge=label, against=against, only="compared"))
        rows.append([Cell(label), *(figure(e, "share", link) for e in estimates), compared])
    note = _(
        "Precision, recall and F1 are means over the answers that the raters settled on. "
        "Precision leaves out those that the judge never gave."
    )
    if topic.critical:
        note = _("Precision, recall and F1 are of the answer “%(critical)s”.") % {"critical": topic.critical}
    if against == "final":
        note += " " + _("Items with no final label are left out. Open disputes among them are the hard ones.")
    if any(round(n, 6) % 1 for c in confusions.values() for row in c.counts for n in row):
        note += " " + _(
            "A count is fractional where a judge’s repeats differ, or a panel’s mean lies between two answers."
        )
    if topic.report.weighted:
        note += " " + _("Shares are weighted by the chance of selection; counts are not.")
    head = [_("Judge"), _("Agreement"), _("Balanced accuracy"), _("Precision"), _("Recall"), "F1", topic.units]
    matrices = [confusion_matrix(topic, label, c, against, corner) for label, c in confusions.items()]
    return [Section(title, [*matrices, Table(in_figures, head, rows, note)], folded=True)]


def closer_cell(pair: JudgePair) -> Cell:
    gap = pair.kappa_difference
    if pair.p_value is not None:
        return Cell(pair.better or _("no clear difference"))
    if gap.value is None:
        return Cell(NOTHING)
    return Cell(_("no difference") if gap.reason == "no_spread" and not gap.value else _("cannot be tested"))


def pairs_section(topic: Topic) -> list[Section]:
    rows = []
    pairs = [pair for pair in topic.figures.judge_pairs if pair.percent.n]
    rated = any(pair.kappa_difference.n for pair in pairs)
    for pair in pairs:
        link = topic.link(judge=pair.judges[0], other_judge=pair.judges[1], only="differs")
        rows.append(
            [
                Cell(" / ".join(pair.judges)),
                figure(pair.kappa, link=link),
                figure(pair.percent, "share", link),
                figure(pair.kappa_difference, "coefficient_gap", link),
                p_cell(pair.p_value),
                closer_cell(pair),
            ]
        )
    note = _(
        "The difference is the first judge’s kappa with the raters less the second’s, on the same items. "
        "The p-values are adjusted for the number of pairs (Holm); the intervals are not."
    )
    head = [
        _("Judges"),
        _("Kappa with each other"),
        _("Same answer"),
        _("Difference"),
        "p",
        _("Closer to the raters"),
    ]
    title = _("Judges against each other")
    table = Table(title, head, rows, note) if rated else Table(title, head[:3], [row[:3] for row in rows])
    return [Section(title, [table], folded=True)] if rows else []


def habits(topic: Topic) -> list[Block]:
    return [*position_table(topic), *length_table(topic), *consistency_table(topic), *coverage_table(topic)]


def alt_test_table(topic: Topic) -> Table:
    rows = [
        [
            Cell(label),
            number(j.alt_test.winning_rate, "share", topic.link(judge=label), note=why(j.alt_test.reason)),
            number(j.alt_test.advantage_probability, "share", topic.link(judge=label)),
            number(j.alt_test.raters),
        ]
        for label, j in topic.figures.judges.items()
    ]
    note = _(
        "Calderon, Reichart and Dror (2025), with ε = %(epsilon)s. It is here for comparison and never "
        "decides: it ignores clusters and weights, and passes a judge that never flags a rare defect."
    ) % {"epsilon": exact(topic.report.thresholds.alt_test_epsilon)}
    head = [_("Judge"), _("Winning rate"), _("Advantage probability"), _("Raters tested")]
    return Table(_("Alt-test"), head, rows, note)


def position_table(topic: Topic) -> list[Block]:
    judges = topic.figures.judges
    positions = [(Cell(name), j.position, topic.link(judge=name, only="judged")) for name, j in judges.items()]
    positions.append((Cell(_("Raters")), topic.figures.raters.position, topic.link()))
    rows = [
        [name, figure(position.bias, "share_gap", link), figure(position.swap_consistency, "share", link)]
        for name, position, link in positions
        if position and position.bias.value is not None
    ]
    note = _("How far the share of wins of the response shown first is above one half.")
    head = [_("Judge"), _("For the first shown"), _("Same answer when swapped")]
    return [Table(_("Position bias"), head, rows, note, summary=True)] if rows else []


def length_table(topic: Topic) -> list[Block]:
    biases = {label: judge.length_bias for label, judge in topic.figures.judges.items()}
    if all(bias.value is None for bias in biases.values()):
        return []
    rows = [[Cell(label), figure(e, topic.gap_unit, topic.link(judge=label))] for label, e in biases.items()]
    note = _("How much kinder than the raters the judge is to a response that is 2.7 times as long.")
    return [Table(_("Length bias"), [_("Judge"), _("For the longer response")], rows, note)]


def consistency_table(topic: Topic) -> list[Block]:
    rows = [
        [Cell(label), figure(same.alpha, link=link), figure(same.percent, "share", link)]
        for label, judge in topic.figures.judges.items()
        if (same := judge.consistency) and (link := topic.link(judge=label, only="judged"))
    ]
    head = [_("Judge"), _("Krippendorff’s alpha"), _("Same answer")]
    note = _("The judge against itself, where it was asked more than once.")
    return [Table(_("Consistency over repeats"), head, rows, note)] if rows else []


def coverage_table(topic: Topic) -> list[Block]:
    coverage = {label: judge.model_coverage for label, judge in topic.figures.judges.items()}
    if not any(coverage.values()):
        return []
    if all(share == 1 for shares in coverage.values() for share in shares.values()):
        return [Text(_("Every judge has a usable verdict on every response."))]
    rows = []
    for model in dict.fromkeys(model for shares in coverage.values() for model in shares):
        cells = (
            coverage_cell(topic, own.get(model), judge=label, model=model, only="unjudged")
            for label, own in coverage.items()
        )
        rows.append([Cell(model), *cells])
    note = _("The share of each model’s responses, rated or not, that have a usable verdict.")
    if topic.by_check:
        note = _("The share of the checks on each model’s responses, rated or not, that have a usable verdict.")
    return [Table(_("Coverage by model"), [_("Model"), *coverage], rows, note)]


def comparisons(topic: Topic) -> list[Section]:
    against = [section for one in ("majority", "final", "single") for section in confusion_section(topic, one)]
    return against + pairs_section(topic)


def judges_section(topic: Topic) -> Section:
    blocks = [kappa_table(topic), *recall_table(topic), majority_table(topic)]
    blocks += comparisons(topic)
    others = Section(_("Other checks of the judges"), [*habits(topic), alt_test_table(topic)], folded=True)
    return Section(_("Judges against the raters"), [*blocks, others])


def without_raters(topic: Topic) -> list[Block]:
    """What can be said with no human level to compare with. It is then the main thing, so none is folded."""
    blocks: list[Block] = []
    for section in comparisons(topic):
        *matrices, table = section.blocks
        assert isinstance(table, Table)
        blocks.append(Section(section.title, [*matrices, replace(table, summary=True)]))
    checks = [block for block in habits(topic) if isinstance(block, Table)]
    return blocks + [Section(_("Other checks of the judges"), [*checks])] * bool(checks)


def by_answer_section(topics: list[Topic]) -> list[Section]:
    """Only a workbook has this, because it loads scikit-learn."""
    tables: list[Block] = []
    for topic in topics:
        rows = [
            [Cell(label), Cell(answer), *(number(x, "share") for x in (own.precision, own.recall, own.f1))]
            for label, judge in topic.figures.judges.items()
            for answer, own in zip(topic.labels, label_scores(judge.against_majority), strict=True)
        ]
        head = [_("Judge"), _("Answer"), _("Precision"), _("Recall"), "F1"]
        tables += [Table(topic.name, head, rows, _("Against the raters’ majority."))] if rows else []
    return [Section(_("By answer"), tables)] if tables else []
