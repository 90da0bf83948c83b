"""The desk in Chromium, used as a rater and an arbiter use it."""

import json
import sqlite3
from contextlib import closing

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from django.db import connection
from django.urls import reverse
from playwright.sync_api import expect

from annotation.models import Member, Rating, Ruling, Seat, Study
from annotation.records import Mark
from annotation.rubric.kinds import Check
from annotation.rubric.spec import dump_spec
from tests.desk import rate, raters
from tests.factories import (
    CRITERIA,
    PASSWORD,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_spec,
    make_study,
)

# What each layout sends for the keys that an English one calls 1, 2, … and b, c, …
LAYOUTS = {
    "english": {},
    "russian": dict(zip("bcdefgnrs", "исвуапткы", strict=True)),
    "azerty": dict(zip("12345", "&é\"'(", strict=True)),
}
CHECKS = tuple(Check(id=f"check-{n}", text=f"Check {n}", forbidden=n == 3) for n in range(4))


@pytest.fixture
def desk(live_server, new_page):
    def open_desk(member, name="rate", **options):
        page = new_page(live_server.url, member.user, **options)
        page.goto(reverse(name, args=[member.study.code]))
        page.wait_for_selector("#sheet:visible, #rest:visible")
        return page

    return open_desk


def press(page, keys, layout="english"):
    """Press the keys at these places on the keyboard, each once the page is ready for it."""
    session = page.context.new_cdp_session(page)
    for key in keys.split():
        page.wait_for_selector("#form:not([aria-busy=true])", state="attached")
        if key in LAYOUTS[layout]:
            code = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
            for kind in ("keyDown", "keyUp"):
                sent = LAYOUTS[layout][key]
                session.send("Input.dispatchKeyEvent", {"type": kind, "key": sent, "code": code, "text": sent})
        else:
            page.keyboard.press(key)


def done(page, count):
    expect(page.locator("#tally")).to_contain_text(f"{count} done")
    page.wait_for_selector("#form:not([aria-busy=true])", state="attached")


def state(page, name):
    expect(page.locator("#saved")).to_have_attribute("data-state", name)


def chosen(page):
    return page.locator(".option:has(:checked) kbd")


def lone_rater(items=2, **settings):
    return make_member(make_study(items, **settings), "rater")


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
    page = desk(lone_rater(1))
    press(page, "1 2")
    state(page, "saved")
    Study.objects.update(settings=dump_spec(make_spec(criteria=CRITERIA[:1])), rubric_version=2)
    page.reload()
    expect(page.locator("#notice")).to_contain_text("reworded")
    press(page, "Enter")
    done(page, 1)
    assert Rating.objects.get().answers == {"hallucination": "yes"}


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


def test_a_practice_item_is_explained_before_the_work_begins(desk):
    practice = make_item(0, purpose="practice", expected=default_answers("yes"), explanation="No such **fee**.")
    page = desk(lone_rater([practice, make_item(1)]))
    press(page, "2 4 Enter")
    expect(page.locator("#feedback")).to_have_text("The expected answers differ from yours.No such fee.")
    expect(page.locator(".option.expected kbd")).to_have_text(["1", "4"])
    press(page, "1 Enter")
    expect(page.locator("#response-0")).to_contain_text("Response 1.")
    assert Rating.objects.values_list("purpose", "answers").get() == ("practice", default_answers())


def test_a_long_contract_is_fetched_once_and_stays_where_it_was_read(desk):
    contract = "".join(f"## Clause {n}\n\n{'The Supplier shall deliver. ' * 20}\n\n" for n in range(1000))
    page = desk(lone_rater([make_item(n, task={"context": contract}) for n in range(2)]))
    expect(page.locator("#context h3")).to_have_count(1000)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    press(page, "Shift+PageDown 2 4 Enter")
    done(page, 1)
    assert page.evaluate("source.scrollTop") > 0
    assert not [url for url in requests if url.endswith("/context/")]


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


def test_on_a_tablet_a_finger_does_it_all_on_the_first_screen(desk):
    page = desk(lone_rater(1), viewport={"width": 768, "height": 1024}, has_touch=True)
    for target in (
        page.get_by_label("No", exact=True),
        page.get_by_label("4", exact=True),
        page.locator("#submit"),
    ):
        expect(target).to_be_in_viewport(ratio=1)
        target.tap()
    done(page, 1)
    assert Rating.objects.get().answers == default_answers()


def test_the_page_loads_under_150_kb_of_scripts_and_styles_and_nothing_from_elsewhere(desk, live_server):
    text = "![x](http://127.0.0.1:1/x.png) <img src=http://127.0.0.1:1/y.png><script>fail()</script>"
    page = desk(lone_rater([make_item(1, response=text)]))
    expect(page.locator("#response-0 .prose")).to_have_text(text)
    loaded = page.evaluate("performance.getEntriesByType('resource').map((r) => [r.name, r.decodedBodySize])")
    assert all(url.startswith(live_server.url) for url, _ in loaded)
    assert 10_000 < sum(size for _, size in loaded) < 150_000


@pytest.mark.parametrize(("language", "scheme"), [("en-US", "light"), ("ru-RU", "dark")])
def test_axe_finds_no_fault_on_any_screen(desk, language, scheme):
    text = "I am Claude.\n\n# Terms\n\n| a | b |\n|-|-|\n| 1 | https://example.org |\n\n1. One"
    items = [
        make_item(n, response=text, task={"context": text, "reference": text, "checks": CHECKS})
        for n in range(3)
    ]
    answers = default_answers() | {f"list.{check.id}": "pass" for check in CHECKS}
    doubt = make_rating(
        items[0], "other", answers, flagged=True, note="Odd.", marks=(Mark("response", 0, 4, "I am"),)
    )
    criteria = [*CRITERIA, {"key": "list", "kind": "checklist"}]
    study = make_study(items, ratings=[doubt], criteria=criteria, raters_per_item=1, guidelines=text)
    member = make_member(study, "expert", "rater", "arbiter", "researcher")
    rate(member, answers)
    page = desk(member, locale=language, color_scheme=scheme)
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]

    def check():
        report = Axe().run(page, options={"runOnly": tags})
        assert not report.violations_count, report.generate_report()

    for keys in ("1 Enter", "?", "Escape g", "Escape d"):
        press(page, keys)
        check()
    for name, key in [("arbitrate", study.code), ("rate-history", study.code), ("blinding", study.slug)]:
        page.goto(reverse(name, args=[key]))
        check()
