from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from annotation.backups import schema
from annotation.backups.archive import is_backup, summary
from annotation.backups.saving import save_backup
from annotation.commands import Command as BaseCommand
from annotation.commands import has_database
from annotation.errors import InputError


class Command(BaseCommand):
    help = "Save the whole installation to one file. People can keep working meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", type=Path, metavar="FILE", help="such as backup.zip; an older backup is replaced"
        )

    def handle(self, *, file: Path, **options: Any) -> None:
        if file.is_dir() or not file.parent.is_dir():
            raise InputError(_("Name a file in an existing folder, such as backup.zip."))
        if file.exists() and not is_backup(file):
            raise InputError(_("%(file)s exists and is not a backup. Choose another name.") % {"file": file})
        # The database is not migrated first: this is the command to run before an upgrade. And a
        # scheduled job with the wrong BLINDBENCH_HOME must not replace a good backup by an empty one.
        if not (has_database() and schema.in_use()):
            raise InputError(_("There is nothing to back up in %(path)s.") % {"path": settings.HOME})
        self.stdout.write(f"{file}: {summary(save_backup(file))}")
        self.stdout.write(_("The file is not encrypted. Guard it as you do the server."))
        if not settings.GIVEN_SECRET:
            self.stdout.write(_("It holds the secret that opens judges’ stored keys."))
