import json

import pytest

from annotation.errors import InputError
from annotation.files.columns import in_words
from annotation.files.reading import read_tasks
from annotation.files.tables import Table
from annotation.rubric.kinds import Check
from tests.factories import make_spec
from tests.files import RESPONSES, folder_of, read, refusal, save

CHECKLIST = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
PAIRS = make_spec(criteria=[{"key": "preference", "kind": "preference"}])


def items(*rows, **options):
    return read(Table.of("responses", rows), **options).items


def item(spec=None, **cells):
    return items({"id": "1", "prompt": "q", "response": "r", "model": "m"} | cells, spec=spec)[0]


def tasks_of(*rows):
    keys = [i.task.key for i in items(*({"response": "r", "model": "m"} | row for row in rows))]
    return [keys.index(key) for key in keys]


def test_a_task_is_its_id_else_a_shared_id_else_the_same_prompt_else_its_own():
    assert tasks_of({"id": 1, "task_id": "t", "prompt": "a"}, {"id": 2, "task_id": "t", "prompt": "b"}) == [
        0,
        0,
    ]
    assert tasks_of({"id": 1, "task_id": "t", "prompt": "a"}, {"id": 2, "task_id": "u", "prompt": "a"}) == [
        0,
        1,
    ]
    shared = [{"id": id, "model": model, "prompt": "Summarize."} for id in (1, 2) for model in "ab"]
    assert tasks_of(*shared) == [0, 0, 2, 2]
    worded = [{"prompt": "й\n?"}, {"prompt": "и\u0306\r\n? "}, {"prompt": "й\n?", "context": "c"}, {}, {}]
    assert tasks_of(*({"id": n} | row for n, row in enumerate(worded))) == [0, 0, 2, 3, 4]


def test_optional_columns_are_read_and_others_are_hidden_metadata():
    found = item(
        context=["one", "two"],
        reference={"срок": 30},
        family="Acme",
        scenario_group_id=7,
        split="test",
        tags="lease; tax, lease",
        cost="$0,25",
        latency="1 234,5",
        purpose="contract review",
        failure=False,
        temperature=0.7,
    )
    task = found.task
    assert (task.context, task.reference) == ("one\n\ntwo", '{"срок": 30}')
    assert (task.scenario, task.split, task.tags) == ("7", "test", ("lease", "tax"))
    assert (found.family, found.cost, found.latency) == ("Acme", 0.25, 1234.5)
    assert found.metadata == {"purpose": "contract review", "failure": False, "temperature": 0.7}


@pytest.mark.parametrize("header", [("Question", "Answer", "Model Name"), ("Вопрос", "ОТВЕТ", " модель")])
def test_common_headers_need_no_mapping_and_no_ids(tmp_path, header):
    rows = [header, ["q", "r", "a"], ["q", "r", "a"], ["q", "s", "b"], ["p", "r", "a"]]
    found = read(save(tmp_path / "sheet.csv", rows)).items
    assert [[i.task.prompt, i.response, i.model] for i in found] == rows[1:]
    assert (len({i.id for i in found}), len({i.task.key for i in found})) == (4, 2)
    reordered = read(save(tmp_path / "sheet.csv", [header, *rows[:0:-1]])).items
    assert {(i.id, i.response) for i in reordered} == {(i.id, i.response) for i in found}


def test_an_input_beside_an_instruction_is_its_context():
    (found,) = items({"id": 1, "instruction": "Shorten", "input": "text", "output": "t", "model": "m"})
    assert (found.task.prompt, found.task.context, found.response) == ("Shorten", "text", "t")


def test_two_columns_that_could_be_the_response_need_a_mapping():
    table = Table.of("responses", [{"id": 1, "question": "q", "answer": "gold", "output": "r", "model": "m"}])
    assert "both “answer” and “output” could be response" in refusal(table)
    (found,) = read(table, columns={"Answer": "reference"}).items
    assert (found.task.reference, found.response) == ("gold", "r")


