"""The column mapping as a person sees it: each column, its first cells, and what it may hold."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.errors import InputError
from annotation.files.columns import LABEL_FIELDS, RESPONSE_TEXTS, in_words
from annotation.files.headers import TITLES
from annotation.files.options import EACH, ReadOptions
from annotation.files.preview import ColumnPreview, Preview, targets_for
from annotation.rubric.spec import StudySpec

# Further columns go by their names.
SHOWN_COLUMNS = 300
ENCODINGS = {"utf-8": "UTF-8", "cp1251": "Windows-1251", "cp1252": "Windows-1252", "utf-16": "UTF-16"}
GROUPS = {
    "item": gettext_lazy("The item"),
    "answer": gettext_lazy("Answers to the rubric"),
    "wide": gettext_lazy("The column is named for a model, a rater or a judge"),
    "rating": gettext_lazy("A rating"),
    "verdict": gettext_lazy("A verdict"),
    "sample": gettext_lazy("A sample"),
}


def choices(spec: StudySpec, column: ColumnPreview, chosen: str) -> Iterator[tuple[Any, list[tuple[str, str]]]]:
    offered, seen = targets_for(spec, column.name, column.whose), {""}
    for group, label in GROUPS.items():
        targets = [t for t in offered[group] if t not in seen and (t in TITLES or group in ("answer", "wide"))]
        seen.update(targets)
        yield label, [(target, in_words(target, spec)) for target in targets]
    if chosen not in seen:
        yield _("Suggested"), [(chosen, in_words(chosen, spec))]


def shown_columns(preview: Preview) -> list[ColumnPreview]:
    return preview.columns[:SHOWN_COLUMNS]


def tables_of(preview: Preview, options: ReadOptions) -> list[dict[str, Any]]:
    """Each table with its rows of the form. A choice that the reader refused is still shown as made."""
    numbers = {column.key: number for number, column in enumerate(shown_columns(preview))}
    tables = []
    for table in preview.tables + preview.skipped:
        rows = []
        for column in (column for column in table.columns if column.key in numbers):
            chosen = options.columns.get(column.key, column.target)
            groups = list(choices(preview.spec, column, chosen))
            rows.append(
                {
                    "column": column,
                    "input": f"column{numbers[column.key]}",
                    "chosen": chosen,
                    "groups": groups,
                    "cells": list(zip(column.values, column.checks, strict=True)),
                }
            )
        tables.append({"table": table, "rows": rows, "skipped": table in preview.skipped})
    return tables


def holds_only_tasks(preview: Preview) -> bool:
    """No column is read as a response, a model or a label."""
    others = {*RESPONSE_TEXTS, *LABEL_FIELDS, "model", *(criterion.key for criterion in preview.spec.criteria)}
    fields = {column.target.partition("@")[0] for table in preview.tables for column in table.columns}
    return any(table.row_count for table in preview.tables) and fields.isdisjoint(others - {"checklist"})


def posted_options(fields: Mapping[str, Any], preview: Preview | None, before: ReadOptions) -> ReadOptions:
    """Every column is read as the form showed it. Another encoding renames the columns, so they start anew."""
    given = {name: fields[name].replace("\0", "").strip() for name in fields}
    encoding, source, name = (given.get(field, "") for field in ("encoding", "source", "source_name"))
    if encoding and encoding not in ENCODINGS:
        raise InputError(_("The form arrived damaged. Open the page again."))
    if not name and preview and len(preview.tables) > 1:
        name = EACH
    columns = shown_columns(preview) if preview and encoding == before.encoding else []
    return ReadOptions(
        columns={c.key: given[f"column{n}"] for n, c in enumerate(columns) if f"column{n}" in given},
        encoding=encoding,
        model=given.get("model", ""),
        rater=name if source == "rater" else "",
        judge=name if source == "judge" else "",
        final=source == "final",
        correct="correct" in given,
    )
