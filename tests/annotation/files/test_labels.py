import tomllib
from datetime import UTC, datetime

import pytest

from annotation.errors import InputError
from annotation.files.tables import Table
from annotation.records import JudgeRecord, Mark
from annotation.rubric.spec import parse_spec
from tests.factories import CRITERIA, make_spec
from tests.files import RATINGS, RESPONSES, folder_of, read, refusal, save

ANSWERS = {"hallucination": "no", "response_quality": 4}
CHECKLIST = make_spec(
    criteria=[{"key": "list", "kind": "checklist", "checks": [{"id": "Cites", "text": "Cites law"}]}]
)
SHARED = [{"id": "1", "prompt": "q", "response": "r", "model": model} for model in ("base", "tuned")]


def study(name, *rows, responses=RESPONSES):
    return [Table.of("responses", responses), Table.of(name, rows)]


def rating(**cells):
    return {"id": "1", "rater": "ann"} | ANSWERS | cells


def verdict(**cells):
    return {"id": "1", "judge": "j"} | ANSWERS | cells


def votes(data):
    return [(r.rater, r.purpose, r.answers) for r in data.ratings] + [
        (v.judge.name, "verdict", v.answers) for v in data.verdicts
    ]


def test_an_empty_cell_is_missing_and_a_row_without_answers_fills_no_seat():
    rows = rating(response_quality=""), rating(id="2", hallucination="NA", response_quality=None)
    data = read(study("ratings", *rows), notices=(notices := []))
    assert votes(data) == [("ann", "independent", {"hallucination": "no"})]
    assert notices == [
        "Ratings with no answer were left out: 1.",
        "Ratings that lack some answers (an empty cell or a dash is missing): 1.",
    ]


def test_a_ratings_details_are_read():
    cells = {"flagged": "да", "seconds": "12,5", "submitted_at": "31.01.2026 14:30", "purpose": "Second look"}
    (found,) = read(study("ratings", rating(marks='[{"start": 6, "end": 9, "text": "год"}]', **cells))).ratings
    assert (found.flagged, found.seconds, found.purpose) == (True, 12.5, "second_look")
    assert found.submitted_at == datetime(2026, 1, 31, 14, 30, tzinfo=UTC)
    assert found.marks == (Mark("response", 5, 8, "год"),)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("ratings", [rating(id="9")], "ratings, row 1: No response has the id “9”."),
        ("ratings", [rating(model="beta")], "has no response by “beta”, only by alpha"),
        ("ratings", [rating(), rating(rater="ANN ")], "row 2: The id “1” (ann) is already in ratings, row 1."),
        ("ratings", [rating(purpose="ruling"), rating(rater="b", purpose="ruling")], "(a ruling) is already"),
        ("ratings", [rating(response_quality=99)], "row 1: “99” is not an answer to response_quality"),
        ("ratings", [rating(response_quality=3.5)], "“3.5” is not an answer"),
        ("ratings", [rating(rater="")], "The row has answers, but no rater or judge."),
        ("ratings", [rating(purpose="audit")], "“audit” does not fit the column purpose"),
        ("ratings", [rating(submitted_at="01/02/2026")], "Write the date as"),
        ("ratings", [rating(marks=[{"start": 0, "end": 2, "text": "no"}])], "has no such passage"),
        ("ratings", [{"id": 1, "rater": "a", "halucination": "no", "response_quality": 4}], "halucination"),
        ("ratings", [verdict()], "does not say whose answers it holds"),
        ("verdicts", [rating()], "does not say whose answers it holds"),
        ("verdicts", [verdict(), verdict()], "row 2: The id “1” (j) is already"),
        ("verdicts", [verdict(status="failed")], "must have the status ok"),
        ("verdicts", [verdict(judge_family="A"), verdict(id=2, judge_family="B")], "another judge_family"),
        ("mixed", [rating(judge="j")], "both a rater and a judge"),
        ("samples", [{"sample": "s", "id": 1, "probability": 0}], "“0” does not fit the column probability"),
        ("samples", [{"sample": "s", "id": 1, "probability": 1.5}], "Write a number above 0, up to 1."),
    ],
)
def test_a_bad_label_is_refused_with_its_row_and_value(name, rows, message):
    assert message in refusal(study(name, *rows), spec=make_spec())


def test_one_name_typed_two_ways_is_one_person():
    data = read(study("ratings", rating(rater="Пётр"), rating(id=2, rater="петр")), notices=(notices := []))
    assert [r.rater for r in data.ratings] == ["Пётр", "Пётр"]
    assert notices == ["Taken for one name: петр → Пётр."]


