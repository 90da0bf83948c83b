"""The queue of calls: taking them under a lease, and recording how they ended.

All of it happens with the connection's row locked. That lock is what makes the limit on concurrency,
the spending cap and the counts hold across workers.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation import jobs
from judging import passages
from judging.costs import price_earlier_calls, within_cap
from judging.finishing import follow_up
from judging.judges import do_without_refused
from judging.models import Call, Connection, Exchange, Run, Status, Verdict
from judging.replies import Outcome
from judging.verdicts import save_verdicts

State, Halt = Run.State, Run.Halt

# Seconds before the second and the third try of a call that met a server error or a timeout.
RETRY_DELAYS = (1.0, 4.0)
# A run pauses when all of its places were told to wait this many times, and no call got through.
MAX_WAITS = 10
MAX_FAILURES_IN_A_ROW = 50


@dataclass
class Result:
    """A call that came back. It has no exchange if it could not be sent."""

    call: Call
    outcome: Outcome
    exchange: Exchange | None = None
    long_texts: dict[str, str] = field(default_factory=dict)


def live_runs(only: int | None) -> QuerySet[Run]:
    """The runs that have calls to make: a command's one run, or else those of the workers."""
    runs = Run.objects.filter(state__in=(State.TRIAL, State.RUNNING), study__ready=True)
    return runs.filter(pk=only) if only else runs.filter(by_command=False)


def lock(connection_id: int) -> Connection:
    return Connection.objects.select_for_update(no_key=True).get(pk=connection_id)


def places_taken(connection_id: int) -> defaultdict[int, list[int]]:
    """Calls by run. The index on `held_until` holds only these calls, whatever the size of the runs."""
    held, taken = (
        Call.objects.filter(held_until__gt=timezone.now(), held_until__isnull=False),
        defaultdict(list),
    )
    for pk, run, own in held.values_list("pk", "run", "run__connection"):
        if own == connection_id:
            taken[run].append(pk)
    return taken


def at_work(runs: Sequence[Run]) -> bool:
    """Whether their figures may still change. A paused or canceled run still gets the replies in flight."""
    flying = Call.objects.filter(held_until__gt=timezone.now(), held_until__isnull=False)
    return any(run.busy for run in runs) or not {run.pk for run in runs}.isdisjoint(
        flying.values_list("run", flat=True)
    )


def open_calls(run: Run) -> QuerySet[Call]:
    calls = Call.objects.filter(run=run, status="")
    return calls.filter(trial=True) if run.state == State.TRIAL else calls


def claim(
    connection: Connection, runs: Sequence[Run], holder: str, flying: Iterable[int]
) -> dict[Call, int | None]:
    """Fill the connection's free places, sharing them among its runs. Ends the runs that have no call left.

    Each call comes with the limit on its reply's tokens that the spending cap needs, if any.
    """
    now, held = timezone.now(), places_taken(connection.pk)
    taken = Counter({run_id: len(ids) for run_id, ids in held.items()})
    room = connection.concurrency - taken.total() if connection.resume_at <= now else 0
    free = Q(held_until=None) | Q(held_until__lte=now)
    waiting: dict[Run, list[tuple[Call, int | None]]] = {}
    for run in runs:
        run.connection = connection
        ready = list(open_calls(run).filter(free).exclude(pk__in=flying).order_by("pk")[: max(0, room)])
        waiting[run] = within_cap(run, ready, held[run.pk])
        if waiting[run] or held[run.pk]:
            continue
        if ready:
            halt(run, Halt.CAP)
        elif not open_calls(run).exists():
            settle(run)
    claimed: dict[Call, int | None] = {}
    while len(claimed) < room and (hungry := [run for run in waiting if waiting[run]]):
        run = min(hungry, key=lambda run: taken[run.pk])
        taken[run.pk] += 1
        call, limit = waiting[run].pop(0)
        call.run, claimed[call] = run, limit
    if claimed:
        Call.objects.filter(pk__in=[c.pk for c in claimed]).update(holder=holder, held_until=now + jobs.LEASE)
    return claimed


def renew(holder: str, call_ids: Iterable[int]) -> None:
    Call.objects.filter(pk__in=call_ids, holder=holder).update(held_until=timezone.now() + jobs.LEASE)


def settle(run: Run) -> None:
    """Move on a run that has no open call."""
    if run.state == State.TRIAL:
        move(run, State.READY)
    elif run.planned:
        move(run, State.FINISHING if follow_up(run) else State.DONE)


def move(run: Run, state: str, **fields: object) -> None:
    """Change the state, unless someone has changed it since the run was read."""
    if Run.objects.filter(pk=run.pk, state=run.state).update(state=state, **fields):
        run.state = state


