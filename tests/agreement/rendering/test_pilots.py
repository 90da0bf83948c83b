"""What a study of a dozen tasks says."""

from agreement.planner import plan
from agreement.rendering.outline import outline
from agreement.rendering.plan import plan_blocks
from agreement.tables import tabulate
from agreement.writing import write_report
from annotation.records import SampleRecord
from tests.agreement.grids import PREFERENCE, SCALE, grid, judge, report_of, section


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
    text = markdown(grid([[v] * 2 for v in verdicts], {"anon": verdicts, judge("kin", "Acme"): verdicts}))
    assert "for anon: the judge’s family is unknown. State it under" in text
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
