"""Boards of a preference, where not every model met every other, or the wins give no order."""

import pytest
from scipy import stats

from annotation.records import StudyData
from tests.agreement.leaderboard.test_wording import notes_of, tables_of
from tests.factories import make_item, make_rating, make_spec


def contest(wins, tasks=40, **settings):
    """`wins` is two models' letters -> the first one's wins, which come first among the same tasks."""
    items, ratings = [], []
    for (a, b), won in wins.items():
        for task in range(tasks):
            shared = {"key": f"task {task}", "tags": ["tax"]}
            items.append(make_item(len(items), model=a, model_b=b, response_b="B", task=shared))
            ratings.append(make_rating(items[-1], "r", {"better": "a" if task < won else "b"}))
    spec = make_spec(criteria=[{"key": "better", "kind": "preference"}], raters_per_item=1, **settings)
    return StudyData(spec, items, ratings)


def board_of(data):
    return tables_of(data)[0].leaderboard.boards["better"]


def test_wins_in_a_circle_are_named_and_give_no_order():
    data = contest({"ab": 36, "bc": 32, "ca": 38, "az": 40, "bz": 40, "cz": 40})
    board = board_of(data)
    assert {row.model: row.rank for row in board.rows} == dict.fromkeys("abc", (1, 3)) | {"z": (4, 4)}
    assert "in a circle, which gives no order among them: c, a, b." in notes_of(data)
    assert board.tags["tax"].leaders == ["a", "b", "c"]


def test_two_models_that_each_met_a_baseline_take_the_paired_test_of_their_wins():
    data = contest({"az": 36, "zb": 18})
    (pair,) = (pair for pair in board_of(data).comparisons if pair.models == ("a", "b"))
    test = stats.ttest_rel([int(n < 36) for n in range(40)], [int(n >= 18) for n in range(40)])
    assert (pair.win_rate, pair.tasks, pair.better) == (None, 40, "a")
    assert (pair.difference.low, pair.difference.high) == pytest.approx(test.confidence_interval())
    (row,) = tables_of(data)[1]["Differences in win rate against the same opponents"].rows
    assert [cell.text for cell in row[:3]] == ["a", "b", "+35.0\u00a0pp"]


def test_an_easy_opponent_that_only_one_of_two_models_met_is_left_out_of_their_difference():
    (pair,) = (
        p for p in board_of(contest({"az": 20, "bz": 20, "ay": 40})).comparisons if p.models == ("a", "b")
    )
    assert (pair.difference.value, pair.better) == (0, None)


def test_models_that_met_only_the_reference_answers_are_ranked():
    data = contest({"az": 36, "bz": 10}, self_checks=["z"])
    assert [(row.model, row.rank) for row in board_of(data).rows] == [("a", (1, 1)), ("b", (2, 2))]
    assert "a self-check count too" in notes_of(data)


def test_a_baseline_is_not_listed_under_a_model_that_it_beats_for_having_met_stronger_ones():
    board = board_of(contest({"az": 40, "bz": 40, "dz": 40, "cz": 10}))
    assert [(row.model, row.rank) for row in board.rows][3:] == [("z", (4, 4)), ("c", (5, 5))]


@pytest.mark.parametrize("tasks", [10, 14, 20])
def test_a_model_is_ahead_just_when_its_win_rates_interval_is_above_a_half(tasks):
    for won in range(tasks // 2, tasks + 1):
        (pair,) = board_of(contest({"ab": won}, tasks)).comparisons
        assert bool(pair.better) == (pair.win_rate.low > 0.5)
