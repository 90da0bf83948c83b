"""What a researcher does with a run. Pages, the API and commands all come here."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import translation
from django.utils.translation import gettext as _

from annotation import audit, jobs
from annotation.bulk import chunks, erase
from annotation.errors import Conflict, InputError
from annotation.files.options import Unstated
from annotation.models import Item, Job, User
from judging import calls, planning
from judging.costs import price_earlier_calls
from judging.exchanges import Dialog, last_exchanges, load_texts, stored_request
from judging.finishing import follow_up
from judging.judges import next_connection, setup_of
from judging.models import Call, Exchange, Run, Status
from judging.models.runs import ENDED
from judging.verdicts import save_verdicts

State = Run.State


def shown_calls(run: Run) -> QuerySet[Call]:
    """The calls whose request, reply and status may be shown: a sealed split's may not."""
    sealed = run.study.spec.sealed_splits
    return run.calls.exclude(item__task__split__in=sealed) if sealed and run.judge_id else run.calls.all()


def reword_problems(run: Run, ended: Sequence[Call]) -> None:
    """Put each call's `problem` in the reader's language. It was stored in that of whoever opened the run."""
    if run.language == translation.get_language():
        return
    dialog, exchanges = Dialog(run), last_exchanges([call for call in ended if call.problem])
    for call in ended:
        if (
            call.pk in exchanges
            and (outcome := dialog.read_again(call, exchanges[call.pk])).status == call.status
        ):
            call.problem = outcome.problem


@contextmanager
def changing(run: Run, states: Sequence[str], action: str, user: User | None) -> Iterator[None]:
    """Change a run that is in one of these states, under the lock that workers take."""
    try:
        with transaction.atomic():
            calls.lock(run.connection_id)
            run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
            if run.state not in states:
                message = _("This cannot be done now. The state of the run: %(state)s.")
                raise Conflict(message % {"state": run.get_state_display()}, code="wrong_state")
            yield
            run.save()
            audit.record(action, study=run.study, user=user, name=run.name, run=run.pk)
            transaction.on_commit(jobs.wake)
    except IntegrityError:
        raise Conflict(_("This judge has an unfinished run. Resume or cancel that one first.")) from None


def set_going(run: Run, state: str, *, by_command: bool) -> None:
    run.state, run.by_command, run.halt, run.halt_detail = state, by_command, "", ""
    run.failures_in_a_row = run.waits_in_a_row = 0


def reopen(run: Run, which: QuerySet[Call]) -> None:
    for status in list(run.counts):
        if status and (count := which.filter(status=status).update(status="", problem="", errors=0)):
            run.count(status, -count)


def set_cap(run: Run, cap: float | None) -> None:
    if cap is not None and not (math.isfinite(cap) and cap > 0):
        raise InputError(_("A spending cap is a number above zero."))
    if cap is not None and run.spent is None and not run.connection.price_of(run.model):
        message = _("A cap needs the price of %(model)s. An administrator can add it to the connection.")
        raise Unstated("--price IN OUT", message % {"model": run.model})
    run.cap = cap
    price_earlier_calls(run)


def follow_judge(run: Run) -> None:
    """Move the run to its judge's connection, if that has changed."""
    if not (run.judge and (connection := next_connection(run))):
        return
    if run.spent and connection.currency != run.currency:
        message = _(
            "This run counts its cost in %(old)s, and the judge’s new connection in %(new)s. "
            "Cancel the run and start another: the verdicts so far stay."
        )
        raise Conflict(message % {"old": run.currency, "new": connection.currency})
    run.connection, run.parameters = connection, setup_of(run.judge).all_parameters


