import pytest

from annotation.models import ApiToken
from annotation.tokens import issue_token, revoke_token
from tests.factories import make_user

pytestmark = pytest.mark.django_db


def test_a_token_works_until_it_is_revoked_and_only_its_hash_is_kept(client):
    secret = issue_token(make_user("lead"), "laptop")
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/schema/", headers=headers).json()["info"]["title"] == "Blindbench API"
    assert secret not in str(ApiToken.objects.values().get())
    revoke_token(ApiToken.objects.get())
    reply = client.get("/api/schema/", headers=headers)
    assert (reply.status_code, reply.json()["code"]) == (401, "authentication_failed")
