"""A column for each rater or model, where the criterion goes by a name that the rubric does not have."""

import pytest

from annotation.files.preview import preview_files, targets_for
from tests.files import read, refusal, save

ITEMS = [["1", "When?", "alpha", "In May."], ["2", "Where?", "alpha", "Here."]]
ANSWERS = [["no", 4, "no", 5], ["yes", 1, "yes", 2]]
FAMILIAR = ["Expert 1 hallucination", "Expert 1 mark", "Expert 10 hallucination", "Expert 10 mark"]


def sheet(tmp_path, header):
    rows = [item + answers for item, answers in zip(ITEMS, ANSWERS, strict=True)]
    return save(tmp_path / "a.csv", [["id", "question", "model", "response", *header], *rows])


def offered(path, name):
    preview = preview_files(path)
    (column,) = (column for column in preview.tables[0].columns if column.name == name)
    return targets_for(preview.spec, name, column.whose)["wide"]


@pytest.mark.parametrize(
    ("header", "raters"),
    [
        (FAMILIAR, ["Expert 1", "Expert 10"]),
        (["Anna made up?", "Anna score", "Boris made up?", "Boris score"], ["Anna", "Boris"]),
        (
            ["Выдумки (Юрист А)", "Балл (Юрист А)", "Выдумки (Юрист Б)", "Балл (Юрист Б)"],
            ["Юрист А", "Юрист Б"],
        ),
    ],
)
def test_each_column_can_be_given_to_the_person_in_its_header(tmp_path, header, raters):
    path = sheet(tmp_path, header)
    targets = [f"{key}@{rater}" for rater in raters for key in ("hallucination", "response_quality")]
    chosen = dict(zip(header, targets, strict=True))
    assert all(target in offered(path, column) for column, target in chosen.items())
    assert [(r.rater, len(r.answers)) for r in read(path, columns=chosen).ratings] == 2 * [
        (rater, 2) for rater in raters
    ]


def test_a_grade_beside_a_models_column_is_offered_as_about_that_model(tmp_path):
    rows = [["Question", "Claude answer", "Claude mark", "GPT-4o answer"], ["When?", "May", 4, "June"]]
    assert "response_quality@model:Claude" in offered(save(tmp_path / "a.csv", rows), "Claude mark")


def test_the_reader_asks_until_every_raters_column_is_stated(tmp_path):
    path = sheet(tmp_path, FAMILIAR)
    assert "could be in: Expert 1 mark, Expert 10 mark." in refusal(path)
    one = {"Expert 1 mark": "response_quality@Expert 1"}
    assert "could be in: Expert 10 mark." in refusal(path, columns=one)
    assert len(read(path, columns=one | {"Expert 10 mark": ""}).ratings) == 4


def test_each_model_may_have_a_column_for_each_rater(tmp_path):
    models, raters = ("Claude", "GPT-4o"), ("Lawyer 1", "Lawyer 2")
    header = [f"{model} {part}" for model in models for part in ("answer", *raters)]
    path = save(tmp_path / "a.csv", [["Question", *header], ["When?", "May", 1, 2, "June", 3, 4]])
    chosen = {f"{m} {r}": f"response_quality@{r}@model:{m}" for m in models for r in raters}
    assert all(target in offered(path, column) for column, target in chosen.items())
    assert [(r.item[1], r.rater, r.answers) for r in read(path, columns=chosen).ratings] == [
        ("Claude", "Lawyer 1", {"response_quality": 1}),
        ("Claude", "Lawyer 2", {"response_quality": 2}),
        ("GPT-4o", "Lawyer 1", {"response_quality": 3}),
        ("GPT-4o", "Lawyer 2", {"response_quality": 4}),
    ]


def test_a_grade_that_names_no_model_is_offered_as_about_the_one_on_its_left(tmp_path):
    rows = [["Question", "Claude answer", "Stars", "GPT-4o answer"], ["When?", "May", 4, "June"]]
    assert "response_quality@model:Claude" in offered(save(tmp_path / "a.csv", rows), "Stars")
