"""A task's own checks: a JSON list, or one check a line."""

import hashlib
import re
from functools import lru_cache
from itertools import product, zip_longest
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.files import cells, headers
from annotation.rubric.kinds import Check, spelling

# Word's bullets are pasted as characters of the private use area, and as `o` with a tab.
_BULLET = re.compile(
    r"\s*(?:(?:[-+*•·–—■-◿☐☑✅✓✔➢\uf000-\uf0ff]|o(?=\t)|\[ \]|\d{1,3}\."
    r"|\(?(?:\d{1,3}|[a-zA-Zа-яА-Я]|[ivx]{2,4})\))\s+"
    r"|(?:[-•]|\d{1,3}[.)])(?=[^\W\d]{2}))(?:\[ \]\s+)?"
)
# A list typed on one line: `1. One; 2. Two`, `1) One, 2) Two`, `(1) One (2) Two` or `• One • Two`.
_NEXT_CHECK = re.compile(r"(?:;|(?<=\.))(?= \d{1,3}[.)] )|,(?= \d{1,3}\) )|[;,]?(?= (?:•|\(\d{1,3}\) ))")
# With less punctuation, or with letters: `1) one 2) two`, `1. One 2. Two` or `(a) one; (b) two`.
_NEXT_BARE_CHECK = re.compile(r"[;,]?(?= (?:\(?(?:\d{1,3}|[a-zа-я])\) |\d{1,3}\. [A-ZА-Я]))")
# A citation that was wrapped: `(s. 12)`, `395 of the Code`, «ГК РФ».
_GOES_ON = re.compile(r"(?:[(\[«§№\d]|[A-ZА-Я]{2,3} (?:РФ|§|\d)).*(?<!:)$")
_COUNTS = ([str(n) for n in range(1, 1000)], "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщэюя")
_WEIGHT = re.compile(r"\[(?:weight|вес):?\s*([\d.,]+)\]", re.IGNORECASE)
_FORBIDDEN = re.compile(r"\[(?:forbidden|запрещено)\]", re.IGNORECASE)
_ID_LENGTH = 60
_ANSWERS = {"pass", "fail", "yes", "no", "да", "нет"}


def parse_checks(value: Any) -> tuple[Check, ...]:
    if cells.missing(value):
        return ()
    entries = cells.nested(value)
    if isinstance(entries, str):
        lines = [line for line in entries.splitlines() if line.strip()]
        entries = _one_line_list(lines[0].strip()) if len(lines) == 1 else _under_headings(_unwrapped(lines))
    try:
        checks = msgspec.convert([*map(_entry, entries)] if isinstance(entries, list) else entries, list[Check])
    except msgspec.ValidationError as error:
        raise cells.bad(value, "checklist", f"{error}.") from None
    seen = set()
    for check in checks:
        if check.id in seen:
            raise cells.bad(check.text, "checklist", _("This check, or its id, is there twice."))
        if spelling(check.text) in _ANSWERS:
            advice = _("It is an answer, not a check. Read the column as someone’s answers, or hide it.")
            raise cells.bad(check.text, "checklist", advice)
        seen.add(check.id)
    return tuple(checks)


def checks_under(heading: str, value: Any) -> tuple[Check, ...]:
    """A cell's checks, each started by its column's heading if that has one."""
    checks = parse_checks(value)
    if not heading:
        return checks
    texts = [f"{heading.removesuffix(':')}: {check.text}" for check in checks]
    return tuple(
        msgspec.structs.replace(check, text=text, id=id_of(text))
        for check, text in zip(checks, texts, strict=True)
    )


def _one_line_list(line: str) -> list[str]:
    """Numbers must count from 1, so that `1) Cites items 4, 7) and 9` stays one check."""
    for pattern, count in product((_NEXT_CHECK, _NEXT_BARE_CHECK), _COUNTS):
        parts = [part.strip() for part in pattern.split(line) if part.strip()]
        starts = (("•", f"{n}.", f"{n})", f"({n})") for n in count)
        if len(parts) > 1 and all(map(str.startswith, parts, starts)):
            return parts
    return [line]


def _marked(line: str) -> tuple[str, str]:
    """The style of a line's bullet or number, which is the same for `1.` and `2.`, and its text."""
    if not (bullet := _BULLET.match(line)):
        return "", line.strip()
    return re.sub(r"\d+", "1", re.sub(r"[^\W\d]+", "a", bullet[0].strip())), line[bullet.end() :].strip()


def _unwrapped(lines: list[str]) -> list[str]:
    """Among bullets, a line with none goes on with a check, unless it starts as a sentence does."""
    joined: list[str] = []
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        after_check = joined and _BULLET.match(joined[-1]) and not joined[-1].rstrip().endswith(":")
        if not after_check or _BULLET.match(line):
            joined.append(line)
        elif line[0].isspace() or line[0].islower() or _GOES_ON.match(line):
            joined[-1] = f"{joined[-1].rstrip()} {line.strip()}"
        elif _number(joined[-1]) + 1 == _number(following) > 1 and not line.rstrip().endswith(":"):
            advice = _(
                "It could be a heading, or go on with the check above. End a heading with a colon, and start "
                "anything else with a space."
            )
            raise cells.bad(line, "checklist", advice)
        else:
            joined.append(line)
    if {"+", "-"} <= {_marked(line)[0] for line in joined}:
        advice = _(
            "A minus among pluses could mark a forbidden move. Use one bullet, and add [forbidden] to those."
        )
        raise cells.bad("\n".join(lines), "checklist", advice)
    return joined


def _number(line: str) -> int:
    return int(found[1]) if (found := re.match(r"\s*\(?(\d{1,3})[.)]", line)) else 0


def _under_headings(lines: list[str]) -> list[str]:
    """A heading is no check, and starts each of its own: without `Must not:` they would say the opposite."""
    checks, heading, inner = [], "", ""
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        (style, text), next_style = _marked(line), _marked(following)[0]
        # With no colon, it is the layout that makes a heading: bullets under a bare line, or further in.
        above = next_style and text[-1:].isalpha() and (not style or _indent(following) > _indent(line))
        if (text.endswith(":") or above) and following and (not style or style != next_style):
            heading, inner = text.removesuffix(":") + ":", next_style
        elif heading and style == inner:
            checks.append(f"{heading} {text}")
        else:
            heading = ""
            checks.append(line)
    return checks


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _entry(entry: Any) -> Any:
    if isinstance(entry, str):
        line = _marked(entry)[1].removesuffix(";")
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
