"""How well the raters agree with each other."""

from dataclasses import replace

from django.utils.translation import gettext as _

from agreement.rendering.document import Block, Cell, Link, Section, Table, Text
from agreement.rendering.numbers import count, figure, inline, number, show
from agreement.rendering.topic import Topic
from agreement.report.schema import RaterPair

# With more raters than this, only the pairs that agree least are listed.
MATRIX_RATERS = 12
LISTED_PAIRS = 30


def raters_sentence(topic: Topic) -> Text:
    raters = topic.figures.raters
    if not raters.percent.n:
        return Text(_("No item has two ratings yet, so agreement cannot be measured."), summary=True)
    sentence = _(
        "Two raters give the same answer in %(percent)s of cases. Their agreement beyond chance, "
        "Krippendorff’s alpha, is %(alpha)s."
    ) % {"percent": show(raters.percent.value, "share"), "alpha": inline(raters.alpha)}
    split = (
        _("Checks where they differ: %(split)s of %(n)s")
        if topic.by_check
        else _("Items where they differ: %(split)s of %(n)s")
    )
    action = split % {"split": count(raters.split), "n": count(raters.percent.n)}
    link = topic.link(only="split") if raters.split else None
    return Text(sentence, link=link, action=action, summary=True, informs=True)


def cautions(topic: Topic) -> list[Block]:
    sentences = {
        "one_label": _(
            "On the items with at least two ratings, all the ratings are one "
            "answer. That says nothing about whether "
            "the raters would agree on a different case, so alpha is undefined."
        ),
        "lone_dissent": _(
            "On the items with at least two ratings, a single vote differs from "
            "all the rest. Alpha is then about 0, "
            "however many items agree, because the rare answer was never confirmed. "
            "It does not mean that the raters guess."
        ),
        "rare_label": _(
            "Fewer than 12 of the items with at least two ratings have any answer but the commonest. "
            "With so few, do not rely on the intervals for this criterion."
        ),
    }
    return [Text(sentences[caution], "warn", summary=True) for caution in topic.figures.raters.cautions]


def one_side(model: str) -> str:
    return _("For agreement beyond chance, the pairs were turned so that %(model)s is always on one side.") % {
        "model": model
    }


def coefficients(topic: Topic) -> Table:
    raters, split, paired = topic.figures.raters, topic.link(only="split"), topic.link(only="paired")
    head = ["", _("Krippendorff’s alpha"), _("Fleiss’s kappa"), _("Gwet’s AC1"), _("Same answer")]
    if topic.criterion.ordered:
        head[1:4] = (
            _("Krippendorff’s alpha, ordinal"),
            _("Fleiss’s kappa, quadratic"),
            _("Gwet’s AC2, quadratic"),
        )
    row = [Cell(_("All raters")), *(figure(e, link=split) for e in (raters.alpha, raters.fleiss, raters.gwet))]
    row += [figure(raters.percent, "share", split), number(raters.percent.n, link=paired)]
    note = _("Alpha is the one to quote. Gwet’s coefficient runs high when one answer is common.")
    if raters.percent.n and raters.rated_once:
        note += " " + _("Fleiss’s and Gwet’s take chance from all ratings, even of what only one person rated.")
    if raters.one_side:
        note += " " + one_side(raters.one_side)
    return Table(
        _("Agreement between raters"),
        [*head, topic.units, _("Clusters")],
        [[*row, number(raters.percent.clusters, link=paired)]],
        note,
    )


def each_rater(topic: Topic) -> Table:
    rows, scored = [], topic.criterion.worst is not None
    for name, rater in topic.figures.raters.each.items():
        differs = topic.link(rater=name, only="differs")
        rows.append(
            [
                Cell(name),
                figure(rater.kappa, link=differs),
                figure(rater.agreement, "share", differs),
                *[figure(rater.leniency, topic.gap_unit, differs)] * scored,
                number(rater.answers, link=topic.link(rater=name)),
            ]
        )
    head = [_("Rater"), _("Kappa"), _("Same answer"), *[_("Leniency")] * scored, _("Answers")]
    note = _("Positive leniency is kinder than the others are on the same items.") * scored
    return Table(_("Each rater against the others"), head, rows, note)


def rater_pairs(topic: Topic) -> Table:
    names, pairs = list(topic.figures.raters.each), topic.figures.raters.pairs

    def shared(pair: RaterPair) -> Link:
        return topic.link(rater=pair.raters[0], other_rater=pair.raters[1])

    def cell(pair: RaterPair) -> Cell:
        shown = figure(pair.kappa, link=shared(pair) | {"only": "differs"})
        return replace(shown, shade=pair.kappa.value or 0)

    if len(names) > MATRIX_RATERS:
        measured = [pair for pair in pairs if pair.kappa.value is not None]
        measured.sort(key=lambda pair: (pair.kappa.low is None, pair.kappa.value))
        rows = [
            [Cell(" / ".join(p.raters)), cell(p), number(p.kappa.n, link=shared(p))]
            for p in measured[:LISTED_PAIRS]
        ]
        note = _("Pairs with enough in common for an interval come first. The JSON report has every pair.")
        return Table(_("The pairs that agree least"), [_("Raters"), _("Kappa"), topic.units], rows, note)
    cells = {frozenset(pair.raters): cell(pair) for pair in pairs if pair.kappa.n}
    for pair in pairs:
        # Among many raters, most pairs have too little in common for an interval.
        if pair.kappa.reason == "too_few_clusters":
            cells[frozenset(pair.raters)] = replace(cell(pair), note=f"n = {count(pair.kappa.n)}")
    rows = [[Cell(a), *(cells.get(frozenset((a, b)), Cell()) for b in names)] for a in names]
    note = _(
        "Cohen’s kappa on what both answered; on a scale, with quadratic weights. "
        "Where that is too little for an interval, n is its size."
    )
    return Table(_("Rater by rater"), ["", *names], rows, note, matrix=True)


def answers_given(topic: Topic) -> Table:
    raters = topic.figures.raters
    given = zip(topic.figures.options, topic.labels, raters.label_counts, raters.majority_counts, strict=True)
    rows = [
        [
            Cell(label),
            number(votes, link=topic.link(vote=option)),
            number(majorities, link=topic.link(against="majority", label=option)),
        ]
        for option, label, votes, majorities in given
    ]
    rows.append(
        [Cell(_("No majority")), Cell(), number(raters.no_majority, link=topic.link(only="no_majority"))]
    )
    return Table(_("Answers given"), [_("Answer"), _("Votes"), _("Majorities")], rows)


def most_disputed(topic: Topic) -> Table:
    link = topic.link(only="split")
    items = topic.figures.raters.most_disputed
    rows = [[Cell(item, link=link), Cell(" / ".join(models))] for item, *models in items]
    head = [_("Item"), _("Models") if any(len(item) > 2 for item in items) else _("Model")]
    return Table(_("The most disputed items"), head, rows)


def raters_section(topic: Topic) -> list[Block]:
    if not topic.figures.raters.percent.n:
        return []
    tables = (rater_pairs(topic), each_rater(topic), answers_given(topic), most_disputed(topic))
    details = Section(_("The raters in detail"), [table for table in tables if table.rows], folded=True)
    return [Section(_("Raters"), [coefficients(topic), details])]
