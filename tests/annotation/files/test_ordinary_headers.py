"""Tidy tables whose headers only look like the names of models or raters."""

import pytest

from annotation.files.preview import preview_files
from tests.factories import make_spec
from tests.files import read, refusal, save

CHECKLIST = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
ASKED = "When is the first rent due?"


@pytest.fixture
def sheet(tmp_path):
    return lambda *rows: save(tmp_path / "data.csv", list(rows))


@pytest.mark.parametrize("header", ["Generated answer", "assistant_response", "Ответ системы"])
def test_a_word_beside_the_only_response_column_is_no_model(sheet, header):
    assert "which model answered" in refusal(sheet(["Question", "Tool", header], [ASKED, "alpha", "May"]))
    (item,) = read(sheet(["Question", "Model", header], [ASKED, "alpha", "May"])).items
    assert (item.model, item.response) == ("alpha", "May")


def test_the_expected_response_is_the_reference_and_no_rival(sheet):
    path = sheet(["Task", "Expected response", "Actual response"], [ASKED, "May", "June"])
    (item,) = read(path, model="alpha").items
    assert (item.task.prompt, item.task.reference, item.model, item.response) == (ASKED, "May", "alpha", "June")


@pytest.mark.parametrize("other", ["Suggested answer", "Answer correct?", "Answer feedback"])
def test_a_column_about_the_answers_is_no_model(sheet, other):
    path = sheet(["Question", "Claude’s answer", "Answer from Qwen", other], [ASKED, "May", "June", "Yes"])
    assert [(i.model, i.metadata) for i in read(path).items] == [
        (m, {other: "Yes"}) for m in ("Claude", "Qwen")
    ]


def test_a_model_answer_beside_a_named_models_is_not_rated_in_its_place(sheet):
    path = sheet(["Question", "Model answer", "Claude answer"], [ASKED, "May", "June"])
    assert "such as the context: Model answer." in refusal(path, model="Claude")
    (item,) = read(path, columns={"Model answer": "reference"}).items
    assert (item.model, item.response, item.task.reference) == ("Claude", "June", "May")


@pytest.mark.parametrize(
    "grades", [("any_hallucination", "writing_quality"), ("output_hallucination", "Output quality")]
)
def test_a_word_beside_a_criterion_is_no_rater(sheet, grades):
    data = read(sheet(["question", "model", "answer", *grades], [ASKED, "alpha", "May", "no", "4"]))
    assert (data.ratings, data.items[0].metadata) == ([], dict(zip(grades, ["no", "4"], strict=True)))


def test_the_default_criteria_are_known_by_their_usual_names(sheet):
    header = ["question", "model", "answer", "Rated by", "has_hallucination", "Overall quality"]
    (rating,) = read(sheet(header, [ASKED, "alpha", "May", "Ann", "no", 4])).ratings
    assert (rating.rater, rating.answers) == ("Ann", {"hallucination": "no", "response_quality": 4})


def test_a_side_sheet_that_is_refused_says_how_to_leave_it_out(tmp_path):
    book = save(tmp_path / "a.xlsx", {"Data": OWN_WORDS, "Key": [["Model", "Version"], ["Claude", "2"]]})
    assert "leave it out" in refusal(book)


def test_a_lawyer_who_graded_nothing_is_kept_as_metadata(sheet):
    header, row = ["question", "model", "answer", "Lawyer", "Topic"], [ASKED, "alpha", "May", "Ann"]
    assert read(sheet(header, [*row, "Rent"])).items[0].metadata == {"Lawyer": "Ann", "Topic": "Rent"}
    assert "no column for" in refusal(sheet(header, [*row, 4]))
    assert "no column for" in refusal(sheet(header, [*row, "good"], [*row[:3], "Bob", "bad"]))


@pytest.mark.parametrize("columns", [{}, {"Примечание": "note"}])
def test_a_note_beside_a_tasks_checklist_is_kept(sheet, columns):
    path = sheet(["Вопрос клиента", "Чек-лист", "Ответ GigaChat", "Примечание"], [ASKED, "Срок", "Май", "Да"])
    assert read(path, spec=CHECKLIST, columns=columns).items[0].metadata == {"Примечание": "Да"}


def test_a_note_beside_grades_that_are_still_to_be_filled_in_is_kept(sheet):
    path = sheet(["question", "model", "answer", "Quality", "Comments"], [ASKED, "alpha", "May", "", "Urgent"])
    assert read(path).items[0].metadata == {"Comments": "Urgent"}


@pytest.mark.parametrize("cell", ["n/a", "-"])
def test_a_placeholder_is_no_check(sheet, cell):
    path = sheet(["question", "model", "answer", "checklist"], [ASKED, "alpha", "May", cell])
    assert "This row has no checklist" in refusal(path, spec=CHECKLIST)


OWN_WORDS = [
    ["Ref", "Practice area", "Client question", "Claude answer", "Qwen answer"],
    ["E1", "Tax", ASKED, "May", "June"],
    ["E2", "Family", "Who keeps the house?", "Ann", "Bob"],
]


@pytest.mark.parametrize("above", [[], [["Version", "3"], []], [["By", "Ann"], ["Reviewer", "Bob"]]])
@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_one_known_word_in_a_cell_or_a_title_does_not_make_its_row_the_header(tmp_path, above, name):
    data = read(save(tmp_path / name, above + OWN_WORDS))
    assert [item.response for item in data.items] == ["May", "June", "Ann", "Bob"]


@pytest.mark.parametrize("other", [[["Notes"], ["Do not share"]], [["Model", "Vendor"], ["Claude", "A"]]])
def test_a_sheet_in_peoples_own_words_is_read_beside_any_other(tmp_path, other):
    data = read(save(tmp_path / "data.xlsx", {"About": other, "Data": OWN_WORDS[:2]}))
    assert [item.response for item in data.items] == ["May", "June"]


def test_a_sheet_of_notes_does_not_hide_a_larger_one_with_no_known_header(tmp_path):
    book = save(tmp_path / "a.xlsx", {"About": [["Notes"], ["Ours"]], "Data": [["In", "Out"], [ASKED, "May"]]})
    assert read(book, model="m", columns={"In": "prompt", "Out": "response"}).items[0].response == "May"


def test_a_rows_problem_names_the_column_as_the_file_does(tmp_path):
    header = ["№", "Вопрос", "Модель", "Ответ", "Цена", "Эксперт", "Балл"]
    columns = {"Цена": "cost", "Балл": "response_quality"}
    rows = [[1, "Когда?", "", "В мае.", 1, "А", 4], [2, "Где?", "alpha", "Тут.", "дорого", "А", 4]]
    message = refusal(save(tmp_path / "a.csv", [header, *rows]), columns=columns)
    assert "Модель is empty." in message
    assert "does not fit the column Цена." in message
    rows = [[1, "Когда?", "alpha", "В мае.", 1, "А", 9]]
    assert "See the column “Балл”." in refusal(save(tmp_path / "a.csv", [header, *rows]), columns=columns)


def test_rows_that_repeat_an_item_are_counted(tmp_path):
    rows = [["question", "model", "response"], *(3 * [["When?", "alpha", "In May."]])]
    assert "one more item: 2." in " ".join(preview_files(save(tmp_path / "a.csv", rows)).notices)