def test_a_response_in_a_column_of_an_unknown_name_is_never_dropped():
    table = Table.of("responses", [{"id": 1, "prompt": "q", "said": "r", "model": "m"}])
    assert "has no column response. Its columns are: id, prompt, said, model." in refusal(table)
    assert read(table, columns={"responses:said": "response"}).items[0].response == "r"
    assert "No table has a column “replay”" in refusal(table, columns={"replay": "response"})
    assert "cannot hold “respons”" in refusal(table, columns={"said": "respons"})


def test_a_report_needs_no_texts():
    (found,) = items({"id": 1, "model": "m"}, notices=(notices := []))
    assert (found.key, notices) == (
        ("1", "m"),
        ["responses has no response texts, so people cannot rate its items."],
    )


@pytest.mark.parametrize(
    ("header", "options"),
    [
        (["response_gpt-4o", "Ответ (own)"], {}),
        (["gpt-4o", "own"], {}),
        (["x", "y"], {"columns": {"x": "response@gpt-4o", "y": "response@own"}}),
    ],
)
def test_a_column_for_each_model_gives_an_item_for_each_filled_cell(tmp_path, header, options):
    rows = [
        ["id", "question", *header, "area"],
        [1, "q", "The first", "The second", "t"],
        [2, "p", "Third", "", "t"],
    ]
    assert [
        (i.id, i.model, i.response, i.task.key) for i in read(save(tmp_path / "a.csv", rows), **options).items
    ] == [
        ("1", "gpt-4o", "The first", "1"),
        ("1", "own", "The second", "1"),
        ("2", "gpt-4o", "Third", "2"),
    ]


@pytest.mark.parametrize("pattern", ["{}.jsonl", "responses-{}.csv", "responses/{}.json"])
def test_with_a_file_for_each_model_the_name_is_the_model(tmp_path, pattern):
    for model in ("base", "tuned-1.5"):
        path = save(tmp_path / pattern.format(model), [{"id": 1, "prompt": "q", "output": model}])
    assert [(i.model, i.response, i.task.key) for i in read(tmp_path).items] == [
        ("base", "base", "1"),
        ("tuned-1.5", "tuned-1.5", "1"),
    ]
    assert "does not say which model answered" in refusal(path)
    assert read(path, model="stated").items[0].model == "stated"


def test_a_table_of_tasks_fills_in_the_responses(tmp_path):
    tasks = [{"id": "t", "question": "q", "split": "test", "schema": {"type": "object"}}]
    folder_of(tmp_path, tasks_jsonl=tasks, responses_csv=[{"id": "t", "response": "r", "model": "m"}])
    (found,) = read(tmp_path).items
    assert (found.task.prompt, found.task.split, found.metadata) == (
        "q",
        "test",
        {"schema": {"type": "object"}},
    )
    (alone,) = read_tasks(tmp_path).items
    assert (alone.id, alone.model, alone.task) == ("t", "", found.task)
    assert "has no column response" in refusal(tmp_path / "tasks.jsonl")


def test_messages_give_the_prompt_and_response_and_keep_no_speaker_names():
    turns = [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url"}]},
        {"role": "secret-model", "content": "Hello", "name": "secret"},
        {"role": "user", "content": "Term?"},
        {"role": "assistant", "content": "A year.", "model": "secret"},
    ]
    long, short = items(
        {"id": 1, "messages": turns, "model": "m"}, {"id": 2, "messages": json.dumps(turns[2:]), "model": "m"}
    )
    assert json.loads(long.task.prompt) == [
        {"role": "user", "content": "Hi\n\n[image_url]"},
        {"role": "assistant", "content": "Hello"},
        {"role": "user", "content": "Term?"},
    ]
    assert (long.response, short.task.prompt, short.response) == ("A year.", "Term?", "A year.")


def test_a_providers_whole_reply_is_cut_to_its_text_and_other_json_is_kept():
    reply = {"model": "secret", "choices": [{"message": {"role": "assistant", "content": "A year."}}]}
    assert item(response=reply).response == "A year."
    assert json.loads(item(response=[{"role": "buyer", "value": 3}]).response) == [
        {"role": "buyer", "value": 3}
    ]


