"""Files that add a model or a rater to a study, or bring what it has under another name."""

import pytest

from tests.factories import make_spec
from tests.files import read, refusal, save

SPEC = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}], sealed_splits=["test"])
TASKS = [
    {"id": n, "prompt": f"Question {n}?", "context": f"Clause {n}.", "reference": f"Right {n}."}
    | {"checklist": f"Cites {n}\nIs brief", "tags": "tax", "split": "test", "scenario_group_id": "leases"}
    for n in range(1, 31)
]


def answered(model, columns=None):
    return [
        {column: task[column] for column in (task if columns is None else columns.split())}
        | {"model": model, "response": f"{model} answers question {task['id']}, and at some length, too."}
        for task in TASKS
    ]


@pytest.fixture
def known(tmp_path):
    return read(save(tmp_path / "first.csv", answered("alpha")), spec=SPEC)


@pytest.mark.parametrize("columns", ["id", "id prompt", "prompt", "prompt context", "id prompt checklist"])
def test_a_later_model_gets_the_whole_of_its_stored_tasks(tmp_path, known, columns):
    path, notices = save(tmp_path / "later.csv", answered("beta", columns)), []
    items = read(path, known=known, notices=notices).items
    assert [item.task for item in items] == [item.task for item in known.items]
    assert notices == ["Items that took what the file leaves out of their task from the study: 30."]
    known.items.extend(items)
    assert read(path, known=known).items == items


def test_it_keeps_what_its_own_columns_say_and_takes_nothing_under_another_prompt(tmp_path, known):
    rows = answered("beta", "id prompt context checklist")[:3]
    rows[0]["prompt"], rows[1]["context"], rows[2]["context"] = "Why?", "Another clause.", ""
    tasks = [item.task for item in read(save(tmp_path / "later.csv", rows), known=known).items]
    assert [(task.context, task.reference) for task in tasks] == [
        ("Clause 1.", ""),
        ("Another clause.", "Right 2."),
        ("", "Right 3."),
    ]


def test_its_row_for_each_check_is_one_item(tmp_path, known):
    rows = [
        row | {"Criterion": check}
        for row in answered("beta", "id prompt")
        for check in (f"Cites {row['id']}", "Is brief")
    ]
    items = read(save(tmp_path / "later.csv", rows), known=known).items
    assert [item.task for item in items] == [item.task for item in known.items]


def test_a_context_can_be_taken_out_again(tmp_path, known):
    items = read(tmp_path / "first.csv", known=known, columns={"context": ""}).items
    assert {item.task.context for item in items} == {""}


def test_a_new_task_needs_its_checklist(tmp_path, known):
    row = {"id": 99, "prompt": "New?", "model": "beta", "response": "Yes."}
    assert "no checklist" in refusal(save(tmp_path / "later.csv", [row]), known=known)


def test_a_sheet_that_has_grown_adds_only_its_new_rows_or_is_refused(tmp_path):
    rows = answered("alpha", "id prompt")
    with_ids, without = (read(save(tmp_path / "first.csv", rows[:20]), columns=c) for c in ({}, {"id": ""}))
    grown = save(tmp_path / "grown.csv", rows)
    keys = {item.key for item in read(grown, known=with_ids, columns={"id": ""}).items}
    assert len(keys - {item.key for item in with_ids.items}) == 10
    assert "has 20 of these responses" in refusal(grown, known=without)


def test_a_models_responses_are_not_added_under_a_second_name(tmp_path, known):
    path = save(tmp_path / "again.csv", [row | {"model": "alpha-1"} for row in answered("alpha")])
    assert "as those of alpha" in refusal(path, known=known)


@pytest.mark.parametrize(
    ("name", "notes", "grades", "refused"),
    [
        ("Elena week 2", False, False, True),
        ("E. P.", True, False, True),
        ("E. P.", False, True, True),
        ("Boris", False, False, False),
    ],
)
def test_a_raters_sheet_is_not_added_under_a_second_name(tmp_path, name, notes, grades, refused):
    rows = [
        row | {"hallucination": n % 2, "quality": 1 + grades * n % 5, "note": f"See {n}" * notes}
        for n, row in enumerate(answered("alpha", "id prompt"))
    ]
    path = save(tmp_path / "sheet.csv", rows)
    known = read(path, rater="Elena")
    if refused:
        assert "that the study has by Elena" in refusal(path, known=known, rater=name)
    assert len(read(path, known=known, rater=name, people=(name,) * refused).ratings) == 30


