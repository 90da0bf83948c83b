"""Whatever the columns are said to hold, a label is either read or refused, and never passed over."""

import random

from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.preview import preview_files
from annotation.files.reading import read_study
from annotation.files.tables import Table
from annotation.records import StudyData
from annotation.rubric.spec import parse_spec

SPEC = parse_spec(
    {
        "criteria": [
            {"key": "wrong", "kind": "binary", "critical": "yes"},
            {"key": "checklist", "kind": "checklist", "checks": [{"id": "cites", "text": "Cites the act"}]},
        ]
    }
)
WHOSE = ["", "@Anna", "@Boris", "@judge:strict", "@final", "@model:alpha", "@Anna@model:beta"]
# Each column with what it may be read as.
MEANINGS = {
    "key": ["id", "id", "id", "task_id", ""],
    "asked": ["prompt", "prompt", ""],
    "maker": ["model", ""],
    "first": ["response", "response@alpha", ""],
    "second": ["response@beta", "", ""],
    "person": ["rater", "judge", "sample", "", ""],
    "share": ["probability", "", ""],
}
ANSWERS = ["wrong", "checklist", "checklist.cites", "checklist.all_checks"]
NAMES = ["sheet", "sheet", "responses", "ratings", "verdicts", "tasks", "samples"]


def stored():
    rows = [{"id": n, "prompt": f"Q{n}?", "model": "alpha", "response": f"A{n}."} for n in range(4)]
    return read_study([Table.of("responses", rows)], spec=SPEC)


def draw(rng):
    """A table, its mapping, and how many answers it holds."""
    mapping = {column: rng.choice(targets) for column, targets in MEANINGS.items()}
    answers = {whose: rng.choice(ANSWERS) + whose for whose in rng.sample(WHOSE, rng.randint(1, 2))}
    answers = {f"column {n}": target for n, target in enumerate(answers.values()) if target != "checklist"}
    mapping |= answers | {
        "remark": rng.choice(["", "", "note", "explanation", "note@Anna", "explanation@judge:strict"])
    }
    rows = []
    for n in range(4):
        row = {"key": n, "asked": f"Q{n}?", "maker": "alpha", "first": f"A{n}.", "second": f"B{n}."}
        row |= {"person": "Vera", "share": 1, "remark": f"Note {n}"} | dict.fromkeys(answers, "yes")
        rows.append({column: "" if rng.random() < 0.08 else cell for column, cell in row.items()})
    return Table.of(rng.choice(NAMES), rows), mapping, sum(bool(r[c]) for r in rows for c in answers)


def test_every_answer_and_note_is_read_unless_the_reader_says_otherwise():
    rng, study, accepted = random.Random(0), stored(), 0
    for _ in range(3000):
        (table, mapping, filled), notices = draw(rng), []
        options = ReadOptions(columns=mapping, **rng.choice([{}, {}, {"rater": "Gleb"}, {"model": "alpha"}]))
        try:
            data = read_study(
                [table], options, spec=SPEC, known=rng.choice([None, study]), notify=notices.append
            )
        except InputError:
            continue
        accepted += 1
        labels = [*data.ratings, *data.verdicts]
        assert sum(len(label.answers) for label in labels) == filled, (table.name, mapping)
        noted = any(r.note for r in data.ratings) or any(v.explanation for v in data.verdicts)
        set_aside = any("remark" in notice and "→" not in notice for notice in notices)
        assert noted or set_aside or not (labels and mapping["remark"]), (table.name, mapping)
    assert accepted > 300


def test_the_page_does_not_show_a_note_beside_several_raters_as_read():
    row = {"prompt": "Q?", "model": "alpha", "response": "A.", "wrong_rater1": "no", "wrong_rater2": "yes"}
    study = StudyData(SPEC, [])
    [table] = preview_files([Table.of("sheet", [row | {"note": "Both hesitated."}])], known=study).tables
    assert [column.target for column in table.columns[-2:]] == ["wrong@rater2", ""]
