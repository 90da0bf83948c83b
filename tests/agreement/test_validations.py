import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from django.db import IntegrityError, connection, transaction

from agreement import keeping
from agreement.models import Outcome, Validation
from agreement.rendering.outline import outline
from agreement.rendering.record import record_document
from agreement.reports import FORMS, build_study_report, study_report
from agreement.samples import request_sample
from agreement.validations import (
    approve,
    as_json,
    decide,
    draft_validation,
    freeze_validation,
    request_decision,
    split_uses,
)
from agreement.writing import write_record
from annotation.errors import Conflict, InputError
from annotation.jobs import run_waiting
from annotation.models import Study
from annotation.records import SampleRecord
from judging.models import Judge
from judging.panels import refresh_panel, save_panel
from tests.agreement.grids import grid
from tests.agreement.studies import (
    JUDGES,
    RATERS,
    add,
    numbered,
    ratings_of,
    simulated,
    stored,
    verdicts_on,
    with_settings,
)
from tests.factories import make_user, make_verdict

pytestmark = pytest.mark.django_db
ITEMS = simulated().items


def validate(judge="sound", **choices):
    return decide(draft_validation(Study.objects.get(), judge=judge, **choices), None)


def caveats(outcome):
    return " ".join(caveat.text for caveat in record_document(Outcome.objects.get(pk=outcome.pk)).caveats)


def test_a_record_keeps_its_thresholds_figures_and_approval_whatever_happens_later():
    study, user = stored(), make_user("boss")
    validation = freeze_validation(
        study, user=user, judge="shaky", thresholds={"kappa_ratio": 0.5, "recall_ratio": 0.5}
    )
    with pytest.raises(Conflict, match="no decision to approve"):
        approve(validation, user)
    with_settings(study, thresholds={"kappa_ratio": 1})
    request_decision(Validation.objects.get(), user)
    approve(validation, user)
    record, document = as_json(validation), record_document(Outcome.objects.get())
    assert (record["decision"], record["thresholds"]["kappa_ratio"], record["approved_by"]) == (
        "adopt",
        0.5,
        "boss",
    )
    assert list(record["report"]["judges"]) == ["shaky"]
    assert "secret" not in str(record)

    add(with_settings(study, title="Renamed", raters_per_item=4), ratings=ratings_of(ITEMS, ["late"]))
    assert (as_json(Validation.objects.get()), record_document(Outcome.objects.get())) == (record, document)
    assert validate("shaky").data_hash != record["data_hash"]


def test_a_record_is_decided_once_approved_once_and_never_edited():
    stored()
    outcome, user = validate(), make_user("boss")
    approve(outcome.validation, user)
    for again in (decide, approve):
        with pytest.raises(Conflict, match="already"):
            again(outcome.validation, user)
    outcome.decision = "reject"
    with pytest.raises(IntegrityError), transaction.atomic():
        outcome.save()
    for change in (outcome.delete, Outcome.objects.all().delete, lambda: Validation.objects.update(split="x")):
        with pytest.raises(TypeError, match="never changes"):
            change()
    assert Outcome.objects.get().decision == "adopt"


def test_freezing_twice_gives_one_validation():
    study = stored()
    assert [freeze_validation(study, user=None, judge=j).number for j in ("sound", "sound", "shaky")] == [
        1,
        1,
        2,
    ]


@pytest.mark.parametrize(
    "wrong",
    [
        {"judge": "nobody"},
        {"split": "nowhere"},
        {"sample": "none"},
        {"criteria": ["style"]},
        {"thresholds": {"kappa_ratio": 2}},
        {"thresholds": {"kappa_ratio": "nan"}},
        {"thresholds": {"min_critical": "inf"}},
        {"thresholds": {"kapa": 0.5}},
    ],
)
def test_a_wrong_choice_freezes_nothing(wrong):
    with pytest.raises(InputError):
        freeze_validation(stored(size=6), user=None, **{"judge": "sound"} | wrong)
    assert not Validation.objects.exists()


