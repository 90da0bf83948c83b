"""The judges' pages, in Chromium, with the embedded worker's loop making the calls."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import translation
from playwright.sync_api import expect

from annotation import jobs
from annotation.rubric.kinds import Check
from blindbench import worker
from judging import calls, runs
from judging.models import Run
from judging.planning import open_run
from tests.factories import make_item, make_member, make_study, make_user
from tests.judges import make_connection, make_judge, run_judge, work
from tests.provider import VERDICT, completion
from tests.services import wait_until

KEY = "key-0123456789"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 0}


@pytest.fixture
def page(live_server, new_page):
    page = new_page(live_server.url, make_user("admin", is_admin=True))
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).click()
    page.wait_for_load_state()


def is_accessible(page):
    report = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa"]})
    assert not report.violations_count, report.generate_report()
    return KEY not in page.content()


def test_a_judge_goes_from_a_model_name_to_verdicts_while_the_page_follows(page, provider, monkeypatch):
    monkeypatch.setattr(worker, "stopping", threading.Event())
    worker.start_embedded()
    make_study(6)
    verdict = VERDICT | {"explanation": "<script>alert(1)</script>"}
    provider.answer = lambda r: completion("Hm." if len(provider.requests) == 2 else verdict, usage=USAGE)
    try:
        page.goto("/studies/study/judges/")
        press(page, "Add a connection")
        press(page, "vLLM")
        page.get_by_label("Base URL").fill(provider.url)
        page.get_by_label("Key", exact=True).fill(KEY)
        page.get_by_label("Prices").fill("* 10,0 0")
        press(page, "Save")
        assert page.url.endswith("/studies/study/judges/")
        press(page, "Connections")
        page.get_by_role("table").get_by_role("link").click()
        assert is_accessible(page)

        page.goto("/studies/study/judges/new/")
        page.get_by_label("Model", exact=True).fill("qwen3-8b")
        press(page, "Save")
        press(page, "Try on one item")
        expect(page.get_by_text("0.060 USD")).to_be_visible()
        expect(page.get_by_text(verdict["explanation"], exact=True)).to_be_visible()
        assert is_accessible(page)
        page.get_by_label("Spending cap").fill("0.03")
        press(page, "Start the run")
        expect(page.get_by_text("could pass the spending cap")).to_be_visible()
        page.get_by_label("Spending cap").fill("")
        press(page, "Resume")
        expect(page.get_by_text("Finished")).to_be_visible()
        expect(page.get_by_text("no JSON object")).to_be_visible()
        press(page, "Retry the failures")
        expect(page.get_by_text("Answered: 6")).to_be_visible()
        assert provider.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    finally:
        worker.stop()
        jobs.wake()
        wait_until(lambda: all(thread.name != "worker" for thread in threading.enumerate()))


def test_responses_are_collected_from_an_uploaded_file_for_two_models(page, provider, tmp_path):
    study = make_study(0)
    make_connection(provider)
    (path := tmp_path / "tasks.csv").write_text("prompt\nWhen?\nWho?\n")
    page.goto("/studies/study/generate/")
    page.get_by_label("Tasks").set_input_files(path)
    page.get_by_label("Models", exact=True).fill("first\nsecond")
    press(page, "Try on one task")
    work()
    press(page, "Start these runs")
    work(study)
    expect(page.get_by_text("Finished")).to_have_count(2)
    assert (study.item_count, set(study.model_names), is_accessible(page)) == (4, {"first", "second"}, True)


def test_a_panel_is_made_and_sends_its_disagreements_to_people(client, provider, connection):
    study = make_study(3, rate_all=False)
    client.force_login(make_member(study, "researcher", "researcher").user)
    first = run_judge(make_judge(study, connection, "a")).judge_id
    provider.answer = lambda request: completion(VERDICT | {"response_quality": 1})
    fields = {
        "name": "both",
        "rule": "mean",
        "members": [first, run_judge(make_judge(study, connection, "b")).judge_id],
    }
    page = client.post("/studies/study/judges/panel/", fields, follow=True)
    assert "100.0%" in page.text
    sent = client.post(page.request["PATH_INFO"] + "send/", {"reasons": "apart"}, follow=True)
    assert "Added to the raters’ queue: 3" in sent.text


def test_a_refused_form_says_why_and_keeps_what_was_typed(client, connection):
    client.force_login(make_member(make_study(), "researcher", "researcher").user)
    fields = {"connection": connection.pk, "model": "m", "prompt": "{{response}} by {{model}}"}
    page = client.post("/studies/study/judges/new/", fields).text
    assert ("cannot use “model”" in page, fields["prompt"] in page) == (True, True)
    assert "not a JSON object" in client.post("/studies/study/judges/new/", fields | {"parameters": "{a}"}).text


def test_a_refused_connection_asks_for_its_key_again(client, db):
    client.force_login(make_user("admin", is_admin=True))
    fields = {"name": "mine", "base_url": "no-scheme", "key": KEY, "concurrency": 4, "timeout": 180}
    page = client.post("/connections/new/", fields).text
    assert ("Enter the key again" in page, KEY in page) == (True, False)


def test_the_pages_follow_a_paused_run_until_its_calls_are_back(client, connection):
    client.force_login(make_user("admin", is_admin=True))
    work(run := open_run(make_judge(make_study(3), connection), user=None))
    runs.start(run, user=None)
    calls.claim(connection, [run], "worker", [])
    runs.pause(run, user=None)

    def following():
        return [
            "data-refresh" in client.get(f"/studies/study/{path}/").text
            for path in ("judges", f"runs/{run.pk}")
        ]

    assert following() == [True, True]
    run.calls.update(held_until=None)
    assert following() == [False, False]


def test_a_forbidden_move_that_was_not_made_is_shown_as_absent(client, provider, connection):
    client.force_login(make_user("admin", is_admin=True))
    item = make_item(1, task={"checks": (Check(id="c1", text="Promises a refund", forbidden=True),)})
    study = make_study([item], criteria=[{"key": "checks", "kind": "checklist"}])
    provider.answer = lambda request: completion({"explanation": "None.", "checks": {"c1": "pass"}})
    work(run := open_run(make_judge(study, connection), user=None))
    page = client.get(f"/studies/study/runs/{run.pk}/").text
    assert ("A forbidden move" in page, "<strong>Absent</strong>" in page) == (True, True)


def test_the_estimate_counts_items_that_were_added_after_the_trial(client, db, provider):
    client.force_login(make_user("admin", is_admin=True))
    provider.answer = lambda request: completion(usage=USAGE)
    connection = make_connection(provider, prices={"*": [10, 0]})
    work(run := open_run(make_judge(make_study(2), connection), user=None))
    make_study(5)
    address = f"/studies/study/runs/{run.pk}/"
    assert ("0.050 USD" in client.get(address).text, client.get("/api" + address).json()["total"]) == (True, 5)


def test_pages_make_as_many_queries_for_many_judges_runs_and_calls_as_for_few(client, connection):
    client.force_login(make_user("admin", is_admin=True))

    def queries(slug, size):
        study = make_study(size, slug=slug)
        run: Run = [run_judge(make_judge(study, connection, f"j{n}")) for n in range(size)][-1]
        paths = ["judges/", f"judges/{run.judge_id}/", "runs/", f"runs/{run.pk}/", f"runs/{run.pk}/calls/"]
        with CaptureQueriesContext(database) as captured:
            found = [
                client.get(f"{root}/studies/{slug}/{path}").status_code
                for root in ("", "/api")
                for path in paths
            ]
        assert found.count(200) == 8
        return len(captured)

    assert queries("small", 2) == queries("large", 6)


def test_the_run_form_offers_the_studys_splits_and_asks_nothing_of_a_study_with_none(client, connection):
    client.force_login(make_user("admin", is_admin=True))
    judge = make_judge(make_study(1), connection)
    address = f"/studies/study/judges/{judge.pk}/"
    assert list(client.get(address).context["form"].fields) == ["repeats"]
    make_study([make_item(n, task={"split": split}) for n, split in ((1, "test"), (2, "dev"))])
    assert [value for value, _ in client.get(address).context["form"].fields["split"].choices] == [
        "",
        "dev",
        "test",
    ]
    client.post(address, {"split": "dev", "repeats": 1})
    assert Run.objects.values_list("split", "total").get() == ("dev", 1)


def test_what_went_wrong_is_in_the_readers_language_beside_the_models_own_words(client, provider, connection):
    client.force_login(make_user("admin", is_admin=True, language="ru"))
    provider.answer = lambda request: completion("Затрудняюсь ответить.")
    with translation.override("en"):
        run = run_judge(make_judge(make_study(1), connection))
    address = f"/studies/study/runs/{run.pk}/"
    listed, whole = client.get(address).text, client.get(f"{address}calls/{run.calls.get().pk}/").text
    assert "no JSON object" in run.calls.get().problem
    assert ("no JSON object" in listed + whole, "Затрудняюсь ответить." in whole) == (False, True)


@pytest.mark.parametrize(("used", "left"), [(False, []), (True, [("gpt-4o", "OpenAI")])])
def test_a_judge_named_after_its_model_does_not_keep_that_name_for_another(client, connection, used, left):
    client.force_login(make_user("admin", is_admin=True))
    judge = make_judge(study := make_study(1), connection, "gpt-4o", model="gpt-4o")
    if used:
        run_judge(judge)
    edited = {"connection": connection.pk, "model": "claude-3", "family": "OpenAI"}
    client.post(f"/studies/study/judges/{judge.pk}/edit/", edited)
    assert list(study.judges.order_by("pk").values_list("name", "family")) == [*left, ("claude-3", "Anthropic")]


def test_the_overview_leads_to_a_run_that_was_only_tried(client, connection):
    client.force_login(make_user("admin", is_admin=True))
    run = open_run(make_judge(make_study(3), connection), user=None)
    work(run)
    link = f'href="/studies/study/runs/{run.pk}/"'
    assert link in client.get("/studies/study/").text
    runs.start(run, user=None, cap=None)
    work(run)
    assert link not in client.get("/studies/study/").text


def test_a_judge_and_a_connection_are_deleted_only_after_a_question(page, provider):
    connection = make_connection(provider)
    judge = make_judge(make_study(1), connection)
    for row, path in ((judge, "/studies/study/judges"), (connection, "/connections")):
        page.goto(f"{path}/{row.pk}/")
        page.once("dialog", lambda dialog: dialog.dismiss())
        press(page, "Delete")
        assert type(row).objects.exists()
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Delete")
        assert not type(row).objects.exists()
