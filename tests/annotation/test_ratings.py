import pytest
from django.http import Http404

from annotation.arbitration import deal_dispute
from annotation.desk import loop
from annotation.desk.sheet import sheet_of
from annotation.errors import Conflict, InputError
from annotation.masking import MASK
from annotation.models import Item, Rating, Seat, Study
from annotation.queue import deal
from annotation.seats import pass_on, save_draft
from annotation.studies import change_settings
from annotation.work import Passage, Work
from judging.loading import load_study
from tests.desk import let_holds_lapse, rate, rate_all, raters, settle
from tests.factories import CRITERIA, default_answers, make_item, make_member, make_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def rater():
    return make_member(make_study(1), "rater")


def test_a_double_click_stores_one_rating(rater):
    seat = rate(rater, seconds=5)
    rate(rater, seat=seat, seconds=6)
    assert (Rating.objects.get().seconds, Item.objects.get().rated) == (5, 1)


@pytest.mark.parametrize(
    "answers", [default_answers(quality=99), {"hallucination": "no"}, default_answers() | {"extra": 1}]
)
def test_answers_outside_the_rubric_are_refused(rater, answers):
    with pytest.raises(InputError):
        rate(rater, answers)
    assert not Rating.objects.exists()


def test_a_doubt_needs_a_note(rater):
    with pytest.raises(InputError, match="note"):
        rate(rater, flagged=True, note=" ")


def test_a_correction_is_a_new_revision_that_adds_its_time(rater):
    seat = rate(rater, seconds=30)
    version = Study.objects.get().data_version
    rate(rater, default_answers("yes"), seat, revision=1, seconds=4)
    rows = Rating.objects.order_by("revision").values_list("answers__hallucination", "current", "seconds")
    assert list(rows) == [("no", False, 30), ("yes", True, 34)]
    assert Item.objects.get().rated == 1
    assert Study.objects.get().data_version > version


def test_an_old_tab_and_a_late_autosave_are_refused(rater):
    seat = rate(rater)
    with pytest.raises(Conflict, match="another tab"):
        rate(rater, default_answers("yes"), seat)
    with pytest.raises(Conflict, match="another tab"):
        save_draft(rater, seat.token, Work(note="late"))
    assert Rating.objects.get().answers == default_answers()


def test_drafts_that_arrive_out_of_order_leave_the_later_one(rater):
    token = deal(rater).token
    save_draft(rater, token, Work(note="later", edited=2))
    save_draft(rater, token, Work(note="earlier", edited=1))
    assert sheet_of(deal(rater)).draft.note == "later"


def test_nobody_submits_on_another_persons_seat(rater):
    with pytest.raises(Http404):
        rate(make_member(rater.study, "other"), seat=deal(rater))


def test_late_work_is_committed_as_a_draft_though_the_step_is_refused():
    first, second = raters(make_study(1, raters_per_item=1), 2)
    seat = deal(first)
    let_holds_lapse()
    rate(second)
    with pytest.raises(Conflict):
        loop.submit(first, "rater", seat.token, Work(answers=default_answers(), note="Kept."))
    assert Seat.objects.get(pk=seat.pk).draft["note"] == "Kept."


def test_two_ratings_and_a_skip_are_two_of_three():
    first, second, third = raters(make_study(1))
    rate(first), rate(second), pass_on(third, deal(third).token)
    assert Item.objects.values_list("rated", "open_seats", "state").get() == (2, 1, "open")


@pytest.mark.parametrize(
    ("last", "fields", "state"),
    [
        (default_answers(quality=5), {}, "agreed"),
        (default_answers(quality=2), {}, "disputed"),
        (default_answers("yes"), {}, "disputed"),
        (default_answers(), {"flagged": True, "note": "Unclear."}, "disputed"),
    ],
)
def test_a_split_a_wide_gap_or_a_flag_makes_a_dispute(last, fields, state):
    first, second, third = raters(make_study(1))
    rate(first), rate(second), rate(third, last, **fields)
    assert Item.objects.get().state == state


def test_a_rating_can_be_corrected_until_the_item_is_ruled_on():
    study = make_study(1, raters_per_item=2)
    first, second = raters(study, 2)
    rate(first)
    seat = rate(second)
    rate(second, default_answers("yes"), seat, revision=1)
    settle(deal_dispute(make_member(study, "arbiter", "arbiter")))
    with pytest.raises(Conflict, match="ruled"):
        rate(second, default_answers("no"), seat, revision=2)


def test_a_pair_is_shuffled_and_its_answer_is_stored_unswapped_with_the_order():
    pairs = [make_item(n, response="good", model_b="model-b", response_b="poor") for n in range(30)]
    [rater] = raters(make_study(pairs, criteria=[{"key": "better", "kind": "preference"}]), 1)
    while seat := deal(rater):
        shown = {"better": "ab"[sheet_of(seat).responses.index("good")]}
        assert sheet_of(rate(rater, shown, seat)).submitted.answers == shown
    assert set(Rating.objects.values_list("answers__better", "order")) == {("a", "ab"), ("a", "ba")}


