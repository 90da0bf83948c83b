import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation import invitations
from annotation.models import User
from annotation.tokens import issue_token, owner_of
from tests.factories import PASSWORD, make_user

pytestmark = pytest.mark.django_db


def sign_in(username, password=PASSWORD, client=None, **headers):
    return (client or Client()).post(reverse("login"), {"username": username, "password": password}, **headers)


def test_a_username_is_matched_in_any_case_and_signing_out_ends_the_session(client):
    make_user("борис")
    assert sign_in(" Борис", client=client).status_code == 302
    assert client.get(reverse("account")).status_code == 200
    client.post(reverse("logout"))
    assert client.get(reverse("account")).status_code == 302


def test_an_expired_or_made_up_session_is_no_session(client):
    client.force_login(make_user("boris"))
    Session.objects.update(expire_date=timezone.now())
    assert client.get(reverse("account")).status_code == 302
    assert Client().get(reverse("account"), HTTP_COOKIE='sessionid="made-up\\000key"').status_code == 302


def test_ten_wrong_passwords_lock_one_name_until_a_password_link_is_used():
    boris = make_user("boris")
    make_user("colleague")
    statuses = [sign_in(name, "wrong").status_code for name in ["boris", "BORIS"] * 5]
    assert statuses == [200] * 9 + [429]
    assert "Wait 15 minutes" in sign_in("Boris").text
    assert sign_in("colleague").status_code == 302
    link = reverse("join", args=[invitations.invite_to_reset(boris, by=None)])
    Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in("boris").status_code == 302


@pytest.mark.parametrize("behind_proxy", [False, True])
def test_a_made_up_forwarded_address_does_not_escape_the_lock(settings, behind_proxy):
    settings.BEHIND_PROXY = behind_proxy
    for number in range(10):
        response = sign_in("boris", "wrong", HTTP_X_FORWARDED_FOR=f"127.0.1.{number}, 127.0.0.2")
    assert response.status_code == 429


@pytest.mark.parametrize("username", ["a\0b", "x" * 300, "ß" * 150, ""])
def test_a_strange_username_is_only_a_failed_sign_in(username):
    assert sign_in(username).status_code == 200


def test_signing_in_and_changing_language_never_lead_to_another_site(client):
    make_user("boris")
    fields = {"username": "boris", "password": PASSWORD, "language": "ru", "next": "//elsewhere.invalid/"}
    assert [client.post(reverse(name), fields).url for name in ("login", "language")] == ["/", "/"]


def test_the_language_starts_as_the_browsers_and_then_follows_the_person(client):
    assert 'lang="ru">\n' in client.get(reverse("login"), HTTP_ACCEPT_LANGUAGE="ru-RU,en;q=0.5").text
    user, elsewhere = make_user("boris"), Client(HTTP_ACCEPT_LANGUAGE="en")
    for browser in (client, elsewhere):
        browser.force_login(user)
    client.post(reverse("language"), {"language": "ru"})
    client.post(reverse("language"), {"language": "not a language"})
    assert "Ваша учётная запись" in elsewhere.get(reverse("account")).text


def test_changing_the_password_needs_the_old_one_and_signs_other_browsers_out(client):
    user, elsewhere = make_user("boris"), Client()
    for browser in (client, elsewhere):
        browser.force_login(user)
    new = {"new_password1": "quite another phrase", "new_password2": "quite another phrase"}
    assert client.post(reverse("account"), {"old_password": "wrong"} | new).status_code == 200
    assert client.post(reverse("account"), {"old_password": PASSWORD} | new).status_code == 302
    assert [browser.get(reverse("account")).status_code for browser in (client, elsewhere)] == [200, 302]


def test_a_disabled_account_loses_its_session_its_tokens_and_its_password(client):
    user, theirs = make_user("boris"), Client()
    theirs.force_login(user)
    token = issue_token(user, "script")
    client.force_login(make_user("admin", is_admin=True))
    client.post(reverse("accounts"), {"action": "account_disabled", "username": "boris"})
    assert theirs.get(reverse("account")).status_code == 302
    assert owner_of(token) is None
    assert sign_in("boris").status_code == 200
    client.post(reverse("accounts"), {"action": "account_enabled", "username": "boris"})
    assert sign_in("boris").status_code == 302


@pytest.mark.parametrize("action", ["account_disabled", "administrator_removed"])
def test_the_last_administrator_cannot_remove_themselves(client, action):
    client.force_login(make_user("admin", is_admin=True))
    assert client.post(reverse("accounts"), {"action": action, "username": "admin"}).status_code == 400
    assert User.objects.filter(is_admin=True, is_active=True).exists()
