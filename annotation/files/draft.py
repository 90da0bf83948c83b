"""A first `study.toml` for columns that do not fit the default rubric."""

import json
from collections.abc import Iterable

from django.utils.translation import gettext as _

from annotation.files import cells
from annotation.files.columns import Layout
from annotation.files.headers import normal
from annotation.rubric.kinds import FAIL, NO, PASS, YES, spelling

MOST_VALUES = 12


def answer_columns(layout: Layout) -> dict[str, list[str]]:
    """The columns that look like answers, each with its different values."""
    found: dict[str, dict[str, None]] = {}
    for column, target in layout.targets.items():
        if not column.startswith("#") and (not target or layout.is_answer(target)):
            for cell in layout.table.values(column, 5000):
                inner = cells.nested(cell)
                parts = (
                    {f"{column}.{k}": v for k, v in inner.items()}
                    if isinstance(inner, dict)
                    else {column: cell}
                )
                for name, value in parts.items():
                    if not cells.missing(value):
                        found.setdefault(target.partition("@")[0] or name, {})[spelling(value)] = None
    return {
        column: list(values)
        for column, values in found.items()
        if len(values) <= MOST_VALUES and max(map(len, values)) <= 40
    }


def draft_settings(layouts: Iterable[Layout], *, pairs: bool) -> str:
    """Which answer is the good one is left for the researcher: the draft does not load until they say."""
    columns: dict[str, dict[str, None]] = {}
    for layout in layouts:
        for column, values in answer_columns(layout).items():
            columns.setdefault(column, {}).update(dict.fromkeys(values))
    if pairs and not columns:
        columns["preference"] = dict.fromkeys(("a", "b", "tie"))
    blocks = []
    checklists: dict[str, list[str]] = {}
    for column, seen in columns.items():
        key, dot, check = column.partition(".")
        if dot and seen.keys() <= {*YES, *NO, *PASS, *FAIL}:
            checklists.setdefault(key, []).append(f"  {{ id = {_quoted(check)}, text = {_quoted(check)} }},")
        else:
            blocks.append(_criterion(column, _settings(list(seen))))
    for key, checks in checklists.items():
        blocks.append(_criterion(key, "\n".join(['kind = "checklist"', "checks = [", *checks, "]"])))
    return "\n\n".join(blocks)


def _criterion(column: str, settings: str) -> str:
    return f'[[criteria]]\nkey = {_quoted(normal(column)[:80])}\nquestion = ""\n{settings}'


def _settings(values: list[str]) -> str:
    if set(values) <= {*YES, *NO}:
        return 'kind = "binary"\ncritical = "?"  # ' + _("yes or no: the answer that marks a defect")
    if set(values) <= {"a", "b", "tie"}:
        return 'kind = "preference"'
    try:
        points = ", ".join(sorted(values, key=float))
    except ValueError:
        hint = _("for a scale, change the kind and put the worst first")
        return f'kind = "choice"  # {hint}\nvalues = [{", ".join(map(_quoted, values))}]'
    hint = _("list every point, worst first; seen: %(values)s") % {"values": points}
    return f'kind = "scale"\nvalues = []  # {hint}'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
