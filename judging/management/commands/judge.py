from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation import commands
from annotation.commands import stored_study
from annotation.errors import InputError
from annotation.models import Study
from judging import arguments, console, runs
from judging.judges import latest, save_judge, setup_of
from judging.loading import judges_of
from judging.models import Connection, Judge
from judging.panels import RULES, refresh_panel, save_panel
from judging.picking import REASONS, send
from judging.planning import open_run
from judging.wording import sent_sentence

# With none of these, `--retry` pays for the failed calls and for nothing else.
NEW_WORK = (
    "model",
    "base_url",
    "connection",
    "prompt",
    "parameters",
    "schema",
    "split",
    "sample",
    "repeats",
)


class Command(commands.Command):
    help = (
        "Run a judge to the end. It needs no server, and the same command resumes it. "
        "A saved judge needs only --name."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study", metavar="STUDY")
        add("--name", required=True, help="of the judge")
        add("--model", help="as the provider names it")
        add("--sample", default="", help="only this sample")
        add("--prompt", type=Path, metavar="FILE", help="a template to use in place of the default prompt")
        add("--schema", action=BooleanOptionalAction, help="send the answer schema as response_format")
        arguments.add_run_arguments(parser)
        add = parser.add_argument_group("in place of a run").add_argument
        add("--reparse", action="store_true", help="read the stored replies again, with no call")
        add("--panel", nargs="+", metavar="JUDGE", help="combine these judges into one called NAME")
        add("--rule", choices=RULES, default="majority", help="how a panel combines them")
        add("--send-to-people", nargs="+", choices=REASONS, metavar="REASON", help=", ".join(REASONS))

    def handle(self, *, study: str, name: str, **options: Any) -> None:
        found = stored_study(study)
        if options["panel"]:
            members = [self.saved(found, member).pk for member in options["panel"]]
            save_panel(found, name, members, options["rule"], user=None, wait=True)
        judge = latest(found, name)
        if options["send_to_people"]:
            sent = send(self.saved(found, name), options["send_to_people"], user=None, only=False)
            self.stdout.write(sent_sentence(sent.picked, sent.sent))
        elif options["reparse"]:
            started = self.saved(found, name).runs.filter(started=True)
            changed = sum(map(runs.read_all_again, started))
            console.follow_up_now(started)
            self.stdout.write(_("The replies were read again. Statuses that changed: %(n)s.") % {"n": changed})
        elif judge and judge.kind == Judge.Kind.PANEL:
            if not options["panel"]:
                refresh_panel(judge)
            self.stdout.write(_("The panel’s verdicts are up to date."))
        elif judge and options["retry"] and all(options[option] in (None, "") for option in NEW_WORK):
            self.retry(judge, options)
        else:
            self.run(self.configured(found, name, judge, options), options)

    def saved(self, study: Study, name: str) -> Judge:
        if judge := latest(study, name):
            return judge
        names = ", ".join(dict.fromkeys(judges_of(study).values_list("name", flat=True))) or "—"
        message = _("The study has no judge “%(name)s”. Its judges: %(names)s.")
        raise InputError(message % {"name": name, "names": names})

    def configured(self, study: Study, name: str, old: Judge | None, options: dict[str, Any]) -> Judge:
        before = setup_of(old) if old and old.kind == Judge.Kind.LLM else None
        if not (model := options["model"] or (before and before.model)):
            raise InputError(
                _("“%(name)s” is not a saved judge. Give --base-url and --model.") % {"name": name}
            )
        given = {
            "model": model,
            "prompt": options["prompt"] and arguments.text_of(options["prompt"]),
            "parameters": arguments.parameters_in(options),
            "schema": options["schema"],
        }
        saved = Connection.objects.filter(pk=before.connection).first() if before else None
        given["connection"] = arguments.connection_for(options, model, saved).pk
        changes = {field: value for field, value in given.items() if value is not None}
        judge = save_judge(study, name, user=None, family=options["family"], **changes)
        if old and judge != old:
            message = _("The judge has changed, so this is its version %(version)s. The old verdicts stay.")
            self.stdout.write(message % {"version": judge.version})
        return judge

    def retry(self, judge: Judge, options: dict[str, Any]) -> None:
        setup = setup_of(judge)
        arguments.connection_for(options, setup.model, Connection.objects.filter(pk=setup.connection).first())
        if not console.deal_with_failures(judge.runs.all(), options, self.stdout.write):
            self.stdout.write(_("This judge has no failed calls."))

    def run(self, judge: Judge, options: dict[str, Any]) -> None:
        scope = {
            "split": options["split"],
            "sample": options["sample"],
            "repeats": arguments.repeats_in(options),
        }
        console.run_to_the_end(
            judge.runs.all(),
            lambda: open_run(judge, user=None, by_command=True, **scope),
            options,
            self.stdout.write,
        )
