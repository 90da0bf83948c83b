"""Taking a run to its end in a terminal, for the `judge` and `generate` commands."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.core.management.base import CommandError
from django.db import InterfaceError, OperationalError
from django.db import connection as database
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from annotation import jobs
from annotation.errors import Conflict, InputError
from judging import runs
from judging.arguments import repeats_in
from judging.caller import Caller
from judging.connections import has_stored_key
from judging.costs import estimate
from judging.finishing import follow_up, follow_ups
from judging.hang_up import hang_up_signals
from judging.models import Run, Status
from judging.models.runs import ENDED
from judging.planning import measure
from judging.wording import address_advice, money, tally

State = Run.State
TRIALS = 3


def unfinished(
    earlier: QuerySet[Run], options: dict[str, Any], say: Callable[[str], None], fits: Callable[[Run], bool]
) -> Run | None:
    """The run that this command goes on with. One that makes other calls than were asked for is canceled."""
    if not (run := earlier.exclude(state__in=ENDED).last()):
        return None
    asked = (options["split"], options.get("sample", ""), repeats_in(options))
    same = asked == (run.split, run.sample.name if run.sample else "", run.repeats)
    if not run.started:
        return run if same and run.state == State.READY and run.failed < run.done and fits(run) else None
    if (same or (asked == ("", "", 1) and not options["repeats"])) and fits(run):
        return run
    if options["trial"]:
        raise InputError(
            _("%(name)s has an unfinished run. Resume or cancel that one first.") % {"name": run.name}
        )
    runs.cancel(run, user=None)
    say(_("An unfinished run with other settings was canceled. Its results are kept."))
    # A command that names no cap does not lift one, as when it resumes.
    if options["cap"] is None:
        options["cap"] = run.cap
    return None


def follow_up_now(earlier: QuerySet[Run]) -> None:
    """There may be no server to store collected responses, or to bring panels up to date."""
    jobs.run_waiting(follow_ups(earlier))


def run_to_the_end(
    earlier: QuerySet[Run],
    open_run: Callable[[], Run],
    options: dict[str, Any],
    say: Callable[[str], None],
    fits: Callable[[Run], bool] = lambda run: True,
) -> None:
    """Resume the unfinished one of the `earlier` runs if it `fits`, or else open a new one."""
    options = dict(options)
    run = unfinished(earlier, options, say, fits)
    follow_up_now(earlier.filter(state__in=ENDED))
    try:
        drive(run or open_run(), options, say)
    except Conflict as conflict:
        if conflict.code != "nothing_to_do":
            raise
        say(str(conflict))
    deal_with_failures(earlier, options, say)


def deal_with_failures(earlier: QuerySet[Run], options: dict[str, Any], say: Callable[[str], None]) -> bool:
    """Retry them if the options ask for it, and say whether there were any."""
    failed = [run for run in earlier.filter(started=True).order_by("pk") if run.failed]
    if failed and not options["retry"]:
        say(_("To make the failed calls again, add --retry."))
    for run in failed if options["retry"] and not options["trial"] else ():
        runs.retry_failures(run, user=None, by_command=True)
        drive(run, options, say)
    return bool(failed)


def drive(run: Run, options: dict[str, Any], say: Callable[[str], None]) -> None:
    """Take the run from whatever state it is in to its end. If it stops short, so does the command."""
    if not run.started:
        try_out(run, options, say)
    if options["trial"]:
        return
    if not run.started:
        runs.start(run, user=None, cap=options["cap"], by_command=True)
    elif run.state in (State.PAUSED, State.RUNNING):
        runs.resume(run, user=None, cap=run.cap if options["cap"] is None else options["cap"], by_command=True)
    make_calls(run)
    say(f"{run.name}: {tally(run)}")
    if run.state != State.DONE:
        reason = f"{run.get_halt_display()} {run.halt_detail}" if run.halt else run.get_state_display()
        raise stopped(run, reason.strip(), status=1)


def stopped(run: Run, *reasons: str, status: int) -> CommandError:
    """What was paid for is put to use at once, since a command has no way to cancel the rest."""
    if run.started and run.halt != Run.Halt.INTERNAL:
        follow_up(run)
        follow_up_now(Run.objects.filter(pk=run.pk))
    advice = _("Run the same command with a higher --cap.")
    advice = advice if run.halt == Run.Halt.CAP else _("Run the same command again to resume.")
    return CommandError("\n".join([*reasons, advice]), returncode=status)


def try_out(run: Run, options: dict[str, Any], say: Callable[[str], None]) -> None:
    """One item may be to blame for a failed trial, so a few are tried."""
    make_calls(run)
    while run.failed == run.done < min(TRIALS, run.total) and not run.halt:
        done = run.done
        runs.try_again(run, user=None, by_command=True)
        make_calls(run)
        if run.done == done:
            break
    if run.halt or (run.failed == run.done and not options["force"]):
        call = runs.shown_calls(run).exclude(status__in=("", Status.OK)).last()
        lines = [_("The trial gave no answer, so the run was not started."), str(run.get_halt_display())]
        lines.append(f"{call.get_status_display()}. {call.problem}" if call else run.halt_detail)
        raise InputError(*filter(None, [*lines, trial_advice(run)]))
    measure(run)
    if expected := estimate(run):
        line = _("Trial done. Calls: %(calls)s. Estimated cost: %(cost)s.")
        say(line % {"calls": run.total, "cost": money(expected.cost, run.currency)})


def trial_advice(run: Run) -> str:
    if run.halt == Run.Halt.KEY and not has_stored_key(run.connection):
        return _("--api-key-env names the environment variable that holds the key.")
    return (
        address_advice(run.connection, run.halt)
        if run.halt
        else _("Mend the cause, or add --force to run all the same.")
    )


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM sets the event. The second ends the program at once.

    A terminal that is closed sets it too, however many hang-ups it sends, unless `nohup` ignores them.
    """
    interrupted = threading.Event()

    def note(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        interrupted.set()

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in hang_up_signals():
        before[number] = signal.signal(number, lambda number, frame: interrupted.set())
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def make_calls(run: Run) -> None:
    from tqdm import tqdm

    caller = Caller(news := threading.Event(), only=run.pk)
    run.refresh_from_db()
    # A log file gets a line now and then, and a terminal a live bar.
    pace = 0.1 if sys.stderr.isatty() else 10
    bar = tqdm(total=run.total, initial=run.done, unit="call", disable=not run.started, mininterval=pace)

    def warn(text: str) -> None:
        # The terminal may have been closed.
        with suppress(OSError):
            bar.write(text, file=sys.stderr)

    with bar, interruption() as interrupted:
        while caller.flying or (run.busy and not interrupted.is_set()):
            news.clear()
            try:
                caller.step(take_more=not interrupted.is_set())
                if not caller.flying:
                    jobs.run_waiting(Q(study=run.study_id, arguments__run=run.pk))
                waited = run.waits_in_a_row
                run.refresh_from_db(fields=["state", "counts", "total", "spent", "waits_in_a_row"])
                if run.waits_in_a_row and not waited:
                    notice = _(
                        "The provider asked for a pause, or cannot be reached. The run goes on by itself."
                    )
                    warn(notice)
            except (InterfaceError, OperationalError) as error:
                warn(_("Waiting for the database: %(error)s") % {"error": error})
                database.close()
                interrupted.wait(2)
            bar.set_postfix_str(_("waiting for calls in flight") if interrupted.is_set() else tally(run), False)
            bar.update(run.done - bar.n)
            if run.busy or caller.flying:
                caller.rest()
    caller.close()
    if interrupted.is_set():
        with suppress(Conflict):
            runs.pause(run, user=None)
        raise stopped(run, status=130)
    run.refresh_from_db()
