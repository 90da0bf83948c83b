"""Label Studio's JSON, JSON-MIN and CSV exports, as one table with a row for each annotation."""

from collections.abc import Callable, Iterator
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells, tables
from annotation.files.tables import Row, Table

_SIDES = {"left": "a", "right": "b"}
_FLAT_NAMES = {"annotator": "rater", "lead_time": "seconds", "created_at": "submitted_at"}


def convert(table: Table) -> Table:
    """Any other table is returned as it is."""
    convert_row: Callable[[Row], Iterator[Row]]
    if {"data", "annotations"} <= set(table.columns):
        convert_row = _annotations
    elif {"annotation_id", "annotator", "lead_time"} <= set(table.columns):
        convert_row = _flat
    else:
        return table
    try:
        rows = [(number, new) for number, row in table.rows for new in convert_row(row)]
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            _("%(file)s looks like a Label Studio export, but is not laid out as one.") % {"file": table.name}
        ) from None
    converted = tables.from_objects(table.name, rows)
    converted.stem, converted.encoding = table.stem, table.encoding
    return converted


def _annotations(task: Row) -> Iterator[Row]:
    item = {"id": task.get("id")} | task["data"]
    # The item is imported even if nobody has annotated it.
    yield item | {"rater": None}
    for annotation in task["annotations"]:
        if not annotation.get("was_cancelled"):
            person = annotation.get("completed_by")
            yield (
                item
                | _answers(annotation["result"])
                | {
                    "rater": person.get("email", person.get("id")) if isinstance(person, dict) else person,
                    "seconds": annotation.get("lead_time"),
                    "submitted_at": annotation.get("created_at"),
                }
            )
    # Most exports hold only the ids of predictions.
    for prediction in task.get("predictions") or []:
        if isinstance(prediction, dict):
            yield (
                item
                | _answers(prediction["result"])
                | {"judge": prediction.get("model_version") or "prediction"}
            )


def _answers(results: list[dict[str, Any]]) -> Row:
    row: Row = {}
    for result in results:
        value = result.get("value") or {}
        if "start" in value:
            row.setdefault("marks", []).append(_mark(value))
        elif "text" in value:
            row["note"] = "\n".join([*filter(None, [row.get("note")]), *value["text"]])
        elif value:
            row[result["from_name"]] = _answer(value)
    return row


def _flat(source: Row) -> Iterator[Row]:
    row: Row = {}
    for column, cell in source.items():
        value = cells.nested(cell)
        first = value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
        if "start" in first and "labels" in first:
            row.setdefault("marks", []).extend(map(_mark, value))
        elif first.keys() & {"rating", "number", "selected"}:
            row[column] = _answer(first)
        elif column not in ("annotation_id", "updated_at"):
            row[_FLAT_NAMES.get(column, column)] = cell
    yield row


def _answer(value: dict[str, Any]) -> Any:
    if "selected" in value:
        return _SIDES.get(value["selected"], value["selected"])
    answer = next((value[key] for key in ("choices", "rating", "number") if key in value), value)
    return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer


def _mark(span: dict[str, Any]) -> Row:
    return {"start": span["start"], "end": span["end"], "text": span.get("text")}
