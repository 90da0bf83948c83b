"""Collecting models' responses to tasks, through the same connections, calls and workers as verdicts."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any, NamedTuple

import msgspec
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from annotation import audit, jobs
from annotation.bulk import as_json, chunks, insert, stream
from annotation.errors import Conflict, InputError
from annotation.families import family_of
from annotation.files.names import Names
from annotation.loading import Shelf
from annotation.models import Item, Study, User
from annotation.models.items import EXERCISES
from annotation.records import ItemRecord
from judging import passages
from judging.connections import check_name, check_parameters, parameters_of
from judging.finishing import follow_ups
from judging.models import Call, Connection, Run
from judging.models.runs import ENDED, UNSTARTED
from judging.planning import check_repeats
from judging.prompts import check_prompt
from judging.providers import merged
from judging.storing.plan import context_digest, digest

MAX_CALLS = 200_000


def tasks_of(study: Study) -> list[ItemRecord]:
    """The study's own tasks, as `read_tasks` gives them. Of several wordings, the first is asked."""
    tasks: dict[str, ItemRecord] = {}
    for item in Shelf(study, texts=True).items():
        if item.task.prompt.strip() and item.purpose not in EXERCISES and item.task.key not in tasks:
            tasks[item.task.key] = ItemRecord(id=item.task.key, task=item.task, model="")
    return list(tasks.values())


def in_split(tasks: Sequence[ItemRecord], split: str) -> list[ItemRecord]:
    return [task for task in tasks if not split or task.task.split == split]


def item_id(task_id: str, repeat: int) -> str:
    return task_id if repeat == 1 else f"{task_id[:290]}#{repeat}"


def unanswered(
    study: Study, name: str, tasks: Sequence[ItemRecord], repeats: int
) -> list[tuple[ItemRecord, int]]:
    """Each task and repeat that the model has no item for, whether that was collected or imported."""
    stored = list(stream(Item.objects.of(study).filter(model=name), "source_id task__key"))
    wanted = {item_id(task.id, repeat): (task, repeat) for task in tasks for repeat in range(1, repeats + 1)}
    if len(wanted) < len(tasks) * repeats:
        raise InputError(_("Repeats get ids that end in #2, #3 and so on, and a task has such an id already."))
    under_other_ids = Counter(key for source_id, key in stored if not wanted.pop(source_id, None))
    missing = []
    for task, repeat in wanted.values():
        if under_other_ids[task.task.key]:
            under_other_ids[task.task.key] -= 1
        else:
            missing.append((task, repeat))
    return missing


def name_in(study: Study, name: str) -> str:
    """As in files, names that differ only in case or spacing are one model's."""
    collecting = study.runs.filter(judge=None, started=True).values_list("name", flat=True)
    return Names([*study.model_names, *collecting])(name)


def runs_of(study: Study, name: str) -> QuerySet[Run]:
    return study.runs.filter(judge=None, name=name)


class Asking(NamedTuple):
    """What shapes a response, but for its task."""

    model: str
    system_prompt: str
    parameters: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> "Asking":
        return cls(run.model, run.system_prompt, run.parameters)


def check_settings(study: Study, name: str, asking: Asking) -> None:
    earlier = runs_of(study, name).filter(started=True, counts__ok__gt=0).last()
    if earlier and Asking.of(earlier) != asking:
        message = _(
            "The responses of %(name)s were collected with another model, system prompt or parameters. "
            "Use the same ones, or give these responses another name."
        )
        raise InputError(message % {"name": name})


def check_ids(study: Study, tasks: Sequence[ItemRecord]) -> None:
    """Two files that both number their tasks from 1 would have different questions compared as one."""
    texts = defaultdict(set)
    stored = study.tasks.filter(batch__published=True).exclude(prompt="")
    for key, prompt, context in stream(stored, "key prompt context__digest"):
        texts[key].add(digest(prompt.strip(), context or context_digest("")))
    for task in (item.task for item in tasks if item.task.key in texts):
        if digest(task.prompt.strip(), context_digest(task.context)) not in texts[task.key]:
            message = _("The study has a task “%(id)s” with another text. Give the new tasks ids of their own.")
            raise InputError(message % {"id": task.key})


