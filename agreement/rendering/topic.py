"""One criterion's part of a report, with the rubric's words for it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from agreement.rendering.document import Cell, Link, Unit
from agreement.rendering.numbers import exact, number
from agreement.report.schema import CriterionReport, Report
from annotation.rubric.kinds import Checklist, Criterion, Scale
from annotation.rubric.spec import StudySpec


@dataclass(frozen=True)
class Topic:
    report: Report
    criterion: Criterion
    figures: CriterionReport

    @property
    def name(self) -> str:
        return self.criterion.name

    @property
    def labels(self) -> list[str]:
        return [self.criterion.label(option) for option in self.figures.options]

    @property
    def critical(self) -> str:
        return "" if self.figures.critical is None else self.criterion.label(self.figures.critical)

    @property
    def by_check(self) -> bool:
        return isinstance(self.criterion, Checklist)

    @property
    def units(self) -> str:
        """The heading of a column that counts what was rated."""
        return _("Checks") if self.by_check else _("Items")

    @property
    def score_unit(self) -> Unit:
        return "points" if isinstance(self.criterion, Scale) else "share"

    @property
    def gap_unit(self) -> Unit:
        return "points_gap" if isinstance(self.criterion, Scale) else "share_gap"

    def judge_cell(self, label: str) -> Cell:
        judge = self.report.judges[label]
        return Cell(label, _("panel")) if judge.panel else named(label, judge.family)

    def link(self, **filters: object) -> Link:
        return {"criterion": self.criterion.key} | {name: str(value) for name, value in filters.items()}


def topics_of(report: Report, spec: StudySpec) -> list[Topic]:
    return [Topic(report, spec.criterion(key), figures) for key, figures in report.criteria.items()]


def rater_count(report: Report) -> int:
    """Those whose ratings count in this part of the study. `report.raters` is of the whole."""
    return len({name for figures in report.criteria.values() for name in figures.raters.each})


def scale_words(scale: Criterion) -> str:
    """What the points stand for, where the answers are words."""
    pairs = list(zip(scale.points or (), scale.options, strict=True))
    if all(point == option for point, option in pairs):
        return ""
    return " ({})".format("; ".join(f"{exact(point)} = {scale.label(option)}" for point, option in pairs))


def family_name(family: str | None) -> str:
    return family or _("family unknown")


def failures(model: str, n: int) -> Cell:
    """A failed generation has no labels to show, so it leads to the list of items."""
    return number(n, link={"page": "items", "model": model, "state": "failed"})


def named(name: str, family: str | None) -> Cell:
    return Cell(name, family_name(family))
