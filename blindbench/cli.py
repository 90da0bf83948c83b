"""The console command. `blindbench X` and `python manage.py X` are the same."""

import io
import os
import sys
from importlib.metadata import version

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

APPS = ("annotation", "judging", "agreement", "workbench")


def usage() -> str:
    """Our commands alone. Django's own work too, and `blindbench help --commands` lists them."""
    django.setup()
    lines = [
        f"  {name:<13}{load_command_class(app, name).help.split('. ')[0].rstrip('.')}"
        for name, app in sorted(get_commands().items())
        if app in APPS
    ]
    return "\n".join(["usage: blindbench COMMAND …", "", *lines, "", "`blindbench COMMAND --help` tells more."])


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blindbench.settings")
    for stream in (sys.stdout, sys.stderr):
        # On Windows, redirected output has a code page that cannot spell every name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if arguments[:1] == ["demo"]:
        os.environ["DJANGO_SETTINGS_MODULE"] = "blindbench.demo_settings"
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        print(usage())
    elif arguments in (["version"], ["--version"]):
        print(version("blindbench"))
    else:
        execute_from_command_line(["blindbench", *arguments])
