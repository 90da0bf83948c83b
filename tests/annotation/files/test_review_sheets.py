"""Sheets in which a team has rated by hand, with the texts beside the answers."""

import pytest

from annotation.files.columns import in_words
from annotation.files.preview import preview_files, targets_for
from annotation.records import StudyData
from tests.factories import make_spec
from tests.files import read, refusal, save

CHECKLIST = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
ITEM = {"prompt": "When?", "model": "alpha", "response": "In May."}
OTHER = ITEM | {"prompt": "Who?", "response": "The buyer."}
GOOD, BAD = {"hallucination": "no", "response_quality": 5}, {"hallucination": "yes", "response_quality": 1}
JUDGED = {"GPT-4 hallucination": "yes", "GPT-4 quality": 2}
BY_CHECK = {f"Check {n}": "checklist" for n in (1, 2, 3)} | {f"Met {n}": f"checklist.{n}" for n in (1, 2, 3)}


@pytest.mark.parametrize("ids", [({"id": 1}, {"id": 2}), ({}, {})])
def test_a_sheet_for_each_rater_may_repeat_the_items(tmp_path, ids):
    first, second = ids[0] | ITEM, ids[1] | OTHER
    sheets = {"Anna": [first | GOOD, second | BAD], "Boris": [second | GOOD, first | GOOD]}
    notices = []
    data = read(save(tmp_path / "book.xlsx", sheets), rater="*", notices=notices)
    prompts = {item.key: item.task.prompt for item in data.items}
    assert (len(prompts), notices) == (2, [])
    assert sorted((prompts[r.item], r.rater, r.answers["response_quality"]) for r in data.ratings) == [
        ("When?", "Anna", 5),
        ("When?", "Boris", 5),
        ("Who?", "Anna", 1),
        ("Who?", "Boris", 5),
    ]


def test_raters_sheets_with_other_texts_under_one_id_are_refused(tmp_path):
    sheets = {"Anna": [{"id": 1} | ITEM | GOOD], "Boris": [{"id": 1} | OTHER | GOOD]}
    assert "differ in the task or the response" in refusal(save(tmp_path / "book.xlsx", sheets), rater="*")


def test_a_judges_column_beside_a_row_for_each_rater_is_one_verdict(tmp_path):
    columns = {
        "GPT-4 hallucination": "hallucination@judge:GPT-4",
        "GPT-4 quality": "response_quality@judge:GPT-4",
    }
    rows = [ITEM | {"rater": name} | GOOD | JUDGED for name in ("Anna", "Boris")]
    data = read(save(tmp_path / "sheet.csv", rows), columns=columns)
    assert (len(data.ratings), [v.answers["response_quality"] for v in data.verdicts]) == (2, [2])
    rows[1]["GPT-4 quality"] = 3
    assert "(GPT-4) is already in" in refusal(save(tmp_path / "sheet.csv", rows), columns=columns)


def checked(tmp_path, checks, answers):
    row = ITEM | {"rater": "Anna"} | dict(zip(BY_CHECK, (*checks, *answers), strict=True))
    return save(tmp_path / "sheet.csv", [row])


def test_a_numbered_answer_belongs_to_the_check_in_the_column_of_that_number(tmp_path):
    spec = make_spec(criteria=[{"key": "checklist", "kind": "checklist", "checks": [{"id": "a", "text": "A"}]}])
    data = read(checked(tmp_path, ("Cites", "", "Warns"), ("no", "", "yes")), spec=spec, columns=BY_CHECK)
    assert data.ratings[0].answers == {"checklist.cites": "fail", "checklist.warns": "pass"}


def test_an_answer_beside_no_check_is_refused(tmp_path):
    sheet = checked(tmp_path, ("Cites", "", "Warns"), ("no", "no", ""))
    assert "“Met 2” has an answer, but “Check 2” has no check" in refusal(
        sheet, spec=CHECKLIST, columns=BY_CHECK
    )


def test_a_header_with_a_number_is_offered_as_the_answer_to_that_check():
    offered = targets_for(CHECKLIST, "Пункт 2 Иванова", ["Иванова"])
    assert "checklist.2" in offered["answer"]
    assert "checklist.2@Иванова" in offered["wide"]
    assert (
        in_words("checklist.2@Иванова", CHECKLIST) == "Checklist: the answer to check 2: by the rater “Иванова”"
    )


