"""Sheets as people lay them out for their own eyes."""

import pytest
import xlsxwriter

from annotation.files.preview import preview_files
from annotation.files.tables import Table
from tests.factories import make_spec
from tests.files import read, refusal, save

PAIRS = make_spec(criteria=[{"key": "preference", "kind": "preference"}])
CHECKLIST = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
WIDE = [["No.", "Question", "GPT-4o", "Claude"], [1, "When?", "In May.", "In June."]]


@pytest.fixture
def sheet(tmp_path):
    return lambda rows, name="sheet.csv": save(tmp_path / name, rows)


def texts(data):
    return [(i.id, i.task.prompt, i.model, i.response) for i in data.items]


def votes(data):
    return [(r.item, r.rater, *r.answers.values()) for r in data.ratings]


def test_text_beside_models_columns_is_not_taken_for_a_model_unless_it_is_named_or_placed_like_one(sheet):
    path = sheet(
        [["Question", "Lease wording", "GPT-4o", "Harbor", "Claude", "ours"], ["Q"] + 5 * ["Some text"]]
    )
    assert "such as the context: Lease wording." in refusal(path)
    found = read(path, columns={"Lease wording": "context"}).items
    assert [item.model for item in found] == ["GPT-4o", "Harbor", "Claude", "ours"]


@pytest.mark.parametrize(
    "header",
    [
        ["#", "Client's question", "Relevant clause", "Ideal answer", "Claude answer", "Answer source"],
        ["№", "Вопрос клиента", "Фрагмент договора", "Верный ответ", "Ответ Claude", "Тип вопроса"],
    ],
)
def test_headers_in_peoples_own_words_invent_no_model(sheet, header):
    (item,) = read(sheet([header, [7, "When is it due?", "Clause", "May", "June", "x"]])).items
    assert (item.id, item.model, item.response) == ("7", "Claude", "June")
    assert (item.task.prompt, item.task.context, item.task.reference) == ("When is it due?", "Clause", "May")


@pytest.mark.parametrize(
    "quality", ["Quality (1-5)", "quality_score", "Качество, от 1 до 5", "Quality [out of 5]"]
)
def test_a_scale_in_a_header_is_no_raters_name(sheet, quality):
    ratings = sheet([["No.", "Model", "Hallucination (Y/N)", quality], [1, "Claude", "N", 4]], "review.csv")
    assert votes(read([sheet(WIDE), ratings], rater="Ann")) == [(("1", "Claude"), "Ann", "no", 4)]


def test_a_name_with_numbers_is_no_scale(sheet):
    rows = [["id", "model", "claude-3-5 quality", "Ann quality (1-5)"], [1, "Claude", 2, 3]]
    data = read([sheet(WIDE), sheet(rows, "review.csv")], spec=make_spec(), people=("Ann",))
    assert (data.verdicts[0].judge.name, data.ratings[0].rater) == ("claude-3-5", "Ann")


def test_a_sheet_for_each_rater_is_named_for_them_once_that_is_stated(sheet):
    rows = [["id", "model", "hallucination", "quality"], [1, "Claude", "no", 4]]
    files = [sheet(WIDE), sheet({"Ann": rows, "Bob": rows}, "review.xlsx")]
    assert "whose answers" in refusal(files)
    assert [rating.rater for rating in read(files, rater="*").ratings] == ["Ann", "Bob"]
    assert "no rater or judge" in refusal([sheet(WIDE), sheet(rows, "Claude.csv")], rater="*")


def test_a_grade_beside_each_models_response_is_about_that_model_and_not_by_it(sheet):
    rows = [
        ["Question", "Reviewer", "GPT-4o", "", "Claude", ""],
        ["", "", "Answer", "Quality", "Answer", "Quality"],
        ["When?", "Ann", "In May.", 2, "In June.", 5],
        ["When?", "Bob", "In May.", 3, "In June.", ""],
    ]
    data = read(sheet(rows), spec=make_spec())
    assert [(key[1], *rest) for key, *rest in votes(data)] == [
        ("GPT-4o", "Ann", 2),
        ("Claude", "Ann", 5),
        ("GPT-4o", "Bob", 3),
    ]
    assert (len(data.items), data.verdicts) == (2, [])


