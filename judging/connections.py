"""Connections to providers. A key goes in here, and comes out only to be sent."""

import math
import os
import re
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation import audit
from annotation.bulk import erase
from annotation.errors import Conflict, InputError
from annotation.models import User
from judging import keys
from judging.models import Call, Connection, Exchange, Judge, Run
from judging.providers import PROVIDERS, merged

MAX_CONCURRENCY = 256
MAX_TIMEOUT = 3600
# Stands for a header's value that is not shown. Saving it back keeps the value.
HIDDEN = "********"
SECRET_HEADER = re.compile("auth|key|token|secret|pass|cookie|signature|credential", re.IGNORECASE)
OWN_VARIABLES = ("BLINDBENCH_", "DATABASE_URL", "REDIS_URL")
# Blindbench sets these itself, and reads one whole reply.
OWN_PARAMETERS = ("model", "messages", "stream", "n")


class Secrets(msgspec.Struct):
    key: str = ""
    headers: dict[str, str] = {}


def secrets_of(connection: Connection) -> Secrets | None:
    """None if they were stored under another secret of the installation."""
    text = keys.decrypt(connection.secrets) if connection.secrets else "{}"
    return None if text is None else msgspec.json.decode(text, type=Secrets)


def shown_headers(connection: Connection) -> dict[str, str]:
    headers = (secrets_of(connection) or Secrets()).headers
    return {name: HIDDEN if SECRET_HEADER.search(name) else value for name, value in headers.items()}


def has_stored_key(connection: Connection) -> bool:
    return bool((secrets_of(connection) or Secrets()).key)


def credentials(connection: Connection) -> Secrets:
    """The key and every header to send, as this process finds them."""
    stored = secrets_of(connection)
    if stored is None:
        raise InputError(_("The stored key cannot be read, because the installation’s secret has changed."))
    key = os.environ.get(connection.key_env, "").strip() if connection.key_env else stored.key
    if connection.key_env and not key:
        raise InputError(_("The environment variable %(name)s is not set.") % {"name": connection.key_env})
    check_key(key)
    return Secrets(key, PROVIDERS[connection.preset].headers | stored.headers)


def parameters_of(connection: Connection) -> dict[str, Any]:
    return merged(PROVIDERS[connection.preset].parameters, connection.parameters)


def save_connection(
    connection: Connection,
    *,
    user: User | None,
    key: str | None = None,
    headers: dict[str, str] | None = None,
    **fields: Any,
) -> Connection:
    """Create or change a connection. What is not given stays, and an empty `key` removes the stored one."""
    old, old_url = secrets_of(connection) or Secrets(), connection.base_url
    for name, value in fields.items():
        setattr(connection, name, value)
    connection.base_url = clean_url(connection.base_url or PROVIDERS[connection.preset].base_url)
    shown = shown_headers(connection) if headers is None else headers
    keeps_secret = (key is None and old.key and not connection.key_env) or HIDDEN in shown.values()
    if keeps_secret and urlsplit(old_url)[:2] != urlsplit(connection.base_url)[:2]:
        raise InputError(_("The address has changed. Enter the key and the hidden headers again."))
    if key and connection.key_env:
        raise InputError(_("Give a key or the name of an environment variable, not both."))
    new = Secrets(
        key="" if connection.key_env else old.key if key is None else key.strip(),
        headers={name: old.headers.get(name, "") if v == HIDDEN else v for name, v in shown.items()},
    )
    check(connection, new)
    connection.secrets = keys.encrypt(msgspec.json.encode(new).decode()) if new != Secrets() else ""
    try:
        with transaction.atomic():
            connection.save()
            audit.record("connection_saved", study=None, user=user, name=connection.name)
    except IntegrityError:
        raise InputError(_("Another connection has this name.")) from None
    return connection


@transaction.atomic
def delete_connection(connection: Connection, *, user: User | None) -> None:
    """Trials go with it, or one that was made with a mistyped address would stay for good."""
    judges = Judge.objects.filter(settings__connection=connection.pk)
    if connection.runs.filter(started=True).exists() or judges.exists():
        raise Conflict(_("Judges or runs use this connection, so it stays. You can remove its key."))
    erase_trials(connection.runs.filter(started=False))
    audit.record("connection_deleted", study=None, user=user, name=connection.name)
    connection.delete()


def erase_trials(runs: QuerySet[Run]) -> None:
    erase(Exchange.objects.filter(call__run__in=runs))
    erase(Call.objects.filter(run__in=runs))
    erase(runs)


def clean_url(text: str) -> str:
    url = text.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or len(url) > 500 or " " in url or not url.isprintable():
        raise InputError(_("The base URL must look like https://host/v1."))
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(_("The base URL is shown to people, so it cannot hold a password or a query."))
    return url


def check(connection: Connection, secrets: Secrets) -> None:
    check_name(connection.name)
    check_key(secrets.key)
    check_parameters(connection.parameters)
    # The value is not repeated in the message: it may be a key, pasted in the wrong field.
    variable = connection.key_env
    plausible = variable in os.environ or re.fullmatch("([A-Z_][A-Z0-9_]{0,99})?", variable)
    if not plausible or variable.startswith(OWN_VARIABLES):
        raise InputError(_("Give the name of the variable that holds the key, such as OPENAI_API_KEY."))
    for name, value in secrets.headers.items():
        if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch("[!-~]([ -~]*[!-~])?", value)):
            raise InputError(_("A header is a name and a value, both in Latin letters, digits and signs."))
    if not (1 <= connection.concurrency <= MAX_CONCURRENCY and 1 <= connection.timeout <= MAX_TIMEOUT):
        message = _("Concurrency runs from 1 to %(calls)s, and the timeout from 1 to %(seconds)s seconds.")
        raise InputError(message % {"calls": MAX_CONCURRENCY, "seconds": MAX_TIMEOUT})
    for model, price in connection.prices.items():
        check_name(model)
        if len(price) != 2 or not all(math.isfinite(part) and 0 <= part < 1e9 for part in price):
            raise InputError(_("A model has two prices, for input and for output, and neither is negative."))


def check_key(key: str) -> None:
    if not re.fullmatch("[!-~]*", key):
        raise InputError(_("The key holds a space or a letter that no key has. Copy it again."))


def check_name(name: str) -> None:
    if not (name.strip() and len(name) <= 200 and name.isprintable()):
        raise InputError(_("A name is one line of up to 200 characters."))


def parse_parameters(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(_("The parameters are not a JSON object: %(error)s") % {"error": error}) from None


def check_parameters(parameters: dict[str, Any]) -> None:
    if taken := [name for name in OWN_PARAMETERS if name in parameters]:
        raise InputError(_("Blindbench sets the parameter “%(name)s” itself.") % {"name": taken[0]})
    text = msgspec.json.encode(parameters)
    if len(text) > 20_000 or text.count(b"{") + text.count(b"[") > 200 or rb"\u0000" in text:
        raise InputError(_("The parameters are too long, or hold a NUL character."))
