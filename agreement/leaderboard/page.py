"""The leaderboard's page. It shows the kept report, so its figures are the report's."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from agreement.rendering.html import Href, blocks_html
from agreement.validations import validations_of
from agreement.views.report import cut_controls, show_report
from annotation.models import Study
from annotation.policy import researcher_required
from judging.field_match import matches_fields


@require_safe
@researcher_required
def leaderboard(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.leaderboard.section import board_sections, participation_section
    from agreement.rendering.outline import caveats, scope
    from agreement.rendering.record import behind_scores, on_record
    from agreement.report.schema import Report

    def worded(report: Report, href: Href) -> dict[str, Any]:
        boards, records = board_sections(report, study.spec), on_record(report, validations_of(study))
        sections = (
            [*boards, participation_section(report.leaderboard, study.spec)] if report.counts.items else []
        )
        return {
            "report": report,
            "controls": [control for control in cut_controls(report) if control[0] != "model"],
            "scope": scope(report),
            "caveats": blocks_html([*caveats(report, study.spec), *behind_scores(report, records)], href),
            "boards": boards,
            "body": blocks_html(sections, href),
            "matches_fields": matches_fields(study.spec),
        }

    return show_report(request, study, "leaderboard/leaderboard.html", worded)
