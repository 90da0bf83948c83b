from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from annotation.rubric.spec import Thresholds
from benchmarks.simulation import Design, Judge, Simulation
from tests.agreement.grids import PREFERENCE, SCALE, grid, judge, report_of, section
from tests.factories import make_rating, make_spec, make_verdict

YES, NO = ["yes"] * 3, ["no"] * 3
KIN = Judge(noise=0.5, shift=0.4, slope=0.7)


def simulated(kind="binary", clusters=300, **design):
    data = Simulation(Design(kind, clusters, **design), np.random.default_rng(3)).study()
    return replace(data, items=list(data.items), ratings=list(data.ratings), verdicts=list(data.verdicts))


def judged(data, **options):
    return report_of(data, **options).criteria["q0"].judges


@pytest.mark.parametrize(
    ("design", "candidate", "outcome"),
    [
        ({}, Judge(0.3), ("adopt", "matches_human")),
        ({}, Judge(shift=99), ("reject", "below_human")),
        ({"clusters": 15}, Judge(0.1), ("inconclusive", "too_few_items")),
        ({"rater_noise": 1.5}, Judge(0.1), ("inconclusive", "raters_disagree")),
        ({"clusters": 60, "prevalence": 0.05}, Judge(0.1), ("inconclusive", "too_few_critical")),
        ({"clusters": 2000}, Judge(0.05, shift=0.45), ("reject", "misses_critical")),
        ({"clusters": 40}, Judge(0.6), ("inconclusive", "needs_more_items")),
        *(
            ({"kind": kind}, Judge(0.3), ("adopt", "matches_human"))
            for kind in ("scale", "choice", "preference")
        ),
        ({"kind": "checklist", "checks": 3}, Judge(1.5), ("reject", "below_human")),
    ],
)
def test_each_row_of_the_adoption_rule(design, candidate, outcome):
    found = judged(simulated(**design, judges={"j": candidate}))["j"]
    assert (found.decision, found.reason) == outcome
    assert found.more_items is None or found.reason == "needs_more_items"


def test_perfect_agreement_is_adopted_though_it_has_no_spread():
    found = section(grid([YES, NO] * 20, {"j": ["yes", "no"] * 20})).judges["j"]
    assert (found.decision, found.kappa_margin.reason) == ("adopt", "no_spread")


def test_a_judge_that_ducks_the_critical_items_is_not_adopted():
    found = section(grid([YES] * 25 + [NO] * 175, {"j": [None] * 3 + ["yes"] * 22 + ["no"] * 175})).judges["j"]
    assert (found.coverage, found.critical_coverage, found.reason) == (0.985, 0.88, "low_coverage")


def test_a_judge_is_adopted_only_if_every_required_criterion_adopts_it():
    data = simulated(criteria=2, judges={"j": Judge(0.3)})
    for verdict in data.verdicts:
        verdict.answers["q1"] = "no"
    assert report_of(data).judges["j"].decision == "reject"
    assert report_of(data, criteria=["q0"]).judges["j"].decision == "adopt"
    strict = Thresholds(min_human_kappa=0.99)
    assert report_of(data, criteria=["q0"], thresholds=strict).judges["j"].decision == "inconclusive"


@pytest.mark.parametrize("kind", ["scale", "binary", "preference"])
def test_favoritism_is_found_only_where_it_was_planted(kind):
    fair = replace(KIN, shift=0)
    judges = {"fair": fair, "kind": replace(fair, bias=0.6), "harsh": replace(fair, bias=-0.6)}
    found = judged(simulated(kind, 600, advantage=0.5, judges=judges | {"peer": replace(KIN, family="p")}))
    assert [found[name].favoritism.finding for name in judges] == [
        "not_detected",
        "favors_own_family",
        "not_detected",
    ]
    assert found["harsh"].favoritism.vs_humans.high < 0
    assert found["peer"].favoritism.reason == "no_own_responses"


def test_a_strict_judge_is_not_taken_to_favor_a_family_that_is_truly_better():
    judges = {"j": replace(KIN, shift=-0.8), "peer": replace(KIN, family="p")}
    found = judged(simulated(clusters=8000, advantage=0.8, rater_noise=0.6, judges=judges))["j"].favoritism
    assert min(found.vs_humans.low, found.vs_peers.low) > found.margin
    assert found.vs_humans.low < found.allowance < found.vs_humans.high
    assert found.vs_peers.low < found.peer_allowance < found.vs_peers.high
    assert found.finding == "not_detected"


def test_a_taste_that_peers_share_or_cannot_confirm_is_only_a_tilt():
    kind = replace(KIN, bias=0.6)
    alone = judged(simulated("scale", judges={"j": kind}))["j"].favoritism
    shared = judged(simulated("scale", judges={"j": kind, "peer": replace(kind, family="p")}))["j"].favoritism
    assert (alone.finding, alone.vs_peers.reason, shared.finding) == ("tilt", "no_peers", "tilt")


