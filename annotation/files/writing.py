"""The one writer: records as a study folder that reads back the same, in flat memory."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import msgspec
import tomli_w
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import spreadsheet
from annotation.files.tables import Row
from annotation.records import ItemRecord, RatingRecord, StudyData, VerdictRecord
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import Checklist
from annotation.rubric.spec import StudySpec, dump_spec

# "auto" writes the texts as JSON Lines, and the labels as CSV.
Format = Literal["auto", "jsonl", "csv", "xlsx"]

PSEUDONYM = "rater-"

_TASK_COLUMNS = "task_id prompt context reference checklist scenario_group_id split tags".split()
_SINGLE_COLUMNS = "model family response".split()
_PAIR_COLUMNS = "model_a family_a response_a model_b family_b response_b".split()
_ITEM_COLUMNS = (
    "cost latency failure purpose sent_to_rater sent_to_arbiter expected explanation metadata".split()
)
_RATING_COLUMNS = "note purpose flagged marks cause seconds order unblinded rubric_version submitted_at".split()
_VERDICT_COLUMNS = "status explanation version judge_family panel repeat order".split()

_encode = msgspec.json.Encoder().encode


@dataclass
class Written:
    # File -> its rows.
    rows: dict[str, int] = field(default_factory=dict)
    # The first cells that were too long for XLSX, as (file, row, column), and how many there were.
    cuts: list[tuple[str, int, str]] = field(default_factory=list)
    cut_count: int = 0


def write_study(
    data: StudyData, folder: Path, *, format: Format = "auto", pseudonymize: bool = False
) -> Written:
    """Write into an existing folder. A table of labels with no rows gets no file."""
    spec, written = data.spec, Written()
    (folder / "study.toml").write_text(settings_text(spec), "utf-8", newline="\n")
    answers = _AnswerCells(spec)
    ratings = pseudonymized(data.ratings) if pseudonymize else data.ratings
    models = _PAIR_COLUMNS if spec.has_pairs else _SINGLE_COLUMNS
    # Beside a preference, a bare `model` would be read as the winner.
    model = models[0]
    tables: dict[str, tuple[list[str], Iterator[Row]]] = {
        "responses": (
            ["id", *_TASK_COLUMNS, *models, *_ITEM_COLUMNS],
            (_item_row(item, models) for item in data.items),
        ),
        "ratings": (
            ["id", model, "rater", *answers.columns, *_RATING_COLUMNS],
            (_rating_row(rating, model, answers) for rating in ratings),
        ),
        "verdicts": (
            ["id", model, "judge", *answers.columns, *_VERDICT_COLUMNS],
            (_verdict_row(verdict, model, answers) for verdict in data.verdicts),
        ),
        "samples": (
            ["sample", "id", "model", "probability", "selected"],
            (
                {"sample": s.sample, "id": s.item[0], "model": s.item[1], "probability": s.probability}
                | {"selected": "yes" if s.selected else "no"}
                for s in data.samples
            ),
        ),
    }
    for name, (columns, rows) in tables.items():
        first = next(rows, None)
        if first is not None or name == "responses":
            suffix = format if format != "auto" else "jsonl" if name == "responses" else "csv"
            path = folder / f"{name}.{suffix}"
            written.rows[path.name] = _WRITERS[suffix](
                path, columns, chain([first] if first else [], rows), written
            )
    return written


def settings_text(spec: StudySpec) -> str:
    """`study.toml`. tomli-w would turn a CRLF inside a multi-line string into LF."""
    settings = _without_nulls(dump_spec(spec))
    return tomli_w.dumps(settings, multiline_strings=b"\\r" not in _encode(settings))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value] if isinstance(value, list) else value


def pseudonymized(ratings: Iterable[RatingRecord]) -> Iterator[RatingRecord]:
    """Number people as they first appear, which says nothing of their names."""
    names = {"": ""}
    for rating in ratings:
        if rating.rater not in names:
            names[rating.rater] = f"{PSEUDONYM}{len(names)}"
        yield msgspec.structs.replace(rating, rater=names[rating.rater])


class _AnswerCells:
    """A column for each common question. A task's own checks go in one JSON object, under the key."""

    def __init__(self, spec: StudySpec) -> None:
        self.common = {question.field for question in spec.questions()}
        self.own = next((c.key for c in spec.criteria if isinstance(c, Checklist)), "")
        self.columns = [question.field for question in spec.questions()] + ([self.own] if self.own else [])

    def __call__(self, answers: Answers) -> Row:
        if answers.keys() <= self.common:
            return answers
        own = {
            field[len(self.own) + 1 :]: value for field, value in answers.items() if field not in self.common
        }
        return {field: value for field, value in answers.items() if field in self.common} | {self.own: own}


