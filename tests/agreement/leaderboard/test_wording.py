"""A board's words and order, read against its own figures."""

import numpy as np
import pytest

from agreement.leaderboard.section import leaderboard_section
from agreement.rendering.document import Table
from agreement.rendering.outline import outline
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.records import SampleRecord, StudyData
from benchmarks.simulation import Design, Judge, Simulation
from tests.agreement.grids import CHECKLIST, CHOICE, PREFERENCE, grid
from tests.agreement.studies import simulated
from tests.factories import make_item, make_rating, make_spec


def drawn(design, seed=0):
    return Simulation(design, np.random.default_rng(seed)).study()


def tables_of(data):
    report = build_report(tabulate(data))
    (section,) = leaderboard_section(report, data.spec)
    return report, {block.title: block for block in section.walk() if isinstance(block, Table)}


def test_rows_follow_the_corrected_scores_where_a_difference_goes_against_them():
    design, against = Design("binary", 200, prevalence=0.15, sample=120, judges={"j": Judge(0.3)}), 0
    for seed in range(6):
        report, tables = tables_of(drawn(design, seed))
        board = report.leaderboard.boards["q0"]
        scores = [row.corrected.score.value for row in board.rows]
        assert board.basis == "corrected" and scores == sorted(scores)
        assert "need not equal" in tables["Paired differences"].note
        against += any(pair.difference.value > 0 for pair in board.comparisons)
    assert against


def test_a_fair_adopted_judge_scores_the_board_and_the_partial_one_is_marked():
    judges = {"partial": Judge(0.05, bias=0.4), "fair": Judge(0.4, family="other")}
    report, tables = tables_of(drawn(Design("scale", 300, judges=judges)))
    figures = report.criteria["q0"].judges
    assert report.leaderboard.adopted == list(figures)
    assert figures["partial"].kappa.value > figures["fair"].kappa.value
    assert report.leaderboard.boards["q0"].judge == "fair"
    by_judge = tables["By each judge"]
    column = by_judge.head.index("partial")
    assert [row[0].text for row in by_judge.rows if "††" in row[column].text] == ["model-0"]
    assert by_judge.note.startswith("††")


def test_pairs_are_not_counted_as_generations():
    _, tables = tables_of(grid([["a"] * 3] * 12, criterion=PREFERENCE))
    assert tables["Participation, cost and latency"].head[-1] == "Pairs"


def test_a_tag_says_how_many_of_its_tasks_are_scored():
    _, tables = tables_of(simulated(180, rated=60, judges=()))
    assert {(row[1].text, row[1].note) for row in tables["By tag"].rows} == {("45", "15 scored")}


def test_a_board_says_how_an_open_dispute_counts():
    _, tables = tables_of(simulated(60, judges=()))
    assert "counts by their mean" in next(iter(tables.values())).note


def test_the_terminal_names_the_judge_behind_the_judge_only_scores():
    data = simulated(60, judges=("lenient",))
    text = summary(outline(build_report(tabulate(data)), data.spec, leaderboard=True))
    assert "The judge-only scores come from lenient" in " ".join(text.split())


def notes_of(data):
    return " ".join(table.note for table in tables_of(data)[1].values())


def test_two_models_that_met_a_baseline_on_different_tasks_are_not_tested():
    notes = notes_of(grid([["a"] * 3] * 24, criterion=PREFERENCE, models=["model-a", "model-b"] * 12))
    assert "nor the same opponent on a scored task, and are not tested: 1." in notes


def test_a_board_with_no_ranks_does_not_say_what_they_rest_on():
    notes = notes_of(grid([["no"] * 3] * 24, models=["model-a", "model-b"] * 12))
    assert "no scored task in common" in notes and "Ranks rest" not in notes


def test_a_weighted_share_says_how_a_tied_check_counts():
    data = grid([[{"a": "pass", "b": "pass"}, {"a": "pass", "b": "fail"}]] * 12, criterion=CHECKLIST)
    report, _ = tables_of(data)
    assert report.leaderboard.boards["q_weighted"].rows[0].human.score.value == 0.75
    assert notes_of(data).count("With a tied vote it earns half its points.") == 1


