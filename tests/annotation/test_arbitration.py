import pytest

from annotation import seating
from annotation.arbitration import deal_dispute, send_to_arbiter
from annotation.desk.sheet import sheet_of
from annotation.errors import Conflict, InputError
from annotation.models import Event, Item, Ruling
from annotation.queue import deal
from annotation.seats import pass_on
from tests.desk import disputed_study, let_holds_lapse, rate, raters, settle
from tests.factories import default_answers, make_item, make_member, make_rating, make_study
from workbench.browsing import labeled

pytestmark = pytest.mark.django_db


def arbiter_of(study, name="arbiter"):
    return make_member(study, name, "arbiter")


def test_the_worst_dispute_comes_first():
    items = [make_item(name) for name in ("agreed", "mild", "worst")]
    dissent = [default_answers(), default_answers("yes"), default_answers("yes", 1)]
    ratings = [make_rating(item, "first") for item in items]
    ratings += [make_rating(item, "second", answers) for item, answers in zip(items, dissent, strict=True)]
    arbiter = arbiter_of(make_study(items, ratings=ratings, raters_per_item=2))
    dealt = [
        settle(seat, default_answers()).item.source_id for seat in iter(lambda: deal_dispute(arbiter), None)
    ]
    assert dealt == ["item-worst", "item-mild"]


def test_only_disputed_questions_need_an_answer_and_the_ruling_is_audited():
    seat = deal_dispute(arbiter_of(disputed_study()))
    assert sheet_of(seat).agreed == {"response_quality": 4}
    with pytest.raises(InputError, match="no answer"):
        settle(seat, {"response_quality": 3})
    settle(seat, note="The fee is invented.", cause="slip")
    settle(seat, note="The fee is invented.", cause="slip")
    assert Ruling.objects.values_list("answers", "cause").get() == (default_answers("yes"), "slip")
    assert Item.objects.get().state == "ruled"
    assert Event.objects.get(action="ruled").user == seat.member.user


def test_a_ruling_is_revised_by_a_new_revision_and_not_from_an_old_tab():
    seat = settle(deal_dispute(arbiter_of(disputed_study())))
    with pytest.raises(Conflict, match="another tab"):
        settle(seat, {"hallucination": "no"})
    settle(seat, {"hallucination": "no"}, revision=1)
    assert set(Ruling.objects.values_list("answers__hallucination", "current")) == {
        ("yes", False),
        ("no", True),
    }


def test_nobody_arbitrates_an_item_that_they_rated():
    assert deal_dispute(make_member(disputed_study(), "first", "rater", "arbiter")) is None


def test_someone_who_skipped_an_item_as_a_rater_may_arbitrate_it_but_not_if_they_declined():
    study = make_study(1, raters_per_item=1)
    skipper, decliner = (make_member(study, name, "rater", "arbiter") for name in ("skipper", "decliner"))
    pass_on(skipper, deal(skipper).token)
    pass_on(decliner, deal(decliner).token, reason="conflict")
    rate(make_member(study, "rater"), flagged=True, note="Unclear.")
    assert deal_dispute(decliner) is None
    assert deal_dispute(skipper)


def test_a_held_dispute_goes_to_another_arbiter_only_once_the_hold_lapses():
    study = disputed_study()
    first, second = arbiter_of(study, "one"), arbiter_of(study, "two")
    seat = deal_dispute(first)
    assert deal_dispute(second) is None
    let_holds_lapse()
    taken = deal_dispute(second)
    with pytest.raises(Conflict, match="another arbiter"):
        settle(seat)
    settle(taken)
    assert Ruling.objects.get().arbiter == second


def test_a_skipped_dispute_comes_back_after_the_others():
    arbiter = arbiter_of(disputed_study(2))
    skipped = pass_on(arbiter, deal_dispute(arbiter).token, role="arbiter")
    assert settle(deal_dispute(arbiter)).item_id != skipped.item_id
    assert deal_dispute(arbiter, but=skipped.token) is None
    assert deal_dispute(arbiter).token == skipped.token


