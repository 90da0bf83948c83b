"""Models' scores and ranks that would mislead without the words around them."""

from dataclasses import replace

import msgspec
import pytest

from agreement.rendering.document import Section, Table
from agreement.rendering.numbers import figure
from agreement.rendering.workbook import remark
from agreement.report.build import build_report
from agreement.report.drill import Cell, items_behind
from agreement.selection import Cut
from agreement.stats.results import Estimate
from agreement.tables import tabulate
from annotation.records import JudgeRecord, SampleRecord, StudyData
from tests.agreement.grids import SCALE, grid
from tests.agreement.studies import (
    answer,
    has_defect,
    numbered,
    ratings_of,
    simulated,
    verdicts_on,
)
from tests.agreement.wording import printed, worded
from tests.factories import make_item, make_spec, make_verdict
from workbench.demo.study import demo_study


def unrated(judge="sound", size=180):
    return simulated(size, rated=0, judges=(judge,))


def test_a_judge_that_refuses_one_models_defects_does_not_put_it_ahead():
    data = unrated()
    hidden = {item.key for n, item in numbered(data.items) if item.model == "model-b" and has_defect(n)}
    # Two generations a task, so that each task still has a verdict for both models.
    items = [
        msgspec.structs.replace(item, task=msgspec.structs.replace(item.task, key=f"task-{n // 4}"))
        for n, item in numbered(data.items)
    ]
    data = replace(data, items=items, verdicts=[v for v in data.verdicts if v.item not in hidden])
    (pair,) = build_report(tabulate(data)).leaderboard.boards["hallucination"].comparisons
    assert pair.difference.high < 0 and pair.better is None
    assert "0% ‡" in printed(data) and "‡ Fewer of this model’s responses" in printed(data)


def test_a_lead_that_no_missing_verdict_could_undo_still_counts():
    data = unrated()
    verdicts = [
        msgspec.structs.replace(verdict, answers=answer(item.model == "model-a"))
        for (n, item), verdict in zip(numbered(data.items), data.verdicts, strict=True)
        if n % 20 != 1
    ]
    board = build_report(tabulate(replace(data, verdicts=verdicts))).leaderboard.boards["hallucination"]
    assert board.comparisons[0].better == "model-b"


def test_models_with_no_task_in_common_are_said_not_to_be_compared():
    data = unrated()
    kept = [item for n, item in numbered(data.items) if (n < 90) == (item.model == "model-a")]
    keys = {item.key for item in kept}
    text = printed(replace(data, items=kept, verdicts=[v for v in data.verdicts if v.item in keys]))
    assert "Tasks common to all: 0." in text and "cannot be compared: 1." in text


def test_a_model_whose_every_generation_failed_is_named_beside_the_board():
    data = unrated()
    items = [msgspec.structs.replace(i, failure="timeout" * (i.model == "model-b")) for i in data.items]
    data = replace(data, items=items, verdicts=data.verdicts[::2])
    assert "every generation failed: model-b." in printed(data)


def test_a_scale_of_words_says_what_its_points_are():
    words = {"key": "q", "kind": "scale", "values": ["bad", "fair", "good"]}
    assert "(1 = bad; 2 = fair; 3 = good)" in printed(grid([["bad"], ["good"]], criterion=words))


def test_a_judges_scores_lead_to_its_items_where_nothing_is_rated():
    data = simulated(rated=0)
    blocks = Section("", worded(data).sections).walk()
    cells = [cell for table in blocks if isinstance(table, Table) for row in table.rows for cell in row]
    links = [dict(cell.link) for cell in cells if cell.link and {"model", "criterion"} <= cell.link.keys()]
    assert len(links) > 10
    for link in links:
        cut = Cut(tag=link.pop("tag", ""))
        assert items_behind(tabulate(data), cut, Cell(**link)), link


def test_a_judge_that_skips_one_models_failed_checks_does_not_put_it_ahead():
    checks = [{"id": "x", "text": "X"}, {"id": "y", "text": "Y", "weight": 3}]
    spec = make_spec(criteria=[{"key": "list", "kind": "checklist", "checks": checks}])
    answers = {"skipped": {"list.x": "pass"}, "failed": {"list.x": "pass", "list.y": "fail"}}
    items = [make_item(task, model=model) for task in range(30) for model in answers]
    verdicts = [make_verdict(item, JudgeRecord(name="j"), answers[item.model]) for item in items]
    data = StudyData(spec, items, verdicts=verdicts)
    board = build_report(tabulate(data)).leaderboard.boards["list_weighted"]
    skipped = next(row.judge_only for row in board.rows if row.model == "skipped")
    assert (skipped.score.value, skipped.at_best.value, board.comparisons[0].better) == (0.25, 1, None)
    assert "Responses with an unanswered check: 30." in printed(data)


