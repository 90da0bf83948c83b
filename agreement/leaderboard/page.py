"""The leaderboard's page. It shows the kept report, so its figures are the report's."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agreement.rendering.document import Link
from agreement.rendering.html import blocks_html
from agreement.reports import study_report
from agreement.validations import validations_of
from agreement.views.report import cut_controls, cut_of, links, refused
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required
from judging.field_match import matches_fields


@require_safe
@researcher_required
def leaderboard(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.leaderboard.section import board_sections, participation_section
    from agreement.rendering.outline import caveats, scope
    from agreement.rendering.record import behind_scores, on_record

    cut = cut_of(request)
    try:
        result = study_report(study, **cut)
    except InputError as error:
        return refused(request, study, error)
    context: dict[str, Any] = {"study": study, "kept": result, "cut": cut}
    if report := result.value:
        link, boards = links(study, cut), board_sections(report, study.spec)

        def href(target: Link) -> str:
            """A tag's leaderboard stays within this cut."""
            return link(cut | target if target.get("page") == "leaderboard" else target)

        sections = [*boards, participation_section(report.leaderboard)] if report.counts.items else []
        records = on_record(report, validations_of(study))
        context |= {
            "report": report,
            "controls": [control for control in cut_controls(report) if control[0] != "model"],
            "scope": scope(report),
            "caveats": blocks_html([*caveats(report), *behind_scores(report, records)], href),
            "boards": boards,
            "body": blocks_html(sections, href),
            "matches_fields": matches_fields(study.spec),
        }
    return render(request, "leaderboard/leaderboard.html", context)
