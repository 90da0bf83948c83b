"""A worded report, in blocks that every format can write. All text is plain: the writers escape it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from django.utils.translation import gettext as _

from agreement.stats.results import Estimate

Tone = Literal["", "good", "bad", "warn", "quiet"]
# How a number is shown: 0.423, 42.3%, 3.42, 1,200; or as a difference: +0.423, +4.2 pp, +0.42.
Unit = Literal["coefficient", "share", "points", "count", "coefficient_gap", "share_gap", "points_gap"]
# The query that leads to the items behind a figure.
Link = dict[str, str]


@dataclass(frozen=True)
class Cell:
    """Text, or a figure made by `numbers.figure`. `note` is set under it, and `shade` runs from −1 to 1."""

    text: str = ""
    note: str = ""
    estimate: Estimate | None = None
    unit: Unit = "coefficient"
    link: Link | None = None
    tone: Tone = ""
    shade: float = 0
    # Set off from its neighbors, as a judge family's own models are.
    marked: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


@dataclass(frozen=True)
class Point:
    """A row of a chart: a dot with its interval, a level to compare it with, and a bar to clear."""

    value: float | None
    low: float | None = None
    high: float | None = None
    level: float | None = None
    bar: float | None = None
    tone: Tone = ""


@dataclass(frozen=True)
class Chart:
    """Drawn beside a table's first column, a point for each row. `legend` names the dot, level and bar."""

    points: list[Point]
    unit: Unit
    legend: tuple[str, ...] = ()
    # Values that the axis takes in, whatever the points.
    span: tuple[float, ...] = (0, 1)
    # Follows the table's note, in the formats that draw the chart.
    note: str = ""


@dataclass(frozen=True)
class Table:
    """The first cell of a row names it. A `matrix` is compact, and stands beside other matrices."""

    title: str
    head: list[str]
    rows: list[list[Cell]]
    note: str = ""
    chart: Chart | None = None
    matrix: bool = False
    # Printed in the terminal's summary too.
    summary: bool = False
    # What the terminal prints under it in place of the note: the words without which it would mislead.
    gist: str = ""


@dataclass(frozen=True)
class Text:
    """A paragraph; with a tone, a notice. `action` is the words that carry the link."""

    text: str
    tone: Tone = ""
    link: Link | None = None
    action: str = ""
    summary: bool = False
    # The action is worth reading even where it cannot be followed.
    informs: bool = False

    def onward(self, *, linked: bool = False) -> str:
        return self.action if self.informs or (linked and self.link) else ""

    def __str__(self) -> str:
        return f"{self.text} {self.action}." if self.onward() else self.text


@dataclass(frozen=True)
class Quote:
    """A study's own text, line breaks and all."""

    title: str
    text: str


@dataclass(frozen=True)
class Section:
    """A `folded` one is closed on screen until it is opened."""

    title: str
    blocks: list["Block"]
    anchor: str = ""
    folded: bool = False

    def walk(self) -> Iterator["Block"]:
        """Every block inside, in reading order."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()


Block = Table | Text | Quote | Section


@dataclass(frozen=True)
class Card:
    """One judge: the decision, the reason and the next step, then the decision on each criterion."""

    judge: str
    about: str
    decision: Cell
    reason: str
    step: Text
    criteria: list[tuple[str, Cell]]
    warnings: list[str]
    # Its latest validation.
    record: Text | None = None

    def sentences(self) -> list[str]:
        step = _("Next step") + f": {self.step}"
        return [self.reason, *self.warnings, step, *[str(self.record)] * bool(self.record)]


@dataclass(frozen=True)
class Document:
    title: str
    # What the figures are about, in one line.
    scope: str
    headline: str
    # Whether the decisions are provisional or on record.
    standing: str
    caveats: list[Text]
    cards: list[Card]
    sections: list[Section] = field(default_factory=list)