@pytest.mark.parametrize(("rated", "code"), [(0, "unrated"), (120, "unknown_selection")])
def test_nothing_is_recorded_unless_it_is_known_how_the_rated_items_were_chosen(rated, code):
    stored(rated=rated)
    with pytest.raises(Conflict) as refusal:
        validate()
    assert (refusal.value.code, Validation.objects.count()) == (code, 0)


def test_a_sealed_split_can_be_frozen_but_is_decided_only_once_it_is_open():
    study = stored(sealed_splits=["test"])
    request_sample(study, user=None, name="both splits", size=100)
    for part in ({"sample": "both splits"}, {"split": "test"}):
        validation = freeze_validation(study, user=None, judge="sound", **part)
        with pytest.raises(Conflict, match="sealed"):
            decide(validation, None)
    with_settings(study, sealed_splits=[])
    assert decide(Validation.objects.get(split="test"), None).uses == {"test": 1}


def test_a_judge_that_was_edited_after_the_freeze_is_refused():
    validation = freeze_validation(stored(), user=None, judge="sound")
    Judge.objects.filter(name="sound").update(settings={"prompt": "Be kind."})
    with pytest.raises(Conflict, match="edited"):
        decide(validation, None)


def test_every_decision_that_touches_the_test_split_is_counted_as_a_use():
    study = stored()
    assert "served" not in caveats(validate(split="test"))
    validate("shaky", split="dev")
    validate("lenient")
    last = validate("shaky", split="test")
    assert (last.uses, split_uses(study)) == ({"test": 3}, {"test": 3, "dev": 2})
    assert "had served 2 decisions before" in caveats(last)


def test_fresh_verdicts_are_judged_by_themselves_and_show_drift():
    study, first = stored(), validate()
    again = validate()
    assert again.data_hash == first.data_hash
    assert "cannot show drift" in caveats(again)

    add(study, verdicts=verdicts_on(ITEMS, "sound", repeat=2))
    assert "No clear decline since validation 1" in caveats(validate())

    add(study, verdicts=verdicts_on(ITEMS, "sound", JUDGES["lenient"], repeat=3))
    for drifted in (validate(), validate()):
        change = drifted.drift["criteria"]["hallucination"]
        assert (drifted.decision, drifted.first_repeat, change["kappa_now"]["value"]) == (
            "reject",
            3,
            pytest.approx(0),
        )
        assert change["kappa_change"]["value"] == pytest.approx(-change["kappa_then"]["value"])
        assert change["same_answer"]["value"] == pytest.approx(2 / 3)
        assert caveats(drifted).startswith("Drift:")
    live = study_report(Study.objects.get()).value
    assert live.criteria["hallucination"].judges["sound"].kappa.value == pytest.approx(0)


def test_a_new_version_is_set_against_the_one_that_was_adopted():
    study = stored()
    validate()
    add(study, verdicts=verdicts_on(ITEMS, "sound", JUDGES["shaky"], version="2"))
    outcome = validate()
    assert (outcome.validation.version, outcome.drift["since"]) == ("2", 1)
    assert outcome.drift["criteria"]["hallucination"]["kappa_change"]["high"] < 0


def test_a_large_study_is_decided_by_a_job(monkeypatch):
    monkeypatch.setattr(keeping, "INLINE_ANSWERS", 0)
    user = make_user("boss")
    job = request_decision(freeze_validation(stored(), user=user, judge="lenient"), user)
    assert not Outcome.objects.exists()
    run_waiting()
    job.refresh_from_db()
    assert (job.state, Outcome.objects.get().decision, Outcome.objects.get().by) == ("done", "reject", "boss")


@pytest.mark.django_db(transaction=True)
def test_people_who_decide_at_the_same_moment_leave_one_decision():
    freeze_validation(stored(), user=None, judge="sound")

    def attempt(_number):
        try:
            return decide(Validation.objects.get(), None).decision
        except Conflict as refusal:
            return refusal.code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(attempt, range(4))) == ["adopt", "decided", "decided", "decided"]


