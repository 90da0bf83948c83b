"""Single items, with the raters' notes beside the judges' explanations."""

from collections.abc import Collection, Sequence

from django.utils.translation import gettext as _
from msgspec import Struct

from agreement.rendering.document import Block, Cell, Link, Quote, Section, Table, Text
from agreement.rendering.numbers import NOTHING, show
from annotation.records import ItemKey, ItemRecord, RatingRecord, StudyData, VerdictRecord
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Question
from annotation.rubric.scores import all_pass_criteria
from annotation.rubric.spec import StudySpec
from judging.models.runs import Status

# Characters of a text that are quoted.
EXCERPT = 6000


class Case(Struct):
    item: ItemRecord
    ratings: list[RatingRecord]
    verdicts: list[VerdictRecord]


def cases_of(data: StudyData, keys: Collection[ItemKey]) -> dict[ItemKey, Case]:
    cases = {item.key: Case(item, [], []) for item in data.items if item.key in keys}
    for rating in data.ratings:
        if rating.item in cases:
            cases[rating.item].ratings.append(rating)
    for verdict in data.verdicts:
        if verdict.item in cases:
            cases[verdict.item].verdicts.append(verdict)
    return cases


def questions_shown(spec: StudySpec, item: ItemRecord, criterion: str, fields: Sequence[str]) -> list[Question]:
    """All-pass has no answer of its own, so it shows its checklist's."""
    asked = spec.questions(item.task.checks)
    sources = {derived.key: key for key, derived in all_pass_criteria(spec.criteria, spec.scores).items()}
    if criterion in sources:
        return [question for question in asked if question.criterion.key == sources[criterion]]
    return [question for question in asked if question.field in fields]


def answer_cell(question: Question, answers: Answers) -> Cell:
    value, criterion = answers.get(question.field), question.criterion
    if value is None:
        return Cell(NOTHING)
    if value not in criterion.options:
        return Cell(show(float(value), "points"))
    return Cell(criterion.label(value), tone="bad" if value == criterion.worst else "quiet")


def check_cell(question: Question) -> Cell:
    forbidden = question.check is not None and question.check.forbidden
    return Cell(question.text, _("forbidden: a pass means that it is not done") * forbidden)


def rater_line(rating: RatingRecord) -> tuple[Cell, Answers, str]:
    role = {"ruling": _("ruling"), "second_look": _("second look")}.get(rating.purpose)
    about = ", ".join(filter(None, (role, _("in doubt") * rating.flagged)))
    said = "\n".join(
        filter(None, (rating.note, *(_("Marked: “%(text)s”") % {"text": mark.text} for mark in rating.marks)))
    )
    return Cell(rating.rater or _("Final label"), about), rating.answers, said


def status_name(status: str) -> str:
    """A file may bring statuses of its own."""
    return str(dict(Status.choices).get(status, status))


def judge_line(verdict: VerdictRecord) -> tuple[Cell, Answers, str]:
    about = (
        _("version %(version)s") % {"version": verdict.judge.version} * (verdict.judge.version != "1"),
        _("repeat %(n)s") % {"n": verdict.repeat} * (verdict.repeat != 1),
        _("B shown first") * (verdict.order == "ba"),
        status_name(verdict.status) * (verdict.status != "ok"),
    )
    return Cell(verdict.judge.name, ", ".join(filter(None, about))), verdict.answers, verdict.explanation


def excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT else text[:EXCERPT] + "\n" + _("[The rest is left out here.]")


def texts(item: ItemRecord) -> list[Block]:
    task = item.task
    responses = [(_("Response"), item.response)]
    if item.model_b:
        responses = [(f"A: {item.model}", item.response), (f"B: {item.model_b}", item.response_b)]
    blocks: list[Block] = [Quote(_("Prompt"), excerpt(task.prompt))] if task.prompt else []
    for title, text in ((_("Context"), task.context), (_("Reference answer"), task.reference)):
        if text:
            blocks.append(Section(title, [Quote("", excerpt(text))], folded=True))
    return blocks + [Quote(title, excerpt(text)) for title, text in responses]


def case_section(
    spec: StudySpec,
    case: Case,
    criterion: str,
    fields: Sequence[str],
    judges: Collection[str] = (),
    link: Link | None = None,
) -> Section:
    """`fields` are the answers to show, and `judges` the labels of the judges, or empty for all."""
    item, questions = case.item, questions_shown(spec, case.item, criterion, fields)
    people = [rater_line(r) for r in sorted(case.ratings, key=lambda r: (r.purpose == "ruling", r.rater))]
    machines = [
        judge_line(v)
        for v in case.verdicts
        if not judges or v.judge.name in judges or f"{v.judge.name}@{v.judge.version}" in judges
    ]
    blocks = texts(item)
    by_check = any(question.check for question in questions)
    if by_check:
        lines = people + machines
        rows = [
            [check_cell(q), *(answer_cell(q, answers) for _who, answers, _said in lines)] for q in questions
        ]
        blocks.append(Table("", [_("Check"), *(str(who) for who, _answers, _said in lines)], rows))
    columns = [] if by_check else questions
    for lines, (who, why) in ((people, (_("Rater"), _("Note"))), (machines, (_("Judge"), _("Explanation")))):
        rows = [
            [name, *(answer_cell(question, answers) for question in columns), Cell(excerpt(said))]
            for name, answers, said in lines
            if columns or said
        ]
        if rows:
            blocks.append(Table("", [who, *(_("Answer") for _column in columns), why], rows, matrix=True))
    if link:
        blocks.append(Text("", link=link, action=_("Open the item")))
    return Section(" · ".join(filter(None, (item.id, item.model, item.model_b))), blocks)
