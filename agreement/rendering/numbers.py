"""Figures as text in the reader's language, and the reasons why one is missing."""

from dataclasses import replace

from django.utils.formats import get_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agreement.rendering.document import Cell, Link, Unit
from agreement.stats.results import Estimate

NOTHING = "—"
DECIMALS = {"coefficient": 3, "share": 1, "points": 2, "count": 1}
REASONS = {
    "no_ratings": gettext_lazy("nothing is rated"),
    "no_overlap": gettext_lazy("no items in common"),
    "no_verdicts": gettext_lazy("no usable verdicts"),
    "few_verdicts": gettext_lazy("run the judge on the unrated items"),
    "few_generations": gettext_lazy("too few scored generations"),
    "no_variation": gettext_lazy("all answers are the same"),
    "one_reference": gettext_lazy("only one answer to compare with"),
    "no_majority": gettext_lazy("no majority to compare with"),
    "needs_three_raters": gettext_lazy("needs three raters"),
    "no_cases": gettext_lazy("no such cases"),
    "no_scores": gettext_lazy("the answers are not scores"),
    "no_judge": gettext_lazy("no judge"),
    "no_lengths": gettext_lazy("lengths are unknown or nearly equal"),
    "one_order": gettext_lazy("shown in one order only"),
    "unknown_selection": gettext_lazy("the selection is unknown"),
    "too_few_clusters": gettext_lazy("too few independent tasks"),
    "too_few_items": gettext_lazy("too few items"),
    "unknown_family": gettext_lazy("the judge’s family is unknown"),
    "no_own_responses": gettext_lazy("no own-family responses"),
    "unknown_models": gettext_lazy("some models’ families are unknown, and could be the judge’s"),
    "one_model": gettext_lazy("both responses of every pair are one model’s"),
    "no_shared_tasks": gettext_lazy("no task has responses of its family and of another, rated and judged"),
    "constant_judge": gettext_lazy("the judge gives one answer on all the responses that the test can use"),
    "constant_outcome": gettext_lazy(
        "the judge gives its family one result in all the pairs that the test can use"
    ),
    "no_peers": gettext_lazy("no judge of another known family"),
    "weak_reference": gettext_lazy("the scores to compare with are too uniform or too noisy"),
    "no_spread": gettext_lazy("no spread between tasks"),
    "one_cluster_decides": gettext_lazy("it hangs on one task or scenario"),
}


def why(reason: str | None) -> str:
    return str(REASONS[reason]) if reason else ""


def show(value: float | None, unit: Unit = "coefficient", *, suffix: bool = True) -> str:
    """Rounding never turns a share into all or none, nor a coefficient into a perfect one.

    A sign may decide, so a signed figure gets the digits that it takes not to be zero.
    """
    if value is None:
        return NOTHING
    base, _sep, gap = unit.partition("_")
    whole, decimals = (100 if base == "share" else 1), DECIMALS[base]
    size, sign = round(abs(value) * whole, decimals), ""
    if not gap and base in ("share", "coefficient") and size == whole and 0 < value < 1 - 1e-9:
        size, sign = whole - 10**-decimals, ">"
    elif unit == "share" and size == 0 and value > 1e-9:
        size, sign = 10**-decimals, "<"
    elif abs(value) > 1e-9 and (gap or value < 0):
        sign = "−" if value < 0 else "+"
        while not size:
            decimals += 1
            size = round(abs(value) * whole, decimals)
    text = f"{size:,.{decimals}f}"
    if unit == "count" or (unit == "share" and size in (0, 100)):
        text = text.removesuffix(".0")
    marks = {ord(","): get_format("THOUSAND_SEPARATOR"), ord("."): get_format("DECIMAL_SEPARATOR")}
    text = sign + text.translate(marks)
    if base != "share" or not suffix:
        return text
    # Translators: percentage points.
    return text + "\u00a0" + _("pp") if gap else f"{text}%"


def short_of(value: float | None, least: float, unit: Unit = "coefficient") -> str:
    """A figure that misses a threshold. Rounding never makes it seem to reach it."""
    text = show(value, unit)
    return f"<{text}" if text == show(least, unit) else text


def exact(value: float) -> str:
    """A setting or a round number, with the digits that it has: 0.875."""
    return f"{value:g}".replace(".", get_format("DECIMAL_SEPARATOR")).replace("-", "−")


def stated(share: float) -> str:
    return f"{exact(share * 100)}%"


def count(value: float) -> str:
    return show(value, "count")


def interval(estimate: Estimate, unit: Unit = "coefficient") -> str:
    """The bounds, or why there are none."""
    if estimate.low is None:
        return why(estimate.reason)
    ends = {"low": show(estimate.low, unit, suffix=False), "high": show(estimate.high, unit, suffix=False)}
    return (_("%(low)s to %(high)s, rough") if estimate.rough else _("%(low)s to %(high)s")) % ends


def inline(estimate: Estimate, unit: Unit = "coefficient") -> str:
    """A figure as it stands in a sentence."""
    if estimate.value is None:
        return _("undefined (%(why)s)") % {"why": why(estimate.reason)}
    words = {"value": show(estimate.value, unit), "interval": interval(estimate, unit)}
    if estimate.low is None:
        return _("%(value)s (no interval: %(interval)s)") % words
    return _("%(value)s (95%% interval %(interval)s)") % words


def figure(estimate: Estimate | None, unit: Unit = "coefficient", link: Link | None = None) -> Cell:
    if estimate is None:
        return Cell(NOTHING, estimate=Estimate(), unit=unit)
    return Cell(
        show(estimate.value, unit),
        interval(estimate, unit),
        estimate,
        unit,
        None if estimate.value is None else link,
    )


def number(value: float | None, unit: Unit = "count", link: Link | None = None, note: str = "") -> Cell:
    """A figure that has no interval by its nature. A count of nothing leads nowhere."""
    return Cell(
        show(value, unit),
        note,
        Estimate(value=value),
        unit,
        None if value is None or (unit, value) == ("count", 0) else link,
    )


def p_cell(p: float | None) -> Cell:
    cell = number(p, "coefficient")
    if p is None or p >= 0.05:
        return cell
    return replace(cell, text=f"<{show(0.001)}" if p < 0.001 else short_of(p, 0.05))
