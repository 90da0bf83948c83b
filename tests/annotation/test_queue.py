from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from django.db import connection

from annotation import seating
from annotation.arbitration import deal_dispute, send_to_rater
from annotation.errors import Conflict
from annotation.models import Batch, Item, Rating, Ruling, Seat, Study
from annotation.queue import deal
from annotation.seats import free_seats, pass_on
from tests.desk import disputed_study, let_holds_lapse, rate, rate_all, raters, settle
from tests.factories import default_answers, make_item, make_member, make_study

pytestmark = pytest.mark.django_db


def ratings_per_item():
    return Counter(Rating.objects.filter(current=True).values_list("item", flat=True))


def in_threads(work, members):
    def run(member):
        try:
            return work(member)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(members)) as pool:
        return list(pool.map(run, members))


def test_a_reload_returns_the_same_item():
    [rater] = raters(make_study(30), 1)
    assert len({deal(rater).token for _ in range(5)}) == 1


def test_each_rater_gets_every_item_once_in_an_order_of_their_own():
    orders = [[seat.item_id for seat in rate_all(rater)] for rater in raters(make_study(40))]
    assert all(sorted(order) == sorted(Item.objects.values_list("pk", flat=True)) for order in orders)
    assert len({tuple(order) for order in orders} | {tuple(sorted(orders[0]))}) == 4


def test_a_fourth_rater_gets_nothing_once_the_seats_are_full():
    assert [len(rate_all(rater)) for rater in raters(make_study(5), 4)] == [5, 5, 5, 0]


@pytest.mark.django_db(transaction=True)
def test_twelve_concurrent_raters_leave_exactly_three_ratings_on_every_item():
    def work(rater):
        turn = 0
        while seat := deal(rater):
            turn += 1
            if turn % 5 == 0:
                pass_on(rater, seat.token)
            else:
                rate(rater, seat=seat)
                rate(rater, seat=seat)

    in_threads(work, raters(make_study(80), 12))
    assert list(ratings_per_item().values()) == [3] * 80
    assert set(Item.objects.values_list("state", "rated", "open_seats")) == {("agreed", 3, 0)}


@pytest.mark.django_db(transaction=True)
def test_one_rater_in_many_tabs_holds_one_seat_and_stores_one_rating():
    study = make_study(20)
    tabs = [make_member(study, "rater") for _ in range(6)]
    seats = in_threads(deal, tabs)
    assert len({seat.token for seat in seats}) == 1
    in_threads(lambda tab: rate(tab, seat=seats[0]), tabs)
    assert Rating.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_concurrent_arbiters_never_get_the_same_dispute():
    study = disputed_study(30)

    def work(arbiter):
        return [settle(seat).item_id for seat in iter(lambda: deal_dispute(arbiter), None)]

    ruled = in_threads(work, [make_member(study, f"arbiter-{n}", "arbiter") for n in range(4)])
    assert sorted(pk for own in ruled for pk in own) == sorted(Item.objects.values_list("pk", flat=True))
    assert Ruling.objects.count() == 30


def test_a_skipped_seat_goes_to_someone_whose_cursor_has_passed_it():
    first, second = raters(make_study(3, raters_per_item=1), 2)
    seat = deal(first)
    assert len(rate_all(second)) == 2
    pass_on(first, seat.token)
    assert rate(second).item_id == seat.item_id
    assert deal(first) is None


def test_a_skipped_item_comes_back_last_but_not_at_once():
    [rater] = raters(make_study(3), 1)
    skipped = pass_on(rater, deal(rater).token)
    assert skipped.item_id not in [rate(rater).item_id for _ in range(2)]
    assert deal(rater, but=skipped.token) is None
    assert deal(rater).token == skipped.token


def test_a_declined_item_frees_its_seat_and_never_comes_back():
    first, second = raters(make_study(1, raters_per_item=1), 2)
    seat = pass_on(first, deal(first).token, reason="conflict")
    assert deal(first) is None
    with pytest.raises(Conflict, match="declined"):
        rate(first, seat=seat)
    assert rate(second).item_id == seat.item_id