@pytest.mark.parametrize("marks", [("yes", "-"), ("+", "—"), ("checked", "")])
def test_dashes_or_blanks_that_may_be_the_noes_are_refused(tmp_path, marks):
    rows = [
        i | {"rater": "Anna"} | GOOD | {"hallucination": m} for i, m in zip((ITEM, OTHER), marks, strict=True)
    ]
    assert "could be a no or no answer" in refusal(save(tmp_path / "sheet.csv", rows))


def test_a_dash_beside_a_no_is_missing_and_initials_are_spaced_either_way(tmp_path):
    rows = [
        ITEM | {"rater": "Иванова А.П."} | GOOD,
        OTHER | {"rater": "Иванова А. П."} | GOOD | {"hallucination": "-"},
    ]
    ratings = read(save(tmp_path / "sheet.csv", rows)).ratings
    assert [(r.rater, len(r.answers)) for r in ratings] == [("Иванова А.П.", 2), ("Иванова А.П.", 1)]


def test_one_persons_no_does_not_explain_anothers_dashes(tmp_path):
    marks = {"Anna": ("yes", "-"), "Boris": ("yes", "no")}
    rows = [
        item | {"rater": name} | GOOD | {"hallucination": mark}
        for name, own in marks.items()
        for item, mark in zip((ITEM, OTHER), own, strict=True)
    ]
    assert "could be a no or no answer" in refusal(save(tmp_path / "long.csv", rows))
    wide = [
        item | {f"hallucination_{name}": own[n] for name, own in marks.items()}
        for n, item in enumerate((ITEM, OTHER))
    ]
    assert "see the columns hallucination_Anna." in refusal(
        save(tmp_path / "wide.csv", wide), people=tuple(marks)
    )


def test_a_row_for_each_check_may_have_its_weight(tmp_path):
    rows = [ITEM | {"checklist": text, "Вес": weight} for text, weight in (("Cites", "2,5"), ("Warns", ""))]
    [item] = read(save(tmp_path / "sheet.csv", rows), spec=CHECKLIST).items
    assert ([check.weight for check in item.task.checks], item.metadata) == ([2.5, 1], {})


def test_a_weight_beside_a_whole_checklist_or_none_is_metadata(tmp_path):
    sheet = save(tmp_path / "sheet.csv", [ITEM | {"checklist": "Cites\nWarns", "Weight": 3}])
    assert read(sheet, spec=CHECKLIST).items[0].metadata == {"Weight": "3"}
    assert "[weight 2]" in refusal(sheet, spec=CHECKLIST, columns={"Weight": "check_weight"})
    assert read(save(tmp_path / "plain.csv", [ITEM | {"Weight": 3}])).items[0].metadata == {"Weight": "3"}


def test_a_hidden_column_keeps_what_each_of_an_items_rows_says(tmp_path):
    rows = [ITEM | {"rater": name, "Office": city} | GOOD for name, city in zip("ABC", "XYX", strict=True)]
    assert read(save(tmp_path / "sheet.csv", rows)).items[0].metadata == {"Office": "X\nY"}


def test_hidden_columns_that_look_like_answers_are_named_and_offered_to_the_name_in_brackets(tmp_path):
    sheet = save(tmp_path / "sheet.csv", [ITEM | {"Made up (Anna)": "yes"}, OTHER | {"Made up (Anna)": "no"}])
    preview = preview_files(sheet)
    assert preview.notices == [
        "sheet.csv: these columns look like answers, but are not read as any: Made up (Anna)."
    ]
    assert preview.tables[0].columns[-1].whose == ["Anna", "judge:Anna"]


def test_dashes_beside_a_plus_are_refused_though_there_are_noes(tmp_path):
    rows = [
        ITEM | {"id": n, "rater": "Anna"} | GOOD | {"hallucination": m} for n, m in enumerate(("no", "+", "-"))
    ]
    assert "could be a no or no answer" in refusal(save(tmp_path / "sheet.csv", rows))


