import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from agreement.report.build import build_report
from agreement.selection import Cut
from agreement.stats.paired import Side, paired_difference
from agreement.stats.scores import corrected_score
from agreement.tables import tabulate
from annotation.files.reading import read_study
from annotation.records import SampleRecord, StudyData
from tests.factories import make_item, make_rating, make_spec, make_verdict
from workbench.demo.study import demo_study

GRADE = [{"key": "grade", "kind": "scale", "values": [1, 2, 3, 4, 5]}]


def board_of(grades, *, tags=lambda task: (), **settings):
    """`grades` is model -> task -> one rater's grade."""
    items, ratings = [], []
    for model, own in grades.items():
        for task, grade in (own if isinstance(own, dict) else dict(enumerate(own))).items():
            items.append(make_item(task, model=model, task={"tags": tags(task)}))
            ratings.append(make_rating(items[-1], "rater", {"grade": int(grade)}))
    spec = make_spec(criteria=GRADE, raters_per_item=1, **settings)
    return build_report(tabulate(StudyData(spec, items, ratings))).leaderboard.boards["grade"]


def ranks(board):
    return {row.model: row.rank for row in board.rows}


def test_a_difference_is_the_paired_t_test_with_holms_adjustment():
    random = np.random.default_rng(1)
    grades = {"a": random.integers(3, 6, 30), "b": random.integers(2, 6, 30), "c": random.integers(1, 4, 30)}
    pairs = board_of(grades).comparisons
    tests = [stats.ttest_rel(*(grades[name] for name in pair.models)) for pair in pairs]
    for pair, test in zip(pairs, tests, strict=True):
        assert (pair.difference.low, pair.difference.high) == pytest.approx(test.confidence_interval())
    signs = [0.5 ** (np.not_equal(*(grades[name] for name in pair.models)).sum() - 1) for pair in pairs]
    plain = sorted(map(max, (test.pvalue for test in tests), signs))
    holm = np.maximum.accumulate([3 * plain[0], 2 * plain[1], plain[2]])
    assert sorted(pair.p_value for pair in pairs) == pytest.approx(holm)


def test_models_that_the_data_cannot_separate_share_their_places():
    board = board_of({"low": [1, 2] * 10, "top": [5, 4] * 10, "near": [4, 5] * 9 + [4, 4]})
    assert list(ranks(board).items()) == [("top", (1, 2)), ("near", (1, 2)), ("low", (3, 3))]


def test_a_lead_on_every_task_separates_models_although_it_has_no_spread():
    assert ranks(board_of({"a": [5] * 12, "b": [4] * 12})) == {"a": (1, 1), "b": (2, 2)}


def test_nine_tasks_separate_nobody():
    assert ranks(board_of({"a": [5] * 9, "b": [1] * 9})) == {"a": (1, 2), "b": (1, 2)}


def test_a_model_that_skips_the_hard_tasks_does_not_win_by_it():
    easy = {task: 4 - task % 2 for task in range(20)}
    board = board_of({"picky": easy, "thorough": dict.fromkeys(easy, 5) | dict.fromkeys(range(20, 60), 1)})
    thorough, picky = board.rows
    assert thorough.human.score.value < picky.human.score.value
    assert ranks(board) == {"thorough": (1, 1), "picky": (2, 2)}
    assert (board.common_tasks, thorough.on_common_tasks.value, board.comparisons[0].tasks) == (20, 5, 20)


def test_models_with_no_task_in_common_have_no_rank():
    board = board_of({"a": dict.fromkeys(range(20), 5), "b": dict.fromkeys(range(20, 40), 1)})
    assert ranks(board) == {"a": None, "b": None}


def test_a_model_with_too_few_tasks_to_be_beaten_stays_among_a_tags_leaders():
    board = board_of({"a": [5, 4] * 10, "b": [1, 1] * 10, "c": [4] * 5}, tags=lambda task: ("tax",))
    assert board.tags["tax"].leaders == ["a", "c"]


