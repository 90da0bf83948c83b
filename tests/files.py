"""Small files to read."""

import csv
import io
import json

import pytest
import xlsxwriter

from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.reading import read_study

RESPONSES = [
    {"id": "1", "prompt": "Какой срок аренды?", "response": "Один год.", "model": "alpha"},
    {
        "id": "2",
        "prompt": "Кто платит налог?",
        "response": "Арендатор;\nили «нет», смотря как",
        "model": "beta",
    },
]
RATINGS = [
    {"id": "1", "rater": "Анна", "hallucination": "yes", "response_quality": 2, "note": "Срок не указан"},
    {"id": "2", "rater": "Анна", "hallucination": "no", "response_quality": 4, "note": ""},
]


def grid_of(rows):
    """Rows given as dicts become a header and lists of cells."""
    if not rows or not isinstance(rows[0], dict):
        return rows
    header = list({key: None for row in rows for key in row})
    return [header, *([row.get(key, "") for key in header] for row in rows)]


def save(path, content, *, encoding="utf-8", delimiter=None):
    """Write text, bytes or rows, in the format of the extension. A workbook may be given as {title: rows}."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx" and not isinstance(content, bytes):
        with xlsxwriter.Workbook(path) as book:
            for title, rows in (content if isinstance(content, dict) else {"Sheet1": content}).items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(grid_of(rows)):
                    sheet.write_row(number, 0, row)
        return path
    if isinstance(content, str | bytes):
        text = content
    elif path.suffix == ".json":
        text = json.dumps(content, ensure_ascii=False, indent=1)
    elif path.suffix == ".jsonl":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
    else:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter or ("\t" if path.suffix == ".tsv" else ",")).writerows(
            grid_of(content)
        )
        text = buffer.getvalue()
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return path


def folder_of(folder, **tables):
    """`ratings_csv=rows` is written as ratings.csv."""
    for name, content in tables.items():
        save(folder / ".".join(name.rsplit("_", 1)), content)
    return folder


def read(source, *, spec=None, known=None, notices=None, **options):
    notify = ([] if notices is None else notices).append
    data = read_study(source, ReadOptions(**options), spec=spec, known=known, notify=notify)
    for record in (*data.items, *data.ratings, *data.verdicts, *data.samples):
        record.origin = None
    return data


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return str(caught.value)
