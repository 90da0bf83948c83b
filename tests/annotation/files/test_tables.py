"""A file as people really save it reads like a clean one."""

import json
import zipfile

import numpy as np
import pytest
import xlsxwriter

from annotation.files.tables import Table
from tests.files import RATINGS, RESPONSES, folder_of, grid_of, read, refusal, save


@pytest.fixture
def clean(tmp_path):
    return read(folder_of(tmp_path / "clean", responses_jsonl=RESPONSES, ratings_jsonl=RATINGS))


@pytest.fixture
def folder(tmp_path):
    return folder_of(tmp_path / "study", responses_jsonl=RESPONSES)


def test_a_clean_folder_gives_its_records(clean):
    assert [(i.id, i.model, i.task.prompt, i.response) for i in clean.items] == [
        (row["id"], row["model"], row["prompt"], row["response"]) for row in RESPONSES
    ]
    assert [(r.item, r.rater, r.answers, r.note) for r in clean.ratings] == [
        (("1", "alpha"), "Анна", {"hallucination": "yes", "response_quality": 2}, "Срок не указан"),
        (("2", "beta"), "Анна", {"hallucination": "no", "response_quality": 4}, ""),
    ]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "xlsx"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_every_format_and_encoding_reads_alike(tmp_path, clean, suffix, encoding):
    save(tmp_path / "s" / f"responses.{suffix}", RESPONSES, encoding=encoding)
    save(tmp_path / "s" / f"ratings.{suffix}", RATINGS, encoding=encoding)
    assert read(tmp_path / "s") == clean


@pytest.mark.parametrize("name", ["ratings.csv", "Оценки.CSV", "ratings.xlsx"])
def test_a_russian_spreadsheet_with_a_title_blank_rows_and_a_total_reads_alike(folder, clean, name):
    rows = [
        ["Оценки, март 2026"],
        ["Эксперт", "Анна"],
        [],
        ["№", " Эксперт ", "Галлюцинация", "Качество", "Комментарий", ""],
        ["1", "Анна ", "Да", "2,0", "Срок не указан", ""],
        ["", "", "", "", "", ""],
        ["2.0", "Анна", "НЕТ", "4", "", ""],
        ["Итого", "", "", "6"],
    ]
    save(folder / name, rows, encoding="cp1251", delimiter=";")
    assert read(folder) == clean


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\r\nid;Rater;Hallucination;Response Quality;note\r1;Анна;TRUE;2;Срок не указан\r2;Анна;0;4;",
        'id, rater, hallucination, response_quality, note\n1, Анна, yes, 2, "Срок не указан"\n2, Анна, no, 4\n',
        ",id,rater,hallucination,response_quality,note\n0,1,Анна,yes,2.0,Срок не указан\n1,2,Анна,no,4.0,\n",
    ],
)
def test_separators_spaces_line_ends_and_an_index_column_change_nothing(folder, clean, text):
    assert read(folder_of(folder, ratings_csv=text)) == clean


def test_a_stated_encoding_is_used_and_a_wrong_one_is_named(tmp_path):
    path = save(tmp_path / "responses.csv", RESPONSES[:1], encoding="koi8-r")
    assert read(path, encoding="koi8-r").items[0].response == "Один год."
    assert "responses.csv is not utf-8 text" in refusal(path, encoding="utf-8")
    assert "“rot13” is not an encoding" in refusal(path, encoding="rot13")


def test_a_guessed_legacy_encoding_is_announced(tmp_path):
    read(save(tmp_path / "responses.csv", RESPONSES, encoding="cp1251"), notices=(notices := []))
    assert notices == ["responses.csv was read as cp1251. If its letters look wrong, state the encoding."]


@pytest.mark.parametrize(
    ("encoding", "note"), [("cp1251", "Да"), ("cp1251", "НЕТ"), ("cp1252", "café, it’s £5")]
)
def test_a_few_letters_among_english_ones_are_not_garbled(tmp_path, encoding, note):
    rows = [
        {"id": f"football-test-{n}", "model": "m", "response": "Fine" if n % 9 else note} for n in range(300)
    ]
    assert read(save(tmp_path / "a.csv", rows, encoding=encoding)).items[0].response == note


