"""The one reader: a study folder, a zip of one, lone files or rows in memory, as records.

`sources` turns files into tables. A `Plan` settles the rubric and what each column holds, with `guessing`.
`checks` refuses what is wrong with a table as a whole, and `suspects` the cells that may mislead.
`scattered` gathers checklists, `sides` turns pairs, `responses` and `labels` read the rows, `repeats` refuses
what would count twice, and `notices` tells what was assumed.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, checks, notices, repeats
from annotation.files.columns import Layout
from annotation.files.labels import LabelReader
from annotation.files.names import Names
from annotation.files.options import ReadOptions
from annotation.files.plan import Plan
from annotation.files.responses import ResponseReader, has_text
from annotation.files.scattered import gather_checks
from annotation.files.sides import Turner
from annotation.files.sources import Notify, Source, open_sources
from annotation.files.suspects import note_suspects
from annotation.records import ItemRecord, StudyData
from annotation.rubric.spec import StudySpec

NO_OPTIONS = ReadOptions()
NOBODY: Mapping[str, str] = {}


def ignore(notice: str) -> None:
    """Drop a notice."""


def read_study(
    source: Source | Sequence[Source],
    options: ReadOptions = NO_OPTIONS,
    *,
    spec: StudySpec | None = None,
    known: StudyData | None = None,
    notify: Notify = ignore,
) -> StudyData:
    """Check everything and return lists of records, or raise `InputError` with all the problems.

    The rubric is `spec`, else the folder's `study.toml`, else that of `known`, else the default.
    `known` is the study being added to, with its texts: rows may speak of its items, which are not
    returned. `notify` is told what was assumed or left out.
    """
    contents = open_sources(source, options.encoding, notify)
    return read_plan(Plan(contents, options, spec=spec, known=known), notify=notify)


def read_tasks(
    source: Source | Sequence[Source], options: ReadOptions = NO_OPTIONS, *, spec: StudySpec | None = None
) -> StudyData:
    """Read prompts that have no responses yet, as items with no model. Of a folder, read its `tasks.*`."""
    plan, problems = Plan(open_sources(source, options.encoding, ignore), options, spec=spec), Problems()
    responses = ResponseReader(plan.catalog, plan.answers, problems)
    tasks = []
    for layout in plan.of_kind("tasks") or plan.layouts:
        if layout.table.rows and not {"prompt", "messages"} & layout.column_of.keys():
            raise checks.no_column(plan, layout, "prompt")
        note_suspects(layout, problems)
        tasks += responses.read_tasks(gather_checks(layout, problems))
    problems.check()
    if not tasks:
        raise InputError(_("There are no tasks."))
    return StudyData(plan.spec, tasks)


def read_plan(plan: Plan, *, people: Mapping[str, str] = NOBODY, notify: Notify = ignore) -> StudyData:
    """A plan is read once. `people` has the stored study's members and judges, by former names too."""
    checks.check_tables(plan)
    problems = Problems()
    responses = ResponseReader(plan.catalog, plan.answers, problems)
    for layout in plan.layouts:
        note_suspects(layout, problems)
    whole = {id(one): gather_checks(one, problems) for one in plan.layouts}
    turner = Turner(plan.catalog)
    whole |= {id(one): turner.face_alike(whole[id(one)], gives_items=True) for one in plan.item_layouts()}
    for layout in plan.of_kind("tasks"):
        responses.read_tasks(whole[id(layout)])
    rows = {
        id(whole[id(layout)]): responses.read(whole[id(layout)], cells.storable(plan.default_model(layout)))
        for layout in plan.item_layouts()
    }
    # Labels of rows that were refused would only repeat the same problems.
    problems.check()
    # A row with no texts only names its item, and must not blank the stored one.
    items = [item for item in responses.items.values() if has_text(item) or item.key not in plan.catalog]
    repeats.check_items(plan, responses.stored, items)
    if reworded := sum(map(plan.catalog.is_reworded, items)):
        notify(_("Stored items whose prompt or response is replaced, with no undo: %(n)s.") % {"n": reworded})
    plan.catalog.add(items)
    if not plan.catalog.by_id:
        raise InputError(_("There are no responses. Import them first, or together with these files."))
    # Only now can a column be seen to hold these items' ids.
    for layout in plan.of_kind("ratings", "verdicts"):
        checks.ask(plan, layout)
        if not plan.gives_texts(layout):
            whole[id(layout)] = turner.face_alike(whole[id(layout)], gives_items=False)
    labels = _read_labels(plan, whole.values(), Names.of_people(people), rows)
    repeats.check_raters(plan, labels.ratings.values(), people)
    for notice in chain(
        notices.about_tables(plan, lent=bool(responses.borrowed)),
        notices.about_gathering(plan, whole.values(), turned=turner.turned),
        notices.about_rows(plan, items, responses, labels),
    ):
        notify(notice)
    return StudyData(
        plan.spec, items, list(labels.ratings.values()), labels.all_verdicts(), list(labels.samples.values())
    )


def _read_labels(
    plan: Plan, layouts: Iterable[Layout], people: Names, rows: dict[int, dict[int, list[ItemRecord]]]
) -> LabelReader:
    """`rows` has the items of each row, for the layouts that gave any, by the layout's `id`."""
    options, models = plan.options, plan.catalog.models.spellings
    labels = LabelReader(plan.catalog, people, plan.answers, Problems())
    for layout in layouts:
        stem = layout.table.stem
        model = cells.name(cells.storable(options.model), "model") or (stem if stem in models else "")
        if layout.kind == "samples":
            labels.read_samples(layout, model)
        if layout.sources:
            # A file that is named for its model is not named for its rater.
            source = cells.storable(options.source_of("" if options.rater and stem in models else stem))
            labels.read(layout, model=model, source=source, items=rows.get(id(layout)))
    try:
        labels.problems.check()
    except InputError as error:
        raise InputError(*error.problems, *(checks.rubric_draft(plan) if plan.answers.misfit else ())) from None
    return labels
