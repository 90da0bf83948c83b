"""Studies whose figures are right, but would mislead without the words around them."""

from dataclasses import replace

import msgspec
import pytest
from django.conf import settings

from agreement.planner import plan
from agreement.rendering.document import Section, Table
from agreement.rendering.numbers import short_of
from agreement.rendering.plan import plan_blocks
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.reports import study_file
from agreement.samples import request_sample
from agreement.tables import tabulate
from agreement.writing import write_report
from annotation.files.reading import read_study
from annotation.records import JudgeRecord, SampleRecord, StudyData
from judging.field_match import Rules
from judging.field_match_runs import run_field_match
from tests.agreement.grids import BINARY, CHOICE, PREFERENCE, SCALE, grid, judge, report_of, section
from tests.agreement.studies import (
    RATERS,
    answer,
    numbered,
    ratings_of,
    simulated,
    stored,
    verdicts_on,
)
from tests.agreement.wording import printed, worded
from tests.factories import make_item, make_rating, make_verdict
from workbench.demo.study import demo_study


def test_items_added_after_a_sample_are_said_to_be_outside_its_figures():
    data = simulated(rated=60)
    samples = [
        SampleRecord(sample="s", item=item.key, probability=0.5, selected=n < 60)
        for n, item in numbered(data.items[:120])
    ]
    assert "such as those added later: 60." in printed(replace(data, samples=samples))
    assert "added later" not in printed(simulated())


def test_a_part_of_the_study_counts_only_its_own_raters():
    data = simulated()
    data = replace(data, ratings=ratings_of(data.items[:90]) + ratings_of(data.items[90:], ("p", "q")))
    assert "5 raters" in worded(data).scope and "2 raters" in worded(data, split="test").scope


def test_a_rejection_by_raters_who_guess_sends_the_reader_to_the_guidelines():
    data = simulated(judges=("lenient",))
    guesses = [
        make_rating(item, rater, answer(n >> place & 1))
        for n, item in numbered(data.items)
        for place, rater in enumerate(RATERS)
    ]
    (card,) = worded(replace(data, ratings=guesses)).cards
    assert card.decision.text == "Reject" and "the fault may be theirs" in card.reason
    assert "guidelines" in card.step.text


def test_a_rejection_on_items_picked_in_an_unknown_way_asks_for_a_sample():
    document = worded(simulated(rated=120, judges=("lenient",)))
    assert document.headline.endswith("This holds for the rated items only.")
    assert "frozen sample" in document.cards[0].step.text


def test_the_terminal_explains_the_direction_the_marks_and_a_gap_against_other_judges():
    text = printed(demo_study())
    assert "Lower is better." in text and "The other judges may be the ones who are off" in text


def test_one_rater_an_item_is_set_against_the_judge_and_no_adoption_rule_is_claimed():
    data = simulated()
    document = worded(replace(data, ratings=ratings_of(data.items, RATERS[:1])))
    assert "Each judge against an item’s only rater" in summary(document)
    assert "was adopted" not in document.sections[-1].blocks[0].text


def test_no_kappa_has_a_bound_above_one():
    votes = [["yes", "yes"], ["no", "no"]] * 10 + [["yes", "no"]]
    figures = build_report(tabulate(grid(votes, {"j": [first for first, _ in votes]}))).criteria["q"]
    raters, judge = figures.raters, figures.judges["j"]
    kappas = (raters.fleiss, raters.gwet, raters.pairs[0].kappa, judge.kappa, judge.human_kappa)
    assert {kappa.high for kappa in kappas} == {1}


@pytest.mark.parametrize(
    ("value", "least", "unit", "text"),
    [(0.3998, 0.4, "coefficient", "<0.400"), (0.9497, 0.95, "share", "<95.0%"), (0.9, 0.95, "share", "90.0%")],
)
def test_a_figure_that_misses_a_threshold_is_not_rounded_up_to_it(value, least, unit, text):
    assert short_of(value, least, unit) == text


def test_a_panel_is_not_called_a_judge_of_unknown_family():
    data = simulated(judges=())
    panel = JudgeRecord(name="both", panel=True)
    verdicts = [msgspec.structs.replace(verdict, judge=panel) for verdict in verdicts_on(data.items, "sound")]
    text = printed(replace(data, verdicts=verdicts))
    assert "Not tested for favoritism: both." in text and "unknown" not in text
    assert "not been tested for favoritism" in worded(replace(data, verdicts=verdicts)).cards[0].warnings[0]


