"""A chart's rows as SVG. Positions are percentages and colors are classes, so it stretches, prints and
follows the dark theme, with no inline style."""

import math

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agreement.rendering.document import Chart, Point
from agreement.rendering.numbers import exact, stated


class Axis:
    """Round ticks around the chart's span and its dots. A wider interval is cut off at the edge."""

    def __init__(self, chart: Chart) -> None:
        self.percent = chart.unit.startswith("share")
        self.bounded = chart.unit == "share"
        values = [*chart.span, *(v for p in chart.points for v in (p.value, p.level, p.bar) if v is not None)]
        least = (max(values) - min(values) or 1) / 6
        power = 10 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        first, last = math.floor(min(values) / step + 1e-9), math.ceil(max(values) / step - 1e-9)
        self.ticks = [round(place * step, 9) for place in range(first, max(last, first + 1) + 1)]

    def x(self, value: float) -> str:
        value = min(max(value, 0), 1) if self.bounded else value
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{min(max(5 + 90 * share, 0), 100):.2f}%"

    def label(self, tick: float) -> str:
        return stated(tick) if self.percent else exact(tick)

    def heading(self) -> SafeString:
        labels = format_html_join(
            "", '<text x="{}" y="12">{}</text>', ((self.x(t), self.label(t)) for t in self.ticks)
        )
        return format_html('<svg class="axis" aria-hidden="true">{}</svg>', labels)

    def row(self, point: Point) -> SafeString:
        upright = [("tick", tick) for tick in self.ticks] + [("bar", point.bar), ("level", point.level)]
        marks = format_html_join(
            "",
            '<line class="{0}" x1="{1}" x2="{1}" y1="0" y2="100%"/>',
            ((name, self.x(value)) for name, value in upright if value is not None),
        )
        if point.low is not None and point.high is not None:
            ends = self.x(point.low), self.x(point.high)
            marks += format_html('<line class="range" x1="{}" x2="{}" y1="50%" y2="50%"/>', *ends)
        if point.value is not None:
            marks += format_html('<circle cx="{}" cy="50%" r="4.5"/>', self.x(point.value))
        return format_html('<svg class="plot {}" aria-hidden="true">{}</svg>', point.tone, marks)
