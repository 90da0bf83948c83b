from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation.backups.archive import summary
from annotation.backups.restoring import restore_backup
from annotation.backups.saving import secret_check
from annotation.commands import Command as BaseCommand


class Command(BaseCommand):
    help = "Load a backup into an empty installation. Either database will do. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        manifest = restore_backup(file)
        self.stdout.write(_("Restored %(contents)s.") % {"contents": summary(manifest)})
        if secret_check() != manifest.secret_check:
            self.stdout.write(
                _("The secret differs. Set BLINDBENCH_SECRET_KEY to the old one, or enter judges’ keys again.")
            )
