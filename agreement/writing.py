"""A report as a file. Files get passed around, so only a full one has texts, notes or raters' names."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from django.utils.translation import gettext as _
from msgspec.structs import asdict

from agreement.leaderboard.fields import stored_field_report
from agreement.leaderboard.fields_section import field_sections
from agreement.models import Outcome
from agreement.rendering.cases import Case, case_section, cases_of
from agreement.rendering.document import Block, Document, Section, Text
from agreement.rendering.html import write_html
from agreement.rendering.judges import by_answer_section
from agreement.rendering.markdown import write_markdown
from agreement.rendering.outline import outline
from agreement.rendering.record import record_document, with_records
from agreement.rendering.topic import topics_of
from agreement.report.drill import Cell, items_behind
from agreement.report.schema import Report, write_json
from agreement.tables import Tables
from agreement.validations import as_json, validations_of
from annotation.models import Study
from annotation.records import ItemKey, StudyData
from annotation.rubric.spec import StudySpec
from judging.field_match import matches_fields
from judging.field_match_runs import latest_judge

# Gives a study with the texts of at least these items.
Texts = Callable[[Collection[ItemKey]], StudyData]
DISPUTED_ITEMS = 10
ITEMS_PER_JUDGE = 3


@dataclass(frozen=True)
class Appendix:
    """The items worth reading: by criterion, each with the answers that make it so."""

    picked: dict[str, dict[ItemKey, tuple[str, ...]]]
    cases: dict[ItemKey, Case]


def appendix_of(report: Report, tables: Tables, texts: Texts) -> Appendix:
    picked: dict[str, dict[ItemKey, tuple[str, ...]]] = {}
    for key in report.criteria:
        cells = [(Cell(criterion=key, only="split"), DISPUTED_ITEMS)]
        cells += [
            (Cell(criterion=key, judge=judge, only="differs"), ITEMS_PER_JUDGE) for judge in report.judges
        ]
        picked[key] = {}
        for cell, most in cells:
            for item, fields in items_behind(tables, report.cut, cell)[:most]:
                picked[key][item] = (*picked[key].get(item, ()), *fields)
    keys = {item for items in picked.values() for item in items}
    return Appendix(picked, cases_of(texts(keys), keys))


def appendix_section(appendix: Appendix, spec: StudySpec) -> Section:
    blocks: list[Block] = [
        Text(_("The items on which the raters differ most, then those where each judge is furthest from them."))
    ]
    for key, items in appendix.picked.items():
        cases: list[Block] = [case_section(spec, appendix.cases[item], key, items[item]) for item in items]
        blocks += [Section(spec.criterion(key).name, cases, folded=True)] if cases else []
    return Section(_("Items to read"), blocks, "cases")


def write_document(document: Document, form: str) -> bytes:
    if form == "xlsx":
        from agreement.rendering.workbook import write_workbook

        return write_workbook(document)
    return {"html": write_html, "md": write_markdown}[form](document)


def without_origins(case: Case) -> dict[str, Any]:
    plain = msgspec.to_builtins(case)
    for record in (plain["item"], *plain["ratings"], *plain["verdicts"]):
        del record["origin"]
    return plain


def whole_document(report: Report, spec: StudySpec, study: Study | None, *, full: bool) -> Document:
    """With the leaderboard. A stored `study` adds its validations, and its matched fields' figures."""
    document = outline(report, spec, leaderboard=True)
    if study is None:
        return document
    if matches_fields(spec) and latest_judge(study):
        _accuracy, *fields = field_sections(stored_field_report(study, **asdict(report.cut)), spec, full=full)
        document = replace(document, sections=document.sections + fields)
    return with_records(document, report, validations_of(study))


def write_report(
    report: Report,
    spec: StudySpec,
    form: str,
    appendix: Appendix | None = None,
    study: Study | None = None,
) -> bytes:
    """`form` is one of `reports.FORMS`. With an appendix, the report is a full one."""
    if form == "json":
        if appendix is None:
            return report.pseudonymized().to_json()
        items = [without_origins(appendix.cases[key]) for key in sorted(appendix.cases)]
        return write_json(msgspec.to_builtins(report) | {"items": items})
    shown = report if appendix else report.pseudonymized(_("Rater {}"))
    document = whole_document(shown, spec, study, full=appendix is not None)
    sections = list(document.sections)
    if form == "xlsx":
        sections += by_answer_section(topics_of(report, spec))
    if appendix and appendix.cases:
        sections.append(appendix_section(appendix, spec))
    return write_document(replace(document, sections=sections), form)


def write_record(outcome: Outcome, form: str) -> bytes:
    if form == "json":
        return write_json(as_json(outcome.validation))
    return write_document(record_document(outcome), form)