def test_a_checklist_may_be_typed_one_check_a_line():
    typed = "1. Указан срок\r\n\r\n- Указан риск [вес 2]\n• Gives advice [forbidden]\nSum > 5\nSum < 5"
    checks = item(CHECKLIST, checklist=typed).task.checks
    assert checks[:3] == (
        Check(id="указан_срок", text="Указан срок"),
        Check(id="указан_риск", text="Указан риск", weight=2),
        Check(id="gives_advice", text="Gives advice", forbidden=True),
    )
    assert checks[3].id != checks[4].id


def test_a_checklist_may_be_json_in_a_cell():
    cell = json.dumps([{"id": 1, "text": "Declines", "any_of": ["a", "b"]}, "Is brief"])
    assert item(CHECKLIST, checklist=cell).task.checks == (
        Check(id="1", text="Declines", any_of=("a", "b")),
        Check(id="is_brief", text="Is brief"),
    )


def test_a_checklist_may_come_from_the_fields_of_the_reference():
    spec = make_spec(criteria=[{"key": "fields", "kind": "checklist", "from_reference": True}])
    assert [check.id for check in item(spec, reference={"term": 1, "sum": 2}).task.checks] == ["term", "sum"]


def test_practice_and_gold_items_carry_their_right_answers():
    found = item(**{"purpose": "Gold", "expected.hallucination": "да", "explanation": "No such term."})
    assert (found.purpose, found.expected, found.explanation) == (
        "gold",
        {"hallucination": "yes"},
        "No such term.",
    )


def test_a_pair_needs_a_preference_and_a_preference_needs_pairs():
    pair = Table.of(
        "responses", [{"id": 1, "model_a": "a", "response_a": "x", "model_b": "b", "response_b": "yz"}]
    )
    (found,) = read(pair, spec=PAIRS).items
    assert (found.key, found.model_b, found.response_b, found.length_b) == (("1", "a"), "b", "yz", 2)
    assert "needs a criterion of the kind preference" in refusal(pair)
    assert "needs two responses" in refusal(Table.of("responses", RESPONSES), spec=PAIRS)


def test_problems_are_listed_together_each_with_its_row_and_value(tmp_path):
    good = RESPONSES[0]
    rows = [
        good,
        good,
        good | {"id": ""},
        good | {"id": "4", "cost": "1,234"},
        good | {"id": "5", "model": "m" * 201},
        good | {"id": "6", "purpose": "gold"},
        good | {"id": "7", "checklist": "Same\nsame"},
    ]
    expected = [
        "row 3: The id “1” of alpha is already in responses.csv, row 2.",
        "row 4: id is empty.",
        "row 5: “1,234” does not fit the column cost. The comma could mark thousands or decimals.",
        "The most characters allowed is 200.",
        "row 7: A practice or gold item needs its right answers",
        "row 8: “same” does not fit the column checklist.",
    ]
    for line, part in zip(refusal(save(tmp_path / "responses.csv", rows)).splitlines(), expected, strict=True):
        assert line.startswith("responses.csv, row ")
        assert part in line


def test_a_split_typed_in_another_case_does_not_escape_its_seal():
    sealed, notices = make_spec(sealed_splits=["test"]), []
    rows = [
        {"id": n, "prompt": f"q{n}", "response": "r", "model": "m", "split": split, "tags": tags}
        for n, (split, tags) in enumerate([("Test", "Rent"), ("TEST", "rent; Rent"), ("Dev", ""), ("dev", "")])
    ]
    found = items(*rows, spec=sealed, notices=notices)
    assert [i.task.split for i in found] == ["test", "test", "Dev", "Dev"]
    assert found[1].task.tags == ("Rent",)
    assert "Test → test" in notices[-1]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("1. Says when; 2. Cites it", ["Says when", "Cites it"]),
        ("1) Says when, 2) Cites it", ["Says when", "Cites it"]),
        ("• Says when; • Cites it", ["Says when", "Cites it"]),
        ("1) Cites items 4, 7) and 9", ["Cites items 4, 7) and 9"]),
        ("Says when; cites it", ["Says when; cites it"]),
    ],
)
def test_a_list_typed_on_one_line_is_several_checks(cell, texts):
    assert [check.text for check in item(CHECKLIST, checklist=cell).task.checks] == texts