def test_grades_of_stored_models_may_have_a_column_each(sheet):
    grades = sheet([["No.", "GPT-4o quality", "Claude quality"], [1, 2, 5]], "review.csv")
    data = read(grades, known=read(sheet(WIDE)), rater="Ann")
    assert votes(data) == [(("1", "GPT-4o"), "Ann", 2), (("1", "Claude"), "Ann", 5)]


def test_two_models_columns_make_pairs_where_the_rubric_compares_them(sheet):
    data = read(sheet([[*WIDE[0], "Preference"], [*WIDE[1], "B"]]), spec=PAIRS, rater="Ann")
    assert [(i.model, i.response, i.model_b, i.response_b) for i in data.items] == [
        ("GPT-4o", "In May.", "Claude", "In June.")
    ]
    assert votes(data) == [(("1", "GPT-4o"), "Ann", "b")]
    assert "needs two responses" in refusal(sheet([[*WIDE[0], "Gemini"], [*WIDE[1], "Never."]]), spec=PAIRS)


def test_merged_cells_saved_as_csv_keep_their_task(sheet):
    rows = [["id", "prompt", "model", "response"], [1, "When?", "a", "May"], ["", "", "b", "June"]]
    data = read(
        sheet([*rows, [2, "", "a", "Alone"], [2, "", "c", ""], [3, "Who?", "a", ""]]), notices=(said := [])
    )
    assert texts(data)[:4] == [
        ("1", "When?", "a", "May"),
        ("1", "When?", "b", "June"),
        ("2", "", "a", "Alone"),
        ("2", "", "c", ""),
    ]
    assert said == [
        "Rows with no prompt that took the task of the row above: 1.",
        "Items with no prompt: 1. See sheet.csv, row 4.",
        "Items with an empty response, which will be rated as it is: 1. See sheet.csv, row 6.",
    ]


def test_a_sections_heading_and_a_repeated_header_are_no_items(tmp_path):
    header = ["Question", "Answer"]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        page = book.add_worksheet()
        for number, row in enumerate([header, ["When?", "May"], [], header, ["Who?", "Ann"]]):
            page.write_row(number, 0, row)
        page.merge_range(2, 0, 2, 1, "Part 2. Employment")
    assert [item.response for item in read(tmp_path / "a.xlsx", model="m").items] == ["May", "Ann"]


def test_a_second_file_numbered_from_one_does_not_replace_the_first(sheet):
    known = read(sheet(WIDE))
    second = sheet([WIDE[0], [1, "Who?", "Ann.", "Bob."]])
    assert "another prompt and response under this id" in refusal(second, known=known)
    assert len(read(second, known=known, columns={"No.": ""}).items) == 2
    assert len(read(sheet([WIDE[0], [1, "When is it?", *WIDE[1][2:]]]), known=known).items) == 2


def test_sheets_of_topics_that_are_taken_for_models_say_so(sheet):
    topics = {name: [["id", "prompt", "response"], [1, name, "r"]] for name in ("Leases", "Tax")}
    read(sheet(topics, "a.xlsx"), notices=(said := []))
    assert "taken for models: Leases, Tax." in said[0]
    assert "different prompts, each taken for one task: 1." in said[1]


