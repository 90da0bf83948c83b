"""In Chromium, no mishap loses work or stores what nobody meant."""

import sqlite3
from contextlib import closing

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from playwright.sync_api import expect

from annotation.models import Member, Rating, Seat, Study
from annotation.rubric.spec import dump_spec
from annotation.studies import change_settings
from tests.annotation.desk.browsing import chosen, done, lone_rater, press, state, stop_the_clock
from tests.desk import rate
from tests.factories import (
    CRITERIA,
    PASSWORD,
    default_answers,
    make_spec,
)
from tests.services import wait_until


def test_a_draft_survives_a_reload_and_follows_its_rater_to_another_device(desk):
    rater = lone_rater()
    page = desk(rater)
    press(page, "1 n x")
    page.reload()
    expect(page.locator("#note")).to_have_value("x")
    page.wait_for_function("!Object.keys(localStorage).some((key) => key.includes(' work '))")
    state(page, "saved")
    expect(chosen(desk(rater))).to_have_text(["1"])


def test_a_dropped_connection_loses_nothing(desk):
    page = desk(lone_rater())
    page.context.set_offline(True)
    press(page, "1 3 Enter")
    state(page, "offline")
    assert not Rating.objects.exists()
    page.context.set_offline(False)
    done(page, 1)
    assert Rating.objects.get().answers == default_answers("yes", 3)


def test_a_submission_that_times_out_behind_a_long_write_is_sent_again(desk, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite has one write lock")
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.2)
    page = desk(lone_rater())
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as importer:
        importer.execute("BEGIN IMMEDIATE")
        with page.expect_response(lambda reply: reply.status == 503 and "/draft/" not in reply.url):
            press(page, "1 3 Enter")
        state(page, "offline")
        assert not Rating.objects.exists()
    done(page, 1)
    assert Rating.objects.get().answers == default_answers("yes", 3)


def test_work_submitted_offline_in_a_tab_that_is_then_closed_is_sent_on_the_next_visit(desk):
    page = desk(lone_rater())
    context, url = page.context, page.url
    context.set_offline(True)
    press(page, "1 3 Enter")
    state(page, "offline")
    page.close()
    context.set_offline(False)
    page = context.new_page()
    page.goto(url)
    done(page, 1)
    assert Rating.objects.get().answers == default_answers("yes", 3)


def test_a_submission_whose_reply_is_lost_is_stored_once(desk):
    page = desk(lone_rater())
    page.route(f"**/{Seat.objects.get().token}/", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "2 4 Enter")
    done(page, 1)
    assert Rating.objects.count() == 1


def test_work_survives_an_expired_login(desk):
    page = desk(lone_rater())
    Session.objects.all().delete()
    press(page, "1 2 Enter")
    expect(page.locator("#saved")).to_have_text("Not sent yet: sign in again.")
    page.locator("#notice").get_by_role("button", name="Sign in").click()
    page.fill("[name=username]", "rater")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    done(page, 1)
    assert Rating.objects.get().answers == default_answers("yes", 2)


def test_work_that_is_refused_to_a_removed_rater_is_there_when_they_are_let_back(desk):
    page = desk(lone_rater())
    Member.objects.update(active=False)
    press(page, "1 2 Enter")
    expect(page.locator("#problem")).to_contain_text("no longer open to you")
    expect(page.locator("#saved")).to_have_text("Not sent.")
    Member.objects.update(active=True)
    page.reload()
    expect(chosen(page)).to_have_text(["1", "2"])


def test_a_rewording_reaches_an_open_desk_and_each_rating_records_what_its_rater_saw(desk):
    page = desk(lone_rater())
    Study.objects.update(settings=dump_spec(make_spec(guidelines="Ignore typos.")), rubric_version=2)
    press(page, "1 2 Enter")
    page.locator("#notice").get_by_role("button", name="Read the guidelines").click()
    expect(page.locator("#guidelines")).to_contain_text("Ignore typos.")
    press(page, "Escape ArrowUp 1 2 Enter")
    done(page, 2)
    assert [rating.rubric_version for rating in Rating.objects.order_by("pk")] == [1, 2]


def test_a_draft_of_a_question_that_the_rubric_has_lost_does_not_block_the_item(desk):
    rater = lone_rater(1)
    page = desk(rater)
    press(page, "1 2")
    state(page, "saved")
    change_settings(rater.study, user=None, criteria=CRITERIA[:1])
    page.reload()
    expect(page.locator("#notice")).to_contain_text("reworded")
    expect(chosen(page)).to_have_count(0)
    press(page, "1 Enter")
    done(page, 1)
    assert Rating.objects.get().answers == {"hallucination": "yes"}


