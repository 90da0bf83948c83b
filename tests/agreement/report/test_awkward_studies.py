"""Tiny, one-sided, half-rated and unanimous studies: the report must say nothing false."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import to_builtins

from agreement.planner import plan
from agreement.report.build import build_report
from agreement.report.schema import Report
from agreement.selection import Cut
from agreement.tables import tabulate
from tests.agreement.awkward import awkward_study
from tests.agreement.grids import CHOICE, SCALE, grid, report_of, section
from tests.factories import make_item, make_rating

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
YES, NO = ["yes"] * 3, ["no"] * 3


def tables_in(part):
    if isinstance(part, dict):
        yield part
    if isinstance(part, dict | list | tuple):
        for child in part.values() if isinstance(part, dict) else part:
            yield from tables_in(child)
    assert not isinstance(part, float) or math.isfinite(part)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_every_estimate_is_a_number_within_its_interval_or_has_a_reason(seed):
    tables = tabulate(awkward_study(seed))
    cuts = [Cut(), *(Cut(sample=name) for name in tables.samples), *(Cut(model=m) for m in tables.models[:1])]
    report = build_report(tables, cuts[seed % len(cuts)])
    assert Report.from_json(report.to_json()) == report
    for found in tables_in(to_builtins(report)):
        if {"value", "low", "high"} <= found.keys():
            assert (found["reason"] is None) == (found["low"] is not None)
            assert found["reason"] or (
                found["low"] <= found["value"] <= found["high"] and found["clusters"] >= 10
            )
            assert found["value"] is None or found["n"] > 0
    assert (plan(tables).more_items or 0) >= 0


def test_the_json_has_the_published_fields():
    found = json.loads(report_of(grid([YES, NO], {"o3": ["yes", "no"]})).to_json())
    q = found["criteria"]["q"]
    judge, estimate = q["judges"]["o3"], {"value", "low", "high", "n", "reason"}
    favoritism = [judge["favoritism"], q["judge_families"]["OpenAI"]["favoritism"]]
    estimates = [
        *(q["raters"][name] for name in ("alpha", "fleiss", "gwet", "percent")),
        q["raters"]["pairs"][0]["kappa"],
        *(judge[name] for name in ("majority_agreement", "human_majority_agreement", "balanced_accuracy")),
        *(judge[name] for name in ("kappa", "human_kappa")),
        *(each[name] for each in favoritism for name in ("vs_humans", "vs_peers")),
        *(q["models"]["model-a"][name] for name in ("human", "corrected")),
    ]
    assert all(estimate <= each.keys() for each in estimates)
    assert (found["format"], q["raters"]["pairs"][0]["raters"]) == (1, ["rater-0", "rater-1"])
    assert [judge[name] for name in ("family", "coverage", "decision", "reason")] == [
        *("OpenAI", 1, "inconclusive", "too_few_items")
    ]
    assert {"epsilon", "winning_rate", "advantage_probability"} <= judge["alt_test"].keys()
    assert [each["finding"] for each in favoritism] == ["not_assessable"] * 2


def test_one_answer_throughout_gives_no_coefficient_and_adopts_nobody():
    found = section(grid([NO] * 200, {"same": ["no"] * 200, "other": ["yes"] + ["no"] * 199}))
    raters = found.raters
    assert {e.reason for e in (raters.alpha, raters.fleiss, raters.gwet, raters.pairs[0].kappa)} == {
        "no_variation"
    }
    assert (raters.percent.value, raters.percent.high, raters.cautions) == (1, 1, ["one_label"])
    assert 0.97 < raters.percent.low < 1
    for judge in found.judges.values():
        assert (judge.decision, judge.kappa.value, judge.balanced_accuracy.value) == (
            "inconclusive",
            None,
            None,
        )
    score = found.models["model-a"].human
    assert (score.value, score.low) == (0, 0)
    assert score.high > 0.01


def test_a_lone_dissent_is_explained():
    raters = section(grid([NO] * 30 + [["no", "no", "yes"]])).raters
    assert (raters.alpha.value, raters.alpha.reason) == (0, "one_cluster_decides")
    assert raters.cautions == ["lone_dissent", "rare_label"]
    assert raters.most_disputed == [("item-0030", "model-a")]


def test_gaps_leave_perfect_agreement_at_one():
    raters = section(grid([["yes", None, "yes"], [None, "no", "no"], ["yes", None, None]] * 10)).raters
    assert (raters.alpha.value, raters.fleiss.value, raters.gwet.value) == (1, 1, 1)
    assert (raters.pairs[0].raters, raters.pairs[0].kappa.reason) == (("rater-0", "rater-1"), "no_overlap")


def test_many_items_of_few_scenarios_give_no_interval():
    votes = [YES, NO, ["yes", "no", "no"]] * 100
    found = section(grid(votes, {"j": ["yes", "no", "no"] * 100}, clusters=[n % 7 for n in range(300)]))
    assert (found.raters.alpha.low, found.raters.alpha.reason) == (None, "too_few_clusters")
    assert found.judges["j"].reason == "too_few_items"


def test_a_recall_of_all_two_cases_has_no_narrow_interval():
    judge = section(grid([YES] * 2 + [NO] * 200, {"j": ["yes"] * 2 + ["no"] * 200})).judges["j"]
    for recall in (judge.against_majority.recall, judge.critical_recall):
        assert (recall.value, recall.n, recall.low) == (1, 2, None)
    assert judge.balanced_accuracy.low < 0.7
    assert judge.reason == "too_few_critical"


def test_two_raters_are_not_compared_with_their_own_majority():
    judge = section(grid([["yes", "yes"], ["no", "no"], ["yes", "no"]], {"j": YES})).judges["j"]
    assert (judge.majority_agreement.value, judge.majority_agreement.n, judge.no_majority) == (0.5, 2, 1)
    assert judge.human_majority_agreement.reason == "needs_three_raters"


def test_with_one_rater_the_judge_is_compared_with_them_but_never_adopted():
    judge = section(grid([["yes"], ["no"]] * 50, {"j": ["yes", "no"] * 50})).judges["j"]
    assert (judge.against_single.agreement.value, judge.decision) == (1, "inconclusive")
    assert judge.kappa.reason == "no_overlap"


def test_a_half_rated_study_describes_its_rated_items_alone():
    models = ["rated"] * 60 + ["unrated"] * 10
    report = report_of(grid([YES, NO] * 15 + [[]] * 40, {"j": ["yes"] * 70}, models=models))
    rated, unrated = report.criteria["q"].models.values()
    assert (report.selection, report.counts.rated, rated.coverage) == ("unknown", 30, 0.5)
    assert (rated.human.value, rated.corrected.reason) == (0.5, "unknown_selection")
    assert (unrated.human.value, unrated.corrected.value, unrated.label_shares) == (None, None, None)
    assert unrated.judge_only.value == 1


def test_open_disputes_and_ties_keep_their_mean_and_rulings_replace_it():
    data = grid([[1, 1, 4], [3, 4, 4], [2, 3], [1, 5, 5]], criterion=SCALE)
    data.ratings.append(make_rating(data.items[3], "arbiter", {"q": 2}, purpose="ruling", unblinded=True))
    report = report_of(data)
    model = report.criteria["q"].models["model-a"]
    assert (model.human.value, model.not_final) == ((2 + 4 + 2.5 + 2) / 4, 2)
    assert (report.counts.open_disputes, report.counts.rulings, report.counts.unblinded) == (1, 1, 1)


def test_final_labels_from_elsewhere_give_a_score_and_no_agreement():
    data = grid([[], []])
    data.ratings.extend(make_rating(item, "", {"q": "yes"}, purpose="ruling") for item in data.items)
    report = report_of(data)
    found = report.criteria["q"]
    assert (report.raters, found.raters.alpha.value, found.models["model-a"].human.value) == ([], None, 1)


def test_a_failed_generation_is_counted_for_its_model():
    report = report_of(grid([NO, []], items=[make_item(0), make_item(1, failure="timeout")]))
    model = report.criteria["q"].models["model-a"]
    assert (report.selection, report.counts.failed, model.failed, model.items) == ("census", 1, 1, 1)


def test_a_choice_has_shares_but_no_score():
    model = section(grid([["x", "x", "x"], ["y", "z"]], criterion=CHOICE)).models["model-a"]
    assert (model.human.reason, model.label_shares) == ("no_scores", [0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("name", "reason"), [("o3", "no_shared_tasks"), ("gemini", "no_own_responses"), ("mine", "unknown_family")]
)
def test_favoritism_that_cannot_be_assessed_says_why(name, reason):
    found = section(grid([YES, NO] * 20, {name: ["yes"] * 40}, models=["gpt-4o", "claude"] * 20))
    assert (found.judges[name].favoritism.finding, found.judges[name].favoritism.reason) == (
        "not_assessable",
        reason,
    )


def test_a_pseudonymized_report_names_no_rater():
    report = report_of(grid([YES, NO], {"j": ["yes", "no"]})).pseudonymized()
    assert b"rater-" not in report.to_json()
    assert report.criteria["q"].raters.pairs[2].raters == ("Rater 2", "Rater 3")
