"""The console command. `blindbench X` and `python manage.py X` are the same."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blindbench.settings")
    execute_from_command_line(["blindbench", *sys.argv[1:]])