def test_a_missing_checklist_column_is_one_problem_and_not_one_a_row():
    rows = [{"id": n, "prompt": "q", "response": "r", "model": "m", "Must cover": "- When"} for n in range(3)]
    message = refusal(Table.of("responses", rows), spec=CHECKLIST)
    assert message.count("\n") == 0 and "--column HEADER=checklist" in message


def test_a_file_of_tasks_alone_points_to_collecting_responses(tmp_path):
    (tmp_path / "questions.csv").write_text("id,prompt\n1,When?\n")
    assert "blindbench generate" in refusal(tmp_path / "questions.csv")
    with pytest.raises(InputError, match="There are no tasks"):
        read_tasks(save(tmp_path / "empty.csv", ""))


def test_pairs_with_no_settings_get_a_draft_that_reads_them(tmp_path):
    (tmp_path / "responses.csv").write_text("id,prompt,model_a,response_a,model_b,response_b\n1,q,m,x,n,y\n")
    (tmp_path / "study.toml").write_text(refusal(tmp_path).partition("study.toml:")[2])
    assert read(tmp_path).spec.has_pairs


def test_a_column_for_each_model_is_reported_in_plain_words():
    notices = []
    items({"id": 1, "prompt": "q", "response_claude": "r"}, notices=notices)
    assert notices == ["responses: response_claude → Responses of the model “claude”."]


def test_beside_a_tasks_checklist_a_column_of_comments_is_still_metadata(tmp_path):
    row = {"prompt": "q", "response": "r", "model": "m", "checklist": "When", "Comments": "ask", "version": "2"}
    save(tmp_path / "review.csv", [row])
    assert read(tmp_path / "review.csv", spec=CHECKLIST).items[0].metadata == {
        "Comments": "ask",
        "version": "2",
    }


def test_a_checklist_beside_other_questions_is_not_left_empty_unnoticed():
    spec = make_spec(
        criteria=[
            {"key": "checklist", "kind": "checklist"},
            {"key": "clarity", "kind": "scale", "values": [1, 2]},
        ]
    )
    row, notices = {"id": "1", "prompt": "q", "response": "r", "model": "m"}, []
    marked = Table.of("responses", [row | {"Marking": "Names the risk"}])
    assert "has no column checklist" in refusal(marked, spec=spec)
    assert read(marked, spec=spec, columns={"Marking": "checklist"}).items[0].task.checks
    items(row, spec=spec, notices=notices)
    assert notices == ["Tasks with no checklist, which get only the other questions: 1. See responses, row 1."]


def test_empty_cells_in_the_columns_of_models_are_counted():
    row, notices = {"id": "1", "prompt": "q", "response_a1": "r", "response_b2": "s"}, []
    assert len(items(row, row | {"id": "2", "response_b2": ""}, notices=notices)) == 3
    assert "Empty cells in models’ columns, which make no item: 1. See responses, row 2." in notices


def test_a_column_of_a_tasks_own_check_is_called_by_the_title_of_its_checklist():
    spec = make_spec(criteria=[{"key": "checklist", "kind": "checklist", "title": "Чек-лист"}])
    assert in_words("checklist.2", spec) == "Чек-лист: the answer to check 2"


def test_a_row_with_nothing_to_ask_is_told_the_ways_on(tmp_path):
    save(tmp_path / "study.toml", '[[criteria]]\nkey = "checklist"\nkind = "checklist"')
    save(tmp_path / "responses.csv", [RESPONSES[0] | {"checklist": "Names the term"}, RESPONSES[1]])
    assert "or fill it in, delete the row, or add a question" in refusal(tmp_path)


def test_raters_rows_that_repeat_an_item_with_another_text_say_so(tmp_path):
    row = RESPONSES[0] | {"rater": "Ann", "hallucination": "no", "response_quality": 4}
    path = save(tmp_path / "a.csv", [row, row | {"rater": "Bob", "response": "Два года."}])
    assert "differ in the task or the response" in refusal(path)