def test_utf8_that_comes_late_in_a_file_is_not_garbled(tmp_path):
    rows = [RESPONSES[0] | {"prompt": "x " * 300_000, "response": "y"}, RESPONSES[1]]
    assert read(save(tmp_path / "responses.csv", rows)).items[1].task.prompt == RESPONSES[1]["prompt"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_ids_and_odd_responses_stay_exact_text(tmp_path, suffix):
    pairs = [("007", "0"), ("7", "None"), ("1234567890123456789", "N/A"), ("1.10", ""), ("1.1", "  indented")]
    rows = [{"id": id, "prompt": "q", "response": response, "model": "m"} for id, response in pairs]
    assert [(i.id, i.response) for i in read(save(tmp_path / f"responses.{suffix}", rows)).items] == pairs


def test_numbers_in_json_and_workbooks_are_ids_as_they_look(tmp_path):
    rows = [
        {"id": 12.0, "response": 0, "model": "m"},
        {"id": 1234567890123456789, "response": False, "model": "m"},
    ]
    items = read(save(tmp_path / "responses.jsonl", rows)).items
    assert [(i.id, i.response) for i in items] == [("12", "0"), ("1234567890123456789", "false")]
    assert read(save(tmp_path / "responses.xlsx", rows[:1])).items[0].id == "12"


@pytest.mark.parametrize(
    ("name", "id"), [("responses.xlsx", 1234567890123456789), ("responses.csv", "1,23457E+18")]
)
def test_an_id_that_a_spreadsheet_rounded_is_refused(tmp_path, name, id):
    assert "has rounded it" in refusal(save(tmp_path / name, [RESPONSES[0] | {"id": id}]))


def test_nul_lone_surrogates_and_nan_are_made_storable(tmp_path):
    row = RESPONSES[0] | {
        "response": "a\0b\ud800c",
        "cost": float("nan"),
        "x\0": {"k": ["\udfff", float("inf")]},
    }
    (item,) = read(save(tmp_path / "responses.jsonl", json.dumps(row) + "\n" + "{}\n")).items
    assert (item.response, item.length, item.cost) == ("a\ufffdb\ufffdc", 5, None)
    assert item.metadata == {"x\ufffd": {"k": ["\ufffd", None]}}
    rows = [RESPONSES[0] | {"response": "a\0b"}]
    assert read(save(tmp_path / "responses.csv", rows)).items[0].response == "a\ufffdb"


def test_a_two_megabyte_contract_imports_and_is_held_once(tmp_path):
    contract = "Арендатор, «далее — он», платит.\n" * 40_000
    first, second = read(
        save(tmp_path / "responses.csv", [row | {"context": contract} for row in RESPONSES])
    ).items
    assert first.task.context == contract
    assert first.task.context is second.task.context


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,response,model\n1,ok,m\n2,"open,m\n3,x,m\n', "a.csv, row 3: A quote is not closed"),
        ("a.csv", "id,model,response\n1,m,one, two\n", "a.csv, row 2: “ two” has no column"),
        ("a.csv", "id,response,model,response\n1,a,m,b\n", "two columns named “response”"),
        ("a.jsonl", '{"id": 1}\n\n{"id": 2,}\n', "a.jsonl, row 3: This is not valid JSON"),
        ("a.json", "[[1, 2]]", "a.json, row 1: Each row must be a JSON object"),
        ("a.csv", "", "a.csv has no rows"),
        ("a.xlsx", b"id,response", "a.xlsx is damaged"),
        ("a.zip", b"PK", "a.zip is damaged"),
        ("a.xls", b"", "Save it as CSV"),
        ("study.toml", "title = ", "study.toml: Invalid value"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, name, content, message):
    assert message in refusal(save(tmp_path / name, content))


def test_json_may_be_wrapped_or_named_for_the_other_layout(tmp_path, clean):
    lines = "".join(json.dumps(row) + "\n" for row in RESPONSES)
    for name, content in [
        ("a.json", {"data": RESPONSES}),
        ("b.json", lines),
        ("c.jsonl", json.dumps(RESPONSES)),
    ]:
        assert read(save(tmp_path / name, content)).items == clean.items


def test_a_workbook_may_hold_the_whole_study_beside_a_sheet_of_notes(tmp_path, clean):
    book = save(tmp_path / "book.xlsx", {"Notes": [["Read me"]], "Ответы": RESPONSES, "Ratings": RATINGS})
    assert read(book, notices=(notices := [])) == clean
    assert notices == ["book.xlsx [Notes] was not read: it has no study table."]


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(grid_of(RESPONSES)):
            sheet.write_row(number, 0, row)
        sheet.merge_range(1, 1, 2, 1, "Shared?")
    assert [item.task.prompt for item in read(tmp_path / "a.xlsx").items] == ["Shared?", "Shared?"]


def test_a_zip_of_a_folder_reads_like_the_folder(tmp_path, clean):
    with zipfile.ZipFile(tmp_path / "study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/my study/._ratings.jsonl", b"\0\5")
        archive.writestr("my study/final/alpha.jsonl", "not read")
        for path in (tmp_path / "clean").iterdir():
            archive.write(path, f"my study/{path.name}")
    assert read(tmp_path / "study.zip") == clean


def test_a_folder_says_which_tables_it_leaves_unread(folder):
    read(folder_of(folder, report_json="{}"), notices=(notices := []))
    assert notices == ["report.json was not read: its name is not that of a study table."]
    assert "ratings.xls is in a format that cannot be read" in refusal(folder_of(folder, ratings_xls=b""))


def test_rows_in_memory_may_hold_numpy_values(clean):
    ratings = [row | {"id": np.int64(row["id"]), "note": row["note"] or np.nan} for row in RATINGS]
    ratings[0] |= {"hallucination": np.True_, "response_quality": np.float32(2)}
    assert read([Table.of("responses", RESPONSES), Table.of("ratings", ratings)]) == clean
