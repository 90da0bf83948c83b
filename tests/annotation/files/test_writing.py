import csv
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotation.files.sources import read_spec
from annotation.files.writing import settings_text, write_study
from annotation.records import JudgeRecord, Mark, SampleRecord, StudyData
from annotation.rubric.kinds import Check
from tests.factories import CRITERIA, make_item, make_rating, make_spec, make_verdict
from tests.files import read, save
from tests.services import ROOT

FORMATS = ["auto", "jsonl", "csv", "xlsx"]
MORE_CRITERIA = [
    {"key": "tone", "kind": "scale", "values": [-1, 0, 1]},
    {"key": "area", "kind": "choice", "values": ["N/A", "=tax"]},
    {"key": "checklist", "kind": "checklist", "checks": [{"id": "п. 1", "text": "Cites"}]},
]


def full_study(text="Text"):
    """Every field of every record is set somewhere."""
    spec = make_spec(
        criteria=CRITERIA + MORE_CRITERIA, guidelines=text, families={"model.a": "A"}, synthetic=True
    )
    checks = (Check(id="own.1", text=text, weight=2.5, any_of=("a", "b"), forbidden=True),)
    task = {"prompt": text, "context": text, "reference": text, "checks": checks}
    task |= {"scenario": "s", "split": "dev", "tags": ("a, b", "c")}
    metadata = {"answer": text, "id": [1.5, None], "blank": ""}
    first = make_item(1, task=task, response=f"{text}!", family="A", cost=0.125, latency=2.0, metadata=metadata)
    items = [
        first,
        make_item(1, model="=b", response=text),
        make_item(2, response="", failure="refused"),
        make_item(3, purpose="gold", expected={"hallucination": "yes"}, explanation=text),
        make_item(4, purpose="second_look"),
    ]
    answers = {"tone": -1, "area": "N/A", "checklist.п. 1": "pass", "checklist.own.1": "fail"}
    details = {
        "note": text,
        "flagged": True,
        "unblinded": True,
        "order": "ba",
        "seconds": 1.5,
        "rubric_version": 2,
    }
    details |= {"marks": (Mark("response", len(text), len(text) + 1, "!"),)}
    ratings = [
        make_rating(
            first, "Anna", answers, submitted_at=datetime(2026, 1, 2, 3, 4, 5, 6, tzinfo=UTC), **details
        ),
        make_rating(first, "Boris", {"area": "=tax"}, purpose="ruling", cause="slip"),
        make_rating(items[1], "", purpose="ruling"),
        make_rating(items[3], "Anna", purpose="gold"),
        make_rating(items[4], "Boris", purpose="second_look"),
    ]
    judge = JudgeRecord(name="j", version="1.10", family="A", panel=True)
    verdicts = [
        make_verdict(
            first, judge, answers | {"response_quality": 10 / 3}, repeat=2, order="ab", explanation=text
        ),
        make_verdict(first, "j", {}, status="prompt_cut"),
    ]
    samples = [
        SampleRecord(sample="s", item=first.key, probability=1 / 3),
        SampleRecord(sample="s", item=items[1].key, probability=None, selected=False),
    ]
    return StudyData(spec, items, ratings, verdicts, samples)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=25)
@given(
    text=st.text(
        st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("'\"=,\r\n ")
    )
)
@example(text='=HYPERLINK("x")')
@example(text="'- \x1b[0m a\r\nb _x000D_ ")
@example(text="<r><t>&</r>")
@example(text=" ")
def test_a_written_study_reads_back_without_loss(format, text):
    with tempfile.TemporaryDirectory() as folder:
        write_study(full_study(text), Path(folder), format=format)
        assert read(folder, notices=(notices := [])) == full_study(text)
    assert [notice for notice in notices if notice.startswith(("responses", "ratings", "verdicts"))] == []


@pytest.mark.parametrize("format", FORMATS)
def test_pairs_read_back(tmp_path, format):
    pair = make_item(1, model_b="model-b", family_b="B", response_b="Other.")
    spec = make_spec(criteria=[{"key": "preference", "kind": "preference"}])
    data = StudyData(spec, [pair], [make_rating(pair, "a", {"preference": "b"}, order="ba")], [], [])
    write_study(data, tmp_path, format=format)
    assert read(tmp_path) == data


def test_a_formula_stays_text_and_a_negative_answer_stays_a_number(tmp_path):
    write_study(full_study("=1+1"), tmp_path, format="csv")
    with (tmp_path / "ratings.csv").open(encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    assert (row["note"], row["tone"]) == ("'=1+1", "-1")
    write_study(full_study("=1+1"), tmp_path, format="xlsx")
    sheet = zipfile.Path(tmp_path / "ratings.xlsx", "xl/worksheets/sheet1.xml").read_text("utf-8")
    assert ("<t>=1+1</t>" in sheet, "<v>-1</v>" in sheet, "<f>" in sheet) == (True, True, False)


def test_xlsx_reports_what_it_cuts(tmp_path):
    written = write_study(
        StudyData(make_spec(), [make_item(1, response="😀" * 20_000)]), tmp_path, format="xlsx"
    )
    assert (written.cut_count, written.cuts) == (1, [("responses.xlsx", 2, "response")])
    assert read(tmp_path).items[0].response == "😀" * 16_383


def test_pseudonyms_keep_people_apart_and_leave_no_name(tmp_path):
    write_study(full_study(), tmp_path, pseudonymize=True)
    assert [rating.rater for rating in read(tmp_path).ratings] == [
        "rater-1",
        "rater-2",
        "",
        "rater-1",
        "rater-2",
    ]
    assert not any(b"Anna" in path.read_bytes() for path in tmp_path.iterdir())


def test_the_manuals_settings_load_and_are_written_back(tmp_path):
    example = (ROOT / "docs" / "files.md").read_text("utf-8").partition("```toml")[2].partition("```")[0]
    spec = read_spec(save(tmp_path / "study.toml", example))
    assert [criterion.kind for criterion in spec.criteria] == ["binary", "scale", "checklist"]
    assert read_spec(save(tmp_path / "again.toml", settings_text(spec))) == spec