@pytest.mark.parametrize(
    ("cell", "checks"),
    [
        ("a) When\nb) Why", ["When", "Why"]),
        ("1.Срок;\n2.Форма", ["Срок", "Форма"]),
        ("(1) When (2) Why", ["When", "Why"]),
        ("1. Says when. 2. Says why.", ["Says when.", "Says why."]),
        ("1. Says when, with\n   any extension\n2. Why", ["Says when, with any extension", "Why"]),
        ("Must not:\n- promise\n- guess", ["Must not: promise", "Must not: guess"]),
        ("1. Names:\n a) rent\n b) term\n2. Why", ["Names: rent", "Names: term", "Why"]),
        ("Must say\n- when\nMust not\n- promise", ["Must say: when", "Must not: promise"]),
        ("1. Must not\n  (i) promise\n  (ii) guess\n2. Why", ["Must not: promise", "Must not: guess", "Why"]),
        ("Says when.\n- Says why.", ["Says when.", "Says why."]),
        ("\uf0b7\tWhen\no\tWhy\n● Who\n[ ] How\nE) Where", ["When", "Why", "Who", "How", "Where"]),
        ("1) срок 2) риск 3) норма", ["срок", "риск", "норма"]),
        ("1. Says when 2. Says why", ["Says when", "Says why"]),
        ("(a) when; (b) why", ["when", "why"]),
        ("Cites limbs (a) and (b) of the test", ["Cites limbs (a) and (b) of the test"]),
        ("п. 5 указан\n1.5 times the rent", ["п. 5 указан", "1.5 times the rent"]),
    ],
)
def test_a_checklist_is_split_where_its_writer_meant(cell, checks):
    table = Table.of("responses", [{"prompt": "q", "response": "r", "model": "m", "checklist": cell}])
    assert [check.text for check in read(table, spec=CHECKLIST).items[0].task.checks] == checks


def test_a_preview_says_what_the_files_hold(sheet):
    ratings = sheet(
        [["id", "model", "rater", "hallucination", "quality"], [1, "Claude", "Ann", "no", 4]], "r.csv"
    )
    preview = preview_files([sheet(WIDE), ratings])
    assert preview.found == ["Items: 2. Tasks: 1. Models: GPT-4o, Claude.", "Ratings: 1. Raters: Ann."]
    assert preview.notices == []


def test_a_json_list_of_anything_but_objects_is_refused_unparsed(sheet):
    assert "must be a JSON object" in refusal(sheet("[1, 2, not JSON", "a.json"))


def test_an_empty_file_beside_others_is_named(sheet):
    assert preview_files([sheet(WIDE), sheet("", "ratings.csv")]).notices == ["ratings.csv has no rows."]


def test_a_column_that_could_hold_a_missing_criterion_is_not_dropped_unasked(sheet):
    rows = [["id", "model", "rater", "Галлюцинация", "Оценка"], [1, "Claude", "Ann", "нет", 4]]
    files = [sheet(WIDE), sheet([*rows, [1, "GPT-4o", "Ann", "да", 2]], "review.csv")]
    assert "could be in: Оценка." in refusal(files, spec=make_spec())
    assert len(read(files, spec=make_spec(), columns={"Оценка": ""}).ratings) == 2


@pytest.mark.parametrize("name", ["Задания и ответы", "Samples for review", "Ratings template"])
def test_responses_are_read_whatever_their_file_is_called(sheet, name):
    assert texts(read(sheet(WIDE, f"{name}.csv"))) == texts(read(sheet(WIDE)))


def test_ratings_may_be_called_the_experts_responses(sheet):
    rows = [["id", "модель", "эксперт", "галлюцинация", "качество"], [1, "Claude", "Анна", "нет", 4]]
    data = read(sheet([*rows, ["Среднее", "", "", "", "4,0"]], "Ответы экспертов.csv"), known=read(sheet(WIDE)))
    assert (votes(data), data.items) == ([(("1", "Claude"), "Анна", "no", 4)], [])


def test_columns_that_are_still_to_be_filled_in_need_no_rater(sheet):
    assert len(read(sheet([["prompt", "response", "model", "Quality"], ["q", "r", "m", ""]])).items) == 1


