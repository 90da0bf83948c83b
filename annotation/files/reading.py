"""Read a study folder into records."""

import csv
import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotation.records import ItemRecord, JudgeRecord, RatingRecord, StudyData, TaskRecord, VerdictRecord
from annotation.rubric.answers import clean_answers
from annotation.rubric.spec import parse_spec


def _rows(folder: Path, stem: str) -> Iterator[dict[str, Any]]:
    for path in folder.glob(f"{stem}.*"):
        with path.open(encoding="utf-8", newline="") as file:
            yield from map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file)


def read_study(path: Path | str) -> StudyData:
    folder = Path(path)
    spec = parse_spec(tomllib.loads((folder / "study.toml").read_text("utf-8")))
    questions = spec.questions()
    items = {}
    for row in _rows(folder, "responses"):
        response, response_b = row.get("response", row.get("response_a", "")), row.get("response_b", "")
        items[row["id"]] = ItemRecord(
            id=row["id"],
            task=TaskRecord(key=row["task_id"], prompt=row["prompt"], context=row.get("context", "")),
            model=row.get("model") or row["model_a"],
            model_b=row.get("model_b", ""),
            response=response,
            response_b=response_b,
            length=len(response),
            length_b=len(response_b),
        )
    ratings = [
        RatingRecord(
            item=items[row.pop("id")].key,
            rater=row.pop("rater"),
            answers=clean_answers(questions, row, complete=False),
        )
        for row in _rows(folder, "ratings")
    ]
    verdicts = [
        VerdictRecord(
            item=items[row.pop("id")].key,
            judge=JudgeRecord(name=row.pop("judge")),
            answers=(answers := clean_answers(questions, row, complete=False)),
            status="ok" if answers else "unreadable",
        )
        for row in _rows(folder, "verdicts")
    ]
    return StudyData(spec, list(items.values()), ratings, verdicts)
