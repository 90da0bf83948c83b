"""The leaderboard, splits and field-match pages, as a researcher uses them."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from playwright.sync_api import expect

from agreement.leaderboard import fields_page
from agreement.validations import freeze_validation, request_decision
from annotation.files.reading import read_study
from annotation.jobs import run_waiting
from annotation.models import Study
from annotation.presets import preset_folder
from judging.storing import store_study
from tests.factories import make_item, make_member, make_rating, make_study, make_user
from workbench.demo.study import demo_study

pytestmark = pytest.mark.django_db(transaction=True)


def owned(data):
    user = make_user("researcher")
    store_study("study", read_study(preset_folder(data)) if isinstance(data, str) else data, user=user)
    return user


def url(name):
    return reverse(name, args=["study"])


def test_a_researcher_makes_splits_and_opens_the_test_split(live_server, new_page):
    page = new_page(live_server.url, owned(demo_study()))
    page.goto(url("splits"))
    page.get_by_label("Test, %").fill("25")
    page.get_by_role("button", name="Make splits").click()
    expect(page.get_by_role("alert")).to_have_text("The shares must add up to 100.")
    page.get_by_label("Validation, %").fill("75")
    page.get_by_role("button", name="Make splits").click()
    expect(page.locator(".card", has_text="Sealed")).to_contain_text("Tasks: 24. Clusters: 6.")

    page.goto(url("leaderboard"))
    expect(page.locator("main")).to_contain_text("288 of 288 items rated")
    assert page.goto(url("leaderboard") + "?split=test").status == 400

    page.goto(url("splits"))
    page.get_by_label("The prompts and settings are frozen").check()
    page.get_by_role("button", name="Open the results").click()
    expect(page.get_by_role("row").filter(has_text="Opened “test”")).to_contain_text("researcher")
    page.locator(".card", has_text="Tasks: 24.").get_by_role("link", name="Leaderboard").click()
    expect(page.locator("main")).to_contain_text("Split “test” · 96 of 96 items rated")
    board = page.locator("#board-hallucination")
    board.get_by_text("By tag").click()
    board.get_by_role("link", name="English").click()
    expect(page.locator("main")).to_contain_text("Split “test”, tag “English” · 48 of 48")
    page.locator("#board-hallucination td a").first.click()
    assert url("report-items") in page.url


def test_a_researcher_matches_fields_and_reads_one_labels_recall(live_server, new_page):
    page = new_page(live_server.url, owned("structured-output"))
    page.goto(url("leaderboard"))
    page.get_by_role("link", name="Match the responses").click()
    page.get_by_label("JSON Schema").fill('{"type": ')
    page.get_by_role("button", name="Match the responses").click()
    expect(page.get_by_role("alert")).to_contain_text("not a valid JSON Schema")
    page.get_by_label("JSON Schema").fill("")
    page.get_by_role("button", name="Match the responses").click()
    page.get_by_label("Show the recall of").select_option("needs_human=true")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(
        page.get_by_role("table", name="Accuracy").get_by_role("row").last.locator("td").last
    ).to_contain_text("40.0%")
    page.goto(url("leaderboard"))
    expect(page.locator("#board-strict_accuracy")).to_contain_text("need no adoption")


def test_a_large_study_is_matched_in_the_background(client, monkeypatch):
    monkeypatch.setattr(fields_page, "INLINE_ITEMS", 5)
    client.force_login(owned("structured-output"))
    assert "being matched" in client.post(url("field-match"), follow=True).text
    run_waiting()
    assert "Macro-F1" in client.get(url("field-match")).text


def test_field_figures_leave_out_a_sealed_split(client):
    client.force_login(owned("structured-output"))
    Study.objects.get().tasks.filter(key__in=[f"ticket-0{n}" for n in (1, 2, 3, 4)]).update(split="test")
    client.post(url("splits"), {"seal": "test"})
    page = client.post(url("field-match"), follow=True).text
    assert "delivery" in page and "refund" not in page


def test_a_split_is_not_opened_without_the_confirmation(client):
    client.force_login(owned("hallucination"))
    assert client.post(url("splits"), {"open": "test"}).status_code == 400
    assert Study.objects.get().spec.sealed_splits == ("test",)


def test_names_stay_text_and_queries_do_not_grow_with_the_study(client):
    counts = []
    for size in (3, 60):
        task = {"tags": ("<i>tag</i>",), "split": "<i>split</i>"}
        items = [make_item(n, model=f"<i>{m}</i>", task=task) for n in range(size) for m in "ab"]
        study = make_study(items, slug=f"s{size}", ratings=[make_rating(item, "r") for item in items])
        client.force_login(make_member(study, "researcher", "researcher").user)
        with CaptureQueriesContext(connection) as queries:
            pages = [client.get(reverse(name, args=[study.slug])).text for name in ("leaderboard", "splits")]
        counts.append(len(queries))
        assert all("&lt;i&gt;tag" in page and "<i>" not in page for page in pages)
    assert counts[0] == counts[1]


def test_a_recorded_decision_stands_beside_the_provisional_one(client):
    user = owned(demo_study())
    strict = {"kappa_ratio": 1, "min_clusters": 100}
    request_decision(
        freeze_validation(Study.objects.get(), user=user, judge="cedar-judge", thresholds=strict), user
    )
    client.force_login(user)
    page = client.get(url("leaderboard")).text
    assert "adopted on the ratings so far" in page and "On record for cedar-judge: Inconclusive" in page


def test_an_unrated_study_s_report_leads_to_the_leaderboard_which_does_not_lead_to_itself(client):
    client.force_login(owned("code"))
    assert "See the models’ scores" in client.get(url("report")).text
    assert "See the models’ scores" not in client.get(url("leaderboard")).text