def try_again(run: Run, *, user: User | None, by_command: bool = False) -> None:
    """One more trial, on another item. If there is none, the failed one is repeated."""
    with changing(run, [State.READY], "run_tried", user):
        set_going(run, State.TRIAL, by_command=by_command)
        if run.judge_id and (showing := planning.next_trial(run)):
            planning.add_trial(run, showing)
        elif call := run.calls.filter(trial=False).order_by("pk").first():
            run.calls.filter(pk=call.pk).update(trial=True)
        else:
            reopen(run, run.calls.filter(trial=True).exclude(status=Status.OK))


def start(run: Run, *, user: User | None, cap: float | None = None, by_command: bool = False) -> None:
    """Go on from the trial. Its verdicts count from now, so they are not paid for twice."""
    with changing(run, [State.READY], "run_started", user):
        set_cap(run, cap)
        set_going(run, State.RUNNING, by_command=by_command)
        run.started = True
        reopen(run, run.calls.filter(trial=True, status=Status.FAILED))
        if run.judge_id:
            adopt_trials(run)
        if not run.planned and jobs.is_large(run.total):
            jobs.enqueue(planning.plan_job, study=run.study, user=user, run=run.pk)
        elif not run.planned:
            planning.plan(run)
            run.refresh_from_db(fields=["planned", "total"])
    run.study.touch()


def adopt_trials(run: Run) -> None:
    dialog, trials = Dialog(run), list(run.calls.filter(trial=True).exclude(status=""))
    if dialog.spec.meaning != run.study.spec.meaning:
        raise Conflict(str(Run.Halt.RUBRIC.label))
    load_texts(run, trials)
    exchanges = last_exchanges(trials)
    for call in trials:
        # An import may have replaced the item's text since the trial.
        if stored_request(run, exchanges[call.pk]).text != dialog.request(call).text:
            reopen(run, run.calls.filter(pk=call.pk))
        else:
            save_verdicts([calls.verdict_of(run, call, dialog.read_again(call, exchanges[call.pk]))])


def pause(run: Run, *, user: User | None) -> None:
    """Calls that are in flight still come back and are saved."""
    with changing(run, [State.RUNNING], "run_paused", user):
        run.state = State.PAUSED


def resume(run: Run, *, user: User | None, cap: float | None, by_command: bool = False) -> None:
    """Go on under this cap. It also moves a running run between a command and the workers."""
    with changing(run, [State.PAUSED, State.RUNNING], "run_resumed", user):
        follow_judge(run)
        set_cap(run, cap)
        set_going(run, State.RUNNING, by_command=by_command)
        put_refused_last(run)
        if not run.planned and not run.study.jobs.filter(arguments__run=run.pk, state__in=jobs.OPEN).exists():
            jobs.enqueue(planning.plan_job, study=run.study, user=user, run=run.pk)


def put_refused_last(run: Run) -> None:
    """If the provider objects to these very items, they would pause the run again before any other is sent."""
    refused = run.calls.filter(status="", held_until=None, exchanges=None).exclude(problem="")
    rows = list(refused.order_by("pk").values("item_id", "task", "repeat", "order")) if run.planned else []
    if rows:
        erase(refused)
        Call.objects.bulk_create(Call(run=run, **row) for row in rows)


def cancel(run: Run, *, user: User | None) -> None:
    """Make no more calls. The verdicts and responses so far are kept."""
    with changing(run, [state for state in State if state not in ENDED], "run_canceled", user):
        run.state, run.halt, run.halt_detail = State.CANCELED, "", ""
        if run.started:
            end_retries(run)
            follow_up(run)


def end_retries(run: Run) -> None:
    """Calls that waited for a retry are failures again, which can be retried. No new run would make them.

    Only a stored failure tells them from the calls that never ended, such as one that the cap cut short.
    """
    waiting = run.calls.filter(status="").exclude(pk__in=calls.places_taken(run.connection_id)[run.pk])
    if run.judge:
        stored = run.judge.verdicts.filter(**{field: OuterRef(field) for field in ("item", "repeat", "order")})
        retries = {Status.FAILED: waiting.filter(Exists(stored))}
    else:
        items = Item.objects.of(run.study).filter(model=run.name)
        waiting = waiting.annotate(own_id=Cast(KT("task__id"), TextField()))
        retries = {
            status: waiting.filter(own_id__in=items.filter(failure=status).values("source_id"))
            for status in Status
        }
    for status, which in retries.items():
        if ended := which.update(status=status, problem=_("The retry was canceled.")):
            run.count(status, ended)