@pytest.mark.parametrize("header", ["Качество 1-5 ({})", "Качество (1–5), {}", "Качество ответа, балл ({})"])
def test_a_scale_in_a_header_is_no_part_of_the_raters_name(tmp_path, header):
    people = ("Иванова", "Петров")
    row = {"prompt": "Когда?", "model": "alpha", "response": "В мае."}
    for name in people:
        row |= {f"Галлюцинация ({name})": "нет", header.format(name): 4}
    ratings = read(save(tmp_path / "sheet.csv", [row]), people=people).ratings
    assert [(rating.rater, len(rating.answers)) for rating in ratings] == [(name, 2) for name in people]


def test_a_yes_or_no_about_a_model_is_not_another_models_response(tmp_path):
    row = {"prompt": "Когда истекает срок аренды?"}
    for model in ("GigaChat", "Алиса AI"):
        row |= {model: "Срок истекает в мае будущего года.", f"Ошибка в норме права {model}": "нет"}
    assert [item.model for item in read(save(tmp_path / "sheet.csv", [row])).items] == ["GigaChat", "Алиса AI"]


@pytest.mark.parametrize(
    "header", ["Hallucination? ({})", "Hallucination? (Y/N) - {}", "Hallucination found ({})"]
)
def test_nor_is_a_mark_or_a_further_word(tmp_path, header):
    people = ("Priya", "Tom")
    row = {"prompt": "When?", "model": "alpha", "response": "In May."}
    for name in people:
        row |= {header.format(name): "no", f"Quality ({name})": 4}
    ratings = read(save(tmp_path / "sheet.csv", [row]), people=people).ratings
    assert [(rating.rater, len(rating.answers)) for rating in ratings] == [(name, 2) for name in people]


@pytest.mark.parametrize(("name", "refused"), [("Петров Сергей", True), ("Петров А.", False)])
def test_a_sheet_that_has_grown_or_been_mended_is_not_added_under_a_second_name(tmp_path, name, refused):
    rows = [row | {"hallucination": n % 2} for n, row in enumerate(answered("alpha", "id prompt"))]
    known = read(save(tmp_path / "sheet.csv", rows[:20]), rater="Петров С.")
    rows[0]["hallucination"] = 1
    path = save(tmp_path / "sheet.csv", rows)
    if refused:
        assert "19 ratings by" in refusal(path, known=known, rater=name)
    else:
        assert len(read(path, known=known, rater=name).ratings) == 30


@pytest.mark.parametrize("checks", [["Cites it\nIs brief"], ["Cites it", "Is brief"]])
@pytest.mark.parametrize("sheet", ["Rubric", "Tasks"])
def test_checklists_may_have_a_sheet_of_their_own(tmp_path, sheet, checks):
    lists = [{"id": task["id"], "Checklist": check} for task in TASKS for check in checks]
    book = save(tmp_path / "book.xlsx", {"Outputs": answered("alpha", "id prompt"), sheet: lists})
    tasks = [item.task for item in read(book, spec=SPEC).items]
    assert [(task.prompt, [check.text for check in task.checks]) for task in tasks] == [
        (task["prompt"], ["Cites it", "Is brief"]) for task in TASKS
    ]


def test_grades_under_a_stored_models_name_never_replace_its_responses(tmp_path):
    known = read(
        save(tmp_path / "first.csv", answered("GPT-4o", "id prompt") + answered("Claude", "id prompt"))
    )

    def grid(*cells):
        rows = [{"id": t["id"], "prompt": t["prompt"], "GPT-4o": cells[0], "Claude": cells[1]} for t in TASKS]
        return save(tmp_path / "grid.csv", rows)

    data = read(grid(3, 4), known=known, rater="Anna")
    assert data.items == []
    assert {(r.item[1], r.answers["response_quality"]) for r in data.ratings} == {("GPT-4o", 3), ("Claude", 4)}
    assert "would replace stored responses" in refusal(grid("good", "so-so"), known=known)