def test_peers_that_track_nothing_give_no_estimate():
    found = judged(simulated("scale", judges={"j": KIN, "peer": Judge(1, slope=0, family="p")}))["j"].favoritism
    assert (found.vs_peers.value, found.vs_peers.reason) == (None, "weak_reference")


def test_kinder_is_positive_on_a_scale_whose_numbers_fall():
    data = simulated("scale", judges={"j": replace(KIN, bias=0.6)})
    rising = report_of(data).criteria["q0"]
    for record in data.ratings + data.verdicts:
        record.answers["q0"] = 6 - record.answers["q0"]
    spec = make_spec(criteria=[{"key": "q0", "kind": "scale", "values": [5, 4, 3, 2, 1]}])
    falling = report_of(replace(data, spec=spec)).criteria["q0"]
    for found in (rising, falling):
        assert found.judge_families["own"].minus_raters["own"].low > 0
    assert falling.judges["j"].favoritism.vs_humans.value == pytest.approx(
        rising.judges["j"].favoritism.vs_humans.value
    )


def test_a_family_is_the_mean_of_its_judges_and_panels_stay_out():
    judges = {"gpt-a": [5], "gpt-b": [4], judge("gpt-panel", panel=True): [1]}
    family = section(grid([[3, 3]], judges, criterion=SCALE)).judge_families["OpenAI"]
    assert (family.judges, family.minus_raters[""].value) == (["gpt-a", "gpt-b"], 1.5)


def test_a_judge_that_rewards_length_shows_it():
    data = simulated("scale", judges={"fair": KIN})
    long = {item.key for item in data.items if item.length > 400}
    data.verdicts.extend(
        [
            changed(v, judge=judge("wordy"), answers={"q0": min(5, v.answers["q0"] + (v.item in long))})
            for v in data.verdicts
        ]
    )
    found = judged(data)
    assert found["fair"].length_bias.low < 0 < found["fair"].length_bias.high < found["wordy"].length_bias.low


def test_a_judge_that_picks_the_second_response_has_position_bias_and_only_ties():
    data = grid([["a", "a"], ["b", "b"]] * 10, criterion=PREFERENCE)
    for item in data.items:
        for order, answer in (("ab", "b"), ("ba", "a")):
            data.verdicts.append(make_verdict(item, "j", {"q": answer}, order=order))
    found = section(data).judges["j"]
    assert (found.position.bias.value, found.position.swap_consistency.value) == (-0.5, 0)
    assert found.position.bias.high < -0.3
    assert found.against_majority.counts == [[0, 0, 10], [0, 0, 10], [0, 0, 0]]


def test_a_better_response_shown_first_more_often_is_no_position_bias():
    data = grid([[]] * 20, criterion=PREFERENCE)
    for n, item in enumerate(data.items):
        data.verdicts.append(make_verdict(item, "j", {"q": "a"}, order="ab"))
        data.ratings.append(make_rating(item, "r", {"q": "a"}, order="ab" if n > 3 else "ba"))
    found = section(data)
    assert (found.judges["j"].position.bias.reason, found.raters.position.bias.value) == ("one_order", 0)
    assert [model.human.value for model in found.models.values()] == [1, 0]
    assert found.models["model-z"].label_shares == [0, 1, 0]


def test_repeats_show_consistency_and_add_no_items():
    data = grid([YES, NO] * 10, {"j": ["yes", "no"] * 10})
    data.verdicts.extend([changed(v, repeat=2, answers={"q": "no"}) for v in data.verdicts[:8]])
    found = section(data).judges["j"]
    assert (found.consistency.percent.value, found.consistency.percent.n) == (0.5, 8)
    assert (found.majority_agreement.value, found.majority_agreement.n) == (0.9, 20)


def test_the_better_of_two_judges_is_named_only_when_the_data_tell_them_apart():
    found = report_of(simulated(judges={"a": Judge(), "b": Judge(), "poor": Judge(1.2)})).criteria["q0"]
    assert {pair.judges: pair.better for pair in found.judge_pairs} == {
        ("a", "b"): None,
        ("a", "poor"): "a",
        ("b", "poor"): "b",
    }


def test_a_lenient_judge_narrows_the_score_without_biasing_it():
    found = report_of(simulated(clusters=2000, sample=800, judges={"j": Judge(0.2, shift=0.3)})).criteria["q0"]
    model = found.models["model-0"]
    assert model.judge_only.high < 0.25
    assert model.corrected.low < 0.3 < model.corrected.high
    assert model.corrected.se < 0.8 * model.human.se
