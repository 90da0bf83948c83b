import pytest
from django.test import Client

from tests.factories import make_member, make_user


@pytest.fixture
def admin(db, client):
    """A browser in which the administrator is signed in."""
    client.force_login(make_user("admin", is_admin=True))
    return client


@pytest.fixture
def as_member(db):
    """`as_member(study, name, *roles)` is a browser in which a new member is signed in."""

    def sign_in(study, name, *roles):
        client = Client()
        client.member = make_member(study, name, *roles)
        client.force_login(client.member.user)
        return client

    return sign_in
