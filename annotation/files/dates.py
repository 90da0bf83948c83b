"""A cell's value as a time, however its owner's spreadsheet spells dates."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any

from dateutil import parser
from django.utils.translation import gettext as _

from annotation.files import cells

MONTHS = "января февраля марта апреля мая июня июля августа сентября октября ноября декабря".split()
# Two days with no part in common. A spelling that leaves a part out is read differently on each.
DEFAULTS = (datetime(2001, 1, 1), datetime(2002, 3, 3))


class Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "г", "года", "в"]
    MONTHS = [
        (*english, russian, russian[:3], russian[:4])
        for english, russian in zip(parser.parserinfo.MONTHS, MONTHS, strict=True)
    ]


PARSER = parser.parser(Words())


def moment(value: Any, column: str) -> datetime | None:
    """A time with no zone is taken as UTC."""
    if cells.missing(value):
        return None
    found = set()
    with suppress(ValueError, OverflowError):
        found = {
            at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC) for at in readings(str(value).strip())
        }
    if len(found) != 1:
        cause = _("Its day and month could be either way round.") + " " if len(found) == 2 else ""
        raise cells.bad(value, column, cause + _("Write the date as 2026-01-31 14:30."))
    return found.pop()


def readings(text: str) -> list[datetime]:
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    # dateutil takes GMT+3 for three hours behind, as POSIX does. Forms and spreadsheets mean ahead.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])", "", text[:100])
    # A year comes before its month, and with dots the day comes first.
    orders = [False] if re.match(r"\d{4}", text) else [True] if re.match(r"\d\d?\.", text) else [False, True]
    first, second = (
        [PARSER.parse(text, default=default, dayfirst=order, tzinfos=zone) for order in orders]
        for default in DEFAULTS
    )
    return first if first == second else []


def zone(name: str | None, offset: int | None) -> timezone | None:
    """A name such as IST stands for several zones, so only an offset will do."""
    if name and offset is None:
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))
