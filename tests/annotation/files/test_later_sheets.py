"""A sheet that was rated elsewhere, and repeats the texts of items that the study has."""

import pytest

from tests.factories import make_spec
from tests.files import folder_of, read, refusal, save

SPEC = make_spec(criteria=[{"key": "hallucination", "kind": "binary", "critical": "yes"}])
PAIRS = make_spec(criteria=[{"key": "preference", "kind": "preference"}])
ITEMS = [
    {"id": "q1", "prompt": "When?", "context": "A lease.", "model": "alpha", "response": "In May."},
    {"id": "q1", "prompt": "When?", "context": "A lease.", "model": "beta", "response": "In June."},
    {"id": "q2", "prompt": "Where?", "context": "A deed.", "model": "alpha", "response": "Here."},
]
RATED = [(("q1", "alpha"), "yes"), (("q1", "beta"), "no"), (("q2", "alpha"), "yes")]
PAIR = {"id": "q1", "prompt": "When?", "model_a": "alpha", "response_a": "May."}
PAIR |= {"model_b": "beta", "response_b": "June."}
CROSSED = PAIR | {"model_a": "beta", "response_a": "June.", "model_b": "alpha", "response_b": "May."}


@pytest.fixture
def known(tmp_path):
    return read(save(tmp_path / "items.csv", ITEMS), spec=SPEC)


def sheet(columns):
    return [
        {column: item[column] for column in columns.split()} | {"rater": "Anna", "hallucination": answer}
        for item, (_key, answer) in zip(ITEMS, RATED, strict=True)
    ]


def rated(data):
    return [(rating.item, rating.answers["hallucination"]) for rating in data.ratings]


@pytest.mark.parametrize("name", ["review.csv", "ratings.csv", "responses.csv"])
@pytest.mark.parametrize(
    "columns",
    ["id prompt response", "prompt response", "prompt model response", "prompt context model response"],
)
def test_its_answers_go_to_the_stored_items_without_their_ids_or_models(tmp_path, known, name, columns):
    data = read(save(tmp_path / name, sheet(columns)), known=known)
    assert (data.items, rated(data)) == ([], RATED)


def test_it_may_bring_new_items_beside_stored_ones(tmp_path, known):
    rows = sheet("prompt context model response")
    rows[2]["context"] = "Another deed."
    data = read(save(tmp_path / "review.csv", rows), known=known)
    [new] = data.items
    assert rated(data) == [*RATED[:2], (new.key, "yes")]


def test_it_may_have_a_column_for_each_model(tmp_path, known):
    row = {"prompt": "When?", "response_alpha": "In May.", "response_beta": "In June.", "rater": "Anna"}
    row |= {"alpha hallucination": "yes", "beta hallucination": "no"}
    data = read(save(tmp_path / "review.csv", [row]), known=known)
    assert (data.items, rated(data)) == ([], RATED[:2])


@pytest.mark.parametrize("columns", ["prompt response", "prompt model response"])
def test_row_numbers_are_not_taken_for_the_ids_of_new_items(tmp_path, known, columns):
    path = save(tmp_path / "review.csv", [{"No.": n} | row for n, row in enumerate(sheet(columns), 1)])
    assert "only numbers the rows" in refusal(path, known=known)
    assert rated(read(path, known=known, columns={"No.": ""})) == RATED


def test_a_file_that_is_read_once_with_its_ids_and_once_without_does_not_double_the_study(tmp_path, known):
    path, hidden = tmp_path / "items.csv", {"id": "", "context": ""}
    assert [item.key for item in read(path, known=known, columns=hidden).items] == [
        key for key, _answer in RATED
    ]
    assert "under other ids" in refusal(path, known=read(path, spec=SPEC, columns=hidden))


def test_generations_that_came_out_the_same_are_new_items(tmp_path, known):
    again = [item | {"id": item["id"] + "#2", "task_id": item["id"]} for item in ITEMS]
    assert len(read(save(tmp_path / "again.csv", again), known=known).items) == 3


def test_with_an_unknown_response_it_could_be_a_new_models(tmp_path, known):
    rows = sheet("id prompt response")
    rows[2]["response"] = "There."
    assert "name it “ratings”" in refusal(save(tmp_path / "review.csv", rows), known=known)
    assert rated(read(save(tmp_path / "ratings.csv", rows), known=known)) == RATED


@pytest.mark.parametrize("name", ["review.csv", "ratings.csv"])
@pytest.mark.parametrize(
    "columns",
    [
        "id model_a model_b",
        "id prompt response_a response_b",
        "prompt response_a response_b",
        "prompt model_a response_a model_b response_b",
        "id prompt model_a response_a model_b response_b",
    ],
)
def test_a_stored_pair_may_be_shown_the_other_way_round(tmp_path, name, columns):
    known = read(save(tmp_path / "pairs.csv", [PAIR]), spec=PAIRS)
    rows = [
        {column: pair[column] for column in columns.split()} | {"rater": rater, "preference": "a"}
        for pair, rater in ((CROSSED, "Anna"), (PAIR, "Boris"))
    ]
    data = read(save(tmp_path / name, rows), known=known)
    assert {item.key for item in data.items} <= {("q1", "alpha")}
    assert [(r.item, r.answers["preference"], r.order) for r in data.ratings] == [
        (("q1", "alpha"), "b", "ba"),
        (("q1", "alpha"), "a", "ab"),
    ]


@pytest.mark.parametrize(
    "sides", [("Response A", "Response B"), ("Ответ А", "Ответ Б"), ("Answer 1", "Answer 2")]
)
def test_the_sides_of_a_blind_pair_go_by_their_usual_names(tmp_path, sides):
    known = read(save(tmp_path / "pairs.csv", [PAIR]), spec=PAIRS)
    rows = [["prompt", *sides, "rater", "preference"], ["When?", "June.", "May.", "Anna", "a"]]
    data = read(save(tmp_path / "review.csv", rows), known=known)
    assert (data.items, [rating.answers for rating in data.ratings]) == ([], [{"preference": "b"}])


def test_a_pair_of_the_same_folder_is_turned_though_one_response_was_cut(tmp_path):
    row = {"id": "q1", "response_a": "June.", "response_b": "Ma", "rater": "Anna", "preference": "a"}
    [rating] = read(folder_of(tmp_path, responses_csv=[PAIR], ratings_csv=[row]), spec=PAIRS).ratings
    assert (rating.answers, rating.order) == ({"preference": "b"}, "ba")


def test_the_sides_of_an_unknown_pair_are_not_taken_for_models(tmp_path):
    known = read(save(tmp_path / "pairs.csv", [PAIR]), spec=PAIRS)
    row = {"prompt": "Who?", "response_a": "He.", "response_b": "She.", "rater": "Anna", "preference": "a"}
    assert "does not say which model" in refusal(save(tmp_path / "review.csv", [row]), known=known)