def test_a_lapsed_hold_goes_to_someone_else_and_the_late_work_is_kept_but_not_counted():
    first, second = raters(make_study(1, raters_per_item=1), 2)
    seat = deal(first)
    assert deal(second) is None
    let_holds_lapse()
    rate(second)
    with pytest.raises(Conflict, match="kept"):
        rate(first, seat=seat, note="An hour of reading.")
    assert Seat.objects.get(pk=seat.pk).draft["note"] == "An hour of reading."
    assert list(ratings_per_item().values()) == [1]


def test_work_on_an_expired_hold_counts_while_a_seat_is_open():
    [rater] = raters(make_study(1), 1)
    seat = deal(rater)
    free_seats(rater)
    rate(rater, seat=seat)
    assert Item.objects.values_list("rated", "open_seats").get() == (1, 2)


def test_a_person_who_leaves_keeps_their_ratings_and_frees_their_seat():
    first, second = raters(make_study(2, raters_per_item=1), 2)
    rate(first)
    held = deal(first)
    first.study.members.filter(pk=first.pk).update(active=False)
    assert free_seats(first) == 1
    assert deal(first) is None
    assert [seat.item_id for seat in rate_all(second)] == [held.item_id]
    assert first.ratings.count() == 1


def test_more_seats_and_one_more_rater_reach_people_who_had_finished():
    study = make_study(2, raters_per_item=1)
    first, second, third = raters(study)
    rate_all(first)
    assert deal(second) is None and deal(third) is None
    send_to_rater(study, Item.objects.first().pk, user=None)
    assert len(rate_all(second)) == 1
    Study.objects.update(settings=study.settings | {"raters_per_item": 3})
    seating.resize(Study.objects.get())
    assert len(rate_all(third)) == 2


def test_nothing_is_dealt_from_an_import_under_way_or_a_closed_study():
    [rater] = raters(make_study(2), 1)
    Batch.objects.update(published=False)
    assert deal(rater) is None
    Batch.objects.update(published=True)
    seating.rewind(rater.study)
    seat = deal(rater)
    rater.study.state = "closed"
    assert deal(rater) is None
    with pytest.raises(Conflict, match="closed"):
        rate(rater, seat=seat)


def four_answers_each(tasks):
    return [make_item(task, model=f"model-{model}") for task in range(tasks) for model in "abcd"]


def test_responses_to_one_task_are_spaced_apart():
    [rater] = raters(make_study(four_answers_each(20)), 1)
    tasks = [seat.item.task.key for seat in rate_all(rater)]
    assert all(len(set(tasks[start : start + 4])) == 4 for start in range(55))


def test_responses_to_one_task_can_come_together_in_a_shuffled_order():
    [rater] = raters(make_study(four_answers_each(12), blinding={"together": True}), 1)
    seats = rate_all(rater)
    assert sum(a.item.task.key != b.item.task.key for a, b in pairwise(seats)) == 11
    assert len({seat.item.model for seat in seats[::4]}) > 1


def test_practice_comes_first_and_every_rater_meets_the_gold_without_taking_a_seat():
    exercises = [
        make_item(f"{purpose}-{n}", purpose=purpose, expected=default_answers())
        for purpose in ("practice", "gold")
        for n in range(2)
    ]
    study = make_study([*map(make_item, range(10)), *exercises], raters_per_item=2)
    for rater in raters(study, 2):
        purposes = [seat.item.purpose for seat in rate_all(rater)]
        assert purposes[:2] == ["practice"] * 2
        assert Counter(rater.ratings.values_list("purpose", flat=True)) == {
            "independent": 10,
            "practice": 2,
            "gold": 2,
        }
    assert not Item.objects.exclude(purpose="independent").exclude(rated=0, state="open").exists()
    assert [seat.item.purpose for seat in rate_all(make_member(study, "late"))] == ["practice"] * 2
