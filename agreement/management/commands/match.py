from argparse import ArgumentParser
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from agreement.leaderboard.fields import field_report
from agreement.leaderboard.fields_section import field_sections
from agreement.rendering.terminal import titled_lines
from agreement.selection import Cut
from annotation import commands
from annotation.commands import stored_study
from annotation.errors import InputError
from annotation.files.arguments import add_read_arguments, read_options, stated_spec
from annotation.files.reading import read_study
from annotation.files.texts import decoded, detect_encoding
from annotation.records import StudyData
from judging.field_match import Rules, validator_of
from judging.field_match_runs import run_field_match, saved_rules
from judging.loading import load_study


class Command(commands.Command):
    help = "Match JSON responses against gold fields. A stored study keeps the verdicts; a folder is only read."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="FOLDER-OR-STUDY")
        parser.add_argument("--schema", type=Path, metavar="FILE", help="for tasks with no schema of their own")
        parser.add_argument("--set", action="append", metavar="FIELD", help="compare as a set; may be repeated")
        parser.add_argument(
            "--recall", action="append", default=[], metavar="FIELD=LABEL", help="print this label's recall"
        )
        parser.add_argument("--split", default="", metavar="NAME", help="report on this split alone")
        parser.add_argument("-o", "--output", type=Path, metavar="FILE.json", help="write every figure")
        parser.add_argument("--language", default="en", choices=dict(settings.LANGUAGES))
        add_read_arguments(parser)

    def handle(
        self, *, source: str, recall: list[str], split: str, output: Path | None, **options: Any
    ) -> None:
        translation.activate(options["language"])
        if output and Path(output).suffix.lower() != ".json":
            raise InputError(_("These figures are written as JSON. Name a file that ends in .json."))
        data, rules = self.read(source, options)
        report = field_report(data, rules, Cut(split=split))
        lines = list(titled_lines(field_sections(report, data.spec, recall)))
        if report.synthetic:
            self.stdout.write(_("The data are synthetic. They say nothing about any real model or person."))
        self.stdout.write("\n".join(lines))
        if output:
            Path(output).write_bytes(msgspec.json.format(msgspec.json.encode(report)))

    def read(self, source: str, options: dict[str, Any]) -> tuple[StudyData, Rules]:
        if Path(source).exists():
            notify = partial(self.stderr.write, style_func=str)
            data = read_study(source, read_options(options), spec=stated_spec(options), notify=notify)
            return data, self.rules(Rules(), options)
        study = stored_study(source, _("There is no folder, file or study “%(name)s”."))
        rules = self.rules(saved_rules(study), options)
        self.stderr.write(
            _("Responses newly matched: %(n)s.") % {"n": run_field_match(study, rules, user=None)}, str
        )
        return load_study(study, texts=True), rules

    def rules(self, saved: Rules, options: dict[str, Any]) -> Rules:
        """What is not stated stays as it was at the last run."""
        schema = saved.schema
        if options["schema"]:
            content = Path(options["schema"]).read_bytes()
            with decoded(str(options["schema"]), lambda: BytesIO(content), detect_encoding(content)) as file:
                schema = file.read().strip()
        validator_of(schema or "{}")
        return Rules(schema=schema, sets=tuple(sorted(set(options["set"] or saved.sets))))