def halt(run: Run, reason: str, detail: str = "") -> None:
    if run.state in (State.TRIAL, State.RUNNING):
        move(run, State.PAUSED if run.started else State.READY, halt=reason, halt_detail=detail)


def record(connection: Connection, results: Sequence[Result], holder: str) -> None:
    """Save what came back for one run. A call that another worker finished meanwhile only adds its cost."""
    runs = Run.objects.select_for_update(no_key=True, of=["self"]).select_related("study")
    if not (run := runs.filter(pk=results[0].call.run_id, study__ready=True).first()):
        return
    run.connection = connection
    price_earlier_calls(run)
    calls = Call.objects.defer("task").in_bulk([result.call.pk for result in results])
    passages.keep(run.study_id, {k: text for result in results for k, text in result.long_texts.items()})
    exchanges, verdicts, changes = [], [], defaultdict(list)
    for result in results:
        call, outcome, exchange = calls.get(result.call.pk, result.call), result.outcome, result.exchange
        if exchange:
            charge(run, exchange, outcome)
        # A call whose lease ran out may have been dropped, or put last under another id.
        is_open = call.pk in calls and not call.status
        if is_open and (call.holder == holder or not outcome.remedy):
            advance(connection, run, call, outcome)
            changes[call.status, call.problem, call.errors, call.held_until].append(call.pk)
        # The last exchange of a call is the one that its status came from.
        if exchange and is_open and (call.status or exchange.cost or exchange.input_tokens):
            exchanges.append(exchange)
        if is_open and call.status and run.judge_id and run.started:
            verdicts.append(verdict_of(run, call, outcome))
    for (status, problem, errors, held_until), ids in changes.items():
        fields = {"status": status, "problem": problem, "errors": errors, "held_until": held_until}
        Call.objects.filter(pk__in=ids).update(holder="", **fields)
    Exchange.objects.bulk_create(exchanges)
    run.save(
        update_fields="counts failures_in_a_row waits_in_a_row spent dearest_call input_tokens output_tokens "
        "seconds".split()
    )
    if run.state == State.CANCELED and run.started and not places_taken(connection.pk)[run.pk]:
        follow_up(run)
    if verdicts:
        save_verdicts(verdicts)
        run.study.touch()


def charge(run: Run, exchange: Exchange, outcome: Outcome) -> None:
    run.input_tokens += exchange.input_tokens or 0
    run.output_tokens += exchange.output_tokens or 0
    run.seconds += exchange.latency
    if exchange.cost is not None:
        run.spent, run.dearest_call = (run.spent or 0) + exchange.cost, max(run.dearest_call, exchange.cost)
    elif run.cap is not None and (outcome.status == Status.OK or exchange.output_tokens):
        halt(run, Halt.UNPRICED)


def advance(connection: Connection, run: Run, call: Call, outcome: Outcome) -> None:
    """End the call, or leave it open if the fault was not its own or may pass."""
    now = timezone.now()
    call.problem, call.held_until = outcome.problem, None
    if outcome.remedy == "retry" and call.errors < len(RETRY_DELAYS):
        call.held_until = now + timedelta(seconds=RETRY_DELAYS[call.errors])
        call.errors += 1
        return
    if not run.started and outcome.status == Status.FAILED and do_without_refused(run, outcome.problem):
        return
    # In a trial, someone is waiting to hear that the address is wrong.
    if outcome.remedy == "wait" and (run.started or outcome.halt == Halt.LIMITED):
        places = max(1, min(connection.concurrency, run.total - run.done)) if run.started else 1
        rounds, run.waits_in_a_row = run.waits_in_a_row // places, run.waits_in_a_row + 1
        delay = min(60, 2**rounds) if outcome.delay is None else outcome.delay
        connection.resume_at = max(connection.resume_at, now + timedelta(seconds=delay))
        connection.save(update_fields=["resume_at"])
        if rounds < MAX_WAITS:
            return
    if outcome.halt:
        halt(run, outcome.halt, outcome.problem)
        if run.started:
            return
    call.status = outcome.status
    run.count(call.status)
    run.waits_in_a_row = 0
    run.failures_in_a_row = run.failures_in_a_row + 1 if call.status == Status.FAILED else 0
    if run.failures_in_a_row >= MAX_FAILURES_IN_A_ROW and run.done < run.total:
        halt(run, Halt.FAILURES, outcome.problem)


def verdict_of(run: Run, call: Call, outcome: Outcome) -> Verdict:
    return Verdict(
        judge_id=run.judge_id,
        item_id=call.item_id,
        repeat=call.repeat,
        order=call.order,
        status=outcome.status,
        answers=outcome.answers,
        explanation=outcome.text,
    )
