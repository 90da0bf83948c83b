import gc
from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation import commands
from annotation.errors import InputError
from annotation.files.arguments import add_read_arguments, read_options, stated_spec
from annotation.installation import open_database
from judging.storing.undoing import last_import
from workbench import importing


class Command(commands.Command):
    help = "Create a study from files, or add to it. All or nothing; a repeat adds nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "paths", nargs="*", metavar="FOLDER-OR-FILE", help="a study folder, a zip, or files"
        )
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--dry-run", action="store_true", help="check and count, but change nothing")
        parser.add_argument("--correct", action="store_true", help="replace imported answers that differ")
        parser.add_argument("--undo", action="store_true", help="remove what the last import added")
        add_read_arguments(parser)

    def handle(self, *, paths: list[str], study: str, dry_run: bool, undo: bool, **arguments: Any) -> None:
        if undo == bool(paths) or (undo and dry_run):
            raise InputError(_("Give the files to import, or else --undo alone."))
        options, spec = replace(read_options(arguments), correct=arguments["correct"]), stated_spec(arguments)
        open_database()
        if undo:
            found = commands.stored_study(study)
            self.stdout.write(importing.undo(found, last_import(found), None))
            return
        # Records hold no cycles, and looking for some among them takes a tenth of a large import.
        gc.set_threshold(100_000)
        imported = importing.import_files(study, paths, options, spec=spec, dry_run=dry_run)
        self.stdout.write("\n".join([imported.summary, *imported.notices]))