def test_the_history_shows_a_correction_that_was_begun_and_left(desk):
    rater = lone_rater()
    rate(rater)
    page = desk(rater)
    press(page, "b 1")
    state(page, "correction-saved")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".entries .badge")).to_have_text("Correction not submitted")
    page.locator(".entries a").click()
    page.wait_for_selector(".question")
    press(page, "2")
    state(page, "submitted")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".entries .badge")).to_have_text("Saved")


def test_each_digit_of_a_correction_answers_the_next_question(desk):
    rater = lone_rater()
    rate(rater)
    press(page := desk(rater), "b 1 2 Enter")
    state(page, "previous-saved")
    assert Rating.objects.get(current=True).answers == default_answers("yes", 2)


def test_a_second_tab_shares_the_draft_and_cannot_replace_a_submission_unasked(desk):
    first = desk(lone_rater())
    second = first.context.new_page()
    second.goto(first.url)
    second.wait_for_selector(".question")
    press(first, "2 4")
    expect(chosen(second)).to_have_text(["2", "4"])
    press(first, "Enter")
    done(first, 1)
    press(second, "1")
    expect(second.locator("#notice")).to_contain_text("That version was kept")
    expect(chosen(second)).to_have_text(["2", "4"])
    assert Rating.objects.get().answers == default_answers()
    second.get_by_role("button", name="Bring back what I had here").click()
    press(second, "Enter")
    expect(chosen(second)).to_have_count(0)
    assert Rating.objects.get(current=True).answers == default_answers("yes")


def test_answers_given_offline_to_a_scale_that_then_changes_are_asked_anew(desk):
    rater = lone_rater(1)
    page = desk(rater)
    page.context.set_offline(True)
    press(page, "1 4 n x Escape Enter")
    state(page, "offline")
    change_settings(
        rater.study, user=None, criteria=[CRITERIA[0], CRITERIA[1] | {"values": list(range(1, 11))}]
    )
    page.context.set_offline(False)
    expect(page.locator("#problem")).to_contain_text("answer this item anew")
    expect(chosen(page)).to_have_count(0)
    press(page, "1 8 Enter")
    done(page, 1)
    assert Rating.objects.values_list("answers", "note").get() == (default_answers("yes", 8), "x")


def test_the_end_of_the_queue_leads_to_a_correction_that_was_not_submitted(desk):
    rater = lone_rater(1)
    rate(rater)
    page = desk(rater)
    press(page, "b 1")
    state(page, "correction-saved")
    page.goto(page.url.partition("?")[0])
    expect(page.get_by_text("All your work is saved")).to_be_hidden()
    page.get_by_role("link", name="Open that item").click()
    state(page, "correction-saved")
    press(page, "ArrowDown 1 Enter")
    expect(page.get_by_text("All your work is saved")).to_be_visible()
    assert Rating.objects.get(current=True).revision == 2


def test_a_note_that_is_typed_just_before_leaving_reaches_the_server(desk):
    rater = lone_rater()
    page = desk(rater)
    stop_the_clock(page)
    press(page, "1 n x")
    page.goto("about:blank")
    wait_until(lambda: Seat.objects.exclude(draft=None).exists())
    expect(desk(rater).locator("#note")).to_have_value("x")


def test_the_history_tells_of_answers_that_wait_on_this_device(desk):
    page = desk(lone_rater())
    url = page.url
    page.goto(f"{url}history/")
    expect(page.get_by_text("only on this device")).to_be_hidden()
    page.goto(url)
    page.context.set_offline(True)
    press(page, "1 3 Enter")
    state(page, "offline")
    page.goto("about:blank")
    page.context.set_offline(False)
    page.goto(f"{url}history/")
    expect(page.get_by_text("only on this device")).to_be_visible()


def test_a_page_that_was_left_open_takes_up_the_draft_from_another_device(desk):
    rater = lone_rater()
    old, new = desk(rater), desk(rater)
    press(new, "1 n x")
    state(new, "saved")
    old.evaluate("dispatchEvent(new Event('focus'))")
    expect(old.locator("#note")).to_have_value("x")


def test_a_device_that_holds_no_work_offers_none_to_restore(desk):
    rater = lone_rater()
    idle, busy = desk(rater), desk(rater)
    idle.clock.install()
    idle.reload()
    idle.mouse.move(9, 9)
    press(busy, "1 3 Enter")
    done(busy, 1)
    idle.clock.run_for(16_000)
    state(idle, "submitted")
    expect(idle.locator("#notice")).to_be_hidden()


def test_a_draft_that_is_confirmed_during_a_reload_stays_on_the_device_for_the_new_page(desk):
    page = desk(lone_rater())
    stop_the_clock(page)
    press(page, "1 n x")
    page.evaluate("dispatchEvent(new Event('beforeunload'))")
    state(page, "saved")
    assert page.evaluate("Object.keys(localStorage).some((key) => key.includes(' work '))")
