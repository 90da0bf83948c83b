"""Spreadsheets' errors and thousands are not taken at face value."""

import pytest
import xlsxwriter

from annotation.errors import InputError
from annotation.files.reading import read_tasks
from annotation.files.writing import write_study
from tests.files import RESPONSES, read, refusal, save

ROW = RESPONSES[0]


@pytest.mark.parametrize("column", ["response", "prompt", "model", "id", "context"])
@pytest.mark.parametrize("error", ["#N/A", "#ИМЯ?"])
def test_an_error_is_not_taken_for_a_text(tmp_path, column, error):
    path = save(tmp_path / "a.csv", [RESPONSES[1], ROW | {column: error}])
    assert f"row 3: “{error}” in the column {column} is a spreadsheet’s error" in refusal(path)


def test_a_failed_formula_in_a_models_column_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["prompt", "response_alpha", "response_beta"])
        sheet.write_row(1, 0, ["When?", "Today."])
        sheet.write_formula(1, 2, "=NA()", None, "#N/A")
    assert "row 2: “#N/A” in the column response_beta" in refusal(tmp_path / "a.xlsx")


def test_no_model_is_asked_an_error(tmp_path):
    with pytest.raises(InputError, match="spreadsheet’s error"):
        read_tasks(save(tmp_path / "tasks.csv", [{"id": 1, "prompt": "#REF!"}]))


def test_an_error_that_nobody_will_read_stops_nothing(tmp_path):
    (item,) = read(save(tmp_path / "a.csv", [ROW | {"ratio": "#DIV/0!", "cost": "#N/A"}])).items
    assert (item.cost, item.metadata, type(item.metadata["ratio"])) == (None, {"ratio": "#DIV/0!"}, str)


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_a_response_that_is_spelled_like_an_error_stays_text(tmp_path, format):
    data = read(save(tmp_path / "a.csv", [ROW | {"response": "'#N/A"}]))
    (out := tmp_path / "out").mkdir()
    write_study(data, out, format=format)
    assert [item.response for item in read(out).items] == ["#N/A"]


def timed(tmp_path, delimiter, cost, *latencies):
    rows = [ROW | {"id": n, "cost": cost, "latency": latency} for n, latency in enumerate(latencies)]
    return save(tmp_path / "a.csv", rows, delimiter=delimiter)


@pytest.mark.parametrize("delimiter, cost", [(";", 1), (",", "0,25")])
def test_a_point_may_mark_thousands_where_a_comma_marks_decimals(tmp_path, delimiter, cost):
    assert "row 3: “1.300” does not fit the column latency" in refusal(
        timed(tmp_path, delimiter, cost, 950, "1.300")
    )


@pytest.mark.parametrize("delimiter, other", [(",", "2"), (";", "0.25")])
def test_a_decimal_point_is_read_as_one(tmp_path, delimiter, other):
    assert read(timed(tmp_path, delimiter, 1, "1.300", other)).items[0].latency == 1.3


@pytest.mark.parametrize(("yes", "no"), [("+", "-"), ("✓", ""), ("✓", "✗"), ("made up", "fine")])
def test_a_raters_column_that_cannot_be_read_is_refused_and_not_passed_over(tmp_path, yes, no):
    rows = [
        item | {f"{rater} {key}": cell for rater in ("Anna", "Boris") for key, cell in answers.items()}
        for item, answers in zip(
            RESPONSES, ({"hallucination": yes, "quality": 2}, {"hallucination": no, "quality": 5}), strict=True
        )
    ]
    assert "Anna hallucination" in refusal(save(tmp_path / "sheet.csv", rows), people=("Anna", "Boris"))
