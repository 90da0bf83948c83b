from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation import invitations, policy
from annotation.errors import Conflict, InputError
from annotation.models import Invitation, User
from annotation.records import StudyData
from annotation.tokens import issue_token, owner_of
from judging.storing import store_study
from tests.factories import PASSWORD, make_item, make_member, make_rating, make_spec, make_study, make_user

pytestmark = pytest.mark.django_db
NEW_PASSWORD = "quite another phrase"


@pytest.fixture
def study():
    item = make_item(0)
    return make_study([item], slug="alpha-vs-beta", title="Alpha vs beta", ratings=[make_rating(item, "Anna")])


@pytest.fixture
def researcher(study):
    return make_member(study, "researcher", "researcher").user


def url(token):
    return reverse("join", args=[token])


def sign_up(token, username, client=None, password=PASSWORD):
    fields = {"username": username, "password1": password, "password2": password}
    return (client or Client()).post(url(token), fields)


def reset(token, client=None):
    return (client or Client()).post(url(token), {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})


def test_a_link_makes_one_account_with_its_roles_and_signs_it_in(client, study, researcher):
    token = invitations.invite(study, ["arbiter", "rater"], by=researcher)
    assert sign_up(token, " Борис ", client).status_code == 302
    member = study.members.get(user__username="борис")
    assert (member.is_rater, member.is_arbiter, member.is_researcher) == (True, True, False)
    assert not member.user.is_admin
    assert client.get(reverse("account")).status_code == 200
    assert sign_up(token, "second").status_code == 410
    assert not User.objects.filter(username="second").exists()


def test_a_preview_neither_uses_the_link_up_nor_names_the_study(client, study, researcher):
    token = invitations.invite(study, ["rater"], by=researcher)
    client.head(url(token))
    page = client.get(url(token))
    assert page.status_code == 200
    assert "alpha" not in page.text.lower()
    assert sign_up(token, "boris").status_code == 302


def test_only_a_hash_of_the_token_is_stored(study):
    token = invitations.invite(study, ["rater"], by=None)
    assert token not in str(list(Invitation.objects.values()))


def test_of_two_who_opened_one_link_only_the_first_joins(study):
    invitation = invitations.find(invitations.invite(study, ["rater"], by=None))
    invitations.accept(invitation, User(username="first"))
    with pytest.raises(Conflict):
        invitations.accept(invitation, User(username="second"))
    assert [user.username for user in User.objects.all()] == ["first"]


@pytest.mark.parametrize(
    ("username", "password"),
    [
        ("RESEARCHER", PASSWORD),
        ("new", "short"),
        ("new", "1234567890"),
        ("a\u200bb", PASSWORD),
        (" ", PASSWORD),
    ],
)
def test_a_refused_form_leaves_the_link_working(study, researcher, username, password):
    token = invitations.invite(study, ["rater"], by=researcher)
    assert "errorlist" in sign_up(token, username, password=password).text
    assert invitations.find(token)


def test_expired_and_revoked_links_do_not_work(study, researcher):
    expired = invitations.invite(study, ["rater"], by=researcher)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    revoked = invitations.invite(study, ["rater"], by=researcher)
    invitations.revoke(study, invitations.pending(study).get().pk, by=researcher)
    assert [sign_up(token, "boris").status_code for token in (expired, revoked, "made-up")] == [410] * 3


def test_a_removed_researcher_cannot_come_back_by_their_own_link(study, researcher):
    token = invitations.invite(study, ["researcher"], by=researcher)
    researcher.memberships.update(active=False)
    assert sign_up(token, "again").status_code == 410


def test_a_named_link_takes_over_the_imported_rater_and_a_chosen_username_does_not(study):
    sign_up(invitations.invite(study, ["rater"], by=None), "anna")
    sign_up(invitations.invite(study, ["rater"], name="anna", by=None), "real")
    assert study.members.get(user__username="anna").name == "anna (2)"
    assert study.members.get(user__username="real").ratings.count() == 1
    with pytest.raises(InputError, match="already joined"):
        invitations.invite(study, ["rater"], name="anna", by=None)


def test_a_signed_in_person_joins_with_one_click_and_keeps_their_roles(client, study):
    member = make_member(study, "boris")
    client.force_login(member.user)
    token = invitations.invite(study, ["researcher"], by=None)
    assert "Accept as boris" in client.get(url(token)).text
    client.post(url(token))
    member.refresh_from_db()
    assert (member.is_rater, member.is_researcher, member.saw_models) == (True, True, True)


def test_a_removed_member_comes_back_with_the_new_roles_only(client, study, researcher):
    researcher.memberships.update(active=False)
    client.force_login(researcher)
    client.post(url(invitations.invite(study, ["rater"], by=None)))
    member = researcher.memberships.get()
    assert (member.active, member.is_rater, member.is_researcher) == (True, True, False)


def test_a_researcher_who_tries_a_colleagues_link_does_not_spend_it(client, study, researcher):
    client.force_login(researcher)
    token = invitations.invite(study, ["rater"], name="anna", by=researcher)
    assert client.post(url(token)).status_code == 409
    assert invitations.find(token)


def test_the_first_link_makes_an_administrator_and_a_restart_replaces_it():
    old, new = (invitations.invite_administrator(by=None) for _ in range(2))
    assert sign_up(old, "root").status_code == 410
    sign_up(new, "root")
    assert User.objects.get().is_admin


def test_the_first_administrator_keeps_the_capitals_of_their_name():
    sign_up(invitations.invite_administrator(by=None), "Мария Орлова")
    user = User.objects.get_by_natural_key("мария орлова")
    store_study("own", StudyData(make_spec()), user=user)
    assert (user.name, user.memberships.get().name) == ("Мария Орлова", "Мария Орлова")


def test_a_password_link_ends_old_sessions_and_tokens(client, study, researcher):
    user = make_member(study, "boris").user
    client.force_login(user)
    api_token = issue_token(user, "script")
    assert reset(invitations.invite_to_reset(user, by=researcher)).status_code == 302
    assert User.objects.get(pk=user.pk).check_password(NEW_PASSWORD)
    assert client.get(reverse("account")).status_code == 302
    assert owner_of(api_token) is None


def test_a_researcher_cannot_take_over_an_account_that_opens_more_than_their_own(study, researcher):
    other = make_study(slug="other")
    admin = make_user("admin", is_admin=True)
    for name in ("admin", "both", "formerly"):
        make_member(study, name)
    make_member(other, "both")
    make_member(other, "formerly").user.memberships.filter(study=other).update(active=False)
    make_member(study, "colleague", "researcher")
    make_member(other, "outsider")
    make_user("nobody")
    for user in User.objects.all():
        assert policy.can_reset_password(admin, user)
        with pytest.raises(InputError, match="Only an administrator"):
            invitations.invite_to_reset(user, by=researcher)


def test_a_kept_password_link_dies_when_its_owner_gains_more_access(study, researcher):
    user = make_member(study, "boris").user
    token = invitations.invite_to_reset(user, by=researcher)
    make_member(make_study(slug="other"), "boris")
    assert reset(token).status_code == 410


def test_a_link_made_at_a_shared_machine_has_the_address_that_colleagues_use(rf, settings):
    settings.SHARED_URL, settings.ALLOWED_HOSTS = "http://office-pc:8000", ["*"]
    assert invitations.link(rf.get("/", HTTP_HOST="localhost:8000"), "t") == "http://office-pc:8000/join/t/"
    assert invitations.link(rf.get("/", HTTP_HOST="by.name:8000"), "t") == "http://by.name:8000/join/t/"
