from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from annotation import commands
from annotation.commands import stored_study
from annotation.errors import InputError
from annotation.families import family_of
from annotation.files.arguments import stated_spec
from annotation.files.options import ReadOptions
from annotation.files.reading import read_tasks
from annotation.installation import open_database
from annotation.models import Study
from annotation.records import ItemRecord, StudyData
from judging import arguments, console
from judging.connections import parameters_of
from judging.generation import Asking, asks_for, check_settings, name_in, open_generation, runs_of, tasks_of
from judging.models import Connection, Run
from judging.providers import merged
from judging.storing import store_study


class Command(commands.Command):
    help = "Collect models’ responses into a study. It needs no server, and the same command resumes it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study", metavar="STUDY", help="created if --tasks is given and there is none")
        add("--model", required=True, action="append", help="as the provider names it; may be repeated")
        add("--name", default="", help="what the study calls the model, if not as the provider does")
        add(
            "--tasks", metavar="FOLDER-OR-FILE", help="a table with a prompt column; else the study's own tasks"
        )
        add("--encoding", default="", help="of the tasks; detected by default")
        add("--rubric", metavar="PRESET-OR-TOML", help="the settings of a new study")
        add("--system", type=Path, metavar="FILE", help="a system prompt")
        arguments.add_run_arguments(parser)

    def handle(self, *, study: str, model: list[str], name: str, **options: Any) -> None:
        if name and len(model) > 1:
            raise InputError(_("A name goes with one model."))
        open_database()
        existing = Study.objects.filter(slug=study, ready=True).first()
        spec = existing.spec if existing else stated_spec(options)
        data = options["tasks"] and read_tasks(
            options["tasks"], ReadOptions(encoding=options["encoding"]), spec=spec
        )
        system_prompt = arguments.text_of(options["system"]).strip() if options["system"] else ""
        parameters = arguments.parameters_in(options)
        connections = [arguments.connection_for(options, each) for each in model]
        if data and not existing:
            store_study(study, StudyData(data.spec))
        found = stored_study(study)
        tasks = list(data.items) if data else tasks_of(found)
        for each, connection in zip(model, connections, strict=True):
            asking = Asking(each, system_prompt, merged(parameters_of(connection), parameters or {}))
            self.collect(found, name_in(found, name or each), tasks, connection, asking, options)

    def collect(
        self,
        study: Study,
        name: str,
        tasks: list[ItemRecord],
        connection: Connection,
        asking: Asking,
        options: dict[str, Any],
    ) -> None:
        def open_run() -> Run:
            scope = {"split": options["split"], "repeats": arguments.repeats_in(options)}
            return open_generation(
                study,
                tasks,
                connection=connection,
                user=None,
                name=name,
                family=options["family"] or "",
                by_command=True,
                **asking._asdict(),
                **scope,
            )

        def fits(run: Run) -> bool:
            family = family_of("", stated=options["family"]) if options["family"] else run.family
            if (run.connection, Asking.of(run), run.family) != (connection, asking, family):
                return False
            # With no file, a run that is under way goes on with the tasks that it has.
            return (run.started and not options["tasks"]) or asks_for(run, tasks)

        check_settings(study, name, asking)
        console.run_to_the_end(runs_of(study, name), open_run, options, self.stdout.write, fits)
