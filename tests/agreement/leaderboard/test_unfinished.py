"""Boards of studies that are scored only in part, most of all where generations failed."""

import numpy as np
import pytest

from annotation.records import SampleRecord, StudyData
from tests.agreement.grids import CHECKLIST, grid
from tests.agreement.leaderboard.test_wording import notes_of, tables_of
from tests.factories import make_item, make_rating, make_spec, make_verdict

PASSED = [{"key": "passed", "kind": "binary", "critical": "no"}]
RATE = {"key": "score", "kind": "pass_rate", "of": "passed"}
AT_3 = {"key": "score", "kind": "pass_at_k", "of": "passed", "k": 3}
FAILED = {"response": "", "failure": "timeout"}


def study(items, *, rated=(), judged=(), samples=(), score=RATE, fails=lambda item: False):
    def answer(item):
        return {"passed": "no" if fails(item) else "yes"}

    return StudyData(
        make_spec(criteria=PASSED, scores=[score], raters_per_item=1),
        items,
        [make_rating(item, "r", answer(item)) for item in rated if not item.failure],
        [make_verdict(item, answers=answer(item)) for item in judged if not item.failure],
        samples,
    )


def board_of(data):
    return tables_of(data)[0].leaderboard.boards["score"]


def flaky_and_steady(task=lambda n: {}):
    """A hundred tasks. Every fifth generation of `flaky` fails."""
    return [
        make_item(n, model=model, task=task(n), **(FAILED if (model, n % 5) == ("flaky", 0) else {}))
        for n in range(100)
        for model in ("flaky", "steady")
    ]


