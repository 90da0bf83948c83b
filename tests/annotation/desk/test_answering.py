"""Answering, marking and moving between items in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from annotation.models import Rating, Seat
from annotation.rubric.kinds import Check
from annotation.studies import change_settings
from tests.annotation.desk.browsing import CHECKS, LAYOUTS, chosen, done, lone_rater, press, stop_the_clock
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_of_criterion_is_answered_by_keyboard_alone(desk, layout):
    criteria = [
        *CRITERIA,
        {"key": "area", "kind": "choice", "values": ["contract", "tort", "tax"]},
        {"key": "list", "kind": "checklist"},
        {"key": "better", "kind": "preference"},
    ]
    pair = make_item(1, response="Good.", model_b="model-b", response_b="Poor.", task={"checks": CHECKS})
    page = desk(lone_rater([pair], criteria=criteria))
    good = "1" if "Good." in page.inner_text("#response-0") else "2"
    press(page, f"2 5 3 1 2 1 1 {good} f", layout)
    page.keyboard.type("5 days, s, d?")
    press(page, "Escape Enter", layout)
    expect(page.get_by_text("Nothing is left for you to rate")).to_be_visible()
    rating = Rating.objects.get()
    checks = dict(zip((f"list.{check.id}" for check in CHECKS), ("pass", "fail", "pass", "pass"), strict=True))
    assert rating.answers == default_answers(quality=5) | {"area": "tax", "better": "a"} | checks
    assert (rating.note, rating.flagged, rating.order) == ("5 days, s, d?", True, "ab" if good == "1" else "ba")
    assert 0 < rating.seconds < 60


def test_a_scale_of_bare_numbers_says_which_end_is_best(desk):
    scales = {
        "rising": {"values": [1, 2, 3]},
        "falling": {"values": [3, 2, 1]},
        "described": {"values": [1, 2], "descriptions": ["Wrong", "Right"]},
        "worded": {"values": ["poor", "good"]},
    }
    page = desk(lone_rater(1, criteria=[{"key": key, "kind": "scale", **s} for key, s in scales.items()]))
    hints = ["1 is the worst, 3 is the best", "3 is the worst, 1 is the best"]
    expect(page.locator(".question .aside")).to_have_text(hints)


def test_a_scale_from_zero_is_answered_by_its_own_numbers_and_by_arrows(desk):
    criteria = [{"key": key, "kind": "scale", "values": [0, 1, 2, 3]} for key in ("accuracy", "authority")]
    page = desk(lone_rater(1, criteria=criteria))
    press(page, "0 Enter")
    expect(page.get_by_text("Answer the highlighted question first.")).to_be_visible()
    press(page, "1 3 ArrowUp ArrowRight Enter Enter")
    done(page, 1)
    assert Rating.objects.get().answers == {"accuracy": 0, "authority": 2}


def test_a_rater_skips_declines_and_goes_back_to_correct_on_a_russian_layout(desk):
    page = desk(lone_rater(4))
    press(page, "2 4 Enter s d 1 b", "russian")
    expect(chosen(page)).to_have_text(["2", "4"])
    press(page, "1 Enter", "russian")
    expect(chosen(page)).to_have_count(0)
    assert Rating.objects.values_list("answers", "revision").get(current=True) == (default_answers("yes"), 2)
    assert sorted(Seat.objects.values_list("state", flat=True)) == ["declined", "done", "held", "skipped"]
    expect(page.locator("#tally")).to_contain_text("1 done · 2 left")


def select(page, first, last):
    """Select from the start of one word of the response to the end of another."""
    script = """([first, last]) => {
        const response = document.querySelector("#response-0 .prose");
        const nodes = document.createTreeWalker(response, NodeFilter.SHOW_TEXT);
        const range = new Range();
        while (nodes.nextNode()) {
            const node = nodes.currentNode;
            if (node.data.includes(first)) range.setStart(node, node.data.indexOf(first));
            if (node.data.includes(last)) range.setEnd(node, node.data.indexOf(last) + last.length);
        }
        getSelection().removeAllRanges();
        getSelection().addRange(range);
    }"""
    page.evaluate(script, [first, last])


PROSE = "I am Claude 3 Opus. 😀😀\r\n\r\n1. Notice 👍 is **thirty** days\r\n2. Штраф 15%"


@pytest.mark.parametrize(
    ("text", "keys", "marked"),
    [
        (PROSE, "", ["is **thirty** days", "Штраф 15%"]),
        (PROSE, "r", ["is **thirty** days", "Штраф 15%"]),
        (json.dumps({"a": "😀\nis days", "b": "Штраф 15%"}), "", ["is days", json.dumps("Штраф 15%")[1:-1]]),
    ],
    ids=["markdown", "raw", "json"],
)
def test_the_stored_slice_of_a_mark_is_what_was_selected(desk, text, keys, marked):
    page = desk(lone_rater([make_item(1, response=text)]))
    press(page, keys)
    select(page, "is ", "days")
    press(page, "e")
    select(page, "Ш", "15%")
    page.get_by_role("button", name="Mark as evidence").click()
    assert page.evaluate("[...CSS.highlights.get('evidence')].map(String)")[1] == "Штраф 15%"
    press(page, "1 2 Enter")
    done(page, 1)
    assert [text[mark["start"] : mark["end"]] for mark in Rating.objects.get().marks] == marked


def test_a_practice_item_is_explained_before_the_work_begins(desk):
    practice = make_item(0, purpose="practice", expected=default_answers("yes"), explanation="No such **fee**.")
    page = desk(lone_rater([practice, make_item(1)]))
    stop_the_clock(page)
    press(page, "2 4 Enter Enter")
    expect(page.locator("#feedback")).to_have_text("The expected answers differ from yours.No such fee.")
    expect(page.locator(".option.expected kbd")).to_have_text(["1", "4"])
    page.clock.run_for(1000)
    press(page, "1 Enter")
    expect(page.locator("#response-0")).to_contain_text("Response 1.")
    assert Rating.objects.values_list("purpose", "answers").get() == ("practice", default_answers())


def test_a_marked_passage_is_quoted_without_the_stars_of_its_bold_type(desk):
    page = desk(lone_rater([make_item(1, response="The **fee** of case A40-**/2024 is due.")]))
    select(page, "The", "due")
    press(page, "e")
    expect(page.locator("#marks .quote")).to_have_text("The fee of case A40-**/2024 is due")


def test_marks_that_new_masks_displace_are_asked_anew_and_the_answers_stay(desk):
    rater = lone_rater([make_item(1, response="LexBot-2000 says the fee is due.")])
    page = desk(rater)
    select(page, "fee", "due")
    press(page, "e")
    change_settings(rater.study, user=None, blinding={"terms": ["LexBot-2000"]})
    press(page, "1 2 Enter")
    expect(page.locator("#problem")).to_contain_text("Mark its passages anew")
    expect(page.locator("#marks li")).to_have_count(0)
    select(page, "fee", "due")
    press(page, "e Enter")
    done(page, 1)
    assert [mark["text"] for mark in Rating.objects.get().marks] == ["fee is due"]


def test_a_double_enter_does_not_submit_the_draft_of_an_item_that_was_put_off(desk):
    page = desk(lone_rater(2))
    stop_the_clock(page)
    press(page, "1 1 s 2 4 Enter Enter")
    expect(chosen(page)).to_have_text(["1", "1"])
    done(page, 1)
    assert Rating.objects.get().answers == default_answers()


def test_a_double_click_does_not_answer_the_question_that_scrolls_under_the_pointer(desk):
    checks = tuple(Check(id=f"check-{n}", text=f"Check {n}") for n in range(30))
    item = make_item(1, task={"checks": checks})
    page = desk(lone_rater([item], criteria=[{"key": "list", "kind": "checklist"}]))
    press(page, "1 " * 20)
    box = page.locator(".current .option").last.bounding_box()
    page.mouse.dblclick(box["x"] + 40, box["y"] + box["height"] / 2)
    expect(chosen(page)).to_have_text(["1"] * 20 + ["2"])
