"""What every console command shares."""

from typing import Any

from django import db
from django.core.management.base import BaseCommand, CommandError

from annotation.errors import InputError
from annotation.outages import describe_outage


class Command(BaseCommand):
    """Bad input exits with status 2 and a message. To use the database, call `open_database`."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (InputError, OSError) as error:
            raise CommandError(str(error), returncode=2) from error
        except db.Error as error:
            if outage := describe_outage(error):
                raise CommandError(f"{outage} ({error})", returncode=2) from error
            raise