def test_leaders_differ_by_overlapping_tags():
    grades = {"a": [5, 4] * 10 + [1, 2] * 10, "b": [1, 1] * 10 + [5, 5] * 10}
    board = board_of(grades, tags=lambda task: ("all", "tax" if task < 20 else "labor"))
    assert {tag: (cut.tasks, cut.leaders) for tag, cut in board.tags.items()} == {
        "all": (40, ["a", "b"]),
        "labor": (20, ["b"]),
        "tax": (20, ["a"]),
    }


def test_self_checks_and_withdrawn_models_are_on_no_board():
    grades = dict.fromkeys(("lawyers", "gone", "reference"), (3, 4))
    assert list(ranks(board_of(grades, self_checks=["reference"], withdrawn=["gone"]))) == ["lawyers"]


def test_a_lead_that_undecided_outcomes_could_undo_is_no_lead():
    rubric = [{"key": "list", "kind": "checklist", "checks": [{"id": id, "text": id} for id in "xy"]}]
    given = {"sure": {"list.x": "pass", "list.y": "pass"}, "unsure": {"list.x": "pass"}}
    items = [make_item(n, model=model) for model in given for n in range(30)]
    verdicts = [make_verdict(item, answers=given[item.model]) for item in items]
    report = build_report(tabulate(StudyData(make_spec(criteria=rubric), items, verdicts=verdicts)))
    assert set(ranks(report.leaderboard.boards["list_all_pass"]).values()) == {(1, 2)}


def test_with_the_same_rated_tasks_a_corrected_difference_is_the_corrected_score_of_the_differences():
    random = np.random.default_rng(2)
    cluster, weight = np.arange(300) // 3, np.where(random.random(300) < 0.4, random.choice([1, 4], 300), 0.0)
    human = random.normal(size=(2, 300))
    judge = human + random.normal(0.5, 0.7, size=(2, 300))
    found = paired_difference(
        *(Side(human[n], weight, judge[n]) for n in (0, 1)), cluster, corrected=True, share=False
    )
    expected = corrected_score(human[0] - human[1], judge[0] - judge[1], cluster, weight, share=False)
    assert (found.value, found.low, found.high) == pytest.approx((expected.value, expected.low, expected.high))


