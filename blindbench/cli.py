"""The console command. `blindbench X` and `python manage.py X` are the same."""

import io
import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

APPS = ("annotation", "judging", "agreement", "workbench")


def command_names() -> dict[str, str]:
    """Each command, with its app."""
    django.setup()
    return get_commands()


def usage() -> str:
    """Our commands alone. Django's own work too, and `blindbench help --commands` lists them."""
    lines = [
        f"  {name:<13}{load_command_class(app, name).help.split('. ')[0].rstrip('.')}"
        for name, app in sorted(command_names().items())
        if app in APPS
    ]
    return "\n".join(["usage: blindbench COMMAND …", "", *lines, "", "`blindbench COMMAND --help` tells more."])


def main() -> None:
    try:
        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except ImproperlyConfigured as error:
        print(error, file=sys.stderr)
        sys.exit(2)


def run(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blindbench.settings")
    for stream in (sys.stdout, sys.stderr):
        # On Windows, redirected output has a code page that cannot spell every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if arguments[:1] == ["demo"]:
        os.environ["DJANGO_SETTINGS_MODULE"] = "blindbench.demo_settings"
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(usage())
    elif arguments in (["version"], ["--version"]):
        print(version("blindbench"))
    elif arguments[0] != "help" and arguments[0] not in command_names():
        print(f"There is no command “{arguments[0]}”.\n\n{usage()}", file=sys.stderr)
        sys.exit(2)
    else:
        execute_from_command_line(["blindbench", *arguments])