def test_a_workbook_keeps_the_second_figure_of_a_score_that_has_no_interval():
    cell = replace(figure(Estimate(value=0.25, reason="too_few_clusters"), "share"), text="25.0–100% ‡")
    assert remark(cell) == "25.0–100% ‡, too few independent tasks"


@pytest.mark.parametrize(
    ("usual", "odd", "bound", "wilson"), [(5, 2, "high", 4.980674), (1, 4, "low", 1.019326)]
)
def test_a_mean_has_no_bound_beyond_its_scale(usual, odd, bound, wilson):
    grades = [usual] * 24 + [odd]
    report = build_report(tabulate(grid([[g, g] for g in grades], {"j": grades}, criterion=SCALE)))
    model, (row,) = report.criteria["q"].models["model-a"], report.leaderboard.boards["q"].rows
    means = [model.human, model.corrected, model.judge_only]
    means += [row.human.score, row.corrected.score, row.judge_only.score]
    assert [getattr(mean, bound) for mean in means] == pytest.approx([wilson] * 6)
    assert all(1 <= mean.low < mean.value < mean.high <= 5 for mean in means)


def sampled(data, drawn, probability=lambda n: 0.5):
    entries = [
        SampleRecord(sample="s", item=item.key, probability=probability(n), selected=drawn(n))
        for n, item in numbered(data.items)
    ]
    return replace(data, samples=entries)


def test_a_judge_that_ran_only_on_the_sample_corrects_no_score():
    data = sampled(simulated(rated=90, judges=("shaky",)), lambda n: n < 90)
    assert build_report(tabulate(data)).leaderboard.boards["hallucination"].basis == "corrected"
    data = replace(data, verdicts=data.verdicts[:90])
    board = build_report(tabulate(data)).leaderboard.boards["hallucination"]
    assert (board.basis, {row.corrected.score.reason for row in board.rows}) == ("human", {"few_verdicts"})
    assert board.comparisons[0].tasks == 45
    assert "describes only the responses that have a verdict" in printed(data)


def test_a_judge_is_weighted_as_the_raters_are_where_only_an_enriched_sample_is_at_hand():
    data = sampled(simulated(judges=("sound",)), lambda n: True, lambda n: 0.8 if has_defect(n) else 0.2)
    report = build_report(tabulate(data))
    model, row = (
        report.criteria["hallucination"].models["model-a"],
        report.leaderboard.boards["hallucination"].rows[0],
    )
    assert [model.judge_only.value, row.judge_only.score.value] == pytest.approx([1 / 9] * 2)


def test_a_trial_on_a_few_items_does_not_become_the_leaderboards_judge():
    data = simulated(judges=("shaky",))
    report = build_report(
        tabulate(replace(data, verdicts=data.verdicts + verdicts_on(data.items[:6], "sound")))
    )
    assert report.criteria["hallucination"].scoring_judge == "shaky"


def test_a_part_that_rejects_a_judge_does_not_call_it_adopted_on_its_leaderboard():
    data = simulated(600, judges=())
    items = [
        msgspec.structs.replace(item, task=msgspec.structs.replace(item.task, tags=("rare",) * (n < 30)))
        for n, item in numbered(data.items)
    ]
    verdicts = verdicts_on(items, "j", lambda n, defect: defect and n >= 30)
    tables = tabulate(replace(data, items=items, verdicts=verdicts))
    assert [build_report(tables, Cut(tag=tag)).leaderboard.adopted for tag in ("", "rare")] == [["j"], []]


def test_an_adopted_judge_that_ranks_alone_is_said_to_be_untested_for_favoritism():
    data = simulated(judges=("sound",))
    data = replace(data, ratings=ratings_of(data.items[:90]))
    assert "could not be tested for favoritism" in printed(data, split="test")


def test_a_paired_difference_leads_to_both_models_responses_on_their_common_tasks():
    data = simulated(12, rated=0, judges=("sound",))
    kept = data.items[:-1]
    data = replace(data, items=kept, verdicts=verdicts_on(kept, "sound"))
    tables = [block for block in Section("", worded(data).sections).walk() if isinstance(block, Table)]
    (row,) = next(table.rows for table in tables if table.title == "Paired differences")
    assert (row[3].text, len(items_behind(tabulate(data), Cut(), Cell(**row[3].link)))) == ("5", 10)


def test_a_file_has_a_self_checks_score():
    tables = Section("", worded(simulated(self_checks=["model-b"])).sections).walk()
    assert "model-b (self-check)" in [str(row[0]) for t in tables if isinstance(t, Table) for row in t.rows]


def test_models_that_cannot_be_told_apart_are_not_said_to_share_first_place():
    assert "cannot tell which of these is best: birch-pro, alder-large." in printed(demo_study())


def test_a_sample_with_nothing_left_to_correct_is_ranked_by_the_raters():
    assert "Ranks rest on the raters’ scores" in printed(sampled(simulated(), lambda n: True))