def _item_row(item: ItemRecord, models: list[str]) -> Row:
    task = item.task
    sides = (item.model, item.family, item.response, item.model_b, item.family_b, item.response_b)
    return {
        "id": item.id,
        "task_id": task.key,
        "prompt": task.prompt,
        "context": task.context,
        "reference": task.reference,
        "checklist": task.checks or None,
        "scenario_group_id": task.scenario,
        "split": task.split,
        "tags": task.tags or None,
        **dict(zip(models, sides, strict=False)),
        "cost": item.cost,
        "latency": item.latency,
        "failure": item.failure,
        "purpose": "" if item.purpose == "independent" else item.purpose,
        "sent_to_rater": "yes" if item.sent_to_rater else "",
        "sent_to_arbiter": "yes" if item.sent_to_arbiter else "",
        "expected": item.expected or None,
        "explanation": item.explanation,
        "metadata": item.metadata or None,
    }


def _rating_row(rating: RatingRecord, model: str, answers: _AnswerCells) -> Row:
    return {
        "id": rating.item[0],
        model: rating.item[1],
        "rater": rating.rater,
        **answers(rating.answers),
        "note": rating.note,
        "purpose": rating.purpose,
        "flagged": "yes" if rating.flagged else "",
        "marks": rating.marks or None,
        "cause": rating.cause,
        "seconds": rating.seconds,
        "order": rating.order,
        "unblinded": "yes" if rating.unblinded else "",
        "rubric_version": rating.rubric_version,
        "submitted_at": rating.submitted_at and rating.submitted_at.isoformat(),
    }


def _verdict_row(verdict: VerdictRecord, model: str, answers: _AnswerCells) -> Row:
    return {
        "id": verdict.item[0],
        model: verdict.item[1],
        "judge": verdict.judge.name,
        **answers(verdict.answers),
        "status": verdict.status,
        "explanation": verdict.explanation,
        "version": verdict.judge.version,
        "judge_family": verdict.judge.family,
        "panel": "yes" if verdict.judge.panel else "",
        "repeat": verdict.repeat,
        "order": verdict.order,
    }


def _write_lines(path: Path, columns: list[str], rows: Iterable[Row], written: Written) -> int:
    """Empty cells are left out, but for the texts that every row is expected to have."""
    always = {"prompt", "response", "response_a", "response_b", "rater"}
    count = 0
    with path.open("wb", buffering=1 << 20) as file:
        for row in rows:
            file.write(
                _encode({k: v for k, v in row.items() if v is not None and (v != "" or k in always)}) + b"\n"
            )
            count += 1
    return count


def _flat(value: Any) -> Any:
    return _encode(value).decode() if isinstance(value, dict | tuple) else value


def _write_csv(path: Path, columns: list[str], rows: Iterable[Row], written: Written) -> int:
    count = 0
    guard = spreadsheet.guard
    # Without the byte-order mark, Excel garbles Russian.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow([v and (guard(v) if type(v) is str else _flat(v)) for v in map(row.get, columns)])
            count += 1
    return count


def _write_workbook(path: Path, columns: list[str], rows: Iterable[Row], written: Written) -> int:
    import xlsxwriter

    count = 0
    with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
        sheet = book.add_worksheet(path.stem)
        sheet.freeze_panes(1, 0)
        for count, row in enumerate(chain([dict(zip(columns, columns, strict=True))], rows)):
            if count == spreadsheet.SHEET_ROWS:
                raise InputError(
                    _("%(file)s has more rows than XLSX holds. Export as CSV.") % {"file": path.name}
                )
            for place, column in enumerate(columns):
                value = _flat(row.get(column))
                # A number cell keeps 16 digits, and a float may need 17.
                if isinstance(value, float) and float(f"{value:.16g}") != value:
                    value = repr(value)
                if spreadsheet.write_cell(sheet, count, place, value):
                    written.cut_count += 1
                    written.cuts += [(path.name, count + 1, column)][: 20 - len(written.cuts)]
    return count


_WRITERS = {"jsonl": _write_lines, "csv": _write_csv, "xlsx": _write_workbook}
