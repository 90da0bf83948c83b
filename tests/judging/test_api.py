import pytest

from tests.factories import default_answers, make_item, make_member, make_study, make_user
from tests.judges import make_judge, run_judge, work
from tests.provider import VERDICT, completion

KEY = "key-0123456789"


@pytest.fixture
def api(client, db):
    client.force_login(make_user("admin", is_admin=True))

    def ask(path, body=None, *, method=None, status=200):
        send = getattr(client, method or ("get" if body is None else "post"))
        reply = send(f"/api/{path}", *([] if body is None else [body]), content_type="application/json")
        assert (reply.status_code, KEY in reply.text) == (status, False), reply.text
        return reply.json() if reply.content else None

    return ask


def test_a_judge_goes_from_a_connection_to_its_raw_replies(api, provider):
    make_study(4)
    provider.answer = lambda request: completion(usage={"prompt_tokens": 1000, "completion_tokens": 0})
    fields = {"name": "c", "base_url": provider.url, "key": KEY, "headers": {"X-Token": KEY}}
    connection = api("connections/", fields, status=201)
    assert api(f"connections/{connection['id']}/", {"prices": {"*": [10, 0]}}, method="patch")["has_key"]
    judge = api("studies/study/judges/", {"name": "j", "connection": connection["id"], "model": "gpt-4o"})
    run = f"studies/study/runs/{api('studies/study/runs/', {'judge': judge['id']}, status=201)['id']}/"
    assert api(run, {"action": "start"}, status=409)["code"] == "wrong_state"
    work()
    assert api(run)["estimate"]["cost"] == pytest.approx(0.04)
    api(run, {"action": "start", "cap": 0.02})
    work()
    assert (api(run)["halt"], api(run, {"action": "resume"})["cap"]) == ("cap", 0.02)
    api(run, {"action": "resume", "cap": None})
    work()
    calls = api(run + "calls/?status=ok")["results"]
    assert (api(run)["state"], len(calls)) == ("done", 4)
    call = api(f"{run}calls/{calls[0]['id']}/")
    assert (call["answers"], call["text"]) == (default_answers(), VERDICT["explanation"])
    assert call["exchanges"][0]["request"] == provider.requests[0].body
    assert provider.requests[-1].headers["x-token"] == KEY


def test_responses_are_collected_for_rows_of_tasks(api, provider, connection):
    study = make_study(0)
    body = {"connection": connection.pk, "model": "m", "tasks": [{"id": "a", "prompt": "When?"}], "repeats": 2}
    run = api("studies/study/generations/", body, status=201)
    work()
    api(f"studies/study/runs/{run['id']}/", {"action": "start"})
    work(study)
    assert study.item_count == 2
    assert (
        "prompt" in api("studies/study/generations/", body | {"tasks": [{"x": 1}]}, status=400)["problems"][0]
    )


def test_a_panel_is_made_and_picks_items(api, connection):
    study = make_study(2, rate_all=False)
    members = [run_judge(make_judge(study, connection, name)).judge_id for name in "ab"]
    panel = api("studies/study/panels/", {"name": "both", "members": members, "rule": "mean"})
    assert [row["exact"] for row in panel["agreement"]] == [1, 1]
    assert api(f"studies/study/judges/{panel['id']}/send/", {"reasons": ["apart"]}) == {"picked": 0, "sent": 0}


def test_a_researcher_sees_a_connections_name_but_not_its_address_and_cannot_add_one(api, client, connection):
    client.force_login(make_member(make_study(), "researcher", "researcher").user)
    assert [set(row) & {"name", "base_url"} for row in api("connections/")["results"]] == [{"name"}]
    api("connections/", {"name": "mine", "preset": "ollama"}, status=404)


@pytest.mark.parametrize("reply", [VERDICT | {"explanation": "MARKER"}, VERDICT | {"hallucination": "MARKER"}])
def test_nothing_that_a_judge_said_of_a_sealed_item_is_shown(api, client, provider, connection, reply):
    study = make_study([make_item(n, task={"split": "test"}) for n in range(2)], sealed_splits=["test"])
    provider.answer = lambda request: completion(reply)
    judge = make_judge(study, connection)
    run = f"studies/study/runs/{api('studies/study/runs/', {'judge': judge.pk}, status=201)['id']}/"
    for action in ("start", "reparse"):
        work()
        assert "MARKER" not in client.get(f"/{run}").text + str(api(run))
        assert api(run + "calls/")["results"] == []
        api(run, {"action": action})
    call = judge.runs.get().calls.first()
    assert judge.verdicts.count() == 2
    assert {client.get(f"{root}{run}calls/{call.pk}/").status_code for root in ("/", "/api/")} == {404}


def test_a_field_that_would_be_ignored_is_refused(api, provider, connection):
    run = run_judge(judge := make_judge(make_study(1), connection))
    assert "“cap”" in api("studies/study/runs/", {"judge": judge.pk, "cap": 5}, status=400)["problems"][0]
    api(f"studies/study/runs/{run.pk}/", {"action": "reparse", "cap": 5}, status=400)
    api("studies/study/report/?splt=test", status=400)
    api("studies/study/judges/?name=judge", status=400)
    assert len(api(f"studies/study/runs/{run.pk}/calls/?status=ok&limit=5")["results"]) == 1


def test_a_presets_currency_is_the_default(api):
    assert api("connections/", {"name": "c", "preset": "gigachat"}, status=201)["currency"] == "RUB"
