import json
import zipfile

import pytest
import xlsxwriter

from annotation.files import limits
from annotation.models import Item, Member, Sample, Task
from judging.models import Judge, Verdict
from tests.files import RESPONSES, read, refusal, save


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "responses.jsonl").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "holds 2049 MiB, and the limit is 2048 MiB" in refusal(tmp_path)


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.eval"])
def test_an_archive_that_unpacks_past_the_limit_is_refused_unpacked(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("responses.csv", "id")
        archive.getinfo("responses.csv").file_size = limits.ZIP_BYTES + 1
    assert "holds 1025 MiB, and the limit is" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_archive_that_understates_its_size_is_refused(tmp_path, name, method):
    with zipfile.ZipFile(tmp_path / name, "w", method) as archive:
        archive.writestr("responses.csv", "0" * 1_000_000)
        archive.getinfo("responses.csv").file_size = 10
    assert "is damaged" in refusal(tmp_path / name)


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_and_a_styled_blank_is_not(tmp_path):
    for value in ("x", None):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, list(RESPONSES[0]))
            sheet.write_row(1, 0, list(RESPONSES[0].values()))
            sheet.write("XFD1048576", value, book.add_format({"bold": True}))
        if value:
            assert "spans more cells than the limit" in refusal(tmp_path / "a.xlsx")
    assert len(read(tmp_path / "a.xlsx").items) == 1


@pytest.mark.parametrize("depth", [limits.NESTING, 200_000])
@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_deep_json_is_refused(tmp_path, depth, suffix):
    row = '{"id": 1, "model": "m", "x": ' + "[" * depth + "]" * depth + "}\n"
    path = save(tmp_path / f"a.{suffix}", f"[{row}]" if suffix == "json" else row * 2)
    assert "row 1: JSON is nested deeper than the limit, 64." in refusal(path)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_a_value_past_the_limit_is_refused_with_its_row(tmp_path, suffix):
    rows = [{"id": n, "model": "m", "response": "x" * n * (limits.FIELD_CHARACTERS + 1)} for n in (0, 1)]
    row = 3 if suffix == "csv" else 2
    assert f"row {row}: A value has more characters" in refusal(save(tmp_path / f"a.{suffix}", rows))


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_rows_past_the_limit_are_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "ROWS", 3)
    rows = [{"id": n, "model": "m", "response": "line\n" * 9} for n in range(4)]
    assert len(read(save(tmp_path / f"a.{suffix}", rows[:3])).items) == 3
    assert "more rows than the limit, 3" in refusal(save(tmp_path / f"a.{suffix}", rows))


@pytest.mark.parametrize("layout", ["[%s]", '{"about": {"by": "me"}, "n": 4, "data": [%s]}'])
def test_a_json_array_is_refused_at_its_first_row_too_many(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(limits, "ROWS", 3)
    rows = [json.dumps({"id": n, "model": "m", "response": "x", "extra": [{}, {}]}) for n in range(4)]
    assert len(read(save(tmp_path / "a.json", layout % ",".join(rows[:3]))).items) == 3
    unread = layout % ",".join([*rows, "not JSON"])
    assert "more rows than the limit, 3" in refusal(save(tmp_path / "a.json", unread))


def test_a_long_text_that_many_cells_share_counts_once_for_each(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_TEXT_BYTES", limits.MIB)
    rows = [{"id": n, "model": "m", "response": "", "context": "x" * 30_000} for n in range(40)]
    assert len(read(save(tmp_path / "a.xlsx", rows[:30])).items) == 30
    assert "holds 2 MiB, and the limit is 1 MiB" in refusal(save(tmp_path / "a.xlsx", rows))


def test_names_are_limited_to_what_the_database_holds():
    fields = {
        "id": (Item, "source_id"),
        "model": (Item, "model"),
        "family": (Item, "family"),
        "failure": (Item, "failure"),
        "task_id": (Task, "key"),
        "scenario_group_id": (Task, "scenario"),
        "split": (Task, "split"),
        "rater": (Member, "name"),
        "sample": (Sample, "name"),
        "judge": (Judge, "name"),
        "version": (Judge, "version"),
        "status": (Verdict, "status"),
    }
    assert {column: limits.NAME_CHARACTERS.get(column, limits.OTHER_NAME_CHARACTERS) for column in fields} == {
        column: model._meta.get_field(field).max_length for column, (model, field) in fields.items()
    }
