"""The one reader: a study folder, a zip of one, lone files or rows in memory, as records."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, columns, doubts, draft
from annotation.files.answers import AnswerReader
from annotation.files.catalog import Catalog
from annotation.files.columns import Layout
from annotation.files.guessing import lay_out
from annotation.files.headers import normal
from annotation.files.labels import LabelReader
from annotation.files.names import Names
from annotation.files.options import ReadOptions, Unstated
from annotation.files.responses import ResponseReader, has_text, renumbering
from annotation.files.sources import Contents, Notify, Source, open_sources
from annotation.files.writing import PSEUDONYM
from annotation.presets import default_spec
from annotation.records import ItemRecord, RatingRecord, StudyData
from annotation.rubric.spec import StudySpec

NO_OPTIONS = ReadOptions()
COLUMN_OPTION = "--column HEADER=FIELD"
TEXT_FIELDS = ("prompt", "response")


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
    return Reading(contents, options, spec=spec, known=known, notify=notify).study()


def read_tasks(
    source: Source | Sequence[Source], options: ReadOptions = NO_OPTIONS, *, spec: StudySpec | None = None
) -> StudyData:
    """Read prompts that have no responses yet, as items with no model. Of a folder, read its `tasks.*`."""
    reading = Reading(open_sources(source, options.encoding, ignore), options, spec=spec)
    tasks = []
    for layout in reading.of_kind("tasks") or reading.layouts:
        if layout.table.rows and not {"prompt", "messages"} & layout.column_of.keys():
            raise reading.no_column(layout, "prompt")
        tasks += reading.responses.read_tasks(layout)
    reading.problems.check()
    if not tasks:
        raise InputError(_("There are no tasks."))
    return StudyData(reading.spec, tasks)


class Reading:
    """Tables with their rubric and mapping settled."""

    def __init__(
        self,
        contents: Contents,
        options: ReadOptions,
        *,
        spec: StudySpec | None = None,
        known: StudyData | None = None,
        people: Iterable[str] = (),
        notify: Notify = ignore,
    ) -> None:
        """`people` names the stored study's members and judges."""
        if sum(map(bool, (options.rater, options.judge, options.final))) > 1:
            raise InputError(_("State one source of the answers: a rater, a judge or final labels."))
        self.options, self.notify = options, notify
        # Those that an export, which brings its settings, may be repeating.
        self.stored_ratings = known.ratings if known and contents.spec else ()
        stated = spec or contents.spec or (known and known.spec)
        self.default_rubric = not stated
        self.spec = stated or contents.implied_spec or default_spec()
        self.problems = Problems()
        self.answers = AnswerReader(self.spec)
        sealed = (known.spec.sealed_splits if known else ()) + self.spec.sealed_splits
        self.catalog, self.people = Catalog(known.items if known else (), sealed), Names(people)
        self.has_stored = bool(self.catalog.by_id)
        self.responses = ResponseReader(self.catalog, self.answers, self.problems)
        # A sheet that was passed over is read once one of its columns is stated, by the sheet's name.
        chosen = [t for t in contents.skipped if any(options.columns.get(f"{t.name}:{c}") for c in t.columns)]
        self.skipped = [table for table in contents.skipped if not any(table is one for one in chosen)]
        for table in self.skipped:
            notify(_("%(file)s was not read: it has no study table.") % {"file": table.name})
        self.all_layouts = lay_out(contents.tables + chosen, self.spec, options, self.catalog)
        # A table is left out by stating that none of its columns holds anything.
        self.layouts = [
            layout
            for layout in self.all_layouts
            if layout.column_of or len(columns.stated_for(layout.table, options)) < max(len(layout.targets), 1)
        ] or self.all_layouts

    def of_kind(self, *kinds: str) -> list[Layout]:
        return [layout for layout in self.layouts if layout.kind in kinds and layout.table.rows]

    def item_layouts(self) -> list[Layout]:
        """Where nothing else gives the items, tables of answers that repeat the texts do."""
        if self.of_kind("responses") or self.has_stored:
            return self.of_kind("responses")
        return [layout for layout in self.of_kind("ratings", "verdicts") if layout.has_responses]

    def needs_model(self, layout: Layout) -> bool:
        return not (layout.models or {"model", "model_a"} & layout.column_of.keys())

    def default_model(self, layout: Layout) -> str:
        """With a file or a sheet for each model, its name is the model's."""
        unnamed = [other for other in self.item_layouts() if self.needs_model(other)]
        return self.options.model or (layout.table.stem if len(unnamed) > 1 else "")

    def study(self) -> StudyData:
        self._check_tables()
        for layout in self.of_kind("tasks"):
            self.responses.read_tasks(layout)
        rows = {
            id(layout): self.responses.read(layout, cells.storable(self.default_model(layout)))
            for layout in self.item_layouts()
        }
        # Labels of rows that were refused would only repeat the same problems.
        self.problems.check()
        # A row with no texts only names its item, and must not blank the stored one.
        items = [
            item for item in self.responses.items.values() if has_text(item) or item.key not in self.catalog
        ]
        self._check_ids(items)
        self.catalog.add(items)
        if not self.catalog.by_id:
            raise InputError(_("There are no responses. Import them first, or together with these files."))
        # Only now can a column be seen to hold these items' ids.
        for layout in self.of_kind("ratings", "verdicts"):
            self._ask(layout)
        labels = LabelReader(self.catalog, self.people, self.answers, self.problems)
        for layout in self.layouts:
            stem = layout.table.stem
            model = cells.name(cells.storable(self.options.model), "model") or (
                stem if stem in self.catalog.models.spellings else ""
            )
            if layout.kind == "samples":
                labels.read_samples(layout, model)
            elif layout.sources:
                # A file that is named for its model is not named for its rater.
                own = "" if self.options.rater and stem in self.catalog.models.spellings else stem
                source = cells.storable(self.options.source_of(own))
                labels.read(layout, model=model, source=source, items=rows.get(id(layout)))
        try:
            self.problems.check()
        except InputError as error:
            raise InputError(*error.problems, *(self._draft() if self.answers.misfit else ())) from None
        self._check_pseudonyms(labels.ratings.values())
        for notice in chain(self._table_notices(), self._row_notices(items, labels)):
            self.notify(notice)
        return StudyData(
            self.spec,
            items,
            list(labels.ratings.values()),
            labels.all_verdicts(),
            list(labels.samples.values()),
        )

    def questions(self, layout: Layout) -> list[str]:
        """About the columns that could mean two things, and were not stated."""
        if not layout.table.rows:
            return []
        texts, stated = self._gives_texts(layout), columns.stated_for(layout.table, self.options)
        return [
            *(why for field, why in layout.doubts.items() if texts or field not in TEXT_FIELDS),
            *(doubts.about_texts(layout, stated) if texts else doubts.about_ids(layout, stated, self.catalog)),
            *doubts.about_sources(layout, stated),
        ]

    def _ask(self, layout: Layout) -> None:
        if questions := self.questions(layout):
            draft = self._draft() if layout.sources and layout.doubts else ()
            raise Unstated(COLUMN_OPTION, *questions, *draft)

    def _gives_texts(self, layout: Layout) -> bool:
        return layout.kind == "tasks" or any(layout is giver for giver in self.item_layouts())

    def _check_tables(self) -> None:
        """Refuse what is wrong with a table as a whole, before reading its rows."""
        used = {key for one in self.all_layouts for key in columns.stated_for(one.table, self.options).values()}
        used |= {f"{table.name}:{column}" for table in self.skipped for column in table.columns}
        for key in self.options.columns.keys() - used:
            raise InputError(_("No table has a column “%(column)s”.") % {"column": cells.storable(key[:200])})
        filled = [layout for layout in self.layouts if layout.table.rows]
        for layout in self.layouts:
            if not layout.table.rows and (
                not filled or (layout.table.kind == "responses" and not self.has_stored)
            ):
                raise InputError(_("%(file)s has no rows.") % {"file": layout.table.name})
        givers = self.item_layouts()
        # Tasks that no table of responses uses must be responses whose column was not recognized.
        for layout in givers or self.of_kind("tasks"):
            self._check_responses(layout)
        for layout in self.of_kind("tasks"):
            if layout.table.kind is None and "model" in layout.column_of:
                raise self.no_column(layout, "response")
        for layout in filled:
            texts = self._gives_texts(layout)
            self._ask(layout)
            if layout.kind in ("ratings", "verdicts") or layout.sources or layout.names_source:
                self._check_labels(layout)
            if not texts and layout.column_of.keys().isdisjoint(("id", *TEXT_FIELDS)):
                raise self.no_column(layout, "id")
        if self.options.states_source and not any(layout.has_unowned_answers for layout in self.layouts):
            if filled and not any(layout.sources for layout in filled):
                raise self._no_answers(filled[0], [criterion.key for criterion in self.spec.criteria])
            raise InputError(
                _("A source was stated, but no table has answers without a rater or judge column of its own.")
            )

    def _check_ids(self, items: list[ItemRecord]) -> None:
        """A second file that is numbered from 1 again must not take the place of the first."""
        message = _("The study has another prompt and response under this id.") + " " + renumbering()
        for item in filter(self.catalog.is_another, items):
            self.problems.add(item.origin, message)
        self.problems.check()

    def _check_pseudonyms(self, ratings: Collection[RatingRecord]) -> None:
        """Back in its own study, an export without names would have each person agree with themselves."""
        names = {rating.rater for rating in ratings if rating.rater}
        if not names or not all(name.startswith(PSEUDONYM) for name in names):
            return
        stored = {_said(rating) for rating in self.stored_ratings if rating.rater not in names}
        if sum(_said(rating) in stored for rating in ratings) > len(ratings) / 2:
            raise InputError(
                _(
                    "These are this study’s own ratings, with numbers in place of names, and each would count "
                    "twice. Import them into a new study."
                )
            )

    def _check_responses(self, layout: Layout) -> None:
        name, has = layout.table.name, layout.column_of.keys()
        if not layout.has_responses:
            # A report needs no texts, but a text in a column of an unknown name must not be dropped.
            prose = any(len(cells.text(v)) > 60 for c in layout.unused for v in layout.table.values(c, 50))
            if layout.kind == "tasks" or "id" not in has or prose or ("prompt" in has and layout.unused):
                raise self._no_responses(layout)
            self.notify(_("%(file)s has no response texts, so people cannot rate its items.") % {"file": name})
        elif not ({"prompt", "messages", "context"} & has or self.of_kind("tasks")):
            self.notify(
                _("%(file)s has no prompt column, so raters will see only the responses.") % {"file": name}
            )
        if self.needs_model(layout) and not self.default_model(layout):
            raise Unstated(
                "--model NAME",
                _("%(file)s does not say which model answered. Add a model column, or state the model.")
                % {"file": name},
            )
        if ("model_b" in has or "response_b" in has) and not self.spec.has_pairs:
            raise InputError(
                _(
                    "%(file)s holds pairs, so the rubric needs a criterion of the kind preference, in place of "
                    "its questions about one response. In the rubric editor, start over from Pairs."
                )
                % {"file": name},
                *self._draft(pairs=True),
            )
        if self.spec.has_pairs and not ("model_b" in has and not layout.models) and len(layout.models) != 2:
            raise Unstated(
                COLUMN_OPTION,
                _(
                    "The rubric compares pairs, so each row of %(file)s needs two responses: a column for "
                    "each of two models, or the columns model_a, response_a, model_b and response_b."
                )
                % {"file": name},
            )
        has_checks = "checklist" in has or self.responses.gold_checks or self.of_kind("tasks")
        # Beside other questions a checklist may stay empty, but not while a hidden column may be holding it.
        overlooked = self.answers.wants_checks and layout.unused and not self.has_stored
        if (self.answers.needs_checks or overlooked) and not has_checks:
            raise self.no_column(layout, "checklist")

    def _check_labels(self, layout: Layout) -> None:
        name = layout.table.name
        answered = {field.partition(".")[0] for fields in layout.sources.values() for field in fields}
        absent = [criterion.key for criterion in self.spec.criteria if criterion.key not in answered]
        strays = self.default_rubric and absent and layout.kind != "responses"
        if not (
            layout.sources
            or layout.table.kind
            or layout.names_source
            or self.has_stored
            or self.of_kind("responses")
        ):
            raise self.no_column(layout, "response")
        if not layout.sources or (strays and draft.answer_columns(layout).keys() & set(layout.unused)):
            raise self._no_answers(layout, absent)
        for column in layout.unused:
            for key in difflib.get_close_matches(normal(column), absent, 1, 0.85):
                raise Unstated(
                    COLUMN_OPTION,
                    _("%(file)s has no column %(key)s, but has “%(column)s”. Rename it, or map it.")
                    % {"file": name, "key": key, "column": column},
                )
        if layout.needs_source and not self.options.states_source:
            raise Unstated(
                "--rater NAME, --judge NAME, --final",
                _(
                    "%(file)s does not say whose answers it holds. Add a rater or judge column, or state the "
                    "source: a person, a judge or final labels."
                )
                % {"file": name},
            )

    def _no_answers(self, layout: Layout, keys: list[str]) -> InputError:
        wanted = ", ".join(columns.named(key, self.spec) for key in keys)
        aside = _("If this table is no part of the study, leave it out: hide every one of its columns.")
        beside_others = len(self.layouts) > 1 and layout.kind != "responses" and not layout.sources
        return Unstated(
            COLUMN_OPTION,
            _("%(file)s has no column for %(keys)s. Its columns are: %(columns)s.")
            % {"file": layout.table.name, "keys": wanted, "columns": listed(layout.table.columns)},
            *([aside] if beside_others else []),
            *self._draft(),
        )

    def _no_responses(self, layout: Layout) -> InputError:
        error = self.no_column(layout, "response")
        if layout.kind == "tasks" and "model" not in layout.column_of:
            error.problems.append(
                _(
                    "If these are tasks that no model has answered yet, have models answer them: from the "
                    "Import page, or with blindbench generate."
                )
            )
        return error

    def no_column(self, layout: Layout, field: str) -> InputError:
        return Unstated(
            f"--column HEADER={field}" + (", --column HEADER=response@MODEL" if field == "response" else ""),
            _("%(file)s has no column %(field)s. Its columns are: %(columns)s. Say which one holds it.")
            % {
                "file": layout.table.name,
                "field": columns.named(field, self.spec),
                "columns": listed(layout.table.columns),
            },
        )

    def _draft(self, *, pairs: bool = False) -> list[str]:
        answering = [one for one in self.layouts if one.kind in ("ratings", "verdicts") or one.names_source]
        answering = answering or (self.layouts if self.options.states_source else [])
        if not self.default_rubric or not (settings := draft.draft_settings(answering, pairs=pairs)):
            return []
        advice = _("The default rubric does not fit. Complete this draft, and save it as study.toml:")
        return [f"{advice}\n\n{settings}"]

    def _table_notices(self) -> Iterator[str]:
        for layout in self.layouts:
            if not layout.table.rows:
                yield _("%(file)s has no rows.") % {"file": layout.table.name}
            if layout.table.encoding in ("cp1251", "cp1252") and not self.options.encoding:
                yield _("%(file)s was read as %(name)s. If its letters look wrong, state the encoding.") % {
                    "file": layout.table.name,
                    "name": layout.table.encoding,
                }
        yield from self.column_notices()
        stems = [self.default_model(layout) for layout in self.item_layouts() if self.needs_model(layout)]
        if stems and not self.options.model:
            yield _(
                "The names of the files or sheets were taken for models: %(names)s. If one model wrote them "
                "all, state it."
            ) % {"names": listed(stems)}

    def column_notices(self) -> Iterator[str]:
        """How the columns were read, for someone who does not see them."""
        for layout in self.all_layouts:
            names = {"file": layout.table.name, "columns": listed(layout.unused)}
            if layout.unused and layout.kind in ("responses", "tasks"):
                yield _("%(file)s: kept as hidden metadata: %(columns)s.") % names
            elif layout.unused:
                yield _("%(file)s: columns that were not read: %(columns)s.") % names
            if wide := [
                f"{c} → {columns.in_words(t, self.spec)}" for c, t in layout.targets.items() if "@" in t
            ]:
                yield f"{layout.table.name}: {listed(wide, 200)}."

    def _row_notices(self, items: list[ItemRecord], labels: LabelReader) -> Iterator[str]:
        texts = [item for item in items if has_text(item) and not item.failure]
        unprompted = sum(not item.task.prompt for item in texts)
        empty = sum(not item.response or (bool(item.model_b) and not item.response_b) for item in texts)
        joined = {i.task.key for i in items if len(i.task.checks) == 1 and ";" in i.task.checks[0].text}
        prompts = {(i.id, i.task.prompt.strip()) for i in texts if i.task.prompt and i.task.key == i.id}
        reworded = sum(count > 1 for count in Counter(id for id, _prompt in prompts).values())
        unchecked = {item.task.key for item in texts if self.answers.wants_checks and not item.task.checks}
        counted = (
            (reworded, _("Ids under which the models have different prompts, each taken for one task: %(n)s.")),
            (self.responses.continued, _("Rows with no prompt that took the task of the row above: %(n)s.")),
            (unprompted * (unprompted < len(texts)), _("Items with no prompt: %(n)s.")),
            (empty, _("Items with an empty response, which will be rated as it is: %(n)s.")),
            (self.responses.blank, _("Empty cells in models’ columns, which make no item: %(n)s.")),
            (len(unchecked), _("Tasks with no checklist, which get only the other questions: %(n)s.")),
            (len(joined), _("Checklists read as one check, since only a new line starts another: %(n)s.")),
            (labels.unanswered, _("Ratings with no answer were left out: %(n)s.")),
            (labels.partial, _("Ratings that lack some answers, which count as missing: %(n)s.")),
        )
        yield from (message % {"n": n} for n, message in counted if n)
        if not self.answers.checklists and any(item.task.checks for item in items):
            yield _("Tasks have checklists, but nobody will answer them: the rubric has no checklist.")
        if merged := self.catalog.merged + self.people.merged:
            yield _("Taken for one name: %(names)s.") % {"names": listed(merged)}


def _said(rating: RatingRecord) -> int:
    return hash((rating.item, frozenset(rating.answers.items()), rating.note, rating.submitted_at))


def listed(names: Sequence[str], length: int = 60) -> str:
    return ", ".join(name[:length] for name in names[:30]) + (", …" if len(names) > 30 else "")
