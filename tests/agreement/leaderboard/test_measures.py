"""Derived scores, on studies small enough to work out by hand."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agreement.leaderboard.measures import pass_at_k
from agreement.leaderboard.section import board_sections
from agreement.rendering.outline import unknown_selection
from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.errors import InputError
from annotation.files.reading import read_study
from annotation.records import SampleRecord, StudyData
from tests.factories import make_item, make_rating, make_spec, make_verdict

CHECKS = [{"id": "a", "text": "A", "weight": 3}, {"id": "b", "text": "B"}]
CHECKLIST = [{"key": "list", "kind": "checklist", "checks": CHECKS}]
PASSED = [{"key": "passed", "kind": "binary", "critical": "no"}]


def report_of(items, ratings=(), verdicts=(), samples=(), **settings):
    return build_report(tabulate(StudyData(make_spec(**settings), items, ratings, verdicts, samples)))


def row_of(key, *data, **settings):
    return report_of(*data, **settings).leaderboard.boards[key].rows[0]


def checks(marks):
    """`+-` passes a and fails b; `?` is unanswered."""
    return {f"list.{id}": "pass" if m == "+" else "fail" for id, m in zip("ab", marks, strict=True) if m != "?"}


def test_an_unanswered_check_leaves_all_pass_between_two_bounds():
    items = [make_item(n) for n in range(5)]
    verdicts = [
        make_verdict(i, answers=checks(m)) for i, m in zip(items, ["++", "+?", "-?", "+-"], strict=False)
    ]
    figure = row_of("list_all_pass", items, (), verdicts, criteria=CHECKLIST).judge_only
    assert (figure.score.value, figure.at_best.value) == (1 / 4, 2 / 4)
    assert (figure.undecided, figure.coverage) == (1, 4 / 5)


def test_the_weighted_share_takes_weights_and_bounds_an_unanswered_check():
    items = [make_item(n) for n in range(3)]
    verdicts = [make_verdict(i, answers=checks(m)) for i, m in zip(items, ["+-", "-+", "?+"], strict=True)]
    figure = row_of("list_weighted", items, (), verdicts, criteria=CHECKLIST).judge_only
    assert figure.score.value == pytest.approx((3 / 4 + 1 / 4 + 1 / 4) / 3)
    assert figure.at_best.value == pytest.approx((3 / 4 + 1 / 4 + 1) / 3)


def test_a_check_counts_by_its_ruling_else_its_majority_and_a_tie_is_undecided():
    items = [make_item(n) for n in range(3)]
    votes = [["++", "+-", "-+"], ["++", "++", "+-"], ["++", "+-"]]
    ratings = [
        make_rating(item, f"r{n}", checks(marks))
        for item, own in zip(items, votes, strict=True)
        for n, marks in enumerate(own)
    ]
    ratings.append(make_rating(items[1], "arbiter", checks("+-"), purpose="ruling"))
    row = row_of("list_all_pass", items, ratings, criteria=CHECKLIST)
    assert (row.human.score.value, row.human.at_best.value) == pytest.approx((1 / 3, 2 / 3))
    assert row.not_final == 2


def test_a_judges_repeats_are_judged_whole_before_they_are_averaged():
    item = make_item(0)
    verdicts = [make_verdict(item, answers=checks(m), repeat=n) for n, m in enumerate(["+-", "-+", "++"], 1)]
    score = row_of("list_all_pass", [item], (), verdicts, criteria=CHECKLIST).judge_only.score
    assert score.value == pytest.approx(1 / 3)


def test_a_judge_that_is_good_per_check_is_rejected_on_all_pass():
    random, ids = np.random.default_rng(0), [f"c{n}" for n in range(20)]
    rubric = [{"key": "list", "kind": "checklist", "checks": [{"id": id, "text": id} for id in ids]}]
    items, ratings, verdicts = [make_item(n) for n in range(200)], [], []

    def answers(passes):
        return {f"list.{id}": "pass" if ok else "fail" for id, ok in zip(ids, passes, strict=True)}

    for item in items:
        truth = random.random(20) < random.choice([1, 0.4])
        ratings += [make_rating(item, rater, answers(truth)) for rater in "xyz"]
        verdicts.append(make_verdict(item, answers=answers(truth & (random.random(20) > 0.04))))
    report = report_of(items, ratings, verdicts, criteria=rubric)
    decisions = {key: section.judges["judge-a"].decision for key, section in report.criteria.items()}
    assert decisions == {"list": "adopt", "list_all_pass": "reject"}
    assert not report.leaderboard.boards["list_weighted"].judge_adopted


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.integers(1, 9))
def test_pass_at_k_is_the_share_of_subsets_with_a_pass(outcomes, k):
    subsets = [any(subset) for subset in combinations(outcomes, k)]
    (found,) = pass_at_k(np.array([len(outcomes)], float), np.array([sum(outcomes)], float), k)
    assert found == pytest.approx(sum(subsets) / len(subsets) if subsets else np.nan, nan_ok=True)


def test_a_failed_generation_fails_and_an_unjudged_one_is_left_out():
    task = {"key": "task"}
    items = [make_item(n, task=task) for n in range(4)] + [
        make_item(4, task=task, response="", failure="timeout")
    ]
    verdicts = [
        make_verdict(i, answers={"passed": a}) for i, a in zip(items, ["yes", "no", "no"], strict=False)
    ]
    scores = [{"key": "at_2", "kind": "pass_at_k", "of": "passed", "k": 2}]
    score = row_of("at_2", items, (), verdicts, criteria=PASSED, scores=scores).judge_only.score
    # Three of the four responses are judged, so the failure counts as three quarters.
    assert score.value == pytest.approx(2 / 3.75)


def pass_at_2(**outcomes):
    """Twelve like tasks. For each model, its generations: `+` passes, `-` fails and `?` has no verdict."""
    items, verdicts = [], []
    for task, (model, marks) in product(range(12), outcomes.items()):
        for mark in marks:
            items.append(make_item(len(items), model=model, task={"key": f"task {task}"}))
            if mark != "?":
                verdicts.append(make_verdict(items[-1], answers={"passed": "yes" if mark == "+" else "no"}))
    scores = [{"key": "at_2", "kind": "pass_at_k", "of": "passed", "k": 2}]
    board = report_of(items, (), verdicts, criteria=PASSED, scores=scores).leaderboard.boards["at_2"]
    return {row.model: row.judge_only for row in board.rows}, [pair.better for pair in board.comparisons]


def test_pass_at_k_gives_no_lead_to_a_model_whose_failures_have_no_verdict():
    figures, ahead = pass_at_2(whole="+---", patchy="+-??")
    assert (figures["patchy"].score.value, figures["patchy"].coverage, ahead) == (1, 0.5, [None])


def test_a_lead_in_pass_at_k_stands_if_no_missing_verdict_could_undo_it():
    assert pass_at_2(whole="++--", patchy="+++?")[1] == ["patchy"]


def test_a_model_with_under_k_generations_is_not_said_to_lack_verdicts():
    figures, _ahead = pass_at_2(enough="+-", short="+", unjudged="??")
    assert [figures[name].score.reason for name in ("short", "unjudged")] == ["few_generations", "no_verdicts"]


def test_a_k_that_no_task_reaches_is_explained():
    items = [make_item(0)]
    settings = {"criteria": PASSED, "scores": [{"key": "at_9", "kind": "pass_at_k", "of": "passed", "k": 9}]}
    report = report_of(items, (), [make_verdict(items[0], answers={"passed": "yes"})], **settings)
    assert "at least 9 scored generations" in str(board_sections(report, make_spec(**settings))[-1].blocks[0])


def test_disputes_outside_a_sample_are_not_counted_as_its_own():
    items = [make_item(n) for n in range(6)]
    ratings = [make_rating(item, said, {"passed": said}) for item in items[:3] for said in ("yes", "no")]
    samples = [SampleRecord(sample="s", item=item.key, probability=1 / 3) for item in items[:2]]
    counts = report_of(items, ratings, (), samples, criteria=PASSED, raters_per_item=2).counts
    assert (counts.rated, counts.open_disputes, counts.left_out) == (2, 2, 1)


def test_overlapping_samples_that_list_only_what_they_drew_are_told_what_they_lack():
    items = [make_item(n) for n in range(6)]
    ratings = [make_rating(item, "r", {"passed": "yes"}) for item in items[:3]]
    drawn = {"first": items[:2], "second": items[1:3]}
    samples = [SampleRecord(sample=s, item=i.key, probability=1 / 3) for s, own in drawn.items() for i in own]
    report = report_of(items, ratings, (), samples, criteria=PASSED)
    assert report.selection == "unknown" and "did not draw" in str(unknown_selection(report))


def test_failures_keep_their_true_share_when_only_a_sample_is_rated():
    items = [make_item(n) for n in range(80)] + [make_item(n, response="", failure="x") for n in range(80, 100)]
    ratings = [make_rating(item, "r", {"passed": "yes"}) for item in items[:8]]
    samples = [SampleRecord(sample="s", item=item.key, probability=0.1) for item in items[:8]]
    scores = [{"key": "rate", "kind": "pass_rate", "of": "passed"}]
    row = row_of("rate", items, ratings, (), samples, criteria=PASSED, scores=scores)
    assert (row.human.score.value, row.human.coverage) == pytest.approx((0.8, 0.1))


def test_failures_alone_give_no_score_while_nothing_is_rated():
    items = [make_item(0), make_item(1, response="", failure="timeout")]
    scores = [{"key": "rate", "kind": "pass_rate", "of": "passed"}]
    assert row_of("rate", items, criteria=PASSED, scores=scores).human.score.reason == "no_ratings"


def test_a_composite_turns_each_part_so_that_higher_is_better():
    rubric = [
        {"key": "made_up", "kind": "binary", "critical": "yes"},
        {"key": "grade", "kind": "scale", "values": [5, 4, 3, 2, 1]},
        {"key": "style", "kind": "scale", "values": [1, 2, 3, 4]},
    ]
    scores = [{"key": "total", "kind": "composite", "weights": {"made_up": 2, "grade": 1, "style": 1}}]
    item = make_item(0)
    verdict = make_verdict(item, answers={"made_up": "no", "grade": 2, "style": 2})
    row = row_of("total", [item], (), [verdict], criteria=rubric, scores=scores)
    assert row.judge_only.score.value == pytest.approx((2 * 1 + 3 / 4 + 2 / 4) / 4)


@pytest.mark.parametrize(("average", "points"), [(True, 3), (False, 2)])
def test_a_composite_may_average_raters_in_place_of_their_median(average, points):
    item = make_item(0)
    ratings = [make_rating(item, f"r{n}", {"response_quality": q}) for n, q in enumerate([2, 2, 5])]
    scores = [
        {"key": "total", "kind": "composite", "weights": {"response_quality": 1}, "average_raters": average}
    ]
    row = row_of("total", [item], ratings, scores=scores, arbitration={"rule": "none"})
    assert row.human.score.value == pytest.approx(points / 5)


@pytest.mark.parametrize(
    ("score", "problem"),
    [
        ({"key": "x", "kind": "all_pass", "of": "hallucination"}, "kinds: checklist"),
        ({"key": "x", "kind": "mean", "of": ["nothing"]}, "“nothing”"),
        ({"key": "Hallucination", "kind": "pass_rate", "of": "hallucination"}, "is taken"),
        ({"key": "x", "kind": "composite", "weights": {"hallucination": 0}}, "weights"),
        ({"key": "x", "kind": "pass_rate", "of": "hallucination", "requires": "response_quality"}, "binary"),
    ],
)
def test_a_score_that_the_rubric_cannot_give_is_refused(score, problem):
    with pytest.raises(InputError, match=problem):
        make_spec(scores=[score])


def test_the_stories_give_their_stated_scores(real_data):
    boards = build_report(tabulate(read_study(real_data / "ttcw"))).leaderboard.boards
    weighted, all_pass = (
        {row.model: row.human.score.value for row in boards[key].rows}
        for key in ("checklist_weighted", "checklist_all_pass")
    )
    assert round(weighted["human"], 3) == 0.911
    assert all_pass.pop("human") == 0.5
    assert set(all_pass.values()) == {0}
