"""A stored study's report. NumPy is imported on first use, since the URL configuration imports this."""

from typing import TYPE_CHECKING

from agreement.keeping import Kept, kept
from annotation.models import Study
from judging.loading import load_study

if TYPE_CHECKING:
    from agreement.report.schema import Report

CUTS = ("split", "tag", "model", "sample")


def build_study_report(study: Study, **cut: str) -> "Report":
    from agreement.report.build import build_report
    from agreement.selection import Cut
    from agreement.tables import tabulate

    return build_report(tabulate(load_study(study)), Cut(**cut))


def study_report(study: Study, **cut: str) -> "Kept[Report]":
    """The kept report of the whole study, or of the part that `CUTS` name. It has raters' names."""
    from agreement.report.schema import Report

    return kept(study, build_study_report, Report, **{name: value for name, value in cut.items() if value})
