"""Studies whose figures are right, but would mislead without the words around them."""

from dataclasses import replace

import msgspec
import pytest
from django.conf import settings
from django.utils import translation

from agreement.planner import plan
from agreement.rendering.document import Section, Table
from agreement.rendering.numbers import figure, short_of
from agreement.rendering.outline import outline
from agreement.rendering.plan import plan_blocks
from agreement.rendering.record import part_words, record_document
from agreement.rendering.terminal import summary
from agreement.rendering.workbook import remark
from agreement.report.build import build_report
from agreement.report.drill import Cell, items_behind
from agreement.reports import study_file
from agreement.samples import request_sample
from agreement.selection import Cut
from agreement.stats.results import Estimate
from agreement.tables import tabulate
from agreement.validations import decide, draft_validation, freeze_validation
from agreement.writing import write_record, write_report
from annotation.files.reading import read_study
from annotation.records import JudgeRecord, SampleRecord, StudyData
from judging.field_match import Rules
from judging.field_match_runs import run_field_match
from tests.agreement.grids import BINARY, CHOICE, SCALE, grid
from tests.agreement.studies import (
    RATERS,
    answer,
    has_defect,
    numbered,
    ratings_of,
    simulated,
    stored,
    verdicts_on,
)
from tests.factories import make_item, make_rating, make_spec, make_verdict
from workbench.demo.study import demo_study


def worded(data, **cut):
    return outline(build_report(tabulate(data), Cut(**cut)), data.spec, leaderboard=True)


def printed(data, **cut):
    return " ".join(summary(worded(data, **cut)).split())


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


def test_the_terminal_explains_the_direction_the_marks_and_a_gap_against_other_judges():
    text = printed(demo_study())
    assert "Lower is better." in text and "The other judges may be the ones who are off" in text


def test_one_rater_an_item_is_set_against_the_judge_and_no_adoption_rule_is_claimed():
    data = simulated()
    document = worded(replace(data, ratings=ratings_of(data.items, RATERS[:1])))
    assert "Each judge against an item’s only rater" in summary(document)
    assert "was adopted" not in document.sections[-1].blocks[0].text


def test_a_scale_of_words_says_what_its_points_are():
    words = {"key": "q", "kind": "scale", "values": ["bad", "fair", "good"]}
    assert "(1 = bad; 2 = fair; 3 = good)" in printed(grid([["bad"], ["good"]], criterion=words))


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


def test_a_judges_scores_lead_to_its_items_where_nothing_is_rated():
    data = simulated(rated=0)
    blocks = Section("", worded(data).sections).walk()
    cells = [cell for table in blocks if isinstance(table, Table) for row in table.rows for cell in row]
    links = [dict(cell.link) for cell in cells if cell.link and {"model", "criterion"} <= cell.link.keys()]
    assert len(links) > 10
    for link in links:
        cut = Cut(tag=link.pop("tag", ""))
        assert items_behind(tabulate(data), cut, Cell(**link)), link


def test_a_downloaded_report_carries_a_decision_recorded_since_the_last_download(db):
    study = stored()
    assert b"On record" not in study_file(study, "md").value
    decide(draft_validation(study, judge="sound", thresholds={"min_clusters": 500}), None)
    top, leaderboard = study_file(study, "md").value.decode().split("## Leaderboard")
    said = "On record for sound: Inconclusive (whole study)."
    assert said in top.split("## ")[0] and said in leaderboard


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


def test_a_panel_is_not_called_a_judge_of_unknown_family():
    data = simulated(judges=())
    panel = JudgeRecord(name="both", panel=True)
    verdicts = [msgspec.structs.replace(verdict, judge=panel) for verdict in verdicts_on(data.items, "sound")]
    text = printed(replace(data, verdicts=verdicts))
    assert "Not tested for favoritism: both." in text and "unknown" not in text
    assert "not been tested for favoritism" in worded(replace(data, verdicts=verdicts)).cards[0].warnings[0]


