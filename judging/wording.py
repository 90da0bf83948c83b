"""Runs in words, for pages and terminals."""

from math import floor, log10
from urllib.parse import urlsplit

from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from judging.models import Connection, Run, Status

KINDS = {
    "imported": gettext_lazy("Imported verdicts"),
    "llm": gettext_lazy("LLM judge"),
    "panel": gettext_lazy("Panel"),
    "field_match": gettext_lazy("Field match"),
}


def money(amount: float | None, currency: str) -> str:
    """Cents, or two digits of an amount that is smaller."""
    if amount is None:
        return _("unknown")
    places = min(8, max(2, 1 - floor(log10(amount)))) if amount else 2
    return f"{number_format(f'{amount:.{places}f}', places)} {currency}".strip()


def duration(seconds: float) -> str:
    if seconds < 90:
        return _("%(n)s s") % {"n": max(1, round(seconds))}
    if seconds < 90 * 60:
        return _("%(n)s min") % {"n": round(seconds / 60)}
    return _("%(n)s h") % {"n": round(seconds / 3600)}


def statuses(run: Run) -> list[tuple[Status, int]]:
    return [(status, run.counts[status]) for status in Status if run.counts.get(status)]


def tally(run: Run) -> str:
    parts = [f"{status.label.lower()}: {count}" for status, count in statuses(run)]
    if run.spent is not None:
        parts.append(_("spent: %(cost)s") % {"cost": money(run.spent, run.currency)})
    return ", ".join(parts)


def address_advice(connection: Connection, halt: str) -> str:
    """Where the calls go, if that may be why they stopped."""
    if halt not in (Run.Halt.ADDRESS, Run.Halt.UNREACHABLE):
        return ""
    url = connection.base_url
    advice = _("Calls go to %(url)s.") % {"url": f"{url}/chat/completions"}
    return advice if urlsplit(url).path else advice + " " + _("A base URL usually ends in /v1.")


def sent_sentence(picked: int, sent: int) -> str:
    sentence = _("Items picked: %(picked)s. Added to the raters’ queue: %(sent)s.") % {
        "picked": picked,
        "sent": sent,
    }
    if sent < picked:
        sentence += " " + _("The others are in the queue already, or have been rated.")
    return sentence