def test_a_matched_studys_report_has_macro_f1_and_only_a_full_one_has_values_from_the_references(db):
    study = stored(read_study(settings.RESOURCES / "fixtures" / "structured-output"))
    run_field_match(study, Rules(), user=None)
    study.refresh_from_db()
    request_sample(study, user=None, name="s", size=8)
    brief, full = (study_file(study, "md", full=full, sample="s").value.decode() for full in (False, True))
    assert "Macro-F1 is over the labels present in gold" in brief and "Recall of each" not in brief
    study.refresh_from_db()
    assert "Recall of each label" in full and "refund" in study_file(study, "md", full=True).value.decode()
    assert "refund" not in study_file(study, "md").value.decode()


def test_the_planner_does_not_ask_for_new_items_while_a_sealed_split_holds_more():
    data = simulated(rated=0, sealed_splits=["test"])
    *_forecast, warning, _table = plan_blocks(plan(tabulate(data)), data.spec)
    assert "Sealed splits hold 90 more" in warning.text


def test_items_that_lack_some_ratings_are_not_simply_called_rated():
    assert "3 of 3 items rated, 1 of them in part" in worded(grid([["no"] * 3, ["no"] * 3, ["no"]])).scope
    assert "in part" not in worded(simulated()).scope


def test_raters_who_confirm_each_others_defects_are_not_blamed_for_a_judge_that_finds_none():
    (card,) = worded(grid([["yes"] * 3] * 93 + [["yes", "yes", "no"]] * 7, {"j": ["no"] * 100})).cards
    assert "theirs" not in card.reason and card.step.text.startswith("Do not use it")


def test_a_study_that_is_all_sealed_is_not_said_to_have_no_ratings():
    text = printed(simulated(sealed_splits=["dev", "test"]))
    assert "Every item is in a sealed split" in text and "once the split is opened" in text


def test_a_decision_on_the_few_items_with_two_ratings_says_so():
    data = simulated(judges=("sound",))
    ratings = ratings_of(data.items[:80]) + ratings_of(data.items[80:], RATERS[:1])
    assert "only 44.4% of what is to be rated has at least two ratings" in printed(
        replace(data, ratings=ratings)
    )
    assert "has at least two ratings" not in printed(data)


@pytest.mark.parametrize(
    ("criterion", "usual", "rare"), [(BINARY, "yes", "no"), (SCALE, 5, 4), (CHOICE, "x", "y")]
)
def test_getting_a_few_rare_answers_right_adopts_nobody(criterion, usual, rare):
    def card(cases):
        truth = [usual] * 60 + [rare] * cases
        return worded(grid([[value] * 3 for value in truth], {"j": truth}, criterion=criterion)).cards[0]

    assert (card(11).decision.text, card(12).decision.text) == ("Inconclusive", "Adopt")
    assert "fewer than 12" in card(2).reason and "defects" not in card(2).step.text


def test_a_judge_that_fails_on_every_defect_is_told_so_and_the_ratings_are_not_called_uniform():
    (card,) = worded(grid([["yes"] * 3, ["no"] * 3] * 30, {"j": [None, "no"] * 30})).cards
    assert "cover 50.0% of what was rated" in card.reason


def test_a_rejection_on_a_few_of_the_rated_items_says_so():
    data = simulated(judges=("lenient",))
    (card,) = worded(replace(data, verdicts=data.verdicts[:90])).cards
    assert card.decision.text == "Reject" and "cover 50.0% of what was rated" in card.reason


def test_a_rejection_with_no_spread_on_few_tasks_is_called_less_sure():
    assert "fewer than 20 independent" in printed(grid([["yes"] * 3, ["no"] * 3] * 6, {"j": ["no"] * 12}))


def test_two_stray_votes_do_not_prove_that_the_guidelines_are_bad():
    data = grid([["no"] * 3] * 98 + [["no", "no", "yes"]] * 2, {"j": ["no"] * 98 + ["yes"] * 2})
    assert "could still be bad luck" in worded(data).cards[0].reason
    assert plan(tabulate(data), judge="j").more_items > 0


def test_favoritism_that_is_not_detected_is_not_said_to_be_absent():
    assert "does not mean absent. On yes/no answers the test is weak" in printed(demo_study())


def test_a_file_without_charts_does_not_speak_of_them_and_has_the_bold_that_it_names():
    data = demo_study()
    text = write_report(build_report(tabulate(data)), data.spec, "md").decode()
    assert "through a dot" not in text and "are in bold" in text and "| **" in text


def test_a_constant_judge_gets_no_clean_bill_and_a_gap_that_is_the_peers_fault_is_marked():
    data = demo_study()
    found = build_report(tabulate(data)).criteria["hallucination"].judges["birch-judge"].favoritism
    assert (found.finding, found.reason) == ("not_assessable", "constant_judge")
    assert "pp †" in printed(data) and "† A judge that is kinder than the other judges" in printed(data)