def test_a_study_that_is_all_sealed_is_refused_for_that_and_not_for_want_of_verdicts(db):
    study = stored(size=8, sealed_splits=["dev", "test"])
    with pytest.raises(Conflict, match="include a sealed split"):
        decide(draft_validation(study, judge="sound"), None)


@pytest.mark.parametrize("raters_of_the_rest", [0, 1])
def test_a_sample_whose_hard_items_are_put_off_cannot_adopt_a_judge(raters_of_the_rest):
    hard = [item for n, item in numbered(ITEMS) if n % 4 == 0]
    data = simulated(judges=())
    ratings = ratings_of([item for item in ITEMS if item not in hard])
    data = replace(
        data,
        ratings=ratings + ratings_of(hard, RATERS[:raters_of_the_rest]),
        verdicts=verdicts_on(ITEMS, "sound", lambda n, defect: defect != (n % 4 == 0)),
        samples=[SampleRecord(sample="s", item=item.key, probability=0.5) for item in ITEMS],
    )
    study = stored(data)
    (card,) = outline(build_study_report(study), study.spec).cards
    assert (card.decision.text, card.step.link) == ("Adopt", None)
    with pytest.raises(Conflict, match=r"75\.0% of what is to be rated has at least two ratings"):
        validate()
    add(study, ratings=ratings_of(hard, RATERS[raters_of_the_rest:]))
    assert (validate().decision, Validation.objects.count()) == ("reject", 1)


@pytest.mark.parametrize(
    ("again", "said"), [(60, "Drift: it agrees"), (4, "too little data to check for drift")]
)
def test_a_total_collapse_and_a_glimpse_are_not_called_no_clear_decline(again, said):
    data = grid([["yes"] * 3, ["no"] * 3] * 30, {"sound": ["yes", "no"] * 30})
    study = stored(data)
    validate()
    add(study, verdicts=[make_verdict(item, "sound", {"q": "no"}, repeat=2) for item in data.items[:again]])
    assert said in caveats(validate())


@pytest.mark.parametrize("form", FORMS)
def test_a_record_that_the_first_version_stored_still_opens(form):
    """The file stands for what users have stored. If this fails, mend the code and leave the file."""
    kept = json.loads(Path(__file__).with_name("stored_validation.json").read_bytes())
    validation = Validation.objects.create(study=stored(size=2), **kept["validation"])
    fields = kept["outcome"] | {"report": json.dumps(kept["outcome"]["report"])}
    outcome = Outcome.objects.create(validation=validation, **fields)
    assert write_record(outcome, form)
    assert record_document(outcome).headline == "o3 can stand in for the raters."
    assert caveats(outcome).startswith("No clear decline since validation 1.")


def test_a_panel_that_is_frozen_before_its_judges_finish_can_be_decided():
    data = simulated(judges=())
    study = stored(replace(data, verdicts=[v for j in JUDGES for v in verdicts_on(ITEMS[:90], j)]))
    panel = save_panel(study, "jury", [judge.pk for judge in Judge.objects.all()], "majority", user=None)
    validation = freeze_validation(study, user=None, judge="jury", split="test")
    add(study, verdicts=[v for j in JUDGES for v in verdicts_on(ITEMS[90:], j)])
    refresh_panel(panel)
    assert decide(validation, None).last_repeat == 1


def test_repeats_that_are_numbered_from_zero_count_like_any_others():
    study = stored(replace(simulated(judges=()), verdicts=verdicts_on(ITEMS, "sound", repeat=0)))
    assert validate().decision == "adopt"
    add(study, verdicts=verdicts_on(ITEMS, "sound", JUDGES["lenient"], repeat=1))
    drifted, pooled = validate(), validate(split="dev")
    assert (drifted.decision, caveats(drifted)[:6]) == ("reject", "Drift:")
    assert "| Repeats used | numbers 0 to 1 |" in write_record(pooled, "md").decode()
