"""A task's own checks: a JSON list, or one check a line."""

import hashlib
import re
from functools import lru_cache
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.files import cells, headers
from annotation.rubric.kinds import Check

_BULLET = re.compile(r"\s*(?:[-*•–—☐]|\d{1,3}[.)])\s+(?:\[ \]\s+)?")
# A list typed on one line: `1. One; 2. Two`, `1) One, 2) Two` or `• One • Two`.
_NEXT_CHECK = re.compile(r";(?= \d{1,3}\. )|[;,](?= \d{1,3}\) )|;?(?= •)")
_WEIGHT = re.compile(r"\[(?:weight|вес):?\s*([\d.,]+)\]", re.IGNORECASE)
_FORBIDDEN = re.compile(r"\[(?:forbidden|запрещено)\]", re.IGNORECASE)
_ID_LENGTH = 60


def parse_checks(value: Any) -> tuple[Check, ...]:
    if cells.blank(value):
        return ()
    entries = cells.nested(value)
    if isinstance(entries, str):
        entries = [line for line in entries.splitlines() if line.strip()]
        if len(entries) == 1 and _BULLET.match(entries[0]):
            entries = _one_line_list(entries[0].strip())
    try:
        checks = msgspec.convert([*map(_entry, entries)] if isinstance(entries, list) else entries, list[Check])
    except msgspec.ValidationError as error:
        raise cells.bad(value, "checklist", f"{error}.") from None
    seen = set()
    for check in checks:
        if check.id in seen:
            raise cells.bad(check.text, "checklist", _("This check, or its id, is there twice."))
        seen.add(check.id)
    return tuple(checks)


def _one_line_list(line: str) -> list[str]:
    """Numbers must count from 1, so that `1) Cites items 4, 7) and 9` stays one check."""
    parts = [part.strip() for part in _NEXT_CHECK.split(line) if part.strip()]
    counted = all(part.startswith(("•", f"{n}.", f"{n})")) for n, part in enumerate(parts, 1))
    return parts if counted else [line]


def _entry(entry: Any) -> Any:
    if isinstance(entry, str):
        line = entry[bullet.end() :] if (bullet := _BULLET.match(entry)) else entry
        weight = _WEIGHT.search(line)
        entry = {
            "text": _FORBIDDEN.sub("", _WEIGHT.sub("", line)).strip(),
            "weight": cells.number(weight[1], "checklist") if weight else 1,
            "forbidden": bool(_FORBIDDEN.search(line)),
        }
    if not isinstance(entry, dict):
        return entry
    # A default that is spelled out would make the stored check look changed.
    given = {key: value for key, value in entry.items() if value is not None and (key, value) != ("weight", 1)}
    return given | {"id": cells.name(given.get("id"), "checklist") or id_of(cells.text(given.get("text")))}


@lru_cache(maxsize=4096)
def id_of(text: str) -> str:
    """An id made of the words, so that it survives reordering and is the same in every task."""
    words = headers.normal(text)
    if 0 < len(words) <= _ID_LENGTH and not re.search(r"[<>=≤≥+%]", text):
        return words
    return f"{words[:_ID_LENGTH]}_{hashlib.sha256(text.encode()).hexdigest()[:8]}"
