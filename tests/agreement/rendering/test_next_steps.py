"""What a card and the planner tell people to pay for next."""

from dataclasses import replace

import pytest

from agreement.planner import plan
from agreement.rendering.outline import outline
from agreement.rendering.plan import plan_blocks
from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.records import JudgeRecord
from tests.agreement.grids import BINARY, grid
from tests.agreement.studies import RATERS, has_defect, numbered, ratings_of, simulated, verdicts_on
from tests.factories import make_rating, make_spec, make_verdict


def card_of(data):
    (card,) = outline(build_report(tabulate(data)), data.spec).cards
    return card


def two_criteria(first, second):
    """The judge errs on every `first`th item on one criterion, and on every `second`th on the other."""
    data, flag = simulated(180), {True: "yes", False: "no"}
    ratings = [
        make_rating(item, rater, dict.fromkeys("ab", flag[has_defect(n) != (n % 30 == 10 * place + 1)]))
        for n, item in numbered(data.items)
        for place, rater in enumerate(RATERS)
    ]
    verdicts = [
        make_verdict(
            item, "j", {k: flag[has_defect(n) != (n % e == 0)] for k, e in (("a", first), ("b", second))}
        )
        for n, item in numbered(data.items)
    ]
    spec = make_spec(criteria=[{"key": key, **BINARY} for key in "ab"])
    return replace(data, spec=spec, ratings=ratings, verdicts=verdicts)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("errors", "settles"), [((13, 12), max), ((7, 10), min)])
def test_the_card_and_the_planner_ask_for_what_settles_every_criterion(errors, settles, step):
    data = two_criteria(*errors[::step])
    needs = {c.judges["j"].more_items for c in build_report(tabulate(data)).criteria.values()}
    assert len(needs) == 2 and None not in needs
    assert f"About {settles(needs):,} more" in card_of(data).step.text
    assert plan(tabulate(data), judge="j").more_items == settles(needs)


def test_an_unfinished_run_is_not_blamed_on_too_few_defects():
    data = simulated(180, judges=())
    data = replace(data, verdicts=verdicts_on(data.items[:48], "sound"))
    assert card_of(data).step.text == "Run it on the rest, and retry its failed calls."
    assert plan(tabulate(data), judge="sound").criteria["hallucination"].basis == "low_coverage"


def test_an_unfinished_run_is_not_blamed_on_the_raters():
    votes = [["yes", "no", "no"], ["yes", "yes", "no"]] * 15 + [["yes"] * 3, ["no"] * 3] * 100
    assert "verdicts cover 13.0%" in card_of(grid(votes, {"j": ["no", "yes"] * 15 + [None] * 200})).reason


@pytest.mark.parametrize(
    ("verdicts", "step"),
    [
        (["yes", "no"] * 30 + [None] * 20, "combine an odd number of judges."),
        (["no", "yes"] * 40, "Improve its judges or combine others."),
    ],
)
def test_nobody_is_told_to_run_a_panel_or_to_improve_its_prompt(verdicts, step):
    data = grid([["yes"] * 3, ["no"] * 3] * 40, {JudgeRecord(name="both", panel=True): verdicts})
    assert card_of(data).step.text.endswith(step)


def with_one_rater_ahead(done, judge):
    data = simulated(900, rated=done, judges=(judge,))
    return replace(data, ratings=[*data.ratings, *ratings_of(data.items[done:], RATERS[:1])])


def test_no_new_items_are_asked_for_while_enough_have_only_one_rating():
    data = with_one_rater_ahead(100, "sound")
    data = replace(data, verdicts=verdicts_on(data.items, "j", lambda n, defect: defect != (n % 16 == 0)))
    step, planned = card_of(data).step.text, plan(tabulate(data), judge="j")
    assert "would probably settle it" in step and "adding new items" not in step
    assert planned.available == 800
    assert "would have to be added" not in " ".join(map(str, plan_blocks(planned, data.spec)))


@pytest.mark.parametrize("done", [20, 44])
def test_early_in_the_work_the_next_step_is_to_finish_it(done):
    assert card_of(with_one_rater_ahead(done, "sound")).step.text.startswith(
        "Collect the ratings that are still missing"
    )


def test_a_judge_on_the_threshold_is_not_said_to_be_beyond_more_ratings():
    data = grid([["yes"] * 3, ["no"] * 3] * 50, {"j": ["no", "yes"] * 5 + ["yes", "no"] * 45})
    planned = plan(tabulate(data), judge="j")
    assert planned.criteria["q"].basis == "too_close"
    assert "Rate more and look again" in card_of(data).step.text
    assert str(plan_blocks(planned, data.spec)[0]).startswith("There is no forecast.")
