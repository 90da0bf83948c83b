import errno
import logging
from io import BytesIO

import pytest
from django.db import OperationalError
from django.templatetags.static import static
from django.test import Client
from django.urls import reverse

from annotation.tokens import issue_token
from blindbench.logs import PlainFormatter
from tests.factories import make_user

pytestmark = pytest.mark.django_db
RUSSIAN = {"HTTP_ACCEPT_LANGUAGE": "ru"}


def test_pages_are_not_cached_or_framed_and_load_nothing_from_elsewhere(client):
    for response in (client.get(reverse("login")), client.get("/nowhere/")):
        policy = response["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert not any(word in policy for word in ("unsafe", "*", "http"))
        assert "no-store" in response["Cache-Control"]
        assert response["X-Frame-Options"] == "DENY"


def test_static_files_are_cached_for_good(client):
    response = client.get(static("css/base.css"))
    assert b"".join(response.streaming_content)
    assert "immutable" in response["Cache-Control"]


def test_error_pages_say_what_to_do_in_the_readers_language():
    client = Client(enforce_csrf_checks=True, **RUSSIAN)
    pages = [
        (client.get("/nowhere/"), 404, "Страница не найдена"),
        (client.post(reverse("login")), 403, "Страница устарела"),
        (client.get("/login/?next=%00"), 400, "Не удалось прочитать запрос"),
        (client.get("/join/%00/"), 400, "Не удалось прочитать запрос"),
        (client.get("/", HTTP_HOST="other.invalid"), 400, "BLINDBENCH_URL"),
        (client.post(reverse("login"), CONTENT_LENGTH=str(2**30)), 413, "64 МБ"),
    ]
    for response, status, words in pages:
        assert response.status_code == status
        assert words in response.text
        assert '<html lang="ru">' in response.text


def test_a_program_gets_its_errors_as_json(client):
    assert client.get("/api/nowhere/").json()["code"] == "not_found"


def test_only_someone_known_may_send_a_large_upload(client, settings):
    def status(size):
        return client.post(reverse("language"), {"file": BytesIO(b"x" * size)}).status_code

    settings.DATA_UPLOAD_MAX_MEMORY_SIZE, settings.MAX_UPLOAD_BYTES = 1000, 5000
    assert status(2000) == 413
    client.force_login(make_user("boris"))
    assert status(2000) == 302
    assert status(5001) == 413


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (ZeroDivisionError("a secret"), 500, "Something went wrong"),
        (OperationalError("a secret"), 503, "cannot be reached"),
        (OSError(errno.ENOSPC, "a secret"), 503, "disk is full"),
    ],
)
def test_a_failure_is_explained_without_its_details(monkeypatch, error, status, words):
    def fail(*arguments):
        raise error

    client = Client(raise_request_exception=False)
    client.force_login(make_user("boris"))
    monkeypatch.setattr("django.contrib.auth.get_user", fail)
    response = client.get(reverse("account"))
    assert response.status_code == status
    assert words in response.text
    assert "a secret" not in response.text


def test_a_flood_from_strangers_is_refused_while_people_at_the_same_address_work(client, settings):
    settings.REQUESTS_PER_STRANGER, settings.REQUESTS_PER_ACCOUNT = 3, 5
    guesses = [client.get("/api/queues/", HTTP_AUTHORIZATION=f"Bearer {n}") for n in range(4)]
    assert [response.status_code for response in guesses] == [401, 401, 401, 429]
    assert 0 < int(guesses[-1]["Retry-After"]) <= 61
    client.force_login(make_user("boris"))
    assert [client.get(reverse("account")).status_code for _ in range(6)] == [200] * 5 + [429]


def test_an_api_token_has_an_accounts_allowance(client, settings):
    settings.REQUESTS_PER_STRANGER, settings.REQUESTS_PER_ACCOUNT = 1, 3
    header = {"HTTP_AUTHORIZATION": f"Bearer {issue_token(make_user('boris'), 'script')}"}
    assert [client.get("/api/queues/", **header).status_code for _ in range(4)] == [200, 200, 200, 429]


def test_a_signed_in_request_costs_two_queries_before_its_view(client, django_assert_num_queries):
    client.force_login(make_user("boris"))
    with django_assert_num_queries(2):
        client.get(reverse("account"))


def test_a_links_token_is_not_logged():
    record = logging.makeLogRecord({"msg": "Forbidden: %s", "args": ("/join/0123abcd/",)})
    assert PlainFormatter().format(record).endswith("Forbidden: /join/.../")


def test_a_post_that_lacks_its_slash_is_not_turned_into_a_get(client):
    reply = client.post("/api/studies", {}, content_type="application/json")
    assert (reply.status_code, reply["Location"]) == (308, "/api/studies/")