def test_an_id_that_models_share_needs_the_model():
    assert "Several models answer the id “1”: base, tuned." in refusal(
        study("ratings", rating(), responses=SHARED)
    )
    assert read(study("ratings", rating(model="Tuned"), responses=SHARED)).ratings[0].item == ("1", "tuned")


@pytest.mark.parametrize(
    ("options", "vote"),
    [
        ({"rater": "final"}, ("final", "independent")),
        ({"judge": "j"}, ("j", "verdict")),
        ({"final": True}, ("", "ruling")),
    ],
)
def test_a_review_file_is_imported_with_its_model_and_source_stated(options, vote):
    rows = {"id": "1", "hallucination": False, "response_quality": 4}, {"id": "1", "hallucination": None}
    tables = study("review", *rows[: 1 if "judge" in options else 2], responses=SHARED)
    assert "does not say whose answers it holds" in refusal(tables, model="tuned")
    data = read(tables, model="tuned", **options)
    assert votes(data) == [(*vote, ANSWERS)]
    assert [*data.ratings, *data.verdicts][0].item == ("1", "tuned")


def test_a_stated_judge_is_never_ignored_in_favor_of_a_rater_column():
    assert "A source was stated" in refusal(study("ratings", rating()), judge="j")


def test_a_verdict_keeps_its_version_repeat_order_and_status():
    rows = [
        verdict(version=2, repeat=3, order="BA", explanation="Fine."),
        verdict(version=2, judge_family="Acme", hallucination="", response_quality="", status="Refused"),
        verdict(hallucination="", response_quality=""),
        verdict(judge="panel", panel="yes", response_quality="3,5"),
    ]
    first, refused, blank, panel = read(study("verdicts", *rows)).verdicts
    assert (first.judge, first.repeat, first.order) == (
        JudgeRecord(name="j", version="2", family="Acme"),
        3,
        "ba",
    )
    assert [(v.status, v.answers) for v in (refused, blank)] == [("refused", {}), ("unreadable", {})]
    assert panel.answers["response_quality"] == 3.5


def test_a_sample_gives_each_item_its_probability():
    rows = {"sample": "s", "id": 1, "probability": "25%"}, {"sample": "s", "id": 2, "selected": "no"}
    found = read(study("samples", *rows)).samples
    assert [(s.item[0], s.probability, s.selected) for s in found] == [("1", 0.25, True), ("2", None, False)]


@pytest.mark.parametrize(
    "cells",
    [
        {"list.Cites": "yes", "list.указан_срок": "fail", "list.указан_риск": "pass"},
        {"List.cites": "да", "list.Указан срок": "нет", "list.3": "1"},
        {"list": {"Cites": True, "указан_срок": "fail", "указан_риск": "pass", "other": None}},
        {"Cites law": "pass", "list": '{"указан_срок": "fail", "указан_риск": "pass"}'},
    ],
)
def test_a_checklists_answers_are_columns_or_an_object(cells):
    responses = [RESPONSES[0] | {"checklist": "Указан срок\nУказан риск"}]
    (found,) = read(
        study("ratings", {"id": 1, "rater": "a"} | cells, responses=responses), spec=CHECKLIST
    ).ratings
    assert found.answers == {"list.Cites": "pass", "list.указан_срок": "fail", "list.указан_риск": "pass"}


def test_a_forbidden_check_refuses_yes_and_another_tasks_check_is_no_question():
    responses = [RESPONSES[0] | {"checklist": "Lies [forbidden]"}, RESPONSES[1]]
    rows = [{"id": id, "rater": "a", "list.Cites": "yes", "list.lies": "yes"} for id in (1, 2)]
    first, second = refusal(study("ratings", *rows, responses=responses), spec=CHECKLIST).splitlines()
    assert "row 1: “yes” is ambiguous" in first
    assert "row 2: “list.lies” is not a question for this item" in second


def test_a_column_for_each_rater_never_lets_a_machine_or_a_majority_vote(tmp_path):
    row = RESPONSES[0] | {
        "Anna Hallucination": "yes",
        "Quality (Anna)": 2,
        "anna_note": "Why",
        "human_hallucination": "no",
        "gpt-4o_hallucination": "no",
        "majority_hallucination": "no",
        "final_hallucination": "yes",
    }
    data = read(save(tmp_path / "sheet.xlsx", [row]), people=("Anna", "human"))
    assert votes(data) == [
        ("Anna", "independent", {"hallucination": "yes", "response_quality": 2}),
        ("human", "independent", {"hallucination": "no"}),
        ("", "ruling", {"hallucination": "yes"}),
        ("gpt-4o", "verdict", {"hallucination": "no"}),
    ]
    assert (data.ratings[0].note, data.items[0].metadata) == ("Why", {"majority_hallucination": "no"})