def test_a_corrected_difference_covers_the_truth_when_each_model_has_its_own_rated_tasks():
    random, covered = np.random.default_rng(3), 0
    for _study in range(400):
        human = random.normal(size=400) + random.normal([[0.3], [0]], 0.7, size=(2, 400))
        judge = 0.8 * human + random.normal([[-0.4], [0.2]], 0.5, size=(2, 400))
        chance = np.where(judge < -0.5, 0.4, 0.1)
        weight = (random.random((2, 400)) < chance) / chance
        sides = (Side(human[n], weight[n], judge[n]) for n in (0, 1))
        found = paired_difference(*sides, np.arange(400) // 2, corrected=True, share=False)
        covered += found.low < 0.3 < found.high
    assert 0.92 < covered / 400 < 0.98


def sampled_demo():
    data = demo_study()
    drawn = {item.key for item in np.random.default_rng(0).choice(data.items, 230, replace=False)}
    samples = [SampleRecord(sample="s", item=key, probability=0.6) for key in drawn]
    return StudyData(
        data.spec, data.items, [r for r in data.ratings if r.item in drawn], data.verdicts, samples
    )


def assert_boards_repeat_the_report(report):
    for key, board in report.leaderboard.boards.items():
        assert board.rows and board.judge == report.criteria[key].scoring_judge
        for row in board.rows:
            for basis in ("human", "judge_only", "corrected"):
                ours, theirs = getattr(row, basis).score, getattr(report.criteria[key].models[row.model], basis)
                assert (ours.value, ours.low, ours.n) == pytest.approx((theirs.value, theirs.low, theirs.n))


def test_a_sampled_study_is_ranked_by_the_corrected_scores_that_the_report_gives():
    report = build_report(tabulate(sampled_demo()))
    board = report.leaderboard.boards["hallucination"]
    assert (board.basis, board.judge_adopted, board.rows[0].model) == ("corrected", True, "birch-pro")
    assert_boards_repeat_the_report(report)


def test_an_adopted_judge_ranks_a_model_that_came_after_the_ratings():
    data = sampled_demo()
    frame = [SampleRecord(sample="s", item=i.key, probability=0.6, selected=False) for i in data.items]
    samples = {record.item: record for record in (*frame, *data.samples)}
    new = [replace(item, model="newcomer", family="") for item in data.items if item.model == "birch-pro"]
    verdicts = [make_verdict(item, data.verdicts[0].judge) for item in new]
    later = StudyData(data.spec, data.items + new, data.ratings, data.verdicts + verdicts, samples.values())
    board = build_report(tabulate(later)).leaderboard.boards["hallucination"]
    assert (board.basis, board.rows[0].model, board.rows[0].rank[0]) == ("judge_only", "newcomer", 1)


def test_an_unrated_split_is_scored_by_the_judge_that_the_rated_one_adopted():
    data = demo_study()
    for item in data.items:
        item.task.split = "test" if item.id.endswith("ru-2") else "validation"
    ratings = [rating for rating in data.ratings if not rating.item[0].endswith("ru-2")]
    rename = {"cedar-judge": "a-sound-judge"}
    verdicts = [
        replace(v, judge=replace(v.judge, name=rename.get(v.judge.name, v.judge.name))) for v in data.verdicts
    ]
    report = build_report(tabulate(StudyData(data.spec, data.items, ratings, verdicts)), Cut(split="test"))
    board = report.leaderboard.boards["hallucination"]
    assert (board.basis, board.judge, board.judge_adopted) == ("judge_only", "a-sound-judge", True)
    assert_boards_repeat_the_report(report)


def test_the_scores_of_a_judge_that_favors_its_family_are_marked():
    data = demo_study()
    partial = [verdict for verdict in data.verdicts if verdict.judge.name == "alder-judge"]
    report = build_report(tabulate(StudyData(data.spec, data.items, data.ratings, partial)))
    board = report.leaderboard.boards["hallucination"]
    assert not board.judge_adopted
    assert {row.model for row in board.rows if row.judge_only.bias} == {"alder-large", "alder-mini"}


def test_win_rates_count_a_tie_as_half_whichever_side_a_model_is_on():
    outcomes = [("x", "y", "a")] * 10 + [("y", "x", "b")] * 8 + [("y", "x", "tie"), ("x", "y", "b")]
    items = [make_item(n, model=a, model_b=b, response_b="B") for n, (a, b, _) in enumerate(outcomes)]
    ratings = [make_rating(item, "r", {"better": o[2]}) for item, o in zip(items, outcomes, strict=True)]
    spec = make_spec(criteria=[{"key": "better", "kind": "preference"}], raters_per_item=1)
    (pair,) = build_report(tabulate(StudyData(spec, items, ratings))).leaderboard.boards["better"].comparisons
    assert (pair.models, pair.win_rate.value, pair.better) == (("x", "y"), 18.5 / 20, "x")


@pytest.mark.parametrize("name", ["d2t-errors", "pandalm"])
def test_a_real_studys_boards_repeat_its_report(real_data, name):
    assert_boards_repeat_the_report(build_report(tabulate(read_study(real_data / name))))


@pytest.mark.parametrize(
    ("wins", "refused", "unasked", "better"), [(24, 30, 0, None), (24, 0, 30, "x"), (60, 8, 0, "x")]
)
@pytest.mark.parametrize("first", "xy")
def test_a_win_rate_has_to_hold_if_every_refused_pair_was_a_loss(wins, refused, unasked, better, first):
    second, win, loss = ("y", "a", "b") if first == "x" else ("x", "b", "a")
    outcomes = [win] * wins + [loss] * 4 + [None] * refused
    items = [make_item(n, model=first, model_b=second, response_b="B") for n in range(len(outcomes) + unasked)]
    verdicts = [
        replace(make_verdict(item), answers={"better": o} if o else {}, status="ok" if o else "refused")
        for item, o in zip(items, outcomes, strict=False)
    ]
    spec = make_spec(criteria=[{"key": "better", "kind": "preference"}])
    board = build_report(tabulate(StudyData(spec, items, verdicts=verdicts))).leaderboard.boards["better"]
    assert board.comparisons[0].better == better
