from dataclasses import replace

import numpy as np
import pytest

from agreement.planner import plan
from agreement.rendering.plan import plan_blocks
from agreement.stats.planning import more_units
from agreement.stats.results import Estimate
from agreement.tables import tabulate
from annotation.records import SampleRecord
from benchmarks.simulation import Design, Judge, Simulation
from tests.agreement.grids import SCALE, grid
from tests.agreement.studies import simulated
from tests.factories import CRITERIA

YES, NO = ["yes"] * 3, ["no"] * 3


@pytest.mark.parametrize(("prevalence", "items"), [(None, 800), (0.05, 1600), (0.4, 200), (0.9, 800)])
def test_before_any_rating_the_plan_is_for_eighty_cases(prevalence, items):
    found = plan(tabulate(grid([[]] * 5)), prevalence=prevalence, seconds=60)
    assert (found.more_items, found.available) == (items, 5)
    assert found.expert_hours == pytest.approx(items * 3.25 / 60)


def test_a_scale_needs_fewer():
    assert plan(tabulate(grid([[]] * 5, criterion=SCALE))).more_items == 150


def test_the_plan_follows_the_judges_and_then_the_ratings():
    flags = {"j": ["yes", "no", "no", "no"] * 50}
    before = plan(tabulate(grid([[]] * 200, flags))).criteria["q"]
    data = grid([YES, NO] * 20 + [[]] * 160, flags)
    for rating in data.ratings:
        rating.seconds = 30
    after = plan(tabulate(data))
    assert (before.basis, before.more_items) == ("judges", 320)
    assert (after.criteria["q"].basis, after.more_items, after.expert_hours) == ("ratings", 120, 3)


@pytest.mark.parametrize(
    ("design", "basis", "more"), [({}, "adopted", 0), ({"rater_noise": 1.5}, "raters_disagree", None)]
)
def test_no_more_items_are_asked_for_where_they_would_change_nothing(design, basis, more):
    study = Simulation(Design("binary", 200, judges={"j": Judge(0.2)}, **design), np.random.default_rng(0))
    found = plan(tabulate(study.study()), judge="j")
    assert (found.criteria["q0"].basis, found.more_items) == (basis, more)


def test_adoption_waits_for_the_weaker_margin_and_rejection_for_the_stronger():
    def margins(*values):
        return [Estimate(value=value, se=0.1, n=1000, clusters=10**6) for value in values]

    # (1.96 + 0.84)² times the size, for a margin of one standard error.
    assert more_units(margins(0.1, 0.5)) == more_units(margins(-0.1, -0.01)) == 6849
    assert more_units(margins(0.001, 0.5)) is None


def test_a_judge_rejected_on_one_criterion_needs_no_expert_hours_for_another():
    found = plan(tabulate(simulated(criteria=CRITERIA[:2])), judge="lenient")
    assert [need.more_items for need in found.criteria.values()] == [0, 150]
    assert (found.more_items, found.expert_hours) == (0, 0)


def test_no_decision_is_promised_with_one_rating_an_item_or_one_answer_throughout():
    lone, alike = grid([[]] * 5, raters_per_item=1), grid([[5] * 3] * 200, {"j": [5] * 200}, criterion=SCALE)
    plans = [plan(tabulate(lone)), plan(tabulate(alike)), plan(tabulate(alike), judge="j")]
    assert [found.criteria["q"].basis for found in plans] == ["one_rater", "too_alike", "too_alike"]
    assert {found.more_items for found in plans} == {None}


def test_a_criterion_that_items_cannot_settle_is_named_beside_the_forecast_for_the_others():
    data = simulated(criteria=CRITERIA[:2], judges=("sound",))
    found = plan(tabulate(replace(data, verdicts=data.verdicts[:150])), judge="sound")
    assert "no forecast for: Hallucination." in " ".join(map(str, plan_blocks(found, data.spec)))


def test_items_rated_outside_any_sample_do_not_shrink_the_sample_that_is_proposed():
    found = plan(tabulate(grid([[n % 5 + 1] * 3 for n in range(100)] + [[]] * 400, criterion=SCALE)))
    assert (found.more_items, found.unsampled, found.sample_size) == (50, 100, 150)


@pytest.mark.parametrize(("drawn", "size"), [(150, 0), (100, 50)])
def test_a_second_sample_is_for_what_the_first_will_not_bring(drawn, size):
    data = grid([[]] * 500, criterion=SCALE)
    data.samples.extend(
        SampleRecord(sample="s", item=item.key, probability=drawn / 500, selected=n < drawn)
        for n, item in enumerate(data.items)
    )
    found = plan(tabulate(data))
    assert (found.more_items, found.waiting, found.sample_size) == (150, drawn, size)


def test_a_sample_that_was_frozen_after_stray_ratings_is_not_asked_for_twice():
    data = grid([[n % 5 + 1] * 3 for n in range(100)] + [[]] * 400, criterion=SCALE)
    data.samples.extend(SampleRecord(sample="s", item=item.key, probability=0.3) for item in data.items[70:220])
    found = plan(tabulate(data))
    assert (found.unsampled, found.waiting, found.sample_size) == (100, 120, 0)


def said(data):
    return " ".join(block.text for block in plan_blocks(plan(tabulate(data)), data.spec)[:-1])


def test_the_rule_of_thumb_does_not_ask_for_items_on_behalf_of_judges_that_are_decided():
    text = said(simulated(judges=("sound", "lenient")))
    assert text.startswith("The report already has a decision on every judge. This forecast is for a new one.")
    assert text.endswith("Every item here has its ratings, so new ones would have to be added.")


def test_no_more_items_is_not_said_while_a_judge_is_undecided_or_a_sample_is_due():
    data = simulated(300, judges=("sound",))
    assert said(data) == "No more items seem to be needed."
    undecided, unsampled = said(replace(data, verdicts=data.verdicts[:100])), said(simulated(400, rated=300))
    assert "Still undecided: sound." in undecided and "freeze a new sample" in unsampled
    assert "No more items" not in undecided + unsampled
