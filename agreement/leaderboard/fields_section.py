"""The field-match judge's figures in tables, for its page and its command."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from agreement.leaderboard.fields import FieldReport, named_label
from agreement.rendering.document import Block, Cell, Section, Table, Text
from agreement.rendering.numbers import count, figure, number
from annotation.rubric.scores import all_scores
from annotation.rubric.spec import StudySpec


def field_sections(
    report: FieldReport, spec: StudySpec, recall: Sequence[str] = (), *, full: bool = True
) -> list[Section]:
    """`recall` names the labels, as FIELD=LABEL, whose recall stands among the main figures.

    Labels are values from the reference answers, such as clients' names, so only `full` sections have them.
    """
    boards, fields = report.leaderboard.boards, report.fields
    scores = {
        score.name: {row.model: row.judge_only.score for row in boards[score.key].rows}
        for score in all_scores(spec.criteria, spec.scores)
        if score.key in boards
    }
    models = list(next(iter(scores.values()), ()))
    main: list[Block] = []
    if report.sealed:
        sealed = _("Items left out because their split is sealed: %(n)s.") % {"n": count(report.sealed)}
        main.append(Text(sealed, "quiet", summary=True))
    if not models:
        return [Section(_("Accuracy"), main)]
    for field, label in (named_label(report, named) for named in recall):
        title = _("Recall of %(field)s = %(label)s") % {"field": field, "label": label}
        scores[title] = {name: own.recall[label] for name, own in fields[field].models.items()}
    rows = [[Cell(name), *(figure(own.get(name), "share") for own in scores.values())] for name in models]
    note = _(
        "A response that is missing or is not JSON is wrong on every field. The leaderboard has the ranks."
    )
    main.append(Table(_("Accuracy"), [_("Model"), *scores], rows, note, summary=True))
    return [
        Section(_("Accuracy"), main),
        *(_field_section(report, field, models, full=full) for field in fields),
    ]


def _field_section(report: FieldReport, field: str, models: list[str], *, full: bool) -> Section:
    figures, title = report.fields[field], _("Field %(field)s") % {"field": field}
    labeled = bool(figures.labels)
    head = [_("Model"), _("Field-only accuracy"), _("Strict accuracy"), _("Macro-F1")][: 3 + labeled]
    rows = [
        [Cell(name), figure(own.field_only, "share"), figure(own.strict, "share"), figure(own.macro_f1)][
            : len(head)
        ]
        for name, own in ((name, figures.models[name]) for name in models)
    ]
    blocks: list[Block] = [Table(title, head, rows, summary=True)]
    if labeled and not full:
        counted = _("Macro-F1 is over the labels present in gold (%(n)s). A full report has each one’s recall.")
        blocks.append(Text(counted % {"n": count(len(figures.labels))}, summary=True))
    elif labeled:
        listed = _("Macro-F1 is over the labels present in gold: %(labels)s.") % {
            "labels": ", ".join(figures.labels)
        }
        rows = [
            [
                Cell(label),
                number(tasks),
                *(figure(figures.models[name].recall[label], "share") for name in models),
            ]
            for label, tasks in figures.labels.items()
        ]
        recall = Table(_("Recall of each label"), [_("Label"), _("Tasks"), *models], rows)
        blocks += [Text(listed, summary=True), Section(recall.title, [recall], folded=True)]
    return Section(title, blocks, f"field-{list(report.fields).index(field) + 1}")
