from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from agreement.management.arguments import add_output_arguments, form_of, is_stored
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.reports import tables_of, texts_of
from agreement.selection import Cut
from agreement.tables import Tables, tabulate
from agreement.writing import Texts, appendix_of, whole_document, write_report
from annotation import commands
from annotation.commands import stored_study
from annotation.errors import InputError
from annotation.files.arguments import add_read_arguments, read_options, stated_spec
from annotation.files.reading import read_study
from annotation.models import Study


def spare_input(source: Path, output: Path) -> None:
    if source.exists() and output.exists():
        among_tables = output.parent.samefile(source) and not output.stem.lower().startswith("report")
        if output.samefile(source) or (among_tables and output.suffix.lower() in (".json", ".xlsx")):
            raise InputError(
                _("%(path)s may be part of the study. Write the report elsewhere.") % {"path": output}
            )


class Command(commands.Command):
    help = "Report on a study folder or a stored study. A folder needs no server, account or set-up."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "source", metavar="FOLDER-OR-STUDY", help="a study folder, a file, or a study's slug"
        )
        add_output_arguments(parser)
        parser.add_argument(
            "--full", action="store_true", help="put raters' names, and disputed items with notes, in the file"
        )
        group = parser.add_argument_group("a part of the study")
        for option in ("--split", "--tag", "--sample", "--only-model"):
            group.add_argument(option, default="", metavar="NAME")
        add_read_arguments(parser)

    def handle(self, *, source: str, output: list[Path], full: bool, language: str, **options: Any) -> None:
        with translation.override(language):
            forms = {path: form_of(path) for path in output}
            if full and not output:
                raise InputError(_("--full is for a file. Name one with -o."))
            for path in output:
                spare_input(Path(source), path)
            tables, texts, study = self.read(source, options)
            cut = Cut(
                model=options["only_model"], **{name: options[name] for name in ("split", "tag", "sample")}
            )
            report = build_report(tables, cut)
            appendix = appendix_of(report, tables, texts) if full else None
            for path, form in forms.items():
                path.write_bytes(write_report(report, tables.spec, form, appendix, study))
            self.stdout.write(summary(whole_document(report, tables.spec, study, full=full)))
            if forms:
                self.stdout.write("\n" + _("Written: %(files)s") % {"files": ", ".join(map(str, forms))})

    def read(self, source: str, options: dict[str, Any]) -> tuple[Tables, Texts, Study | None]:
        if Path(source).exists():
            notify = partial(self.stderr.write, style_func=str)
            if is_stored(source):
                notify(
                    _("This is the folder or file “%(name)s”, not the stored study of that name.")
                    % {"name": source}
                )
            data = read_study(source, read_options(options), spec=stated_spec(options), notify=notify)
            return tabulate(data), lambda keys: data, None
        study = stored_study(source, _("There is no folder, file or study “%(name)s”."))
        return tables_of(study), partial(texts_of, study), study