def test_a_mark_on_masked_text_indexes_the_stored_text_and_reaches_the_export():
    text = "I am Claude 3.5 Sonnet. 😀\r\nThe fee is 15%."
    [rater] = raters(make_study([make_item(1, response=text)]), 1)
    [served] = sheet_of(deal(rater)).responses
    slices = [(0, served.index(MASK) + len(MASK)), (served.index("15%"), len(served) - 1)]
    passages = [Passage(start, end, out_of=len(served)) for start, end in slices]
    seat = rate(rater, marks=passages)
    [record] = load_study(rater.study, texts=True).ratings
    assert [text[mark.start : mark.end] for mark in record.marks] == ["I am Claude 3.5 Sonnet", "15%"]
    assert sheet_of(seat).submitted.marks == passages


@pytest.mark.parametrize("passage", [Passage(3, 3), Passage(0, 999), Passage(0, 1, response=1)])
def test_a_mark_outside_the_response_is_refused(rater, passage):
    with pytest.raises(InputError, match="outside"):
        rate(rater, marks=[passage])


def test_a_mark_made_before_the_masks_changed_is_refused_rather_than_misplaced(rater):
    [served] = sheet_of(deal(rater)).responses
    change_settings(rater.study, user=None, blinding={"terms": [served.removesuffix(".")]})
    with pytest.raises(Conflict, match="masks"):
        rate(rater, marks=[Passage(1, 3, out_of=len(served))])


def test_two_cyrillic_checks_of_equal_length_are_stored_apart():
    checks = [{"id": text, "text": text} for text in ("Указан срок", "Указан риск")]
    [rater] = raters(make_study(1, criteria=[{"key": "list", "kind": "checklist", "checks": checks}]), 1)
    answers = {"list.Указан срок": "pass", "list.Указан риск": "fail"}
    rate(rater, answers)
    assert Rating.objects.get().answers == answers


def test_a_rating_records_its_rubric_version_and_whether_its_rater_can_see_models():
    study = make_study(1)
    Study.objects.update(rubric_version=4)
    study.refresh_from_db()
    rate(make_member(study, "blind")), rate(make_member(study, "sighted", "rater", "researcher"))
    rows = Rating.objects.values_list("rater__name", "unblinded", "rubric_version")
    assert set(rows) == {("blind", False, 4), ("sighted", True, 4)}


OUT_OF_TEN = [CRITERIA[0], CRITERIA[1] | {"values": list(range(1, 11))}]


def test_answers_to_a_scale_that_has_since_changed_are_refused_and_leave_the_draft(rater):
    seat = deal(rater)
    save_draft(rater, seat.token, Work(answers=default_answers(), note="Mine."))
    change_settings(rater.study, user=None, criteria=OUT_OF_TEN)
    change_settings(rater.study, user=None, guidelines="Reworded.")
    with pytest.raises(Conflict, match="anew"):
        rate(rater, seat=seat, rubric_version=1)
    draft = sheet_of(deal(rater)).draft
    assert (draft.answers, draft.note, Rating.objects.count()) == ({}, "Mine.", 0)
    rate(rater, seat=seat, rubric_version=2)
    assert Rating.objects.get().rubric_version == 2


def test_a_scale_that_changes_while_the_first_rating_is_on_its_way_refuses_it(rater):
    seat = deal(rater)
    change_settings(Study.objects.get(), user=None, criteria=OUT_OF_TEN)
    with pytest.raises(Conflict, match="anew"):
        loop.submit(rater, "rater", seat.token, Work(answers=default_answers()))
    assert (Rating.objects.count(), Item.objects.get().rated, Seat.objects.get().state) == (0, 0, "held")


def test_practice_is_explained_only_after_the_answer_and_gold_never():
    exercises = [
        make_item(purpose, purpose=purpose, expected=default_answers("yes"), explanation="No such fee.")
        for purpose in ("practice", "gold")
    ]
    [rater] = raters(make_study([make_item(1), *exercises]), 1)
    assert sheet_of(deal(rater)).feedback is None
    practice, *others = rate_all(rater)
    assert sheet_of(practice).feedback.explanation == "No such fee."
    assert [(sheet.practice, sheet.feedback, sheet.final) for sheet in map(sheet_of, others)] == [
        (False, None, "")
    ] * 2
    with pytest.raises(Conflict, match="once"):
        rate(rater, default_answers("yes"), practice, revision=1)


def test_a_practice_pair_keeps_the_sides_that_its_explanation_names():
    pair = {"response": "good", "model_b": "model-b", "response_b": "poor", "expected": {"better": "a"}}
    pairs = [make_item(n, purpose="practice", explanation="A is right.", **pair) for n in range(30)]
    [rater] = raters(make_study(pairs, criteria=[{"key": "better", "kind": "preference"}]), 1)
    assert [sheet_of(seat).responses[0] for seat in rate_all(rater, {"better": "a"})] == ["good"] * 30
