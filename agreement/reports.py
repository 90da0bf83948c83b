"""A stored study's report, its files, and the items behind its figures.

The statistics are imported on first use, since the URL configuration imports this.
"""

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from django.utils import translation
from msgspec import Struct

from agreement.keeping import Kept, kept
from agreement.models import Outcome
from annotation.models import Item, Study
from annotation.records import ItemKey, StudyData
from judging.loading import load_study

if TYPE_CHECKING:
    from agreement.report.schema import Report
    from agreement.tables import Tables

CUTS = ("split", "tag", "model", "sample")
# A file's extension -> its media type.
FORMS = {
    "html": "text/html; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "md": "text/markdown; charset=utf-8",
    "json": "application/json",
}
# Items that are listed behind one figure.
LISTED = 1000


def tables_of(study: Study) -> "Tables":
    """A judge that a validation found to have drifted counts by its later repeats, where it has any."""
    from agreement.tables import tabulate

    tables = tabulate(load_study(study))
    outcomes = Outcome.objects.filter(validation__study=study, drift__fresh=True).exclude(decision="adopt")
    since = outcomes.order_by("at").values_list("validation__judge", "validation__version", "first_repeat")
    return tables.since({(name, version): repeat for name, version, repeat in since})


def item_ids(study: Study, keys: Collection[ItemKey]) -> dict[ItemKey, int]:
    rows = Item.objects.of(study).filter(source_id__in={source_id for source_id, _model in keys})
    found = {(source_id, model): pk for source_id, model, pk in rows.values_list("source_id", "model", "pk")}
    return {key: found[key] for key in keys if key in found}


def texts_of(study: Study, keys: Collection[ItemKey]) -> StudyData:
    return load_study(study, texts=True, only=list(item_ids(study, keys).values()))


def given(cut: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in cut.items() if value}


def build_study_report(study: Study, **cut: str) -> "Report":
    from agreement.report.build import build_report
    from agreement.selection import Cut

    return build_report(tables_of(study), Cut(**cut))


def study_report(study: Study, **cut: str) -> "Kept[Report]":
    """The report of the whole study, or of the part that `CUTS` name. It has raters' names."""
    from agreement.report.schema import Report

    return kept(study, build_study_report, Report, **given(cut))


def build_file(study: Study, *, form: str, full: bool, language: str, decided: int, **cut: str) -> bytes:
    """`decided` counts the validations, so that a file from before the latest is not kept."""
    from agreement.report.build import build_report
    from agreement.selection import Cut
    from agreement.writing import appendix_of, write_report

    tables = tables_of(study)
    report = build_report(tables, Cut(**cut))
    appendix = appendix_of(report, tables, partial(texts_of, study)) if full else None
    with translation.override(language):
        return write_report(report, study.spec, form, appendix, study)


def study_file(study: Study, form: str, *, full: bool = False, **cut: str) -> Kept[bytes]:
    """The report in one of `FORMS`. A file cannot say that it is stale, so wait while it is `building`."""
    language, decided = translation.get_language(), study.validations.exclude(outcome=None).count()
    return kept(
        study, build_file, bytes, form=form, full=full, language=language, decided=decided, **given(cut)
    )


class Behind(Struct):
    """The first `LISTED` items behind a figure, each with its matching answers; and how many there are."""

    listed: list[tuple[ItemKey, tuple[str, ...]]]
    items: int
    units: int
    # The judges that the figure is about. Empty if it is about none.
    judges: list[str]


def find_behind(study: Study, *, cell: dict[str, str], cut: dict[str, str]) -> Behind:
    from agreement.report.drill import Cell, items_behind
    from agreement.selection import Cut

    tables, filters = tables_of(study), Cell(**cell)
    found = items_behind(tables, Cut(**cut), filters)
    judges = [judge.label for judge in tables.judges if filters.judge_family == judge.family != ""]
    judges += filter(None, (filters.judge, filters.other_judge))
    return Behind(found[:LISTED], len(found), sum(len(fields) for _key, fields in found), judges)
