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
    main.append(Table(_("Accuracy"), [_("Model"), *scores], rows, note, summary=True, gist=note))
    return [
        Section(_("Accuracy"), main),
        *_cautions(report),
        *(_field_section(report, field, models, full=full) for field in fields),
    ]


def _cautions(report: FieldReport) -> list[Section]:
    """What the figures would hide of the tasks and the rules."""
    counted = (
        (report.without_schema, _("Tasks with no schema, where any JSON object counts as valid: %(n)s.")),
        (
            report.invalid_gold,
            _("Tasks whose gold breaches the schema, so that a response equal to it is not valid: %(n)s."),
        ),
        (report.more_fields, _("Fields that count in the accuracy, and have no table of their own: %(n)s.")),
    )
    said = [sentence % {"n": count(n)} for n, sentence in counted if n]
    if unknown := ", ".join(report.unknown_sets):
        said.append(
            _("Named as sets, but not among the top-level gold fields: %(names)s.") % {"names": unknown}
        )
    blocks: list[Block] = [Text(sentence, "warn", summary=True) for sentence in said]
    return [Section(_("Cautions about the fields"), blocks, "field-cautions")] if blocks else []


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
    note = _("Tasks whose gold has this field: %(n)s. A missing response counts as wrong.") % {
        "n": count(figures.tasks)
    }
    blocks: list[Block] = [Table(title, head, rows, note, summary=True, gist=note)]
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
