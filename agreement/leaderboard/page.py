"""The leaderboard's page. It shows the kept report, so its figures are the report's."""

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from agreement.rendering.document import Link, Text
from agreement.rendering.html import blocks_html
from agreement.reports import study_report
from agreement.validations import validations_of
from agreement.views.report import cut_controls, cut_of, links, refused
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required
from judging.field_match import matches_fields

if TYPE_CHECKING:
    from agreement.report.schema import Report


def on_record(study: Study, report: "Report") -> list[Text]:
    """The latest recorded decision on each judge behind a score. It may differ from the provisional one."""
    from agreement.rendering.decisions import DECISIONS

    decided = [v for v in reversed(validations_of(study)) if hasattr(v, "outcome")]
    latest = {(v.judge, v.version): v.outcome.decision for v in decided}
    used = {board.judge for board in report.leaderboard.boards.values()}
    return [
        Text(
            _("The decision on record for %(judge)s: %(decision)s.")
            % {"judge": label, "decision": DECISIONS[decision]},
            "good" if decision == "adopt" else "warn",
            {"page": "validations"},
            _("Validations"),
        )
        for label, judge in report.judges.items()
        if label in used and (decision := latest.get((judge.name, judge.version)))
    ]


@require_safe
@researcher_required
def leaderboard(request: HttpRequest, study: Study) -> HttpResponse:
    from agreement.leaderboard.section import board_sections, participation_section
    from agreement.rendering.outline import caveats, scope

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
        context |= {
            "report": report,
            "controls": [control for control in cut_controls(report) if control[0] != "model"],
            "scope": scope(report),
            "caveats": blocks_html([*caveats(report), *on_record(study, report)], href),
            "boards": boards,
            "body": blocks_html(sections, href),
            "matches_fields": matches_fields(study.spec),
        }
    return render(request, "leaderboard/leaderboard.html", context)
