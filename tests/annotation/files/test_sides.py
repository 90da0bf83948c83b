import pytest

from tests.factories import make_spec
from tests.files import read, save

PAIRS = make_spec(criteria=[{"key": "preference", "kind": "preference"}])
STRAIGHT = {
    "prompt": "When?",
    "model_a": "alpha",
    "response_a": "May.",
    "model_b": "beta",
    "response_b": "June.",
}
CROSSED = {
    "prompt": "When?",
    "model_a": "beta",
    "response_a": "June.",
    "model_b": "alpha",
    "response_b": "May.",
}


@pytest.mark.parametrize("id", [{}, {"id": 1}])
def test_raters_who_saw_a_pair_either_way_round_rate_one_item(tmp_path, id):
    votes = [(STRAIGHT, "Anna", "a"), (CROSSED, "Boris", "B"), (CROSSED, "Vera", "tie")]
    rows, notices = [id | pair | {"rater": name, "preference": vote} for pair, name, vote in votes], []
    data = read(save(tmp_path / "sheet.csv", rows), spec=PAIRS, notices=notices)
    assert [(item.model, item.response, item.metadata) for item in data.items] == [("alpha", "May.", {})]
    assert [(r.answers["preference"], r.order) for r in data.ratings] == [
        ("a", "ab"),
        ("a", "ba"),
        ("tie", "ba"),
    ]
    assert notices == ["Rows that repeat a pair with its sides swapped, and were turned back: 2."]


def test_a_judge_that_was_asked_in_both_orders_has_a_verdict_for_each(tmp_path):
    rows = [pair | {"judge": "strict", "preference": "a"} for pair in (STRAIGHT, CROSSED)]
    data = read(save(tmp_path / "sheet.csv", rows), spec=PAIRS)
    assert [(v.answers["preference"], v.order) for v in data.verdicts] == [("a", "ab"), ("b", "ba")]


def test_pairs_with_ids_of_their_own_stay_apart(tmp_path):
    rows = [
        {"id": n} | pair | {"rater": "Anna", "preference": "a"} for n, pair in enumerate((STRAIGHT, CROSSED))
    ]
    assert len(read(save(tmp_path / "sheet.csv", rows), spec=PAIRS).items) == 2
