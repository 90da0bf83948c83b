"""LLM judges and their versions. What a used version asks never changes."""

import re
from typing import Any

import msgspec
from django.db import transaction
from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation import audit
from annotation.blinding import BlindItem, blind_spec
from annotation.errors import Conflict, InputError
from annotation.families import family_of
from annotation.files.names import Names
from annotation.models import Study, User
from annotation.rubric.spec import StudySpec, dump_spec
from judging.connections import check_name, check_parameters, erase_trials, parameters_of
from judging.loading import judges_of
from judging.models import Connection, Judge, Run
from judging.models.runs import ENDED, UNSTARTED
from judging.prompts import DEFAULT_TEMPLATE, SYSTEM, Message, check_template, judge_parts
from judging.providers import merged, without_presets

# What a judge can do without, and how providers refuse it.
REFUSALS = {
    "schema": re.compile("response.?format|schema|structured.output|requested parameters", re.IGNORECASE),
    "system": re.compile("system (role|message)|support 'system'|developer instruction|must alternate", re.I),
}


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """`Judge.settings` of an LLM judge: everything that shapes its requests."""

    connection: int
    model: str
    prompt: str = DEFAULT_TEMPLATE
    parameters: dict[str, Any] = {}
    # Ask the provider to hold the reply to the answer schema.
    schema: bool = True
    # Those of `REFUSALS` that a trial met. They are kept apart from what the researcher chose.
    refused: list[str] = []
    # As they stood when this version was made.
    rubric: dict[str, Any] = {}
    connection_parameters: dict[str, Any] = {}

    @property
    def all_parameters(self) -> dict[str, Any]:
        return merged(self.connection_parameters, self.parameters)

    def messages(self, spec: StudySpec, item: BlindItem) -> list[Message]:
        parts = judge_parts(self.prompt, spec, item)
        if "system" in self.refused:
            return [("user", [SYSTEM, "\n\n", *parts])]
        return [("system", [SYSTEM]), ("user", parts)]


def setup_of(judge: Judge) -> Setup:
    if judge.kind != Judge.Kind.LLM:
        raise InputError(_("“%(name)s” is not a judge that Blindbench calls.") % {"name": judge.name})
    return msgspec.convert(judge.settings, Setup)


def latest(study: Study, name: str) -> Judge | None:
    return judges_of(study).filter(name=name).last()


def known_family(judge: Judge) -> str:
    return family_of(judge.name, stated=judge.family, families=judge.study.spec.families)


def definition(judge: Judge) -> dict[str, Any]:
    return defining(judge.settings)


