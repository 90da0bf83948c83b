r"""JSON's escapes. A transcript may spell «Я» as `\u042f`, and is masked and shown as it reads."""

import json
import re
from collections.abc import Sequence

import msgspec

ESCAPE = re.compile(r'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/nrt]')


def is_json(text: str) -> bool:
    """Whether the whole text is an object or a list."""
    if not re.match(r"\s*[\[{]", text):
        return False
    try:
        msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def unescape(text: str) -> tuple[str, Sequence[int]]:
    """The text as it reads, and where in `text` each of its characters, and its end, stands."""
    if "\\" not in text:
        return text, range(len(text) + 1)
    parts: list[str] = []
    places: list[int] = []
    at = 0
    for match in ESCAPE.finditer(text):
        character = json.loads(f'"{match[0]}"')
        parts += (text[at : match.start()], "\ufffd" if "\ud800" <= character <= "\udfff" else character)
        places += range(at, match.start() + 1)
        at = match.end()
    places += range(at, len(text) + 1)
    return "".join(parts) + text[at:], places