def test_an_empty_part_and_an_empty_study_are_called_that():
    data = simulated(8, sealed_splits=["test"])
    data.items[0].task.tags = ("first",)
    empty = worded(data, tag="first", model="model-b")
    assert empty.headline == "This part of the study has no items to show."
    assert [text.action for text in worded(StudyData(data.spec)).caveats] == ["Add responses"]


def test_an_unrated_split_does_not_ask_to_check_a_judge_that_the_study_adopts():
    assert "to check it" not in printed(simulated(rated=90, judges=("sound",)), split="test")
    assert "to check it" in printed(simulated(rated=90, judges=("lenient",)), split="test")


def table_named(data, title):
    blocks = Section("", worded(data).sections).walk()
    return next(block for block in blocks if isinstance(block, Table) and block.title == title)


def test_an_answer_that_the_judge_never_gave_has_no_precision_to_average():
    data = grid([[v] * 3 for v in "xy" * 10], {"half": "x" * 20, "off": "z" * 20}, criterion=CHOICE)
    half, off = (found.against_majority for found in section(data).judges.values())
    assert (half.precision.value, half.recall.value) == (0.5, 0.5)
    assert (off.precision.reason, off.recall.value) == ("no_cases", 0)


def test_two_judges_whose_difference_has_no_spread_get_words_and_not_a_dash():
    truth = ["yes", "no"] * 15
    data = grid([[v] * 3 for v in truth], {"a": truth, "b": truth, "c": ["no"] * 30})
    said = [row[-1].text for row in table_named(data, "Judges against each other").rows]
    assert said == ["no difference", "cannot be tested", "cannot be tested"]


def test_half_an_item_in_a_confusion_table_is_explained():
    data = grid([["yes"] * 3, ["no"] * 3], {"j": ["yes", "no"]})
    assert "fractional" not in table_named(data, "Each judge against the majority").note
    data.verdicts.append(make_verdict(data.items[0], "j", {"q": "no"}, repeat=2))
    assert "fractional" in table_named(data, "Each judge against the majority").note


def test_a_judge_that_always_picks_its_own_family_is_shown_to():
    items = [make_item(n, model="ours", family="Own", model_b="theirs", family_b="Other") for n in range(40)]
    votes = [[v] * 3 for v in "abbb" * 10]
    data = grid(votes, {judge("j", "Own"): "a" * 40}, criterion=PREFERENCE, items=items)
    assert "share of wins is 100% by its verdicts, and 25.0% by the raters" in printed(data)


def test_the_methods_state_how_the_margins_were_widened():
    assert "multiplied by 1 + 6/n" in worded(simulated()).sections[-1].blocks[0].text


def test_models_of_unknown_family_are_not_said_to_be_no_kin_of_the_judge():
    truth = [n % 5 + 1 for n in range(100)]
    data = grid(
        [[t] * 3 for t in truth], {judge("j", "Acme"): truth}, criterion=SCALE, models=["ours", "base"] * 50
    )
    text = write_report(report_of(data), data.spec, "md").decode()
    assert "It has not been tested for favoritism: some models’ families are unknown" in text
    assert "State the models’ families" in text and "no own-family" not in text


def test_a_judge_that_is_not_adopted_is_said_to_be_kin_to_a_model_that_it_ranks():
    verdicts = {judge("j", "OpenAI"): [5, 3, 4, 3] * 15}
    models, tasks = ["gpt-4o", "claude-3"] * 30, [n // 2 for n in range(60)]
    data = grid([[]] * 60, verdicts, criterion=SCALE, models=models, clusters=tasks)
    assert "of the same family as gpt-4o," in write_report(report_of(data), data.spec, "md").decode()


def test_a_rater_who_answers_at_random_is_pointed_out():
    truth = ["yes", "no", "no"] * 100
    data = grid([[t, t, ("yes", "no")[n % 2]] for n, t in enumerate(truth)], {"j": truth})
    assert "Rater 3 agrees with the others far less" in write_report(report_of(data), data.spec, "md").decode()


def test_a_board_by_an_unchecked_judge_tells_of_one_that_disagrees():
    verdicts, tasks = {"j": [5, 3, 4, 3] * 15, "k": [3, 5, 3, 4] * 15}, [n // 2 for n in range(60)]
    data = grid([[]] * 60, verdicts, criterion=SCALE, models=["north", "south"] * 30, clusters=tasks)
    assert "another model best: j (north)." in write_report(report_of(data), data.spec, "md").decode()


def test_an_adoption_that_a_careless_rater_made_easier_says_so():
    truth = [n % 5 + 1 for n in range(200)]
    data = grid(
        [[t, t, t, t, 6 - t if n % 3 == 0 else t] for n, t in enumerate(truth)], {"j": truth}, criterion=SCALE
    )
    text = write_report(report_of(data), data.spec, "md").decode()
    assert "## Adopt: j" in text and "Rater 5: far less agreement" in text
