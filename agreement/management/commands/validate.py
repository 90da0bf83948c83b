import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from agreement.management.arguments import add_output_arguments, form_of
from agreement.rendering.record import record_document
from agreement.rendering.terminal import summary
from agreement.validations import decide, draft_validation, freeze, waiting_like
from agreement.writing import write_record
from annotation import commands
from annotation.commands import stored_study

STATUS = {"adopt": 0, "reject": 1, "inconclusive": 3}


class Command(commands.Command):
    help = "Record a decision on a judge. The exit status is 0 to adopt, 1 to reject and 3 if inconclusive."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="STUDY")
        parser.add_argument("--judge", required=True, metavar="NAME[@VERSION]", help="the newest by default")
        parser.add_argument("--sample", default="", metavar="NAME")
        parser.add_argument("--split", default="", metavar="NAME")
        parser.add_argument(
            "--criterion",
            action="append",
            default=[],
            metavar="KEY",
            help="require only these; may be repeated",
        )
        parser.add_argument(
            "--threshold",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="such as kappa_ratio=0.9; may be repeated",
        )
        parser.add_argument(
            "--freeze", action="store_true", help="only freeze; the same command without it then decides"
        )
        add_output_arguments(parser)

    def handle(self, *, slug: str, output: list[Path], language: str, **options: Any) -> None:
        with translation.override(language):
            forms = {path: form_of(path) for path in output}
            validation = draft_validation(
                stored_study(slug),
                criteria=options["criterion"],
                thresholds=dict(pair.partition("=")[::2] for pair in options["threshold"]),
                **{name: options[name] for name in ("judge", "split", "sample")},
            )
            if options["freeze"]:
                self.stdout.write(_("Validation %(n)s is frozen.") % {"n": freeze(validation, None).number})
                return
            if not options["criterion"] and not options["threshold"]:
                validation = next(iter(waiting_like(validation)), validation)
            outcome = decide(validation, None)
            self.stdout.write(summary(record_document(outcome)))
            for path, form in forms.items():
                path.write_bytes(write_record(outcome, form))
        if status := STATUS[outcome.decision]:
            sys.exit(status)
