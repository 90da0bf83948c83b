import pytest
from django.test import Client

from annotation.tokens import issue_token
from tests.factories import make_user


@pytest.fixture
def token(db):
    return issue_token(make_user("admin", is_admin=True), "tests")


@pytest.fixture
def api(token):
    """A program with the administrator's token. `api.send(path, body)` posts JSON."""
    client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
    client.send = lambda path, body=None, method="post": getattr(client, method)(
        path, body or {}, content_type="application/json"
    )
    return client