def test_a_judge_that_is_adopted_on_record_is_not_sent_to_be_confirmed_again(db):
    study = stored(judges=("sound",))
    assert b"Confirm it once" in study_file(study, "md").value
    decide(draft_validation(study, judge="sound"), None)
    assert b"Confirm it once" not in study_file(study, "md").value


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


def test_a_study_with_a_sealed_split_is_not_called_whole(db):
    study = stored(judges=("sound",), sealed_splits=["test"])
    text = summary(record_document(decide(draft_validation(study, judge="sound"), None)))
    assert text.lower().count("whole study but its sealed splits") == 2
    assert b"(whole study but its sealed splits)" in study_file(study, "md").value


def test_the_planner_does_not_ask_for_new_items_while_a_sealed_split_holds_more():
    data = simulated(rated=0, sealed_splits=["test"])
    *_forecast, warning, _table = plan_blocks(plan(tabulate(data)), data.spec)
    assert "Sealed splits hold 90 more" in warning.text


def test_a_workbook_keeps_the_second_figure_of_a_score_that_has_no_interval():
    cell = replace(figure(Estimate(value=0.25, reason="too_few_clusters"), "share"), text="25.0–100% ‡")
    assert remark(cell) == "25.0–100% ‡, too few clusters"


@pytest.mark.parametrize(("usual", "odd", "bound"), [(5, 2, "high"), (1, 4, "low")])
def test_a_mean_has_no_bound_beyond_its_scale(usual, odd, bound):
    grades = [usual] * 24 + [odd]
    report = build_report(tabulate(grid([[g, g] for g in grades], {"j": grades}, criterion=SCALE)))
    model, (row,) = report.criteria["q"].models["model-a"], report.leaderboard.boards["q"].rows
    means = [model.human, model.corrected, model.judge_only]
    means += [row.human.score, row.corrected.score, row.judge_only.score]
    assert {getattr(mean, bound) for mean in means} == {usual}


def test_items_that_lack_some_ratings_are_not_simply_called_rated():
    assert "3 of 3 items rated, 1 of them in part" in worded(grid([["no"] * 3, ["no"] * 3, ["no"]])).scope
    assert "in part" not in worded(simulated()).scope


def test_a_russian_record_numbers_its_raters_in_russian(db):
    outcome = decide(draft_validation(stored(judges=("sound",)), judge="sound"), None)
    with translation.override("ru"):
        text = write_record(outcome, "md").decode()
    assert "Эксперт 3" in text and "Rater" not in text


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


def test_a_record_does_not_speak_of_a_sealed_split_that_has_no_items(db):
    study = stored(judges=("sound",), sealed_splits=["later"])
    validation = freeze_validation(study, user=None, judge="sound")
    assert part_words(validation) == "whole study"
    assert "sealed" not in summary(record_document(decide(validation, None)))


def test_items_with_no_split_are_not_fresh_again_under_the_name_of_a_sample(db):
    data = grid([["yes"] * 3, ["no"] * 3] * 4, {"j": ["yes", "no"] * 4})
    data.samples.extend(
        SampleRecord(sample=name, item=item.key, probability=0.5, selected=(n < 4) == (name == "s"))
        for name in "st"
        for n, item in enumerate(data.items)
    )
    study = stored(data)
    decided = [decide(draft_validation(study, judge="j", sample=name), None) for name in ("s", "t", "", "s")]
    assert [outcome.uses[""] for outcome in decided] == [1, 1, 3, 3]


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


@pytest.mark.parametrize(
    ("criterion", "usual", "rare"), [(BINARY, "yes", "no"), (SCALE, 5, 4), (CHOICE, "x", "y")]
)
def test_getting_a_few_rare_answers_right_adopts_nobody(criterion, usual, rare):
    def card(cases):
        truth = [usual] * 60 + [rare] * cases
        return worded(grid([[value] * 3 for value in truth], {"j": truth}, criterion=criterion)).cards[0]

    assert (card(11).decision.text, card(12).decision.text) == ("Inconclusive", "Adopt")
    assert "fewer than 12" in card(2).reason and "defects" not in card(2).step.text


