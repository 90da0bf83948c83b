"""Testing a connection with one short call, which holds no study's text."""

from contextlib import closing

from django.utils.translation import gettext as _

from annotation.errors import InputError
from judging.client import Client
from judging.connections import credentials, parameters_of
from judging.models import Connection, Status
from judging.replies import read_reply
from judging.wording import address_advice

# Seconds. Someone is waiting for the page.
LONGEST_TEST = 30


def probe(connection: Connection, model: str) -> None:
    """Raise InputError with the cause, unless the model replies."""
    client = Client(connection.base_url, credentials(connection), min(connection.timeout, LONGEST_TEST))
    request = {"model": model, "messages": [{"role": "user", "content": "Reply with the word OK."}]}
    with closing(client.sdk):
        outcome = read_reply(client.send(parameters_of(connection) | request))
    if outcome.status == Status.FAILED:
        lines = [_("The test failed."), outcome.problem, address_advice(connection, outcome.halt)]
        raise InputError(*filter(None, lines))
