"""The Python API: a folder or DataFrames in, the report out. It opens no database and writes no file."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import django
import msgspec
import pandas as pd
from django.apps import apps
from django.conf import settings
from django.utils.translation import gettext as _
from msgspec import Struct
from msgspec.structs import asdict

from agreement.report.build import build_report
from agreement.report.schema import Report
from agreement.selection import Cut
from agreement.stats.results import Estimate
from agreement.tables import tabulate
from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.reading import read_study
from annotation.files.tables import Table
from annotation.rubric.spec import parse_spec
from blindbench.settings import RESOURCES

__all__ = ["InputError", "estimates", "report"]

Rows = pd.DataFrame | Iterable[Mapping[str, Any]]


def report(
    folder: str | os.PathLike[str] | None = None,
    *,
    responses: Rows | None = None,
    ratings: Rows | None = None,
    verdicts: Rows | None = None,
    samples: Rows | None = None,
    study: dict[str, Any] | None = None,
    options: dict[str, Any] | None = None,
    split: str = "",
    tag: str = "",
    model: str = "",
    sample: str = "",
) -> Report:
    """Report on a study folder, on tables with the columns of its files, or on both together.

    `study` is the contents of a `study.toml`, and `options` those of an import, such as
    `{"people": ["Anna"]}`. The last four arguments cut the report. Bad input raises `InputError`, and what
    was assumed about the input is printed to standard error.
    """
    # Messages and presets need Django's settings, though no apps and no database.
    if not settings.configured and "DJANGO_SETTINGS_MODULE" not in os.environ:
        settings.configure(USE_I18N=False, RESOURCES=RESOURCES)
    if not apps.ready:
        django.setup()
    given = {"responses": responses, "ratings": ratings, "verdicts": verdicts, "samples": samples}
    sources: list[Path | Table] = [] if folder is None else [Path(folder)]
    sources += [Table.of(name, _rows(name, rows)) for name, rows in given.items() if rows is not None]
    spec = None if study is None else parse_spec(study, source="study")
    try:
        stated = msgspec.convert(options or {}, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"options: {error}") from None
    data = read_study(sources, stated, spec=spec, notify=partial(print, file=sys.stderr))
    return build_report(tabulate(data), Cut(split=split, tag=tag, model=model, sample=sample))


def estimates(report: Report) -> pd.DataFrame:
    """Every estimate, a row each: its `criterion`, `section`, `name` and `figure`, and then its fields."""
    rows = [
        {"criterion": key, "section": section, "name": name, "figure": ".".join(figure), **asdict(estimate)}
        for key, criterion in report.criteria.items()
        for section, parts in (
            ("raters", {"": criterion.raters, **criterion.raters.each}),
            ("raters", {" | ".join(pair.raters): pair for pair in criterion.raters.pairs}),
            ("judges", criterion.judges),
            ("judge_families", criterion.judge_families),
            ("judge_pairs", {" | ".join(pair.judges): pair for pair in criterion.judge_pairs}),
            ("models", criterion.models),
        )
        for name, part in parts.items()
        for figure, estimate in _figures(part)
        if figure[0] != "each"
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(["value", "low", "high", "se"], float))


def _rows(table: str, rows: Rows) -> Iterable[Mapping[Any, Any]]:
    if not isinstance(rows, pd.DataFrame):
        return rows
    if rows.columns.has_duplicates:
        problem = _("%(file)s has two columns named “%(column)s”. Rename or remove one.")
        raise InputError(problem % {"file": table, "column": rows.columns[rows.columns.duplicated()][0]})
    # `id` is often the index. Nullable columns hold pd.NA, which is neither None nor NaN.
    named = rows.reset_index([name for name in rows.index.names if name and name not in rows.columns])
    return named.astype(object).where(named.notna(), None).to_dict("records")


def _figures(part: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Estimate]]:
    if isinstance(part, Estimate):
        yield path, part
    elif isinstance(part, Struct | dict):
        for name, child in (part if isinstance(part, dict) else asdict(part)).items():
            yield from _figures(child, (*path, name))