def retry_failures(run: Run, *, user: User | None, cap: float | None = None, by_command: bool = False) -> None:
    """Make again the calls that gave no answer. Their verdicts stay until the new ones come.

    With no `cap`, the run keeps the one that it has.
    """
    with changing(run, [State.RUNNING, State.PAUSED, *ENDED], "run_retried", user):
        if not (run.started and run.failed):
            raise Conflict(_("This run has no failures to retry."), code="nothing_to_do")
        if run.state == State.CANCELED:
            # A later run may have made the calls that this one left, those of a killed process too.
            flying = calls.places_taken(run.connection_id)[run.pk]
            left = run.calls.filter(status="").exclude(pk__in=flying)
            erase(Exchange.objects.filter(call__in=left))
            erase(left)
            run.total, run.planned = run.calls.count(), True
        follow_judge(run)
        set_cap(run, run.cap if cap is None else cap)
        reopen(run, run.calls.exclude(status=Status.OK))
        set_going(run, State.RUNNING, by_command=by_command)


def reparse(run: Run, *, user: User | None) -> int | None:
    """Read the stored replies again, with no call. Says how many statuses changed, unless a job does it."""
    with changing(run, [State.PAUSED, *ENDED], "run_reparsed", user):
        if not (run.judge_id and run.started):
            raise Conflict(_("This run has no verdicts."), code="nothing_to_do")
    if not jobs.is_large(run.done):
        return read_all_again(run)
    jobs.enqueue(reparse_job, study=run.study, user=user, run=run.pk)
    return None


ACTIONS: dict[str, Callable[..., int | None]] = {
    "try": try_again,
    "start": start,
    "pause": pause,
    "resume": resume,
    "cancel": cancel,
    "retry": retry_failures,
    "reparse": reparse,
}
CAPPED_ACTIONS = ("start", "resume", "retry")


def act(run: Run, action: str, *, user: User | None, cap: float | None) -> int | None:
    """Do one of `ACTIONS`. The cap goes with `CAPPED_ACTIONS`."""
    if action not in ACTIONS:
        raise InputError(_("There is no such action."))
    return ACTIONS[action](run, user=user, **({"cap": cap} if action in CAPPED_ACTIONS else {}))


def reparse_job(job: Job) -> int:
    return read_all_again(Run.objects.get(pk=job.arguments["run"]))


def read_all_again(run: Run) -> int:
    dialog, changed = Dialog(run), 0
    replied = run.calls.exclude(status__in=("", Status.FAILED))
    for ids in chunks(list(replied.values_list("pk", flat=True)), 200):
        group = list(replied.filter(pk__in=ids).select_related("item__task"))
        exchanges = last_exchanges(group)
        outcomes = {call: dialog.read_again(call, exchanges[call.pk]) for call in group}
        with transaction.atomic():
            calls.lock(run.connection_id)
            run.refresh_from_db(fields=["counts"])
            # A call that was retried meanwhile has a newer reply.
            current = last_exchanges(list(replied.filter(pk__in=ids)))
            group = [call for call in group if current.get(call.pk) == exchanges[call.pk]]
            for call in group:
                if (new := outcomes[call]).status != call.status:
                    run.calls.filter(pk=call.pk).update(status=new.status, problem=new.problem)
                    run.count(call.status, -1)
                    run.count(new.status)
                    changed += 1
            run.save(update_fields=["counts"])
            save_verdicts([calls.verdict_of(run, call, outcomes[call]) for call in group])
            run.study.touch()
    follow_up(run)
    return changed
