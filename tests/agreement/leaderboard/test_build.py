import re
import warnings

from hypothesis import given, settings
from hypothesis import strategies as st

from agreement.leaderboard.section import leaderboard_section
from agreement.rendering.html import blocks_html
from agreement.report.build import build_report
from agreement.report.schema import Report
from agreement.tables import tabulate
from annotation.records import SampleRecord, StudyData
from annotation.rubric.kinds import Check
from tests.factories import CRITERIA, make_item, make_rating, make_spec, make_verdict

SPEC = make_spec(
    criteria=[
        *CRITERIA,
        {"key": "list", "kind": "checklist"},
        {"key": "kind", "kind": "choice", "values": ["x", "y"]},
    ],
    scores=[
        {"key": "strict", "kind": "all_pass", "of": "list", "requires": "hallucination", "every_task": True},
        {"key": "at_2", "kind": "pass_at_k", "of": "list", "k": 2, "every_task": True},
        {
            "key": "total",
            "kind": "composite",
            "weights": {"list": 1, "response_quality": 2},
            "average_raters": True,
        },
        {"key": "mean", "kind": "mean", "of": ["response_quality"]},
    ],
)


@settings(max_examples=60)
@given(st.randoms(use_true_random=True), st.sampled_from([0, 1, 3, 25]), st.booleans())
def test_any_patchy_study_gives_scores_in_range_and_a_page(random, tasks, sampled):
    failing, rated, judged, answered = (random.choice([0, 0.5, 0.9, 1]) for _ in range(4))
    items, ratings, verdicts, samples = [], [], [], []

    def answers(item):
        questions = SPEC.questions(item.task.checks)
        return {q.field: random.choice(q.criterion.options) for q in questions if random.random() <= answered}

    for number in range(2 * tasks):
        checks = tuple(Check(id=id, text=id) for id in "ab"[: number // 2 % 3])
        task = {"key": str(number // 2), "checks": checks, "tags": ("odd",) * (number // 2 % 2)}
        for model in random.sample("abc", random.randint(1, 3)):
            failure = "timeout" * (model == "c" and random.random() < failing)
            items.append(item := make_item(number, model=model, task=task, failure=failure))
            if not failure and random.random() < rated:
                ratings += [make_rating(item, rater, answers(item)) for rater in "xyz"[: random.randint(1, 3)]]
                samples += [
                    SampleRecord(sample="s", item=item.key, probability=random.choice([0.2, 0.8]))
                ] * sampled
            if not failure and random.random() < judged:
                verdicts.append(make_verdict(item, answers=answers(item)))

    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        report = build_report(tabulate(StudyData(SPEC, items, ratings, verdicts, samples)))
    assert Report.from_json(report.to_json()) == report
    assert not re.search(r"\bnan\b", blocks_html(leaderboard_section(report, SPEC)))
    for board in report.leaderboard.boards.values():
        for row in board.rows:
            assert row.rank is None or 1 <= row.rank[0] <= row.rank[1] <= len(board.rows)
            for figure in (row.human, row.judge_only):
                low, high = (0, 1) if board.share else (1, 5)
                assert figure.score.value is None or low - 1e-9 <= figure.score.value <= high + 1e-9
                assert figure.at_best is None or figure.at_best.value > figure.score.value
