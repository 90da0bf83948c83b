import io
import json
import os
import re
import subprocess
import sys
import zipfile
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from agreement import keeping
from annotation.jobs import run_waiting
from annotation.models import Item, Job, Study
from annotation.tokens import issue_token
from tests.desk import disputed_study, rate
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_study,
    make_verdict,
)
from tests.services import ROOT
from workbench import uploads

STUDY = "/api/studies/study/"
ROW = {"id": "1", "prompt": "Q", "response": "A", "model": "alpha"}


def test_the_script_in_the_docs_uploads_a_study_and_fetches_the_decision(live_server, token, tmp_path):
    """Raters report the truth with one slip in twenty. One judge reports it always, and one never flags."""
    random, tables = Random(1), {"responses": [], "ratings": [], "verdicts": []}
    for n in range(300):
        truth = default_answers("yes" if n % 3 == 0 else "no", n % 5 + 1)
        tables["responses"].append(ROW | {"id": n, "prompt": f"Q{n}"})
        for rater in "abc":
            given = truth if random.random() > 0.05 else default_answers(random.choice(["yes", "no"]), 3)
            tables["ratings"].append({"id": n, "rater": rater} | given)
        tables["verdicts"].append({"id": n, "judge": "sound"} | truth)
        tables["verdicts"].append({"id": n, "judge": "lazy"} | truth | {"hallucination": "no"})
    for name, rows in tables.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)[1]
    env = os.environ | {"BLINDBENCH_URL": live_server.url, "BLINDBENCH_TOKEN": token}
    for judge, decision in (("sound", "adopt"), ("lazy", "reject")):
        done = subprocess.run(
            [sys.executable, "-c", script, tmp_path, judge], env=env, capture_output=True, text=True
        )
        assert done.stdout.splitlines()[-2:] == [f"Provisional: {decision}", f"Recorded: {decision}"], (
            done.stderr
        )


def test_a_taken_slug_is_refused_and_never_makes_the_caller_a_researcher_there(api):
    study = make_study()
    reply = api.send("/api/studies/", {"title": "Mine", "slug": "study"})
    assert (reply.status_code, reply.json()["code"], study.members.count()) == (409, "slug_taken", 0)


def test_a_raters_token_reaches_no_study_and_creates_none(db):
    secret = issue_token(make_member(make_study(), "rater").user, "mine")
    rater = Client(headers={"Authorization": f"Bearer {secret}"})
    assert rater.get("/api/studies/").json() == {"results": [], "next": None}
    assert rater.get(STUDY).json() == rater.get("/api/studies/absent/").json()
    assert rater.post("/api/studies/", {"title": "Mine"}, content_type="application/json").status_code == 403


def test_a_session_needs_its_csrf_token(db):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(make_member(make_study(), "lead", "researcher").user)
    assert browser.get(STUDY).status_code == 200
    assert browser.patch(STUDY, {"state": "closed"}, content_type="application/json").status_code == 403


def test_settings_change_as_on_the_page_and_nothing_unseals_a_split(api):
    disputed_study(sealed_splits=["test"])
    changed = api.send(STUDY, {"settings": {"guidelines": "New"}, "state": "closed"}, "patch").json()
    assert (changed["rubric_version"], changed["state"]) == (2, "closed")
    assert api.send(STUDY, {"settings": changed["settings"]}, "patch").json() == changed
    assert (
        api.send(STUDY, {"settings": {"criteria": CRITERIA[:1]}}, "patch").json()["code"] == "meaning_changed"
    )
    for settings in ({"sealed_splits": []}, {"user": 1}, {"raters_per_item": 0}):
        assert api.send(STUDY, {"settings": settings}, "patch").status_code == 400


def test_bad_rows_are_listed_together_and_leave_nothing(api):
    study = make_study(0)
    verdicts = [
        {"id": "1", "judge": "j", "hallucination": "maybe"},
        {"id": "2", "judge": "j", "hallucination": "no"},
    ]
    reply = api.send(STUDY + "imports/", {"responses": [ROW], "verdicts": verdicts})
    assert [problem.split(":")[0] for problem in reply.json()["problems"]] == [
        f"verdicts.jsonl, row {n}" for n in (1, 2)
    ]
    assert (reply.status_code, Item.objects.count(), uploads.waiting(study)) == (400, 0, [])


