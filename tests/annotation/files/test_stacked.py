"""A row for each criterion reads like a column for each."""

import pytest

from annotation.files.options import ReadOptions
from annotation.files.preview import preview_files
from annotation.rubric.spec import parse_spec
from tests.files import RATINGS, RESPONSES, folder_of, read, refusal, save

HEADER = ["id", "rater", "criterion", "value"]
ROWS = [[r["id"], r["rater"], key, r[key]] for key in ("hallucination", "response_quality") for r in RATINGS]
ANSWERS = [{key: r[key] for key in ("hallucination", "response_quality")} for r in RATINGS]


@pytest.fixture
def study(tmp_path):
    return lambda *rows: folder_of(tmp_path, responses_csv=RESPONSES, ratings_csv=list(rows))


@pytest.mark.parametrize(
    "header",
    [
        HEADER,
        ["№", "Эксперт", "Критерий", "Оценка"],
        ["id", "annotator", "question", "answer"],
        ["id", "rater", "name", "given"],
    ],
)
def test_a_ratings_rows_are_gathered_wherever_they_stand(study, header):
    ratings = read(study(header, *ROWS)).ratings
    assert [(r.item[0], r.rater, r.answers) for r in ratings] == [
        ("1", "Анна", ANSWERS[0]),
        ("2", "Анна", ANSWERS[1]),
    ]


def test_one_file_may_hold_the_texts_and_a_judges_answers(tmp_path):
    rows = [
        RESPONSES[0] | {"judge": "strict", "metric": key, "score": value} for key, value in ANSWERS[0].items()
    ]
    data = read(save(tmp_path / "all.jsonl", rows))
    assert (len(data.items), [verdict.answers for verdict in data.verdicts]) == (1, ANSWERS[:1])


def test_notes_are_joined_and_times_added(study):
    rows = [1, "Ann", "Hallucination", "no", "Sound", 5], [1, "ann", "Quality", 4, "Terse", 7]
    (rating,) = read(study([*HEADER, "comment", "seconds"], *rows)).ratings
    assert (rating.note, rating.seconds) == ("Hallucination: Sound\nQuality: Terse", 12)


@pytest.mark.parametrize("again, why", [("response_quality", "is already in"), ("Quality", "answered twice")])
def test_a_second_answer_does_not_replace_the_first(study, again, why):
    assert why in refusal(study(HEADER, *ROWS, [1, "Анна", again, 5]))


def test_unfamiliar_criteria_and_headers_are_mapped_like_any_column(study):
    rows = [[1, who, key, value] for key, value in (("Made up", "no"), ("Stars", 4)) for who in ("Ann", "Bob")]
    folder = study(["id", "Who", "criterion", "value"], *rows)
    assert [c.name for c in preview_files(folder).tables[0].columns] == ["id", "Who", "Made up", "Stars"]
    columns = {"Who": "rater", "Made up": "hallucination", "Stars": "response_quality"}
    assert [(r.rater, len(r.answers)) for r in read(folder, columns=columns).ratings] == [
        ("Ann", 2),
        ("Bob", 2),
    ]


def test_the_choices_of_the_page_give_what_it_showed(study):
    folder = study([*HEADER, "row"], *([*row, n] for n, row in enumerate(ROWS)))
    shown = preview_files(folder)
    columns = {column.key: column.target for table in shown.tables for column in table.columns}
    assert preview_files(folder, ReadOptions(columns=columns)).found == shown.found
    assert "Ratings: 2. Raters: Анна." in shown.found
    assert "Rows in the file: 4. After gathering: 2." in shown.notices[0]


def test_each_rater_may_have_a_column(study):
    folder = study(["id", "criterion", "Ann", "Bob"], [1, "hallucination", "no", "yes"], [1, "quality", 4, 1])
    assert "these raters: Ann, Bob." in refusal(folder)
    ratings = read(folder, people=("Ann", "Bob")).ratings
    assert [list(rating.answers.values()) for rating in ratings] == [["no", 4], ["yes", 1]]


@pytest.mark.parametrize("together", [False, True])
def test_a_tasks_own_checks_are_named_by_their_texts(tmp_path, together):
    spec = parse_spec({"criteria": [{"key": "checklist", "kind": "checklist"}]}, source="study")
    item = RESPONSES[0] | {"checklist": "Указан срок\nУказан риск"}
    rows = [
        {"id": "1", "rater": "Анна", "Критерий": check, "Оценка": met}
        for check, met in (("Указан риск", "нет"), ("Указан срок", "да"))
    ]
    tables = (
        {"all_csv": [item | row for row in rows]}
        if together
        else {"responses_csv": [item], "ratings_csv": rows}
    )
    (rating,) = read(folder_of(tmp_path, **tables), spec=spec).ratings
    assert list(rating.answers.values()) == ["pass", "fail"]


def test_a_column_that_only_describes_the_item_changes_nothing(tmp_path):
    rows = [row | {"dimension": "Quality", "score": 3} for row in RATINGS]
    data = read(
        folder_of(tmp_path, responses_csv=[row | {"aspect": "Quality"} for row in RESPONSES], ratings_csv=rows)
    )
    assert [rating.answers for rating in data.ratings] == ANSWERS
    assert [(item.response, item.metadata) for item in data.items] == [
        (row["response"], {"aspect": "Quality"}) for row in RESPONSES
    ]
