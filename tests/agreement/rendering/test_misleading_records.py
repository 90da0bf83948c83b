"""What a validation's record says, and what the report says of it."""

from dataclasses import replace

from django.utils import translation

from agreement.rendering.record import part_words, record_document
from agreement.rendering.terminal import summary
from agreement.reports import study_file
from agreement.validations import decide, draft_validation, freeze_validation
from agreement.writing import write_record
from annotation.records import SampleRecord
from tests.agreement.grids import grid
from tests.agreement.studies import (
    add,
    simulated,
    stored,
    verdicts_on,
)
from tests.factories import CRITERIA, make_item


def test_a_downloaded_report_carries_a_decision_recorded_since_the_last_download(db):
    study = stored()
    assert b"On record" not in study_file(study, "md").value
    decide(draft_validation(study, judge="sound", thresholds={"min_clusters": 500}), None)
    top, leaderboard = study_file(study, "md").value.decode().split("## Leaderboard")
    said = "On record for sound: Inconclusive (whole study, 180 items at the time)."
    assert said in top.split("## ")[0] and said in leaderboard


def test_a_judge_that_is_adopted_on_record_is_not_sent_to_be_confirmed_again(db):
    study = stored(judges=("sound",))
    assert b"Confirm it once" in study_file(study, "md").value
    decide(draft_validation(study, judge="sound"), None)
    assert b"Confirm it once" not in study_file(study, "md").value


def test_a_study_with_a_sealed_split_is_not_called_whole(db):
    study = stored(judges=("sound",), sealed_splits=["test"])
    text = summary(record_document(decide(draft_validation(study, judge="sound"), None)))
    assert text.lower().count("whole study but its sealed splits") == 2
    assert b"(whole study but its sealed splits, 90 items at the time)" in study_file(study, "md").value


def test_a_russian_record_numbers_its_raters_in_russian(db):
    outcome = decide(draft_validation(stored(judges=("sound",)), judge="sound"), None)
    with translation.override("ru"):
        text = write_record(outcome, "md").decode()
    assert "Эксперт 3" in text and "Rater" not in text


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


def test_a_decision_on_a_sample_of_one_split_is_not_recorded_as_the_whole_studys(db):
    data = simulated(rated=90, judges=("sound",))
    entries = [SampleRecord(sample="s", item=item.key, probability=1) for item in data.items[:90]]
    outcome = decide(draft_validation(stored(replace(data, samples=entries)), judge="sound"), None)
    assert record_document(outcome).headline.endswith("only for the part that was sampled.")
    assert (
        part_words(outcome.validation)
        == "whole study, 180 items at the time, less the items that no sample could draw: 90"
    )


def test_a_later_adoption_on_other_items_does_not_hide_a_rejection(db):
    data = simulated(judges=())
    study = stored(replace(data, verdicts=verdicts_on(data.items, "j", lambda n, defect: defect and n < 90)))
    decided = [decide(draft_validation(study, judge="j", split=split), None) for split in ("test", "dev")]
    text = study_file(study, "md", split="dev").value.decode()
    assert [outcome.decision for outcome in decided] == ["reject", "adopt"]
    assert "rejected in another validation: 1." in text and "Use this version" not in text


def test_a_record_of_the_whole_study_does_not_claim_the_items_that_came_later(db):
    study = stored(judges=("sound",))
    decide(draft_validation(study, judge="sound"), None)
    text = study_file(add(study, items=[make_item(n) for n in range(180, 200)]), "md").value.decode()
    assert "180 of 200 items rated" in text and "Adopt (whole study, 180 items at the time)" in text


def test_no_decline_is_not_claimed_of_a_criterion_that_the_adoption_did_not_test(db):
    data = simulated(judges=(), criteria=[CRITERIA[0], CRITERIA[0] | {"key": "other"}])
    verdicts = [verdicts_on(data.items, "sound", repeat=repeat) for repeat in (1, 2)]
    for record in (*data.ratings, *verdicts[0], *verdicts[1]):
        record.answers["other"] = record.answers["hallucination"]
    study = stored(replace(data, verdicts=verdicts[0]))
    assert decide(draft_validation(study, judge="sound", criteria=["other"]), None).decision == "adopt"
    study = add(study, verdicts=verdicts[1])
    text = summary(
        record_document(decide(draft_validation(study, judge="sound", criteria=["hallucination"]), None))
    )
    assert "decline" not in text and "number 2 only" in text