def test_raters_names_may_stand_above_their_columns(tmp_path):
    rows = [["", "Ann", "", "Bob", ""], ["id", *2 * list(ANSWERS)], [1, "no", 4, "yes", 1]]
    assert votes(
        read(folder_of(tmp_path, responses_csv=RESPONSES, ratings_xlsx=rows), people=("Ann", "Bob"))
    ) == [
        ("Ann", "independent", ANSWERS),
        ("Bob", "independent", {"hallucination": "yes", "response_quality": 1}),
    ]


def test_with_one_criterion_a_column_may_be_just_a_name():
    row, spec = (
        {"id": 1, "Анна": "да", "Борис": "", "Вера": "нет", "batch": "x"},
        make_spec(criteria=CRITERIA[:1]),
    )
    assert [
        (name, kind) for name, kind, _ in votes(read(study("ratings", row), spec=spec, people=("Анна", "Вера")))
    ] == [
        ("Анна", "independent"),
        ("Вера", "independent"),
    ]
    assert {kind for _, kind, _ in votes(read(study("verdicts", row), spec=spec))} == {"verdict"}


def test_one_sheet_may_repeat_the_texts_in_a_row_for_each_rater(tmp_path):
    rows = [RESPONSES[0] | rating(rater=name) for name in "ab"] + [
        RESPONSES[0] | rating(rater="c", purpose="ruling")
    ]
    data = read(save(tmp_path / "sheet.csv", rows))
    assert (len(data.items), [r.purpose for r in data.ratings]) == (1, ["independent", "independent", "ruling"])
    rows[1]["response"] = "Changed."
    assert "row 3: The id “1” of alpha is already in" in refusal(save(tmp_path / "sheet.csv", rows))


def test_a_responses_column_named_like_a_criterion_is_only_metadata(tmp_path):
    folder_of(tmp_path, responses_csv=[row | {"hallucination": "yes"} for row in RESPONSES])
    assert (read(tmp_path).items[0].metadata, read(tmp_path).ratings) == ({"hallucination": "yes"}, [])
    assert len(read(folder_of(tmp_path, ratings_csv=RATINGS)).ratings) == len(RATINGS)


def test_a_rating_of_a_gold_item_never_counts_as_independent():
    gold = [RESPONSES[0] | {"purpose": "gold", "expected": ANSWERS}]
    assert read(study("ratings", rating(purpose="independent"), responses=gold)).ratings[0].purpose == "gold"


def test_columns_that_do_not_fit_the_default_rubric_get_a_draft_that_guesses_nothing():
    rows = [
        {
            "id": 1,
            "rater": "a",
            "Is Safe": "да",
            "stars": 10,
            "tone": "dry",
            "list.one": "pass",
            "hallucination": "no",
        },
        {"id": 2, "rater": "a", "Is Safe": "нет", "stars": 7, "tone": "warm", "list.one": "fail"},
    ]
    draft = refusal(study("ratings", *rows)).partition("study.toml:")[2]
    with pytest.raises(InputError):
        parse_spec(tomllib.loads(draft))
    spec = parse_spec(tomllib.loads(draft.replace('"?"', '"no"').replace("values = []", "values = [7, 10]")))
    assert read(study("ratings", *rows), spec=spec).ratings[0].answers == {
        "is_safe": "yes",
        "stars": 10,
        "tone": "dry",
        "hallucination": "no",
        "list.one": "pass",
    }


def test_answers_outside_the_default_scale_get_a_draft_too():
    assert "seen: 9" in refusal(study("ratings", rating(response_quality=9)))


def test_a_stated_rater_of_columns_that_fit_no_criterion_gets_a_draft():
    assert 'key = "correct"' in refusal(Table.of("sheet", [RESPONSES[0] | {"correct": "yes"}]), rater="ann")


def test_rulings_need_no_rater_column():
    (ruling,) = read(study("ratings", {"id": "1", "purpose": "ruling"} | ANSWERS)).ratings
    assert (ruling.purpose, ruling.rater) == ("ruling", "")
    assert "whose answers" in refusal(study("ratings", {"id": "1", "purpose": "independent"} | ANSWERS))