def defining(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that make a version what it is.

    Where the model is reached is not among them, nor are a preset's own parameters, which are about privacy
    and routing. Nor is a panel's tally of its members' agreement, which grows with their verdicts.
    """
    kept = {name: value for name, value in settings.items() if name not in ("agreement", "connection")}
    if "connection_parameters" in kept:
        kept["connection_parameters"] = without_presets(kept["connection_parameters"])
    return kept


def is_used(judge: Judge) -> bool:
    """A trial is no use: it is there to get the judge right."""
    return judge.verdicts.exists() or judge.runs.filter(started=True).exists()


def up_to_date(setup: Setup, study: Study) -> Setup:
    connection = Connection.objects.filter(pk=setup.connection).first()
    if connection is None:
        raise InputError(_("There is no such connection."))
    rubric = dump_spec(replace(blind_spec(study), title="", synthetic=False))
    return replace(setup, rubric=rubric, connection_parameters=parameters_of(connection))


def next_connection(run: Run) -> Connection | None:
    """The connection that the run's judge has been given since, to which the run moves when it goes on."""
    if run.judge and (pk := setup_of(run.judge).connection) != run.connection_id:
        return Connection.objects.get(pk=pk)
    return None


def is_outdated(judge: Judge) -> bool:
    """Whether the rubric, the guidelines or the connection's parameters changed after it was made."""
    return setup_of(judge) != up_to_date(setup_of(judge), judge.study)


def do_without_refused(run: Run, problem: str) -> bool:
    """If a new judge's trial failed on the answer schema or the system role, stop sending that."""
    if not (judge := run.judge) or is_used(judge):
        return False
    setup = setup_of(judge)
    sent = {"schema": setup.schema, "system": True} | dict.fromkeys(setup.refused, False)
    if refused := [part for part, words in REFUSALS.items() if sent[part] and words.search(problem)]:
        judge.settings["refused"] = setup.refused + refused
        judge.save(update_fields=["settings"])
    return bool(refused)


def revised(old: Judge, setup: Setup) -> Setup:
    """What an edit comes to, once the study and the connection have had their say."""
    before, current = setup_of(old), up_to_date(setup, old.study)
    if setup != before and not (is_used(old) and replace(setup, connection=before.connection) == before):
        return replace(current, refused=[])
    if not old.runs.filter(started=True).exclude(state__in=ENDED).exists():
        return current
    # A run that is under way ends with the rubric that it began with.
    return setup if setup == before else replace(current, rubric=before.rubric)


def save_judge(
    study: Study, name: str, *, user: User | None, family: str | None = None, **changes: Any
) -> Judge:
    """Create a judge or change fields of its `Setup`. With no change, this is the version there is.

    An empty `family` is taken from the model's name, and None keeps it while the model stays.
    """
    check_name(name)
    old = latest(study, name)
    before = setup_of(old) if old and old.kind == Judge.Kind.LLM else None
    if before is None and not {"connection", "model"} <= changes.keys():
        raise InputError(_("A new judge needs a connection and a model."))
    setup = replace(before, **changes) if before else Setup(**changes)
    setup = replace(setup, prompt=setup.prompt.replace("\r\n", "\n").strip() or DEFAULT_TEMPLATE)
    setup = revised(old, setup) if old and before else up_to_date(setup, study)
    check_name(setup.model)
    check_template(setup.prompt)
    check_parameters(setup.parameters)
    if family is None and old and before and before.model == setup.model:
        family = old.family
    else:
        stated = family or study.spec.families.get(name, "")
        family = family_of(setup.model, stated=stated, families=study.spec.families)
    return save_version(study, name, Judge.Kind.LLM, family, msgspec.to_builtins(setup), user=user)


@transaction.atomic
def save_version(
    study: Study, name: str, kind: str, family: str, settings: dict[str, Any], *, user: User | None
) -> Judge:
    if family:
        check_name(family)
    # Runs are locked before the study, as by a worker.
    list(Run.objects.select_for_update(no_key=True).filter(study=study, name=name, state__in=UNSTARTED))
    study.touch()
    judge = latest(study, name)
    if judge and judge.kind not in (kind, Judge.Kind.IMPORTED):
        raise InputError(_("A judge of another kind has this name."))
    # A file that held both spellings would be read as one judge's.
    if (taken := Names(judges_of(study).values_list("name", flat=True))(name)) != name:
        raise InputError(
            _("The study has a judge “%(name)s”. Spell it so, or choose another name.") % {"name": taken}
        )
    same = judge and judge.kind == kind and definition(judge) == defining(settings)
    if not (judge and same and judge.settings | settings == judge.settings):
        if judge:
            judge.runs.filter(state__in=UNSTARTED).update(state=Run.State.CANCELED)
        if judge is None or judge.kind != kind or (is_used(judge) and not same):
            judge = Judge(study=study, name=name, version=next_version(study, name), kind=kind)
        judge.settings = settings
    elif judge.family == family:
        return judge
    # The family shapes no request, so correcting it costs no new version.
    judge.family = family
    judge.save()
    audit.record("judge_saved", study=study, user=user, name=name, version=judge.version)
    return judge


def next_version(study: Study, name: str) -> str:
    versions = study.judges.filter(name=name).values_list("version", flat=True)
    return str(max((int(version) for version in versions if version.isdecimal()), default=0) + 1)


@transaction.atomic
def delete_judge(judge: Judge, *, user: User | None) -> None:
    """Remove a version that has nothing to its name but trials."""
    others = [r for r in judge._meta.related_objects if r.related_model is not Run]
    referred = any(r.related_model._base_manager.filter(**{r.field.name: judge}).exists() for r in others)
    panels = judge.study.judges.filter(kind=Judge.Kind.PANEL)
    if referred or is_used(judge) or any(judge.pk in panel.settings["members"] for panel in panels):
        raise Conflict(_("This judge has been used, so it stays."))
    audit.record("judge_deleted", study=judge.study, user=user, name=judge.name, version=judge.version)
    erase_trials(judge.runs.all())
    judge.delete()
    judge.study.touch()
