"""What kind of table each one is, and the order in which its columns are guessed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from annotation.files import headers
from annotation.files.catalog import LONGEST_GRADE, Catalog
from annotation.files.columns import (
    Layout,
    stated_targets,
)
from annotation.files.guessing import items, labels
from annotation.files.guessing.guess import Guess
from annotation.files.headers import normal
from annotation.files.options import ReadOptions
from annotation.files.tables import Table
from annotation.rubric.spec import StudySpec

_SIDES = headers.spellings({side: headers.RESPONSE_FIELDS[side] for side in ("response_a", "response_b")})


def lay_out(tables: Sequence[Table], spec: StudySpec, options: ReadOptions, catalog: Catalog) -> list[Layout]:
    """The stated mapping, completed from the headers. `catalog` has the stored items."""
    sharing = {model for entries in catalog.by_id.values() if len(entries) > 1 for model in entries}
    checks = {c.id for entries in catalog.by_id.values() for entry in entries.values() for c in entry.checks}
    wordy = {entry.key[1] for entry in catalog.entries() if entry.lengths[0] > LONGEST_GRADE}
    one = partial(
        _layout, spec=spec, options=options, models=() if options.model else sharing, checks=checks, wordy=wordy
    )
    unnamed = [one(replace(table, kind=None), alone=True) for table in tables]
    if catalog.by_id and not options.model:
        unnamed = [_about_stored(layout, catalog) for layout in unnamed]
    with_texts = [layout for layout in unnamed if layout.has_responses]
    given = any(
        table.kind == "responses" or (not table.kind and layout.has_responses)
        for table, layout in zip(tables, unnamed, strict=True)
    )

    def misnamed(table: Table, layout: Layout) -> bool:
        """People call their responses `Tasks and answers`, and their ratings `Ответы экспертов`."""
        if table.kind == "responses":
            return bool(layout.sources and layout.kind != "responses" and (catalog.by_id or with_texts))
        labeled = layout.sources or layout.names_source or options.states_source
        return layout.has_responses and not given and not (table.kind in ("ratings", "verdicts") and labeled)

    tables = [
        layout.table if misnamed(table, layout) else table
        for table, layout in zip(tables, unnamed, strict=True)
    ]
    alone = not any(table.kind in ("ratings", "verdicts") for table in tables)
    return [
        one(table, alone=alone) if table.kind else layout for table, layout in zip(tables, unnamed, strict=True)
    ]


def _about_stored(layout: Layout, catalog: Catalog) -> Layout:
    """A sheet that was rated blind has the texts of stored items, and not their models."""
    sides = {
        column: side
        for model, column in layout.models.items()
        if layout.spec.has_pairs
        and model not in catalog.models.spellings
        and (side := _SIDES.get(normal(column)))
    }
    blind = replace(layout, targets=layout.targets | sides)
    if blind.models or {"model", "model_a", "messages"} & blind.column_of.keys():
        return layout
    if not (blind.has_responses and blind.answered):
        return layout
    quoted = filter(None, (blind.texts_in(row) for _number, row in blind.table.rows))
    return replace(blind, quotes_stored=all(map(catalog.with_texts, quoted)))


def _layout(
    table: Table,
    *,
    spec: StudySpec,
    options: ReadOptions,
    alone: bool,
    models: Collection[str],
    checks: Collection[str],
    wordy: Collection[str],
) -> Layout:
    """`alone`: no other table holds answers.

    In the stored study, `models` share ids, and the `wordy` ones have responses longer than any grade.
    """
    stated = stated_targets(table, spec, options)
    guess = Guess(table, spec, stated, options.people)
    labels.a_column_per_check(guess, checks)
    labels.grades_under_models(guess, wordy)
    if table.kind == "samples" or (
        not table.kind and {"sample", "probability"} <= set(map(normal, table.columns))
    ):
        guess.by_name(headers.KEY_FIELDS | headers.SAMPLE_FIELDS)
    elif table.kind in ("ratings", "verdicts"):
        labels.label_fields(guess, stated_source=options.states_source)
        items.item_fields(guess)
        labels.a_column_per_source(guess)
    else:
        items.item_fields(guess)
        items.prompt_by_a_word(guess)
        items.stored_checks(guess, checks)
        if table.kind is None or (table.kind == "responses" and alone):
            labels.label_fields(guess, stated_source=options.states_source)
        items.a_column_per_model(guess)
    if table.kind != "tasks":
        labels.answers_per_model(guess, models)
    if table.kind is None:
        labels.people_with_no_answers(guess)
    items.id_from_task(guess)
    labels.stray_answers(guess)
    targets = {column: guess.targets.get(column, "") for column in table.columns}
    return Layout(table, targets, spec, guess.doubts)