@pytest.mark.parametrize("source", ["rated", "judged"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_difference_keeps_the_true_share_of_failures_however_far_the_scoring_has_got(source, shuffled):
    items = flaky_and_steady()
    done = [items[n] for n in np.random.default_rng(0).permutation(200)[:100]] if shuffled else items[:40]
    (pair,) = board_of(study(items, **{source: done})).comparisons
    assert (pair.models, pair.difference.value) == (("steady", "flaky"), pytest.approx(0.2))


def test_the_tasks_where_a_rival_failed_do_not_weigh_more_for_always_being_scored():
    items = flaky_and_steady()
    done = [items[n] for n in np.random.default_rng(0).permutation(200)[:100]]
    hard = {item.id for item in items if item.failure}
    (pair,) = board_of(study(items, rated=done, fails=lambda item: item.id in hard)).comparisons
    assert pair.difference.value == pytest.approx(0)


def test_a_fully_rated_tag_counts_its_failures_in_full():
    items = flaky_and_steady(lambda n: {"tags": ["first"] if n < 20 else []})
    assert board_of(study(items, rated=items[:40])).tags["first"].scores["flaky"].value == pytest.approx(0.8)


def test_the_failures_of_a_split_that_people_do_not_rate_are_not_in_their_score():
    items = flaky_and_steady(lambda n: {"split": "validation" if n < 50 else "late"})
    samples = [SampleRecord(sample="s", item=i.key, probability=1) for i in items[:100] if not i.failure]
    flaky = board_of(study(items, rated=items[:100], judged=items, samples=samples)).rows[1]
    assert (flaky.human.score.value, flaky.corrected.score.value) == pytest.approx((0.8, 0.8))


def test_a_lead_is_said_to_hold_whatever_the_missing_verdicts_only_where_that_was_tested():
    items, words = flaky_and_steady(), "would hold whatever they were"
    assert words not in notes_of(study(items, judged=items[:100]))
    assert words in notes_of(study(items, judged=items[:100] + items[100::2]))


def generations(model, tasks, repeats, **fields):
    return [
        make_item(f"{task}-{n}", model=model, task={"key": f"task {task}"}, **fields)
        for task in tasks
        for n in range(repeats)
    ]


def test_tasks_with_under_k_generations_are_not_taken_for_missing_verdicts():
    items = generations("weak", range(40), 3) + generations("short", range(20), 3)
    items += generations("short", range(20, 40), 2)
    data = study(items, judged=items, score=AT_3, fails=lambda item: item.model == "weak")
    board, notes = board_of(data), notes_of(data)
    assert [(row.model, row.rank, row.judge_only.coverage) for row in board.rows] == [
        ("short", (1, 1), 1),
        ("weak", (2, 2), 1),
    ]
    assert "too few scored generations: short (20)." in notes and "‡" not in notes


def test_wholly_failed_tasks_keep_their_share_of_pass_at_k():
    items = generations("a", range(16), 3) + generations("a", range(16, 20), 3, **FAILED)
    score = board_of(study(items, judged=items[:12], score=AT_3)).rows[0].judge_only.score
    assert score.value == pytest.approx(0.8)


def test_a_half_judged_task_counts_half_of_its_failures_in_pass_at_k():
    items = generations("a", [0], 8)
    items += [make_item(f"failed-{n}", model="a", task={"key": "task 0"}, **FAILED) for n in range(2)]
    data = study(items, judged=items[:4], score=AT_3, fails=lambda item: item is not items[0])
    # One passes out of four responses and one failure.
    assert board_of(data).rows[0].judge_only.score.value == pytest.approx(3 / 5)


def test_a_tag_in_which_a_model_has_under_k_generations_of_every_task_names_no_leader():
    items = generations("a", range(24), 3) + generations("b", range(12), 3) + generations("b", range(12, 24), 1)
    for item in items:
        item.task.tags = ("late",) if int(item.task.key.split()[1]) >= 12 else ()
    assert board_of(study(items, judged=items, score=AT_3)).tags["late"].leaders == []


def test_a_checklist_is_judged_as_far_as_its_checks_are_as_in_the_report():
    whole = {"a": "pass", "b": "pass"}
    report, tables = tables_of(grid([[whole] * 2] * 12, {"j": [{"a": "pass"}] * 12}, criterion=CHECKLIST))
    judged = tables["Q: all-pass"].rows[0][-1]
    assert (judged.text, judged.note) == ("50.0%", "of checks")
    assert report.leaderboard.boards["q_all_pass"].rows[0].judge_only.checks_answered == 0.5


def test_costs_say_how_many_generations_they_leave_out():
    items = [make_item(n, cost=0.5 if n < 4 else None) for n in range(10)]
    assert "generations that state none: model-a (6)." in notes_of(study(items, judged=items))


def test_models_are_not_a_tags_leaders_for_being_scored_when_another_is_not():
    items = [make_item(n, model=model, task={"tags": ["tax"] * (n < 12)}) for model in "abc" for n in range(24)]
    _, tables = tables_of(study(items, rated=items[:48] + items[60:]))
    assert tables["By tag"].rows[0][2].text == "Cannot tell"


def sampled(items, rated, **options):
    samples = [
        SampleRecord(sample="s", item=i.key, probability=0.2, selected=i in rated)
        for i in items
        if not i.failure
    ]
    return board_of(study(items, rated=rated, judged=items, samples=samples, **options))


@pytest.mark.parametrize(
    ("tasks", "basis", "clusters"), [(3, "judge_only", 3), (12, "human", 15), (16, "corrected", 20)]
)
def test_failures_count_as_clusters_only_as_far_as_the_responses_are_rated(tasks, basis, clusters):
    items = [make_item(n, model=m, **({} if n < 80 else FAILED)) for n in range(100) for m in "ab"]
    board = sampled(items, items[: 2 * tasks])
    assert board.basis == basis
    for row in board.rows:
        assert (row.human.score.value, row.human.score.clusters) == (pytest.approx(0.8), clusters)
        assert (row.human.score.low is None) == (basis == "judge_only")
        assert (row.corrected.score.value is None) == (basis != "corrected")


def test_three_ratings_and_many_failures_put_nobody_ahead():
    items = [make_item(n, model=m, **({} if n < 80 else FAILED)) for n in range(100) for m in "ab"]
    (pair,) = board_of(study(items, rated=items[:6], fails=lambda item: item.model == "b")).comparisons
    assert (pair.better, pair.difference.reason) == (None, "too_few_clusters")


@pytest.mark.parametrize(("others", "rated"), [("c", 4), ("", 30)])
def test_the_judge_ranks_until_people_have_rated_two_models_responses(others, rated):
    items = [make_item(n, model=m, **(FAILED if m == "c" else {})) for m in "ab" + others for n in range(60)]
    board = sampled(items, items[:rated])
    assert board.basis == "judge_only" and all(row.rank for row in board.rows)
