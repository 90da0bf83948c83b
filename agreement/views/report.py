"""The report, its files, and the items behind each of its figures."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from agreement.keeping import kept
from agreement.rendering.cases import case_section, cases_of
from agreement.rendering.document import Link
from agreement.rendering.filters import filter_words
from agreement.rendering.html import Href, blocks_html, document_html
from agreement.reports import CUTS, FORMS, Behind, find_behind, given, item_ids, study_file, study_report
from agreement.validations import validations_of
from agreement.views.responses import attachment
from annotation import audit
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from judging.loading import load_study

if TYPE_CHECKING:
    from agreement.report.schema import Report

PAGE = 10


def cut_of(request: HttpRequest) -> dict[str, str]:
    return given({name: request.GET.get(name, "") for name in CUTS})


def links(study: Study, cut: Mapping[str, str]) -> Callable[[Link], str]:
    """A link names another `page`, or else the filters of a figure within this cut."""
    path = cache(lambda name: reverse(name, args=[study.slug]))

    def href(link: Link) -> str:
        query = dict(link)
        page = query.pop("page", "report-items")
        if page == "validation":
            return reverse(page, args=[study.slug, query["number"]])
        if page in ("leaderboard", "items"):
            query = dict(cut) | query
        if page == "report-items":
            tag = {"tag": query.pop("tag")} if "tag" in query else {}
            query = dict(cut) | tag | {f"f-{name}": value for name, value in query.items()}
        return f"{path(page)}?{urlencode(query)}" if query else path(page)

    return href


def refused(request: HttpRequest, study: Study, error: InputError) -> HttpResponse:
    return render(request, "report/waiting.html", {"study": study, "problems": error.problems}, status=400)


def cut_controls(report: "Report") -> list[tuple[str, str, list[str], str]]:
    """Each control's name, title, choices and choice."""
    cut, cuts = report.cut, report.cuts
    controls = [
        ("sample", _("Sample"), cuts.samples, cut.sample),
        ("split", _("Split"), cuts.splits, cut.split),
        ("tag", _("Tag"), cuts.tags, cut.tag),
        ("model", _("Model"), cuts.models, cut.model),
    ]
    return [control for control in controls if control[2]]


def show_report(
    request: HttpRequest, study: Study, template: str, worded: Callable[["Report", Href], dict[str, Any]]
) -> HttpResponse:
    """A page of the kept report, for the part that is asked for. `worded` is called once there is one."""
    cut = cut_of(request)
    try:
        result = study_report(study, **cut)
    except InputError as error:
        return refused(request, study, error)
    context = worded(result.value, links(study, cut)) if result.value else {}
    return render(request, template, {"study": study, "kept": result, "cut": cut} | context)


@require_safe
@researcher_required
def report_page(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.rendering.outline import outline
    from agreement.rendering.record import with_records

    def worded(report: "Report", href: Href) -> dict[str, Any]:
        document = with_records(outline(report, study.spec), report, validations_of(study))
        return {"document": document, "body": document_html(document, href), "controls": cut_controls(report)}

    return show_report(request, study, "report/report.html", worded)


@require_safe
@researcher_required
def report_file(request: HttpRequest, study: Study) -> HttpResponse:
    form, full, cut = request.GET.get("form", "html"), "full" in request.GET, cut_of(request)
    if form not in FORMS:
        raise Http404
    try:
        result = study_file(study, form, full=full, **cut)
    except InputError as error:
        return refused(request, study, error)
    if result.value is None or result.building or result.problems:
        return render(
            request, "report/waiting.html", {"study": study, "kept": result, "problems": result.problems}
        )
    audit.record("exported_report", study=study, user=user_of(request), form=form, full=full)
    return attachment(result.value, f"{study.slug}-report{'-full' * full}", form)


@require_safe
@researcher_required
def items_page(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.rendering.outline import cut_words
    from agreement.report.drill import Cell

    cut, spec = cut_of(request), study.spec
    cell = {name: request.GET[f"f-{name}"] for name in Cell.__struct_fields__ if f"f-{name}" in request.GET}
    try:
        criterion = spec.criterion(cell.setdefault("criterion", spec.criteria[0].key))
        result = kept(study, find_behind, Behind, cell=cell, cut=cut)
    except InputError as error:
        return refused(request, study, error)
    context: dict[str, Any] = {"study": study, "kept": result, "criterion": criterion, "cut": urlencode(cut)}
    context["filters"] = [*filter_words(criterion, cell), *([cut_words(**cut, sealed=False)] if cut else [])]
    if behind := result.value:
        page = Paginator(behind.listed, PAGE).get_page(request.GET.get("page"))
        ids = item_ids(study, [key for key, _fields in page])
        cases = cases_of(load_study(study, texts=True, only=list(ids.values())), ids)
        sections = [
            case_section(spec, cases[key], criterion.key, fields, behind.judges, link={"id": str(ids[key])})
            for key, fields in page
            if key in cases
        ]
        body = blocks_html(sections, lambda link: reverse("item", args=[study.slug, link["id"]]))
        context |= {"behind": behind, "page": page, "body": body}
    return render(request, "report/items.html", context)
