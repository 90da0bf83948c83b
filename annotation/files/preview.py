"""What an upload holds and how it would be read, for a person to confirm."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from django.utils.translation import gettext as _
from msgspec import Struct

from annotation.errors import InputError
from annotation.files import cells, columns, headers
from annotation.files.answers import ALL_CHECKS
from annotation.files.checklists import checks_under
from annotation.files.checks import questions as questions_about
from annotation.files.guessing.owners import as_sources, bracketed, owners, shared_halves, sources_about_models
from annotation.files.notices import about_columns
from annotation.files.options import ReadOptions
from annotation.files.plan import Plan
from annotation.files.reading import NO_OPTIONS, NOBODY, read_plan
from annotation.files.scattered import headings
from annotation.files.sources import Source, open_sources
from annotation.records import StudyData
from annotation.rubric.kinds import Checklist
from annotation.rubric.spec import StudySpec

ROWS = 3
CELL_CHARACTERS = 300
# A longer cell is split into checks only once its column is read as the checklist.
CHECKLIST_CHARACTERS = 3000


class ColumnPreview(Struct, kw_only=True):
    name: str
    # Its key in `ReadOptions.columns`.
    key: str
    # What it would be read as, or "" for hidden metadata.
    target: str
    values: list[str]
    # The checks that each of those cells would make, if the column were read as the checklist.
    checks: list[list[str]]
    # Whose answers it may hold, going by a part of its header. Each is spelled as after the `@` of a target.
    whose: list[str]


class TablePreview(Struct, kw_only=True):
    name: str
    kind: headers.Kind
    encoding: str
    row_count: int
    columns: list[ColumnPreview]
    # `ReadOptions` must state the model, or whose answers these are.
    needs_model: bool
    needs_source: bool
    # The file's or sheet's name, which may be the model's.
    stem: str


class Preview(Struct, kw_only=True):
    tables: list[TablePreview]
    # Sheets that are read only if one of their columns is stated.
    skipped: list[TablePreview]
    # The upload's own `study.toml`, or the rubric that its scores imply.
    own_spec: StudySpec | None
    spec: StudySpec
    # What stops an import with these options, and what it would assume.
    problems: list[str]
    only_questions: bool
    notices: list[str]
    # What the files hold, as they are read.
    found: list[str]

    @property
    def columns(self) -> list[ColumnPreview]:
        return [column for table in self.tables + self.skipped for column in table.columns]


def preview_files(
    source: Source | Sequence[Source],
    options: ReadOptions = NO_OPTIONS,
    *,
    known: StudyData | None = None,
    people: Mapping[str, str] = NOBODY,
    empty: bool = True,
    check: Callable[[StudyData], object] | None = None,
) -> Preview:
    """Read as an import would. An `empty` study may still take the rubric that the files imply.

    What `check` refuses in the records is listed with the other problems.
    Raises `InputError` only for a file that is no table at all, or for options that make no sense.
    """
    notices: list[str] = []
    contents = open_sources(source, options.encoding, notices.append)
    own = contents.spec or (contents.implied_spec if empty else None)
    plan = Plan(contents, options, spec=own, known=known)
    try:
        data = read_plan(plan, people=people, notify=notices.append)
        if check:
            check(data)
        found, problems = list(_found(data)), []
    except InputError as error:
        found, problems = [], error.problems
    # Sending the page states every column, so this is the only time to ask, whatever else is wrong.
    questions = [question for layout in plan.layouts for question in questions_about(plan, layout)]
    shown = set(about_columns(plan))
    return Preview(
        tables=[_table(plan, layout) for layout in plan.all_layouts],
        skipped=[
            _table(plan, columns.Layout(table, dict.fromkeys(table.columns, ""), plan.spec, {}))
            for table in plan.skipped
            if table.rows
        ],
        own_spec=own,
        spec=plan.spec,
        problems=list(dict.fromkeys(problems + questions)),
        only_questions=bool(questions) and set(problems) <= set(questions),
        notices=[notice for notice in notices if notice not in shown],
        found=found,
    )


def _found(data: StudyData) -> Iterator[str]:
    items, labels = list(data.items), list(data.ratings)
    if items:
        yield _("Items: %(n)s. Tasks: %(tasks)s. Models: %(names)s.") % {
            "n": len(items),
            "tasks": len({item.task.key for item in items}),
            "names": _names(model for item in items for model in (item.model, item.model_b)),
        }
    if raters := [label.rater for label in labels if label.purpose != "ruling"]:
        yield _("Ratings: %(n)s. Raters: %(names)s.") % {"n": len(raters), "names": _names(raters)}
    if rulings := len(labels) - len(raters):
        yield _("Rulings and final labels: %(n)s.") % {"n": rulings}
    if judges := [verdict.judge.name for verdict in data.verdicts]:
        yield _("Verdicts: %(n)s. Judges: %(names)s.") % {"n": len(judges), "names": _names(judges)}


def _names(names: Iterable[str]) -> str:
    return columns.listed([name for name in dict.fromkeys(names) if name]).removesuffix(".")


def _table(plan: Plan, layout: columns.Layout) -> TablePreview:
    table = layout.table
    only_answers = layout.sources and not layout.gives_tasks
    gives_items = any(layout is other for other in plan.item_layouts())
    owner, halves = owners(table.columns, layout.column_of), shared_halves(table.columns)
    about = {} if plan.spec.has_pairs else sources_about_models(layout.targets)
    graded = {c: [t.partition("@")[2]] for c, t in layout.targets.items() if f"@{columns.ABOUT}" in t}
    about = graded | about
    heading = headings(layout)
    return TablePreview(
        name=table.name,
        kind=layout.kind,
        encoding=table.encoding,
        row_count=len(table.rows),
        columns=[
            ColumnPreview(
                name=column,
                key=f"{table.name}:{column}",
                target="" if layout.answered and layout.is_idle(column) else target,
                values=[cells.text(row.get(column))[:CELL_CHARACTERS] for _number, row in table.rows[:ROWS]],
                checks=[
                    [] if only_answers else _checks(row.get(column), target, heading.get(column, ""))
                    for _number, row in table.rows[:ROWS]
                ],
                whose=about.get(column)
                or (
                    [owner[column]]
                    if column in owner
                    else as_sources(dict.fromkeys([*bracketed(column), *halves[column]]))
                ),
            )
            for column, target in layout.targets.items()
        ],
        needs_model=gives_items and plan.needs_model(layout),
        needs_source=layout.needs_source,
        stem=table.stem,
    )


def _checks(value: object, target: str, heading: str) -> list[str]:
    if target != "checklist" and len(cells.text(value)) > CHECKLIST_CHARACTERS:
        return []
    try:
        checks = checks_under(heading, value)
    except InputError:
        # If this is the checklist, the reader lists the problem.
        return []
    return [
        (_("Forbidden: %(check)s") % {"check": check.text} if check.forbidden else check.text)[:CELL_CHARACTERS]
        for check in checks
    ]


def targets_for(spec: StudySpec, column: str, whose: Sequence[str] = ()) -> dict[str, list[str]]:
    """What a column may be mapped to, in groups: `item`, `answer`, `rating`, `verdict`, `sample`, `wide`."""
    answers = [*dict.fromkeys([*(c.key for c in spec.criteria), *(q.field for q in spec.questions())])]
    # Where a checklist's key is also a field, that name is taken by the tasks' own checks.
    answers += [f"{c.key}.{ALL_CHECKS}" for c in spec.criteria if c.key in columns.ITEM_FIELDS]
    # `Check 2 met?` may answer each task's second check.
    checklists = [c.key for c in spec.criteria if isinstance(c, Checklist)]
    places = headers.NUMBERED_CHECK.findall(column) or re.findall(r"(?<!\d)([1-9]\d?)\W{0,3}$", column)
    numbered = [f"{key}.{n}" for key in checklists for n in places[:1]]
    name = column.replace("@", " ")
    # Beside several models, an answer that is about none of them cannot be read.
    about = any(columns.who_and_about(source)[1] for source in whose)
    sources = dict.fromkeys(whose if about else [*whose, *as_sources([column]), "final"])
    return {
        "item": list(columns.ITEM_FIELDS),
        "answer": [*dict.fromkeys(answers + numbered)],
        "rating": list(headers.RATING_FIELDS),
        "verdict": list(headers.VERDICT_FIELDS),
        "sample": list(headers.SAMPLE_FIELDS),
        # The column's name is that of a model, a rater or a judge.
        "wide": [
            f"response@{name}",
            *(f"{c.key}@{source}" for source in sources for c in spec.criteria),
            *(f"{field}@{source}" for source in whose for field in dict.fromkeys(numbered)),
            *(f"{'explanation' if s.startswith('judge:') else 'note'}@{s}" for s in whose),
        ],
    }