def test_a_sheet_whose_columns_are_all_stated_as_nothing_is_left_out(sheet):
    book = sheet({"Data": WIDE, "Summary": [["Model", "Quality"], ["Claude", 4.2]]}, "a.xlsx")
    assert "[Summary]" in refusal(book)
    assert len(read(book, columns={"Model": "", "Quality": ""}).items) == 2


def test_with_no_known_header_the_largest_sheet_is_offered(sheet):
    book = sheet({"Intro": [["A pilot"]], "Data": [["Asked", "Said"], ["When?", "May"]]}, "a.xlsx")
    assert [column.name for column in preview_files(book).tables[0].columns] == ["Asked", "Said"]


@pytest.mark.parametrize("stored", [False, True])
def test_ratings_that_were_sorted_and_numbered_anew_go_by_their_texts_and_never_to_another_item(sheet, stored):
    responses = sheet([*WIDE, [2, "Who?", "Ann.", "Bob."]])
    rows = [
        ["No.", "Question", "Model", "Rater", "Hallucination", "Quality"],
        [1, "Who?", "Claude", "Cy", "no", 4],
    ]
    files = [sheet(rows, "review.csv")] + [responses] * (not stored)
    known = read(responses) if stored else None
    assert "has the id “1”, but the text of “2”" in refusal(files, known=known)
    assert votes(read(files, known=known, columns={"review.csv:No.": ""})) == [(("2", "Claude"), "Cy", "no", 4)]
    assert "It matches 2." in refusal(files, known=known, columns={"review.csv:No.": "", "Model": ""})


@pytest.mark.parametrize("right", ["Model answer (partner)", "Model answer", "Ответ партнёра"])
def test_the_partners_answer_beside_models_bare_names_is_not_the_response(sheet, right):
    text = "The notice period is thirty days."
    path = sheet([["Question", right, "ChatGPT", "Claude"], ["When?", "30 days", text, text]])
    assert [c.target for c in preview_files(path).tables[0].columns] == [
        *("prompt", "", "response@ChatGPT", "response@Claude")
    ]
    assert f"such as the context: {right}." in refusal(path)


def test_models_remarks_on_a_response_are_not_responses(sheet):
    text = "The notice period is stated wrongly."
    path = sheet([["Question", "Response", "GPT-4o critique", "Claude critique"], ["When?", "May", text, text]])
    assert [(i.model, i.response) for i in read(path, model="ours").items] == [("ours", "May")]


@pytest.mark.parametrize("total", ["Total questions", "Average score:", "Средний балл", "Grand total"])
def test_a_total_in_two_words_is_no_item(sheet, total):
    assert texts(read(sheet([*WIDE, ["", total, "3.2", "4"]]))) == texts(read(sheet(WIDE)))


def test_a_placeholder_for_a_response_is_kept_and_counted(sheet):
    notices = []
    assert read(sheet([*WIDE, [2, "Why?", "n/a", "So."]]), notices=notices).items[2].response == "n/a"
    assert notices[-1].endswith("n/a or the like, and will be rated as it is: 1. See sheet.csv, row 3.")


def test_a_bare_models_name_beside_a_models_answer_is_asked_about(tmp_path):
    row = {"Question": "When?", "GPT-4o": "In May, under clause 4 of the lease."}
    row |= {
        "Llama answer": "In June, or so the lease says.",
        "Llama critique": "It misreads clause 4 of the lease.",
    }
    assert "the context: GPT-4o. Say" in refusal(save(tmp_path / "sheet.csv", [row]))


def test_a_tasks_number_that_is_written_once_is_its_items_id(tmp_path):
    sheet = "task no,prompt,model,response\n7,Q,alpha,A\n,,beta,B\n8,R,alpha,C\n,,beta,n/a\n"
    notices = []
    items = read(save(tmp_path / "sheet.csv", sheet), notices=notices).items
    assert [item.id for item in items] == ["7", "7", "8", "8"]
    assert any(notice.endswith("rated as it is: 1. See sheet.csv, row 5.") for notice in notices)
