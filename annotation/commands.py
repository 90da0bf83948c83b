"""What every console command shares."""

from pathlib import Path
from typing import Any

from django import db
from django.core.management.base import BaseCommand, CommandError
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.models import Study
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


def has_database() -> bool:
    """Connecting to SQLite would create one."""
    return db.connection.vendor != "sqlite" or Path(db.connection.settings_dict["NAME"]).exists()


def stored_study(slug: str, problem: str = "") -> Study:
    """Open the database and find the study. `problem` says that there is none called `%(name)s`."""
    from annotation.installation import open_database

    if has_database():
        open_database()
        if study := Study.objects.filter(slug=slug, ready=True).first():
            return study
    raise InputError((problem or _("There is no study “%(name)s”.")) % {"name": slug})
