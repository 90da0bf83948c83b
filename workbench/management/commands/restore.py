from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation.backups.archive import summary
from annotation.backups.restoring import restore_backup
from annotation.backups.saving import secret_check
from annotation.commands import Command as BaseCommand
from judging.models import Run
from judging.runs import pause


class Command(BaseCommand):
    help = "Load a backup into an empty installation. Either database will do. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="written by `backup`")

    def handle(self, *, file: Path, **options: Any) -> None:
        manifest = restore_backup(file)
        self.stdout.write(_("Restored %(contents)s.") % {"contents": summary(manifest)})
        # The original may have made these calls since, and a restore may be only a drill.
        if running := list(Run.objects.filter(state=Run.State.RUNNING)):
            for run in running:
                pause(run, user=None)
            names = ", ".join(f"{run.study.slug}/{run.name}" for run in running)
            self.stdout.write(_("These runs are paused until you resume them: %(names)s.") % {"names": names})
        if secret_check() != manifest.secret_check:
            self.stdout.write(
                _("The secret differs. Set BLINDBENCH_SECRET_KEY to the old one, or enter judges’ keys again.")
            )
