"""Boards of studies whose ratings lack some answers."""

import pytest

from annotation.records import SampleRecord, StudyData
from tests.agreement.leaderboard.test_wording import tables_of
from tests.factories import make_item, make_rating, make_spec, make_verdict

CRITERIA = [
    {"key": "defect", "kind": "binary", "critical": "yes", "title": "Defect"},
    {"key": "quality", "kind": "scale", "values": [1, 2, 3, 4, 5], "title": "Quality"},
]
MEAN = {"key": "mean", "kind": "composite", "title": "Both", "weights": {"defect": 1, "quality": 1}}


def study(blank_below, *, sampled=False):
    """Of 100 items, the first have no quality from the rater. A sample leaves 100 more unrated."""
    items = [make_item(n, model="m") for n in range(200 if sampled else 100)]
    answers = [{"defect": "no", "quality": 1 + n % 5} for n in range(len(items))]
    ratings = [
        make_rating(item, "r", answers[n] if n >= blank_below else {"defect": "yes"})
        for n, item in enumerate(items[:100])
    ]
    verdicts = [make_verdict(item, answers=answers[n]) for n, item in enumerate(items)]
    samples = [
        SampleRecord(sample="s", item=item.key, probability=0.5, selected=n < 100)
        for n, item in enumerate(items)
        if sampled
    ]
    spec = make_spec(criteria=CRITERIA, scores=[MEAN], raters_per_item=2)
    return StudyData(spec, items, ratings, verdicts, samples)


@pytest.mark.parametrize(("key", "title"), [("quality", "Quality"), ("mean", "Both")])
def test_a_blank_answer_is_counted_as_blank_and_not_as_awaiting_a_final_label(key, title):
    report, tables = tables_of(study(30))
    (row,) = report.leaderboard.boards[key].rows
    assert (row.left_blank, row.not_final) == (30, 70)
    assert report.criteria["quality"].models["m"].not_final == 70
    assert "left blank: m (30)" in tables[title].note
    assert "left blank" not in tables["Defect"].note


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(("blanks", "reason"), [(5, None), (6, "unknown_selection")])
def test_answers_that_raters_chose_to_give_are_not_corrected_as_a_sample(sampled, blanks, reason):
    report, _tables = tables_of(study(blanks, sampled=sampled))
    scores = [report.leaderboard.boards[key].rows[0].corrected.score for key in ("quality", "mean")]
    for score in (*scores, report.criteria["quality"].models["m"].corrected):
        assert (score.reason if score.value is None else None) == reason


@pytest.mark.parametrize(("elsewhere", "explained"), [(1, True), (5, False)])
def test_an_order_that_goes_against_the_scores_is_explained(elsewhere, explained):
    grades = {(n, "a"): 4 if n < 12 else elsewhere for n in range(40)} | {(n, "b"): 3 for n in range(12)}
    items = {(n, model): make_item(n, model=model) for n, model in grades}
    ratings = [make_rating(items[key], "r", {"quality": grade}) for key, grade in grades.items()]
    spec = make_spec(criteria=CRITERIA[1:], raters_per_item=1)
    report, tables = tables_of(StudyData(spec, list(items.values()), ratings, [], []))
    assert [row.model for row in report.leaderboard.boards["quality"].rows] == ["a", "b"]
    assert ("not by score" in tables["Quality"].note) == explained