def test_a_dry_run_stores_nothing_and_a_repeat_adds_nothing(api):
    make_study(0)
    runs = [api.send(STUDY + "imports/", {"responses": [ROW], "dry_run": dry}) for dry in (True, False, False)]
    assert [run.json()["stored"]["items"] for run in runs] == [1, 1, 0]


def test_nul_is_replaced_and_an_escaped_backslash_is_not(api):
    assert api.send("/api/studies/", {"title": "a\0 \\u0000"}).json()["title"] == "a\ufffd \\u0000"


@pytest.mark.django_db(transaction=True)
def test_a_large_file_is_imported_in_the_background(api, monkeypatch):
    monkeypatch.setattr("annotation.jobs.INLINE_ITEMS", -1)
    make_study(0)
    file = SimpleUploadedFile("ответы.csv", "вопрос;ответ\nСрок?;Месяц\n".encode("cp1251"))
    reply = api.post(STUDY + "imports/", {"files": [file], "options": '{"model": "alpha"}'})
    assert reply.status_code == api.get(reply.json()["url"]).status_code == 202
    run_waiting()
    assert api.get(reply.json()["url"]).json()["stored"]["items"] == 1
    assert Item.objects.get().response.text == "Месяц"


def test_following_next_gives_every_row_once(api):
    items = [make_item(n) for n in range(7)]
    make_study(
        items,
        ratings=[make_rating(items[n], f"r{n}") for n in range(7)],
        verdicts=list(map(make_verdict, items)),
    )
    for path, field in (("items/", "id"), ("verdicts/", "id"), ("members/", "name")):
        url, seen = f"{STUDY}{path}?limit=3", []
        while url:
            page = api.get(url).json()
            url, seen = page["next"], seen + [row[field][-1] for row in page["results"]]
        assert sorted(seen) == list("0123456")


def test_the_report_names_raters_only_on_request_and_never_passes_old_figures_for_new(api, monkeypatch):
    study = disputed_study(raters_per_item=4)
    assert "first" not in api.get(STUDY + "report/").json()["raters"]
    assert "first" in api.get(STUDY + "report/?full=true").json()["raters"]
    monkeypatch.setattr(keeping, "is_small", lambda study: False)
    rate(make_member(study, "late"))
    assert api.get(STUDY + "report/").status_code == 202
    old = api.get(STUDY + "report/?stale=true")
    assert (old["Blindbench-Stale"], old.json()["counts"]["ratings"]) == ("true", 3)


def test_asking_again_for_a_slow_decision_starts_no_second_job_and_tells_of_a_failure(api, monkeypatch):
    item = make_item(1)
    make_study([item], verdicts=[make_verdict(item)])
    monkeypatch.setattr(keeping, "is_small", lambda study: False)
    api.send(STUDY + "validations/", {"judge": "judge-a"})
    assert [api.send(STUDY + "validations/1/decision/").status_code for _ in range(2)] == [202, 202]
    assert Job.objects.update(state="failed", problems=["Nothing is rated."]) == 1
    assert api.send(STUDY + "validations/1/decision/").json()["problems"] == ["Nothing is rated."]


def test_downloads_are_logged_with_who_made_them(api):
    disputed_study()
    reply = api.get(STUDY + "export/?tables=csv&pseudonymize=true", headers={"Accept": "application/zip"})
    ratings = zipfile.ZipFile(io.BytesIO(b"".join(reply.streaming_content))).read("study/ratings.csv")
    assert (ratings.count(b"item-0"), b"first" in ratings) == (3, False)
    assert "A test study" in api.get(STUDY + "report.md").text
    logged = Study.objects.get().events.filter(user__username="admin").values_list("action", flat=True)
    assert sorted(logged) == ["exported", "exported_report"]
