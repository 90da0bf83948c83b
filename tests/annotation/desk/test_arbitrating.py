"""The arbiter's desk in Chromium."""

from playwright.sync_api import expect

from annotation.models import Ruling
from tests.annotation.desk.browsing import CHECKS, chosen, press
from tests.desk import rate, rate_all, raters
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_study,
)


def test_an_arbiter_sees_a_doubt_without_scrolling_past_a_long_checklist(desk):
    item = make_item(1, task={"checks": CHECKS})
    answers = default_answers() | {f"list.{check.id}": "pass" for check in CHECKS}
    doubt = make_rating(item, "other", answers, flagged=True, note="Is the fee invented?")
    criteria = [*CRITERIA, {"key": "list", "kind": "checklist"}]
    study = make_study([item], ratings=[doubt], criteria=criteria, raters_per_item=1)
    page = desk(make_member(study, "arbiter", "arbiter"), "arbitrate")
    expect(page.get_by_text("Is the fee invented?")).to_be_in_viewport(ratio=1)
    expect(page.locator(".question").last.locator(".option b")).to_have_text(["Absent", "Present"])
    press(page, "c")
    expect(page.get_by_label("Rater’s slip")).to_be_in_viewport()


def test_an_arbiter_decides_only_the_disputed_row_notices_a_change_and_revises(desk):
    study = make_study(1, raters_per_item=2)
    first, second = raters(study, 2)
    rate(first)
    seat = rate(second, default_answers("yes"), note="The fee is invented.")
    page = desk(make_member(study, "arbiter", "arbiter"), "arbitrate")
    expect(page.locator("#remarks")).to_contain_text("The fee is invented.")
    expect(chosen(page)).to_have_text(["4"])
    rate(second, default_answers("yes", 1), seat, revision=1)
    press(page, "1 c Enter", "russian")
    expect(page.locator("#notice")).to_contain_text("A rating changed")
    expect(chosen(page)).to_have_text(["1"])
    press(page, "2 Enter")
    expect(page.get_by_text("No dispute is waiting")).to_be_visible()
    assert Ruling.objects.values_list("answers", "cause").get() == (default_answers("yes", 2), "slip")
    press(page, "b 2 Enter")
    expect(page.get_by_text("No dispute is waiting")).to_be_visible()
    assert Ruling.objects.get(current=True).answers == default_answers("no", 2)


def test_a_minus_stays_a_dash_and_a_mask_in_a_note_is_drawn_as_in_a_response(desk):
    study = make_study([make_item(1, response="I am ChatGPT.\n\n1250\n- 375\n= 875")], raters_per_item=1)
    rate(raters(study, 1)[0], flagged=True, note="This is <b>ChatGPT</b>.")
    page = desk(make_member(study, "arbiter", "arbiter"), "arbitrate")
    expect(page.locator("#response-0 li")).to_have_css("list-style-type", '"–  "')
    expect(page.locator("#remarks .mask")).to_have_count(1)
    expect(page.locator("#remarks")).to_contain_text("</b>")


def test_word_of_a_settled_dispute_does_not_point_at_the_next_one(desk):
    study = make_study(2, raters_per_item=2)
    first, second = raters(study, 2)
    rate_all(first, default_answers("yes"))
    seats = rate_all(second, default_answers("no"))
    arbiter = make_member(study, "arbiter", "arbiter")
    page = desk(arbiter, "arbitrate")
    [seat] = [seat for seat in seats if seat.item_id == arbiter.seats.get().item_id]
    rate(second, default_answers("yes"), seat, revision=1)
    press(page, "1 Enter")
    expect(page.get_by_text("The item that you had open is no longer in dispute")).to_be_visible()
    expect(page.get_by_text("To decide")).to_be_visible()
    page.get_by_role("link", name="History").click()
    expect(page.locator(".entries .badge")).to_have_text(["No dispute"])
