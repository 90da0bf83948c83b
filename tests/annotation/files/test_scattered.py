"""Checklists that are spread over rows or columns, and answers to them that stand beside the texts."""

import pytest

from annotation.errors import InputError
from annotation.files.checklists import parse_checks
from annotation.files.options import ReadOptions
from annotation.files.preview import preview_files, targets_for
from annotation.files.reading import read_study
from tests.factories import make_spec
from tests.files import save

SPEC = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
HEADER = ["Question", "Model", "Response", "Point", "Ann", "Bob"]
ROWS = [
    ["When?", "alpha", "In May.", "Names the month", "Y", "Y"],
    ["When?", "alpha", "In May.", "Cites the law", "N", "Y"],
    ["When?", "beta", "Soon.", "Names the month", "N", ""],
    ["When?", "beta", "Soon.", "Cites the law", "N", ""],
]
MERGED = [ROWS[0], ["", "", "", *ROWS[1][3:]], ["", *ROWS[2][1:]], ["", "", "", *ROWS[3][3:]]]
RATERS = {"Point": "checklist", "Ann": "checklist@Ann", "Bob": "checklist@Bob"}


@pytest.fixture
def read(tmp_path):
    def read(rows, columns, notices=None):
        notify = ([] if notices is None else notices).append
        return read_study(
            save(tmp_path / "a.csv", rows), ReadOptions(columns=columns), spec=SPEC, notify=notify
        )

    return read


def said(labels):
    return [(label.item[1], list(label.answers.values())) for label in labels]


@pytest.mark.parametrize("rows", [ROWS, MERGED])
def test_a_row_for_each_check_makes_one_item_with_its_ratings(read, rows):
    data = read([HEADER, *rows], RATERS, notices := [])
    assert [(i.task.prompt, [c.text for c in i.task.checks]) for i in data.items] == 2 * [
        ("When?", ["Names the month", "Cites the law"])
    ]
    assert [rating.rater for rating in data.ratings] == ["Ann", "Bob", "Ann"]
    assert said(data.ratings) == [
        ("alpha", ["pass", "fail"]),
        ("alpha", ["pass", "pass"]),
        ("beta", ["fail", "fail"]),
    ]
    assert any("Rows in the file: 4. After gathering: 2." in notice for notice in notices)


def test_the_rows_may_name_their_rater(read):
    rows = [[*row[:4], who, row[4]] for who in ("Ann", "Bob") for row in ROWS[:2]]
    assert "checklist.all_checks" in targets_for(SPEC, "Done")["answer"]
    data = read([[*HEADER[:4], "rater", "Done"], *rows], {"Point": "checklist", "Done": "checklist.all_checks"})
    assert (len(data.items), said(data.ratings)) == (1, 2 * [("alpha", ["pass", "fail"])])


def test_a_second_answer_to_a_check_does_not_replace_the_first(read):
    with pytest.raises(InputError, match="do not give one answer to each question in “Ann”"):
        read([HEADER, *ROWS, [*ROWS[0][:4], "N", ""]], RATERS)


def test_answers_to_a_checklist_beside_the_checklist_are_not_dropped(read):
    data = read([HEADER, ROWS[0]], RATERS | {"Bob": "checklist@judge:Bob"})
    assert said(data.ratings) == said(data.verdicts) == [("alpha", ["pass"])]


def test_one_answer_to_several_checks_is_refused_by_its_column(read):
    with pytest.raises(InputError, match=r"whole checklist \(checks: 2\).*See the column “Ann”"):
        read([HEADER, [*ROWS[0][:3], "One thing\nAnother", "Fail", ""]], RATERS)


@pytest.mark.parametrize(
    ("names", "checks"),
    [
        (["Check 1", "Check 2"], ["apologize", "promise"]),
        (["Must", "Must not"], ["Must: apologize", "Must not: promise"]),
    ],
)
def test_several_columns_make_one_checklist(read, tmp_path, names, checks):
    rows = [[*HEADER[:3], *names], [*ROWS[0][:3], "apologize", "promise"], ["Who?", "alpha", "I.", "sign", ""]]
    first, second = read(rows, columns := dict.fromkeys(names, "checklist")).items
    assert ([check.text for check in first.task.checks], len(second.task.checks)) == (checks, 1)
    shown = preview_files(tmp_path / "a.csv", ReadOptions(columns=columns)).tables[0].columns[3:]
    assert [column.checks[0][0] for column in shown] == checks


def test_a_column_of_answers_is_not_taken_for_checks(read):
    with pytest.raises(InputError, match=r"column Ann.+It is an answer, not a check"):
        read([HEADER, [*ROWS[0][:4], "Pass", ""]], {"Point": "checklist", "Ann": "checklist"})


def test_a_row_for_each_criterion_gives_the_checklist_that_it_answers(read):
    header = ["Вопрос", "Модель", "Ответ", "Критерий", "Выполнен", "Эксперт"]
    data = read([header, *([*row[:5], who] for who in ("Ann", "Bob") for row in ROWS)], {})
    assert [[check.text for check in item.task.checks] for item in data.items] == 2 * [
        ["Names the month", "Cites the law"]
    ]
    assert said(data.ratings) == 2 * [("alpha", ["pass", "fail"]), ("beta", ["fail", "fail"])]


@pytest.mark.parametrize("rest", ["(ст. 196 ГК РФ)", "395 ГК РФ", "ГК РФ"])
def test_a_wrapped_citation_goes_on_with_its_check(rest):
    checks = parse_checks(f"1. Называет срок\n{rest}\n2. Называет сумму")
    assert [check.text for check in checks] == [f"Называет срок {rest}", "Называет сумму"]


@pytest.mark.parametrize(
    "cell", ["1. Names the period\nThree years will do\n2. Names the sum", "+ cites it\n- invents a case"]
)
def test_a_line_that_could_turn_a_check_around_is_refused(cell):
    with pytest.raises(InputError, match="could"):
        parse_checks(cell)
