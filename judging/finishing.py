"""What follows a run's last call: collected responses go into the study, and panels catch up."""

from collections.abc import Iterator

import msgspec
from django.db.models import Q, QuerySet

from annotation import jobs
from annotation.bulk import chunks, stream
from annotation.errors import InputError
from annotation.files.responses import answer_length
from annotation.models import Item, Job
from annotation.records import ItemRecord, StudyData, TaskRecord
from judging.exchanges import Dialog, last_exchanges, load_texts
from judging.models import Run, Status
from judging.panels import panels_with, refresh_panel
from judging.storing import store_study


def follow_up(run: Run) -> bool:
    """Queue the job that finishes the run, and say whether it needs one."""
    if run.judge and not panels_with(run.judge):
        return False
    jobs.enqueue(finish_run, study=run.study, user=run.user, run=run.pk)
    return True


def follow_ups(runs: QuerySet[Run]) -> Q:
    """Picks the jobs that plan or finish these runs."""
    return Q(arguments__run__in=list(runs.values_list("pk", flat=True)))


def finish_run(job: Job) -> None:
    run = Run.objects.get(pk=job.arguments["run"])
    finishing = Run.objects.filter(pk=run.pk, state=Run.State.FINISHING)
    try:
        if run.judge:
            for panel in panels_with(run.judge):
                refresh_panel(panel)
        else:
            store_responses(run)
    except Exception as error:
        detail = str(error) if isinstance(error, InputError) else ""
        finishing.update(state=Run.State.PAUSED, halt=Run.Halt.INTERNAL, halt_detail=detail)
        raise
    finishing.update(state=Run.State.DONE)


def collected(run: Run) -> Iterator[ItemRecord]:
    dialog, ended = Dialog(run), run.calls.exclude(status="")
    contexts: dict[str, str] = {}
    for ids in chunks(list(ended.values_list("pk", flat=True)), 200):
        calls = list(ended.filter(pk__in=ids))
        load_texts(run, calls)
        exchanges = last_exchanges(calls)
        for call in calls:
            task = msgspec.convert(call.task, TaskRecord)
            task.context = contexts.setdefault(task.context, task.context)
            item = ItemRecord(
                id=call.task["id"], task=task, model=run.name, family=run.family, metadata=call.task["metadata"]
            )
            if exchange := exchanges.get(call.pk):
                item.cost, item.latency = exchange.cost, exchange.latency
            if exchange and call.status == Status.OK:
                item.response = dialog.read_again(call, exchange).text
                item.length = answer_length(item.response, task.prompt)
            else:
                item.failure = call.status
            yield item


def store_responses(run: Run) -> None:
    """Add the ended calls as items. A failure is an item too, which a later success replaces."""
    answered = set(stream(Item.objects.of(run.study).filter(model=run.name, failure=""), "source_id model"))
    items = sorted((item for item in collected(run) if item.key not in answered), key=lambda item: item.id)
    store_study(run.study.slug, StudyData(run.study.spec, items), user=run.user)