@pytest.mark.parametrize(
    ("cells", "target"), [({"rater": "Anna"}, "checklist.all_checks"), ({}, "checklist@Anna")]
)
def test_later_ratings_may_have_a_row_for_each_check(tmp_path, cells, target):
    items = save(tmp_path / "items.csv", [{"id": 1} | ITEM | {"checklist": "Cites\nWarns"}])
    rows = [{"id": 1, "Point": text, "Met?": met} | cells for text, met in (("Warns", "N"), ("Cites", "Y"))]
    options = {"known": read(items, spec=CHECKLIST), "columns": {"Point": "checklist", "Met?": target}}
    [rating] = read(save(tmp_path / "later.csv", rows), **options).ratings
    assert (rating.rater, rating.answers) == ("Anna", {"checklist.cites": "pass", "checklist.warns": "fail"})


def test_a_column_of_checks_beside_several_raters_stays_on_the_columns_page(tmp_path):
    rows = [
        {"id": 1, "Фабула": ITEM["prompt"] * 20, "Критерий": text, "Анна": "да", "Борис": "нет"}
        for text in ("Ссылка", "Срок")
    ]
    [table] = preview_files(save(tmp_path / "ratings.csv", rows), known=StudyData(CHECKLIST, [])).tables
    assert [column.name for column in table.columns] == list(rows[0])


def test_an_explanation_is_the_only_judges_and_otherwise_is_kept_with_the_item(tmp_path):
    sheet, notices = (
        save(tmp_path / "sheet.csv", [ITEM | {"One": "no", "Two": "yes", "Why": "No such act."}]),
        [],
    )
    columns = {"One": "hallucination@judge:one", "Two": "", "Why": "explanation"}
    assert read(sheet, columns=columns).verdicts[0].explanation == "No such act."
    data = read(sheet, columns=columns | {"Two": "hallucination@judge:two"}, notices=notices)
    assert data.items[0].metadata == {"Why": "No such act."}
    assert "sheet.csv: no single rater or judge has these columns, so no rating gets them: Why." in notices


def test_a_prompt_written_once_serves_the_rows_that_repeat_its_checklist(tmp_path):
    rows = [ITEM | {"checklist": "Cites"}, ITEM | {"checklist": "Cites", "prompt": "", "model": "beta"}]
    items = read(save(tmp_path / "sheet.csv", rows), spec=CHECKLIST).items
    assert [item.task.prompt for item in items] == ["When?", "When?"]


def test_a_model_among_the_graders_is_asked_about_before_the_answers_are_known(tmp_path):
    sheet = save(tmp_path / "sheet.csv", [ITEM | {"Grader": name, "Met": "yes"} for name in ("JD", "gpt-4o")])
    assert any("could name people or judges" in problem for problem in preview_files(sheet).problems)
    notices = []
    read(sheet, columns={"Grader": "rater", "Met": "hallucination"}, notices=notices)
    assert "These raters are named like models, and count as people: gpt-4o." in notices


def test_later_ratings_may_name_an_item_by_its_task_and_model_if_that_is_one_item(tmp_path):
    rows = [
        ITEM | {"task_id": "T1"},
        OTHER | {"task_id": "T2"},
        OTHER | {"task_id": "T2", "response": "Nobody."},
    ]
    known = read(save(tmp_path / "items.csv", rows))
    later = [{"id": task, "model": "alpha", "rater": "Anna"} | GOOD for task in ("T1", "T2")]
    [rating] = read(save(tmp_path / "later.csv", later[:1]), known=known).ratings
    assert rating.item == known.items[0].key != ("T1", "alpha")
    assert "No response has the id “T2”" in refusal(save(tmp_path / "later.csv", later), known=known)


def test_a_forms_own_number_is_not_taken_for_a_task_that_another_column_names(tmp_path):
    known = read(
        save(tmp_path / "items.csv", [ITEM | {"id": "a", "task_id": 1}, OTHER | {"id": "b", "task_id": 2}])
    )
    form = save(tmp_path / "form.csv", [{"ID": 1, "Question No.": 2, "rater": "Anna"} | GOOD])
    assert "either “ID” or “Question No.”" in refusal(form, known=known)


def test_the_page_keeps_a_weight_ready_for_the_column_of_checks_that_is_still_to_be_named(tmp_path):
    sheet = save(tmp_path / "sheet.csv", [ITEM | {"Point": "Cites", "Weight": 2}])
    [table] = preview_files(sheet, known=StudyData(CHECKLIST, [])).tables
    assert table.columns[-1].target == "check_weight"