def asks_for(run: Run, tasks: Sequence[ItemRecord]) -> bool:
    """Whether the run makes the calls that one opened now for these tasks would."""
    tasks = in_split(tasks, run.split)
    given = {item_id(task.id, n): (task, n) for task in tasks for n in range(1, run.repeats + 1)}
    wanted = {item_id(task.id, n) for task, n in unanswered(run.study, run.name, tasks, run.repeats)}
    for asked in run.calls.filter(Q(status="") | Q(trial=True)).values_list("task", flat=True).iterator():
        if asked["id"] not in given or asked != msgspec.json.decode(
            as_json(call_task(*given[asked["id"]], {}))
        ):
            return False
    return wanted <= {asked["id"] for asked in run.calls.values_list("task", flat=True).iterator()}


def open_generation(
    study: Study,
    tasks: Sequence[ItemRecord],
    *,
    connection: Connection,
    model: str,
    user: User | None,
    name: str = "",
    family: str = "",
    system_prompt: str = "",
    parameters: dict[str, Any] | None = None,
    split: str = "",
    repeats: int = 1,
    by_command: bool = False,
) -> Run:
    """Make the trial call of a run that collects the responses which the study lacks of this model."""
    name, family = name_in(study, name or model), family_of(model, stated=family, families=study.spec.families)
    for text in (model, name, family or name):
        check_name(text)
    check_parameters(parameters or {})
    check_repeats(repeats)
    check_prompt(system_prompt)
    if study.spec.has_pairs:
        raise InputError(_("This study compares pairs. Collect the responses in a study of single responses."))
    if not (tasks := in_split(tasks, split)):
        raise InputError(_("There are no tasks to answer. Give a file of tasks, or check the split."))
    if len(tasks) * repeats > MAX_CALLS:
        raise InputError(_("One run collects up to %(n)s responses.") % {"n": MAX_CALLS})
    parameters = merged(parameters_of(connection), parameters or {})
    check_settings(study, name, Asking(model, system_prompt, parameters))
    check_ids(study, tasks)
    rivals = runs_of(study, name).exclude(state__in=ENDED)
    if rivals.filter(started=True).exists():
        raise Conflict(_("%(name)s has an unfinished run. Resume or cancel that one first.") % {"name": name})
    if study.jobs.filter(follow_ups(runs_of(study, name)), state__in=jobs.OPEN).exists():
        message = _("The last responses of %(name)s are still being saved. Try again in a moment.")
        raise Conflict(message % {"name": name})
    if not (wanted := unanswered(study, name, tasks, repeats)):
        message = _("%(name)s has already answered each of these tasks.")
        raise Conflict(message % {"name": name}, code="nothing_to_do")
    # It counts as canceled until all its calls are written, in case this process dies first.
    run = Run.objects.create(
        state=Run.State.CANCELED,
        study=study,
        connection=connection,
        name=name,
        model=model,
        family=family,
        system_prompt=system_prompt,
        parameters=parameters,
        split=split,
        repeats=repeats,
        user=user,
        language=translation.get_language() or "en",
        by_command=by_command,
        planned=True,
        total=len(wanted),
        mean_size=sum(len(t.task.prompt) + len(t.task.context) for t, _repeat in wanted) / len(wanted),
    )
    Random(secrets.randbits(128)).shuffle(wanted)
    add_calls(run, wanted)
    with transaction.atomic():
        rivals.filter(state__in=UNSTARTED).update(state=Run.State.CANCELED)
        run.calls.filter(pk__in=run.calls.order_by("pk").values("pk")[:1]).update(trial=True)
        run.state = Run.State.TRIAL
        run.save(update_fields=["state"])
        audit.record("run_tried", study=study, user=user, name=name, run=run.pk)
        transaction.on_commit(jobs.wake)
    return run


def call_task(task: ItemRecord, repeat: int, contexts: dict[str, str]) -> dict[str, Any]:
    """`Call.task` is the task's record, with the id and metadata of the item to come."""
    own = {"id": item_id(task.id, repeat), "metadata": task.metadata}
    return msgspec.to_builtins(task.task) | own | {"context": passages.refer(task.task.context, contexts)}


def add_calls(run: Run, wanted: Iterable[tuple[ItemRecord, int]]) -> None:
    for group in chunks(wanted, 500):
        contexts: dict[str, str] = {}
        rows = [(as_json(call_task(task, repeat, contexts)), repeat) for task, repeat in group]
        with transaction.atomic():
            passages.keep(run.study_id, contexts)
            insert(Call, "task repeat", rows, run=run.pk)
