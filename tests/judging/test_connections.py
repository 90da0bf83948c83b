import pytest
from django.core import serializers

from annotation.errors import Conflict, InputError
from annotation.models import Event
from judging.connections import HIDDEN, credentials, delete_connection, save_connection, shown_headers
from judging.models import Call, Connection, Exchange, Run
from judging.planning import open_run
from judging.providers import preset_at
from tests.factories import make_study, make_user
from tests.judges import make_connection, make_judge, run_judge, work
from tests.provider import completion, error

KEY = "test-key/0123456789"
pytestmark = pytest.mark.django_db


def first_request(provider, model="judge-1", **fields):
    run_judge(make_judge(make_study(1), make_connection(provider, **fields), model=model))
    return provider.requests[0]


def test_a_key_is_sent_and_is_in_no_row_or_log_even_when_the_provider_echoes_it(provider, caplog):
    caplog.set_level("INFO")
    connection = make_connection(provider, key=KEY, headers={"X-Gateway-Token": "Bearer gate-0123456789"})
    provider.answer = lambda request: error(401, f"Refused: {request.headers}")
    work(run := open_run(make_judge(make_study(), connection), user=None))
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (run.halt, "[key]" in run.halt_detail) == ("key", True)
    rows = [row for model in (Connection, Run, Call, Exchange, Event) for row in model.objects.all()]
    assert "0123456789" not in serializers.serialize("json", rows) + caplog.text


def test_a_key_may_come_from_the_environment(provider, monkeypatch):
    judge = make_judge(make_study(), make_connection(provider, key_env="JUDGE_KEY"))
    work(run := open_run(judge, user=None))
    assert (run.halt, "JUDGE_KEY" in run.halt_detail, provider.requests) == ("key", True, [])
    monkeypatch.setenv("JUDGE_KEY", KEY + "\n")
    run_judge(judge)
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_openais_variables_never_reach_another_provider(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Private: {KEY}")
    headers = first_request(provider).headers
    assert "authorization" not in headers
    assert KEY not in str(headers)


def test_a_key_stored_under_another_secret_is_asked_for_again(provider, settings):
    connection = make_connection(provider, key=KEY)
    settings.SECRET_KEY = "another"
    with pytest.raises(InputError, match="secret has changed"):
        credentials(connection)
    assert credentials(save_connection(connection, user=None, key="new-key")).key == "new-key"


def test_secrets_stay_when_a_connection_is_edited_but_do_not_follow_it_to_another_host(provider):
    connection = make_connection(provider, key=KEY, headers={"Api-Key": "secret", "X-Team": "legal"})
    assert shown_headers(connection) == {"Api-Key": HIDDEN, "X-Team": "legal"}
    save_connection(connection, user=None, concurrency=9, headers=shown_headers(connection))
    assert (credentials(connection).key, credentials(connection).headers["Api-Key"]) == (KEY, "secret")
    with pytest.raises(InputError, match="address has changed"):
        save_connection(connection, user=None, base_url="https://elsewhere.example/v1")


def test_the_openrouter_preset_turns_off_logging_and_compression_beside_ones_own_routing(provider):
    body = first_request(provider, preset="openrouter", parameters={"provider": {"sort": "price"}}).body
    assert body["provider"] == {"require_parameters": True, "data_collection": "deny", "sort": "price"}
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]


def test_the_yandex_preset_turns_off_logging_and_names_the_folder(provider):
    headers = first_request(provider, "gpt://folder-1/yandexgpt/latest", preset="yandex").headers
    assert (headers["x-data-logging-enabled"], headers["openai-project"]) == ("false", "folder-1")


def test_a_hosted_providers_address_selects_its_preset():
    assert preset_at("https://generativelanguage.googleapis.com/v1beta/openai/") == "gemini"
    assert preset_at("http://127.0.0.1:8000/v1") == "custom"


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "file:///etc"},
        {"base_url": "https://user:secret@host.example/v1"},
        {"base_url": "https://host.example/v1?key=secret"},
        {"base_url": "https://host.example:port/v1"},
        {"key": "secret with a space"},
        {"key_env": "sk-secret"},
        {"key_env": "BLINDBENCH_SECRET_KEY"},
        {"headers": {"X-A": "secret\r\nX-B: 1"}},
        {"parameters": {"stream": True}},
        {"prices": {"*": [float("nan"), 1]}},
        {"concurrency": 0},
    ],
)
def test_a_bad_setting_is_refused_without_being_repeated(provider, fields):
    with pytest.raises(InputError) as refusal:
        make_connection(provider, **fields)
    assert "secret" not in str(refusal.value)


def test_a_connection_that_a_judge_uses_cannot_be_deleted(connection):
    make_judge(make_study(), connection)
    with pytest.raises(Conflict):
        delete_connection(connection, user=None)


def test_a_connection_is_saved_and_tested_with_one_short_call(provider, client):
    client.force_login(make_user("admin", is_admin=True))
    form = {"name": "c", "base_url": provider.url, "key": KEY, "concurrency": 1, "timeout": 9, "test": ""}
    assert "Name the model" in client.post("/connections/new/", form).text
    provider.answer = lambda request: error(401, f"Wrong key {KEY}")
    page = client.post("/connections/new/", form | {"model": "m"}, follow=True)
    assert "The test failed. 401: Wrong key [key]" in page.text
    provider.answer = lambda request: completion("OK")
    page = client.post(page.redirect_chain[-1][0], form | {"model": "m", "key": ""}, follow=True)
    assert "The test passed: m replied." in page.text
    assert [request.headers["authorization"] for request in provider.requests] == [f"Bearer {KEY}"] * 2
