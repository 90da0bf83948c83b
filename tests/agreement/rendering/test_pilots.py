"""What a study of a dozen tasks says."""

import pytest

from agreement.planner import plan
from agreement.rendering.outline import outline
from agreement.rendering.plan import plan_blocks
from agreement.selection import Cut
from agreement.tables import tabulate
from agreement.writing import write_report
from annotation.records import SampleRecord
from tests.agreement.grids import CHECKLIST, PREFERENCE, SCALE, grid, judge, report_of, section


def markdown(data):
    return write_report(report_of(data), data.spec, "md").decode()


def test_a_recall_margin_has_no_impossible_bound():
    votes = [["yes"] * 3, ["yes", "no", "no"]] + [["no"] * 3] * 10
    margin = section(grid(votes, {"j": ["no", "yes"] + ["no"] * 10})).judges["j"].recall_margin
    assert (margin.low, margin.high) == (-0.8, 1)


def test_a_difference_of_scores_is_no_wider_than_the_scale():
    votes = [["yes", "no"]] * 11 + [["no", "no"]]
    assert section(grid(votes)).raters.each["rater-1"].leniency.high == 1
    found = section(grid([["yes"] * 2] * 11 + [["no"] * 2], {judge("j", "Acme"): ["no"] * 12}))
    assert [cell.high for cell in found.judge_families["Acme"].minus_raters.values()] == [1]


def test_a_disputed_pair_is_named_by_both_models():
    assert "| item-0000 | model-a / model-z |" in markdown(grid([["a", "b"]], criterion=PREFERENCE))


def test_each_judge_has_its_own_reason_for_an_untested_favoritism():
    verdicts = ["yes", "no"] * 6
    judges = {"anon": verdicts, judge("kin", "Acme"): verdicts}
    text = markdown(grid([[v] * 2 for v in verdicts], judges, models=["gpt-4o"] * 12))
    assert "for anon: the judge’s family is unknown. State it on the judge’s page" in text
    assert "for kin: no own-family responses.\n" in text


def test_a_sample_that_was_frozen_after_a_pilot_is_not_passed_over():
    data = grid([[n % 5 + 1] * 3 for n in range(12)] + [[]] * 488, criterion=SCALE)
    data.samples.extend(SampleRecord(sample="s", item=item.key, probability=0.2) for item in data.items[10:110])
    planned = " ".join(map(str, plan_blocks(plan(tabulate(data)), data.spec)))
    assert "count toward this: 98." in planned and "freeze a new sample" in planned
    assert "go on until it holds most" in outline(report_of(data), data.spec).caveats[0].text


def test_a_rule_of_thumb_says_what_judge_it_is_for():
    data = grid([[]] * 5)
    assert "for a judge just as good as a rater" in plan_blocks(plan(tabulate(data)), data.spec)[1].text


def test_an_even_split_of_a_few_pairs_is_not_called_one_answer():
    truth = ["a", "b"] * 11
    text = markdown(grid([[answer] * 3 for answer in truth], {"j": truth}, criterion=PREFERENCE))
    assert "fewer than 12 of the items with at least two ratings and a verdict have any answer but" in text


def test_many_rare_answers_in_one_scenario_are_not_called_few():
    truth, clusters = [5] * 30 + [1] * 15, [*range(30), *[30] * 15]
    text = markdown(grid([[answer] * 3 for answer in truth], {"j": truth}, criterion=SCALE, clusters=clusters))
    assert "the comparison hangs on a single task or scenario" in text and "ewer than 12" not in text


def test_a_card_speaks_only_of_the_items_with_two_ratings():
    truth = ["yes", "no", "no"] * 40
    votes = [[answer] * (2 if n < 30 else 1) for n, answer in enumerate(truth)]
    text = markdown(grid(votes, {"right": truth, "late": ["no"] * 30 + truth[30:]}))
    assert "The items with at least two ratings and a verdict have too few defects" in text
    assert "It catches no defects on the items with at least two ratings" in text
    assert "But fewer than 12 of the items with at least two ratings" in text


def test_no_forecast_counts_on_items_that_will_get_one_rating():
    votes = [["yes"] * 2, ["no"] * 2] * 10 + [["no"]] * 50
    found = plan(tabulate(grid(votes, raters_per_item=1)))
    assert (found.criteria["q"].basis, found.more_items) == ("one_rater", None)


def test_answers_that_vary_are_not_called_the_same():
    lone_votes = section(grid([["yes", "no", "no"], ["no"] * 3] * 6, {"j": ["yes", "no"] * 6})).judges["j"]
    unanimous = section(grid([["no"] * 3] * 12, {"j": ["yes", "no"] * 6})).judges["j"]
    estimates = (lone_votes.balanced_accuracy, unanimous.kappa, unanimous.kappa_margin)
    assert {estimate.reason for estimate in estimates} == {"one_reference"}


def test_a_judge_whose_family_always_wins_is_not_said_to_give_one_answer():
    truth, models = ["a", "b"] * 24, ["model-a", "model-b"] * 24
    data = grid(
        [[answer] * 3 for answer in truth],
        {judge("j", "Acme"): truth},
        criterion=PREFERENCE,
        models=models,
        families={"model-a": "Acme", "model-b": "Other", "model-z": "Other"},
    )
    assert "the judge gives its family one result in all the pairs" in markdown(data)


def test_a_checklists_coverage_is_of_its_checks():
    data = grid([[{"a": "pass", "b": "fail"}] * 2] * 12, {"j": [{"a": "pass"}] * 12}, criterion=CHECKLIST)
    assert "| model-a | 50.0% |\n\nThe share of the checks on each model’s responses" in markdown(data)


def two_families(votes, verdicts):
    models, tasks = ["own", "other"] * (len(votes) // 2), [n // 2 for n in range(len(votes))]
    families = {"own": "Acme", "other": "Other"}
    return grid(votes, {judge("j", "Acme"): verdicts}, models=models, clusters=tasks, families=families)


@pytest.mark.parametrize(
    ("votes", "verdict", "reason"),
    [([], "no", "no_ratings"), (["no"], "no", "no_overlap"), (["no"] * 2, None, "no_verdicts")],
)
def test_an_empty_cell_of_the_family_table_names_its_own_cause(votes, verdict, reason):
    data = two_families([votes, ["yes"] * 2] * 12, [verdict, "yes"] * 12)
    assert section(data).judge_families["Acme"].minus_raters["Acme"].reason == reason


def test_a_part_of_a_study_does_not_deny_the_whole_studys_test_for_favoritism():
    truth = ["yes", "no", "no"] * 40
    data = two_families([[answer] * 3 for answer in truth], truth)
    (card,) = outline(report_of(data, Cut(model="own")), data.spec).cards
    assert "not been tested for favoritism in this part of the study" in card.warnings[0]