@pytest.mark.parametrize(
    ("correction", "code"), [(default_answers("yes", 1), "votes_changed"), (default_answers(), "settled")]
)
def test_a_rating_that_changes_while_the_arbiter_looks_is_noticed(correction, code):
    study = make_study(1, raters_per_item=2)
    first, second = raters(study, 2)
    rate(first)
    rated = rate(second, default_answers("yes"))
    seat = deal_dispute(arbiter_of(study))
    rate(second, correction, rated, revision=1)
    with pytest.raises(Conflict) as refusal:
        settle(seat)
    assert refusal.value.code == code
    assert not Ruling.objects.exists()
    assert bool(deal_dispute(seat.member)) == (code == "votes_changed")


def test_the_votes_come_in_a_shuffled_order_that_holds_still():
    arbiter = arbiter_of(disputed_study(20))
    places = set()
    while seat := deal_dispute(arbiter):
        assert sheet_of(seat).votes == sheet_of(deal_dispute(arbiter)).votes
        places.add([vote.answers["hallucination"] for vote in sheet_of(seat).votes].index("yes"))
        settle(seat)
    assert len(places) > 1


def test_the_arbiter_sees_a_pairs_votes_in_their_own_order():
    pairs = [make_item(n, response="good", model_b="model-b", response_b="poor") for n in range(20)]
    notes = zip(pairs, ["A cites the clause.", ""] * 10, strict=True)
    ratings = [make_rating(pair, "rater", {"better": "a"}, flagged=True, note=note) for pair, note in notes]
    criteria = [{"key": "better", "kind": "preference"}]
    arbiter = arbiter_of(make_study(pairs, ratings=ratings, criteria=criteria, raters_per_item=1))
    while seat := deal_dispute(arbiter):
        sheet = sheet_of(seat)
        [vote], good = sheet.votes, "ab"[sheet.responses.index("good")]
        assert (vote.answers, sheet.agreed, vote.other_order) == (
            {"better": good},
            {"better": good},
            good == "b" and bool(vote.note),
        )
        settle(seat, {"better": good})
    assert set(Ruling.objects.values_list("answers__better", "order")) == {("a", "ab"), ("a", "ba")}


def test_an_item_sent_back_reaches_the_arbiter_again_and_keeps_its_old_ruling():
    study = make_study(1, raters_per_item=1)
    arbiter, item = arbiter_of(study), Item.objects.get()
    with pytest.raises(Conflict, match="still being rated"):
        send_to_arbiter(study, item.pk, user=None)
    rate(make_member(study, "rater"))
    for _ in range(2):
        send_to_arbiter(study, item.pk, user=None)
        seating.settle(study, [item.pk])
        settle(deal_dispute(arbiter))
    assert set(Ruling.objects.values_list("revision", "current")) == {(1, False), (2, True)}


@pytest.mark.parametrize("third", ["imported", "submitted"])
def test_an_imported_ruling_on_one_question_leaves_the_dispute_about_another_open(third):
    item = make_item(0)
    ratings = [make_rating(item, rater, default_answers(quality=1)) for rater in ("first", "second")]
    ratings += [make_rating(item, "third", default_answers(quality=5))] * (third == "imported")
    study = make_study(
        [item], ratings=[*ratings, make_rating(item, "", {"hallucination": "yes"}, purpose="ruling")]
    )
    if third == "submitted":
        rate(make_member(study, "third", "rater"), default_answers(quality=5))
    [one] = labeled(study, [Item.objects.get().pk])
    assert (one.state, one.final) == ("disputed", {"hallucination": "yes"})
    seat = deal_dispute(arbiter_of(study))
    assert (sheet_of(seat).agreed, sheet_of(seat).ruled) == ({"hallucination": "yes"}, ["hallucination"])
    settle(seat, {"response_quality": 2})
    assert Ruling.objects.get(current=True).answers == default_answers("yes", 2)
