"""Columns that could mean two things are asked about, and read as stated."""

import pytest

from annotation.files.preview import preview_files
from annotation.rubric.spec import parse_spec
from tests.files import RESPONSES, read, refusal, save

ASKED, RIGHT, SAID = (
    "When is the rent due?",
    "On the first day of each month.",
    "On the last day of each month.",
)
GRADES = ["hallucination", "response_quality"]


@pytest.fixture
def beside_responses(tmp_path):
    return lambda name, *rows: [save(tmp_path / "responses.csv", RESPONSES), save(tmp_path / name, list(rows))]


@pytest.mark.parametrize("other", ["Partner answer", "Ответ эксперта", "Corrected response"])
def test_an_unknown_name_beside_the_word_answer_is_not_taken_for_a_model(tmp_path, other):
    path = save(tmp_path / "a.csv", [["Question", "Claude answer", other], [ASKED, SAID, RIGHT]])
    assert f"{other}. Say what" in refusal(path)
    (item,) = read(path, columns={other: "reference"}).items
    assert (item.model, item.response, item.task.reference) == ("Claude", SAID, RIGHT)


def test_stating_one_models_column_does_not_drop_the_others(tmp_path):
    path = save(tmp_path / "a.csv", [["Question", "Alpha answer", "Beta answer"], [ASKED, SAID, RIGHT]])
    stated = {"Alpha answer": "response@Alpha"}
    assert "Beta answer. Say what" in refusal(path, columns=stated)
    assert len(read(path, columns=stated | {"Beta answer": "response@Beta"}).items) == 2


@pytest.mark.parametrize("answer, other", [("answer", "llm_output"), ("Model answer", "Chatbot reply")])
def test_the_right_answer_is_not_rated_in_place_of_the_models(tmp_path, answer, other):
    path = save(tmp_path / "a.csv", [["question", answer, other], [ASKED, RIGHT, SAID]])
    assert f"either “{answer}” or “{other}”" in refusal(path, model="alpha")
    (item,) = read(path, model="alpha", columns={answer: "reference", other: "response"}).items
    assert item.response == SAID


def test_a_preview_asks_even_when_something_else_stops_the_import(tmp_path):
    path = save(tmp_path / "a.csv", [["question", "answer", "llm_output"], [ASKED, RIGHT, SAID]])
    unnamed, question = preview_files(path).problems
    assert "which model answered" in unnamed and "either “answer” or “llm_output”" in question


def test_a_first_column_named_reference_may_be_the_id(tmp_path):
    path = save(
        tmp_path / "a.csv", [["Reference", "Question", "Model", "Answer"], ["L-1", ASKED, "alpha", SAID]]
    )
    assert "the id or the reference answer" in refusal(path)
    assert read(path, columns={"Reference": "id"}).items[0].id == "L-1"


@pytest.mark.parametrize("header", ["grader", "Evaluator", "Оценщик"])
def test_a_grader_is_a_person_or_a_judge_as_the_file_is_named_and_otherwise_as_stated(beside_responses, header):
    rows = ["id", header, *GRADES], ["1", "strict", "no", 4]
    assert [r.rater for r in read(beside_responses("ratings.csv", *rows)).ratings] == ["strict"]
    assert [v.judge.name for v in read(beside_responses("verdicts.csv", *rows)).verdicts] == ["strict"]
    files = beside_responses("grades.csv", *rows)
    assert "could name people or judges" in refusal(files)
    assert len(read(files, columns={header: "rater"}).ratings) == 1
    assert len(read(files, columns={header: "judge"}).verdicts) == 1


def test_a_well_known_model_does_not_vote_as_a_person_unasked(beside_responses):
    files = beside_responses("ratings.csv", ["id", "annotator", *GRADES], ["1", "gpt-4o", "no", 4])
    assert "could name people or judges" in refusal(files)


@pytest.mark.parametrize("header", ["item_id", "Question ID", "Номер задания", "Item"])
def test_a_forms_own_row_number_does_not_put_labels_on_other_items(beside_responses, header):
    rows = ["ID", header, "rater", *GRADES], [1, 2, "Ann", "no", 4], [2, 1, "Ann", "yes", 1]
    files = beside_responses("ratings.csv", *rows)
    assert f"either “ID” or “{header}”" in refusal(files)
    ratings = read(files, columns={"ratings.csv:ID": "", header: "id"}).ratings
    assert {r.item[0]: r.answers["response_quality"] for r in ratings} == {"2": 4, "1": 1}


def test_an_items_own_task_beside_its_id_raises_no_question(tmp_path):
    items = [{"id": n, "task_id": 1, "prompt": ASKED, "response": SAID, "model": f"m{n}"} for n in (1, 2)]
    save(tmp_path / "responses.csv", items)
    save(tmp_path / "ratings.csv", [["id", "task_id", "rater", *GRADES], [2, 1, "Ann", "no", 4]])
    assert [rating.item for rating in read(tmp_path).ratings] == [("2", "m2")]


@pytest.mark.parametrize(
    "one, other",
    [
        ("Quality (Ann)", "Quality (after the call)"),
        ("Writing quality", "Legal quality"),
        ("Качество до", "Качество после"),
    ],
)
def test_a_word_beside_a_criterion_is_no_rater_until_that_is_confirmed(beside_responses, one, other):
    files = beside_responses("ratings.csv", ["id", one, other], [1, 4, 3])
    assert "suggest these raters" in refusal(files)
    assert preview_files(files).only_questions


def test_only_the_confirmed_names_become_raters(beside_responses):
    files = beside_responses(
        "ratings.csv", ["id", "Quality (Ann)", "Quality (Claude)", "Quality (call)"], [1, 4, 2, 3]
    )
    assert "these raters: call." in refusal(files, people=("ann", "Claude"))
    data = read(files, people=("ann", "Claude"), columns={"Quality (call)": "response_quality@final"})
    assert [(r.rater, r.purpose) for r in data.ratings] == [
        ("Ann", "independent"),
        ("Claude", "independent"),
        ("", "ruling"),
    ]


@pytest.mark.parametrize("header, answer", [("hallucination_true", "no"), ("Quality (agreed)", 4)])
def test_an_agreed_or_true_label_is_offered_as_final_and_asked_about(beside_responses, header, answer):
    files = beside_responses("ratings.csv", ["id", header], [1, answer])
    assert f"overrule the raters: {header}." in refusal(files)
    assert preview_files(files).tables[1].columns[1].target.endswith("@final")


def test_numbered_raters_need_no_confirming(beside_responses):
    files = beside_responses(
        "ratings.csv", ["id", "rater1_quality", "Quality (Expert B)", "Качество (эксперт №3)"], [1, 4, 2, 3]
    )
    assert [rating.rater for rating in read(files).ratings] == ["rater1", "Expert B", "эксперт №3"]


def test_stating_one_raters_column_does_not_drop_the_others(beside_responses):
    files = beside_responses("ratings.csv", ["id", "Quality (Ann)", "Quality (Bob)"], [1, 4, 2])
    assert "these raters: Bob." in refusal(files, columns={"Quality (Ann)": "response_quality@Ann"})
    one = parse_spec(
        {"criteria": [{"key": "quality", "kind": "scale", "question": "Good?", "values": [1, 2, 3, 4]}]},
        source="study",
    )
    files = beside_responses("ratings.csv", ["id", "Ann", "Bob", "Call"], [1, 4, 2, 3])
    data = read(files, spec=one, people=("Ann", "Bob"), columns={"Call": "quality@final"})
    assert [rating.rater for rating in data.ratings] == ["Ann", "Bob", ""]