def test_a_tag_with_no_rated_response_is_not_scored_by_its_failures_alone():
    items = [
        make_item(n, model=model, task={"tags": ["late" if n >= 12 else "early"]}, **fields)
        for n in range(40)
        for model, fields in {"a": {}, "b": {"response": "", "failure": "x"} if n >= 28 else {}}.items()
    ]
    rated = [item for n, item in enumerate(items) if n < 24 or item.model == "a"]
    data = StudyData(
        make_spec(criteria=[{"key": "q", **CHECKLIST}]),
        items,
        [make_rating(item, "r", {"q.a": "pass", "q.b": "pass"}) for item in rated],
        samples=[SampleRecord(sample="s", item=item.key, probability=0.5) for item in rated],
    )
    late = tables_of(data)[0].leaderboard.boards["q_weighted"].tags["late"]
    assert (late.scores["a"].value, late.scores["b"].reason, late.leaders) == (1, "no_ratings", [])


def test_undecided_outcomes_are_counted_column_by_column():
    whole, part = {"a": "pass", "b": "pass"}, {"a": "pass"}
    notes = notes_of(grid([[part] * 2] * 2 + [[whole] * 2] * 10, {"j": [part] * 12}, criterion=CHECKLIST))
    assert "an unanswered check: 2 (Raters), 12 (Judge only)." in notes
    assert "unanswered or tied: 2 (Raters), 12 (Judge only)." in notes


def test_a_high_p_beside_a_clear_difference_is_explained():
    votes = [[{"a": "pass", "b": "pass"}] * 2, [{"a": "pass"}] * 2] * 12
    data = grid(votes, criterion=CHECKLIST, clusters=[n // 2 for n in range(24)], models=["a", "b"] * 12)
    assert "p can be high although" in tables_of(data)[1]["Paired differences"].note


def test_a_corrected_score_is_not_described_where_there_is_none():
    data = grid([["no"] * 2] * 6 + [[]] * 6, {"j": ["no"] * 12})
    document = outline(build_report(tabulate(data)), data.spec)
    tables = [block for part in document.sections for block in part.walk() if isinstance(block, Table)]
    (scores,) = (table for table in tables if "Corrected" in table.head)
    assert "corrected score adds" not in scores.note


def test_the_shares_of_a_choice_have_the_intervals_that_a_yes_or_no_would():
    data = grid([["x"] * 3] * 9 + [["y"] * 3] * 21, criterion=CHOICE)
    document = outline(build_report(tabulate(data)), data.spec)
    tables = [block for part in document.sections for block in part.walk() if isinstance(block, Table)]
    (shares,) = (table for table in tables if table.title == "Share of each answer")
    binary = build_report(tabulate(grid([["yes"] * 3] * 9 + [["no"] * 3] * 21)))
    assert shares.rows[0][1].estimate == binary.criteria["q"].models["model-a"].human


def words_of(data):
    return " ".join(summary(outline(build_report(tabulate(data)), data.spec, leaderboard=True)).split())


@pytest.mark.parametrize(("judge", "exact"), [("unit-tests", True), ("some-llm", False)])
def test_unit_tests_need_no_adoption(judge, exact):
    data = grid([[]] * 12, {judge: ["no"] * 12})
    words, heads = words_of(data), [name for table in tables_of(data)[1].values() for name in table.head]
    assert ("need no adoption" in words, "not been adopted" in words) == (exact, not exact)
    assert ("Judge only (not adopted)" in heads) != exact
    assert ("have two or more raters" in words) != exact


def test_unit_tests_that_people_reject_are_marked():
    words = words_of(grid([["no"] * 3, ["yes"] * 3] * 30, {"unit-tests": ["no"] * 55 + ["yes"] * 5}))
    assert "unit-tests, which has not been adopted" in words and "need no adoption" not in words


@pytest.mark.parametrize("models", [100, 101])
def test_a_board_with_too_many_models_says_why_it_has_no_ranks(models):
    data = grid([["no"]] * models, clusters=[0] * models, models=[f"m{n}" for n in range(models)])
    assert ("With more than 100 models" in notes_of(data)) == (models > 100)


def test_a_model_that_came_after_the_ratings_is_named_as_unranked():
    items = [make_item(n, model=model) for model in ("a", "b", "late") for n in range(12)]
    ratings = [make_rating(item, "r", {"q": "no"}) for item in items[:24]]
    data = StudyData(make_spec(criteria=[{"key": "q", "kind": "binary", "critical": "yes"}]), items, ratings)
    assert "no score under “Raters”: late." in notes_of(data)