def test_a_trial_on_a_few_items_does_not_become_the_leaderboards_judge():
    data = simulated(judges=("shaky",))
    report = build_report(
        tabulate(replace(data, verdicts=data.verdicts + verdicts_on(data.items[:6], "sound")))
    )
    assert report.criteria["hallucination"].scoring_judge == "shaky"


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


def test_favoritism_that_is_not_detected_is_not_said_to_be_absent():
    assert "does not mean absent. On yes/no answers the test is weak" in printed(demo_study())


def test_a_paired_difference_leads_to_both_models_responses_on_their_common_tasks():
    data = simulated(12, rated=0, judges=("sound",))
    kept = data.items[:-1]
    data = replace(data, items=kept, verdicts=verdicts_on(kept, "sound"))
    tables = [block for block in Section("", worded(data).sections).walk() if isinstance(block, Table)]
    (row,) = next(table.rows for table in tables if table.title == "Paired differences")
    assert (row[3].text, len(items_behind(tabulate(data), Cut(), Cell(**row[3].link)))) == ("5", 10)


def test_a_file_without_charts_does_not_speak_of_them_and_has_the_bold_that_it_names():
    data = demo_study()
    text = write_report(build_report(tabulate(data)), data.spec, "md").decode()
    assert "through a dot" not in text and "are in bold" in text and "| **" in text


def test_a_constant_judge_gets_no_clean_bill_and_a_gap_that_is_the_peers_fault_is_marked():
    data = demo_study()
    found = build_report(tabulate(data)).criteria["hallucination"].judges["birch-judge"].favoritism
    assert (found.finding, found.reason) == ("not_assessable", "constant_judge")
    assert "pp †" in printed(data) and "† A judge that is kinder than the other judges" in printed(data)


def test_a_decision_on_a_sample_of_one_split_is_not_recorded_as_the_whole_studys(db):
    data = simulated(rated=90, judges=("sound",))
    entries = [SampleRecord(sample="s", item=item.key, probability=1) for item in data.items[:90]]
    outcome = decide(draft_validation(stored(replace(data, samples=entries)), judge="sound"), None)
    assert record_document(outcome).headline.endswith("only for the part that was sampled.")
    assert part_words(outcome.validation) == "whole study, less the items that no sample could draw: 90"


def test_an_empty_part_and_an_empty_study_are_called_that():
    data = simulated(8, sealed_splits=["test"])
    data.items[0].task.tags = ("first",)
    empty = worded(data, tag="first", model="model-b")
    assert empty.headline == "This part of the study has no items to show."
    assert [text.action for text in worded(StudyData(data.spec)).caveats] == ["Add responses"]


def test_an_unrated_split_does_not_ask_to_check_a_judge_that_the_study_adopts():
    assert "to check it" not in printed(simulated(rated=90, judges=("sound",)), split="test")
    assert "to check it" in printed(simulated(rated=90, judges=("lenient",)), split="test")


def test_a_file_has_a_self_checks_score():
    tables = Section("", worded(simulated(self_checks=["model-b"])).sections).walk()
    assert "model-b (self-check)" in [str(row[0]) for t in tables if isinstance(t, Table) for row in t.rows]


def test_models_that_cannot_be_told_apart_are_not_said_to_share_first_place():
    assert "cannot tell which of these is best: birch-pro, alder-large." in printed(demo_study())


def test_a_later_adoption_on_other_items_does_not_hide_a_rejection(db):
    data = simulated(judges=())
    study = stored(replace(data, verdicts=verdicts_on(data.items, "j", lambda n, defect: defect and n < 90)))
    decided = [decide(draft_validation(study, judge="j", split=split), None) for split in ("test", "dev")]
    text = study_file(study, "md", split="dev").value.decode()
    assert [outcome.decision for outcome in decided] == ["reject", "adopt"]
    assert "rejected in another validation: 1." in text and "Use this version" not in text


def test_a_sample_with_nothing_left_to_correct_is_ranked_by_the_raters():
    assert "Ranks rest on the raters’ scores" in printed(sampled(simulated(), lambda n: True))
