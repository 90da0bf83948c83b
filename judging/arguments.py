"""The options that the `judge` and `generate` commands share."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files.texts import decoded, detect_encoding
from judging.connections import clean_url, has_stored_key, parse_parameters, save_connection
from judging.models import Connection
from judging.providers import PROVIDERS, preset_at


def add_run_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--base-url", metavar="URL", help="an OpenAI-compatible endpoint, such as https://api.openai.com/v1")
    add("--api-key-env", metavar="VAR", help="the environment variable that holds the key")
    add("--connection", metavar="NAME", help="a saved connection, in place of --base-url")
    add("--concurrency", type=int, metavar="N", help="calls at a time (default 4)")
    add("--timeout", type=int, metavar="SECONDS", help="for one call (default 180)")
    add("--price", type=float, nargs=2, metavar=("IN", "OUT"), help="of a million input and output tokens")
    add("--family", help="the model's vendor, if its name does not say")
    add("--parameters", metavar="JSON", help="sent with every call, such as '{\"temperature\": 0}'")
    add("--split", default="", help="only this split")
    add("--repeats", type=int, metavar="N", help="calls for each item (default 1)")
    add("--cap", type=float, metavar="AMOUNT", help="pause before a run costs more; each model has its own run")
    add("--trial", action="store_true", help="stop after the trial and the estimate of cost")
    add("--force", action="store_true", help="go on even if the trial gives no answer")
    add("--retry", action="store_true", help="make again the calls that gave no answer")


def parameters_in(options: dict[str, Any]) -> dict[str, Any] | None:
    return parse_parameters(options["parameters"]) if options["parameters"] else None


def repeats_in(options: dict[str, Any]) -> int:
    return 1 if options["repeats"] is None else options["repeats"]


def text_of(path: Path) -> str:
    with decoded(path.name, lambda: path.open("rb"), detect_encoding(path.read_bytes())) as file:
        return file.read()


def connection_for(options: dict[str, Any], model: str, saved: Connection | None = None) -> Connection:
    """The connection that the options name, made or updated. `saved` is the one in use so far."""
    connection, key_env = saved, options["api_key_env"]
    if name := options["connection"]:
        if not (connection := Connection.objects.filter(name=name).first()):
            names = ", ".join(Connection.objects.order_by("name").values_list("name", flat=True)) or "—"
            message = _("There is no connection called “%(name)s”. The connections: %(names)s.")
            raise InputError(message % {"name": name, "names": names})
    elif options["base_url"]:
        url = clean_url(options["base_url"])
        if not (saved and saved.base_url == url):
            known = Connection.objects.filter(base_url=url)
            connection = (known.filter(key_env=key_env) if key_env else known).order_by("pk").first()
        if not connection:
            preset = preset_at(url)
            key_env = key_env or PROVIDERS[preset].key_env
            name = url.partition("://")[2][:90] + (f" ({key_env})" if key_env else "")
            connection = Connection(name=name, preset=preset, base_url=url, currency=PROVIDERS[preset].currency)
    if not connection:
        raise InputError(_("Say where the model is: give --base-url or --connection."))
    if key_env and has_stored_key(connection):
        raise InputError(_("This connection has a stored key. Leave out --api-key-env."))
    given = {"key_env": key_env, "concurrency": options["concurrency"], "timeout": options["timeout"]}
    given["prices"] = options["price"] and connection.prices | {model: options["price"]}
    changes = {name: v for name, v in given.items() if v is not None and v != getattr(connection, name)}
    return save_connection(connection, user=None, **changes) if changes or not connection.pk else connection
