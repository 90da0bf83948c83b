"""Personal tokens for the REST API. A token may do what its owner may do."""

import secrets
from hashlib import sha256

from django.utils import timezone

from annotation import audit, sql
from annotation.models import ApiToken, User


def hashed(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def issue_token(user: User, name: str) -> str:
    """Return the secret, which cannot be looked up again."""
    secret = f"bb_{secrets.token_urlsafe(32)}"
    user.api_tokens.create(name=name, token_hash=hashed(secret))
    audit.record("token_issued", study=None, user=user, name=name)
    return secret


def revoke_token(token: ApiToken) -> None:
    token.delete()
    audit.record("token_revoked", study=None, user=token.user, name=token.name)


def owner_of(secret: str) -> User | None:
    query = (
        "FROM annotation_apitoken t JOIN annotation_user u ON u.id = t.user_id"
        " WHERE t.token_hash = %s AND u.is_active"
    )
    for token, user in sql.instances(query, hashed(secret), t=ApiToken, u=User):
        # The day, not the time: a write on every call would queue readers behind SQLite's one writer.
        if token.used_on != (today := timezone.localdate()):
            ApiToken.objects.filter(pk=token.pk).update(used_on=today)
        return user
    return None
