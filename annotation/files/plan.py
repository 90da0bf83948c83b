"""The tables to read, with their rubric and mapping settled. No row is a record yet."""

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import columns
from annotation.files.answers import AnswerReader
from annotation.files.catalog import Catalog
from annotation.files.columns import Layout
from annotation.files.guessing.layouts import lay_out
from annotation.files.options import ReadOptions
from annotation.files.sources import Contents
from annotation.files.stacked import unstack
from annotation.presets import default_spec
from annotation.records import StudyData
from annotation.rubric.spec import StudySpec


class Plan:
    def __init__(
        self,
        contents: Contents,
        options: ReadOptions,
        *,
        spec: StudySpec | None = None,
        known: StudyData | None = None,
    ) -> None:
        """`known` is the study being added to."""
        if sum(map(bool, (options.rater, options.judge, options.final))) > 1:
            raise InputError(_("State one source of the answers: a rater, a judge or final labels."))
        self.options = options
        # A stream, to be read once.
        self.stored_ratings = known.ratings if known else ()
        self.brings_settings = contents.spec is not None
        stated = spec or contents.spec or (known and known.spec)
        self.default_rubric = not stated
        self.spec = stated or contents.implied_spec or default_spec()
        self.answers = AnswerReader(self.spec)
        sealed = (known.spec.sealed_splits if known else ()) + self.spec.sealed_splits
        self.catalog = Catalog(known.items if known else (), sealed)
        self.has_stored = bool(self.catalog.by_id)
        owed = self.answers.needs_checks if self.has_stored else self.answers.wants_checks
        owed = owed and len(contents.tables) == 1
        tables, others = (
            [unstack(t, self.spec, options, owes_checks=owed) for t in some]
            for some in (contents.tables, contents.skipped)
        )
        # A sheet that was passed over is read once one of its columns is stated, by the sheet's name.
        chosen = [t for t in others if any(options.columns.get(f"{t.name}:{c}") for c in t.columns)]
        self.skipped = [table for table in others if not any(table is one for one in chosen)]
        self.all_layouts = lay_out(tables + chosen, self.spec, options, self.catalog)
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

    def gives_texts(self, layout: Layout) -> bool:
        return layout.kind == "tasks" or any(layout is giver for giver in self.item_layouts())

    def needs_model(self, layout: Layout) -> bool:
        return not (layout.models or {"model", "model_a"} & layout.column_of.keys())

    def default_model(self, layout: Layout) -> str:
        """With a file or a sheet for each model, its name is the model's."""
        unnamed = [other for other in self.item_layouts() if self.needs_model(other)]
        return self.options.model or (layout.table.stem if len(unnamed) > 1 else "")
