"""The desk's layout, weight and accessibility in Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from playwright.sync_api import expect

from annotation.models import Rating
from annotation.records import Mark
from tests.annotation.desk.browsing import CHECKS, done, lone_rater, press
from tests.desk import rate
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_study,
)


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


def test_four_checks_and_a_described_scale_are_all_on_the_first_screen(desk):
    described = CRITERIA[1] | {"descriptions": ["Верен в главном, но требует доработки"] * 5}
    criteria = [{"key": "list", "kind": "checklist"}, CRITERIA[0], described]
    page = desk(lone_rater([make_item(1, task={"checks": CHECKS})], criteria=criteria), locale="ru-RU")
    expect(page.locator("#note")).to_be_in_viewport(ratio=1)


def test_a_pair_beside_a_contract_shows_every_column_of_its_tables(desk):
    table = "| Основание | Размер | Пункт договора | Практика |\n|-|-|-|-|\n"
    table += "| Просрочка | 0,1% | 7.2 | Постановление |"
    pair = make_item(1, response=table, model_b="model-b", response_b=table, task={"context": "A lease."})
    page = desk(lone_rater([pair], criteria=[{"key": "better", "kind": "preference"}]))
    expect(page.locator("#response-1 td").last).to_be_in_viewport(ratio=0.95)


@pytest.mark.parametrize("width", [1280, 1366])
@pytest.mark.parametrize(("role", "name"), [("rater", "rate"), ("arbiter", "arbitrate")])
def test_a_pair_with_a_table_stands_side_by_side_on_a_laptop(desk, width, role, name):
    text = "| Case | Term |\n|-|-|\n| Debt | 3 years |\n\n" + "Send a claim.\n\n" * 30
    pair = make_item(1, response=text, model_b="model-b", response_b=text)
    votes = [make_rating(pair, side, {"better": side}) for side in "ab" if role == "arbiter"]
    study = make_study(
        [pair], ratings=votes, criteria=[{"key": "better", "kind": "preference"}], raters_per_item=2
    )
    page = desk(make_member(study, role, role), name, viewport={"width": width, "height": 720})
    expect(page.locator("#response-1 table")).to_be_in_viewport(ratio=0.95)


def test_on_a_phone_the_next_item_opens_at_its_task(desk):
    items = [make_item(n, response="A long answer. " * 300) for n in range(2)]
    page = desk(make_member(make_study(items), "rater"), viewport={"width": 390, "height": 768})
    press(page, "1 3 Enter")
    done(page, 1)
    expect(page.locator("#prompt")).to_be_in_viewport()
