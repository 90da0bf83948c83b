"""promptfoo's table of results, as one table with a row for each output.

Its columns are a test's variables, then `[PROVIDER] PROMPT` for each output, perhaps with its grades.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from annotation.files import cells
from annotation.files.headers import normal

_OUTPUT = re.compile(r"\[(?P<provider>[^\]]+)\] (?P<template>.+)", re.DOTALL)
# Older versions write the grade into the output's cell. Raters must not see it.
_GRADED = re.compile(
    r"\[(?P<status>PASS|FAIL|ERROR)\](?: \((?P<score>-?\d+\.\d\d)(?:, [^\n]*?)?\)(?=\s|\Z))?\s*"
)
_REASON = re.compile(r"(?:\A|\n\n)(?:Pass|Fail) Reason: ")


def is_export(header: Sequence[Any], first_rows: Sequence[Sequence[Any]]) -> bool:
    outputs = _outputs(header)
    return any(tuple(header[place + 1 : place + 3]) == ("Status", "Score") for place in outputs) or any(
        _GRADED.match(cells.text(cell))
        for row in first_rows
        for place, cell in enumerate(row)
        if place in outputs
    )


def rows(
    header: Sequence[Any], grid: Iterable[tuple[int, Sequence[Any]]]
) -> Iterator[tuple[int, dict[str, Any]]]:
    outputs, names = _outputs(header), [cells.text(cell) for cell in header]
    models = _models(outputs)
    variables = [
        f"vars.{name}" if normal(name) in ("model", "response") else name for name in names[: min(outputs)]
    ]
    ends = [*list(outputs)[1:], len(names)]
    for number, values in grid:
        # What is spelled like a spreadsheet's error here is what a model wrote.
        values = [str(value) if isinstance(value, str) else value for value in values]
        for (place, output), end in zip(outputs.items(), ends, strict=True):
            if not all(map(cells.blank, own := values[place:end])):
                test = dict(zip(variables, values, strict=False))
                grades = dict(zip(names[place + 1 : end], own[1:], strict=False))
                about = {"model": models[place], "promptfoo.template": output["template"]}
                yield number, test | about | _output(cells.text(own[0]), grades)


def _outputs(header: Sequence[Any]) -> dict[int, re.Match[str]]:
    return {place: found for place, cell in enumerate(header) if (found := _OUTPUT.fullmatch(cells.text(cell)))}


def _models(outputs: dict[int, re.Match[str]]) -> dict[int, str]:
    """A provider that was given several prompts is a model for each."""
    total, seen, models = Counter(output["provider"] for output in outputs.values()), Counter[str](), {}
    for place, output in outputs.items():
        seen[name := output["provider"]] += 1
        models[place] = f"{name} (prompt {seen[name]})" if total[name] > 1 else name
    return models


def _output(text: str, grades: dict[str, Any]) -> dict[str, Any]:
    if "Status" not in grades and (graded := _GRADED.match(text)):
        text, grades = text[graded.end() :], grades | {"Status": graded["status"], "Score": graded["score"]}
        if graded["score"]:
            text, *reason = _REASON.split(text, maxsplit=1)
            grades |= {"Grader Reason": "".join(reason)} if reason else {}
    failed = grades.get("Status") == "ERROR"
    row = {"response": "", "failure": "error", "promptfoo.error": text} if failed else {"response": text}
    return row | {f"promptfoo.{normal(name)}": value for name, value in grades.items()}
