"""Each model's score from the raters, and as corrected with a judge's help."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from agreement.rendering.document import Block, Cell, Chart, Point, Section, Table
from agreement.rendering.numbers import count, exact, figure, number
from agreement.rendering.topic import Topic, failures, family_name, scale_words
from agreement.report.schema import ModelReport
from agreement.stats.results import Estimate


def meaning(topic: Topic) -> str:
    criterion = topic.criterion
    if criterion.kind == "binary":
        better = _("lower is better") if criterion.worst == "yes" else _("higher is better")
        return _("Share of “%(yes)s”: %(better)s") % {"yes": criterion.label("yes"), "better": better}
    if criterion.kind == "scale":
        points = criterion.points or ()
        ends = {"worst": exact(points[0]), "best": exact(points[-1])}
        return _("Mean score, from %(worst)s (worst) to %(best)s (best)") % ends + scale_words(criterion)
    return _("Share of checks passed") if topic.by_check else _("Share of wins; a tie counts half")


def shown_models(topic: Topic) -> dict[str, ModelReport]:
    return {name: model for name, model in topic.figures.models.items() if model.role != "withdrawn"}


def model_name(name: str, model: ModelReport) -> Cell:
    return Cell(name, _("self-check") if model.role == "self_check" else family_name(model.family))


def progress_cells(topic: Topic, name: str, model: ModelReport) -> list[Cell]:
    of = _("%(rated)s of %(items)s") % {"rated": count(model.rated), "items": count(model.items)}
    cells = [
        number(model.coverage, "share", topic.link(model=name) if model.rated else None, of),
        number(model.not_final, link=topic.link(model=name, only="not_final")),
    ]
    return cells + [failures(name, model.failed)] * any(m.failed for m in shown_models(topic).values())


def progress_head(topic: Topic) -> list[str]:
    failed = any(model.failed for model in shown_models(topic).values())
    return [_("Rated"), _("Not final")] + [_("No response")] * failed


def score_table(topic: Topic) -> Table:
    models, unit, scorer = shown_models(topic), topic.score_unit, topic.figures.scoring_judge
    head, note = (
        [_("Model"), _("Raters")],
        _(
            "An item counts by its final label, else by the raters’ consensus on this question, "
            "else by their mean. "
            "To compare models, use the leaderboard: it sets them side by side on the same tasks."
        ),
    )
    # When every item is rated there is nothing for a judge to add.
    corrected = bool(scorer) and topic.report.selection != "census"
    if corrected:
        head.append(_("Corrected"))
    if corrected and any(model.corrected.value is not None for model in models.values()):
        note += " " + _(
            "The corrected score adds the verdicts of %(judge)s on unrated items, "
            "less the error that it makes on rated ones."
        ) % {"judge": scorer}
    rows = []
    for name, model in models.items():
        link = topic.link(model=name)
        scores = [figure(e, unit, link) for e in [model.human] + [model.corrected] * corrected]
        rows.append([model_name(name, model), *scores, *progress_cells(topic, name, model)])
    points = [Point(m.human.value, m.human.low, m.human.high) for m in models.values()]
    chart = Chart(points, unit, (_("raters’ score"),), topic.criterion.points or (0, 1))
    return Table(meaning(topic), head + progress_head(topic), rows, note, chart)


def shares_table(topic: Topic) -> Table:
    rows = []
    for name, model in shown_models(topic).items():
        shares: Sequence[float | None] = model.label_shares or [None for _label in topic.labels]
        estimates = model.label_estimates or [Estimate(value=share) for share in shares]
        cells = [figure(estimate, "share", topic.link(model=name)) for estimate in estimates]
        rows.append([model_name(name, model), *cells, *progress_cells(topic, name, model)])
    head = [_("Model"), *topic.labels, *progress_head(topic)]
    return Table(_("Share of each answer"), head, rows, summary=True)


def models_section(topic: Topic) -> list[Block]:
    if not any(model.rated for model in shown_models(topic).values()):
        return []
    return [Section(_("Models"), [score_table(topic) if topic.criterion.points else shares_table(topic)])]
