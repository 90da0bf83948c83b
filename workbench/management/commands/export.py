from argparse import ArgumentParser
from pathlib import Path
from typing import Any, get_args

from django.utils.translation import gettext as _

from annotation import commands
from annotation.commands import stored_study
from annotation.files.writing import Format
from workbench.exporting import export_folder


class Command(commands.Command):
    help = "Write a study to a folder. It imports to the same report, and has each model’s final labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        parser.add_argument("-o", "--output", required=True, type=Path, metavar="FOLDER", help="new or empty")
        parser.add_argument(
            "--format",
            choices=get_args(Format),
            default="auto",
            help="auto: responses.jsonl, and the rest as CSV",
        )
        parser.add_argument(
            "--pseudonymize", action="store_true", help="call people rater-1, rater-2 and so on"
        )

    def handle(self, *, study: str, output: Path, format: Format, pseudonymize: bool, **arguments: Any) -> None:
        found = stored_study(study)
        exported = export_folder(found, Path(output), format=format, pseudonymize=pseudonymize)
        self.stdout.write("\n".join([_("Wrote %(path)s") % {"path": output}, *exported.lines()]))
