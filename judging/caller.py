"""Making calls. One thread talks to the database, and each call in flight has a thread that only waits."""

import logging
import threading
import time
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from django.db import InterfaceError, OperationalError, transaction
from django.utils import translation
from django.utils.translation import gettext as _

from annotation import jobs
from annotation.errors import InputError
from annotation.models.studies import new_token
from judging import calls
from judging.calls import Halt, Result
from judging.client import Client, Reply
from judging.connections import credentials
from judging.costs import LONG_REPLY
from judging.exchanges import Dialog, Request, cost_of, load_texts
from judging.models import Call, Connection, Exchange, Run, Status
from judging.providers import PROVIDERS
from judging.replies import Outcome, read_reply

# Seconds between steps. The least lets replies gather, so that one transaction saves several.
LEAST_REST, MOST_REST = 0.01, 0.25
LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")

logger = logging.getLogger(__name__)


class Caller:
    """Call `step` and `rest` in turn until `step` says that nothing is left. `only` names a command's run."""

    def __init__(self, news: threading.Event, *, only: int | None = None) -> None:
        self.news, self.only, self.holder = news, only, new_token()
        # Call -> its result, once it has come back. It stays here until it is saved.
        self.flying: dict[Call, Result | None] = {}
        self.renewed_at = time.monotonic()
        self.clients: dict[tuple[object, ...], Client] = {}
        self.making_client = threading.Lock()
        # (run, parameter, tokens): limits on a reply that a provider rejected, though it took the call.
        self.rejected_limits: set[tuple[int, str, int]] = set()

    def step(self, *, take_more: bool = True) -> bool:
        """Save what came back and send what there is room for. After a database error, call it again."""
        live = calls.live_runs(self.only).values_list("connection", flat=True) if take_more else []
        connection_ids = {*live, *(call.run.connection_id for call in self.flying)}
        renewing = time.monotonic() - self.renewed_at > jobs.LEASE.total_seconds() / 5
        for connection_id in sorted(connection_ids):
            mine = {call: r for call, r in self.flying.items() if call.run.connection_id == connection_id}
            results = [result for result in mine.values() if result]
            try:
                self.serve(connection_id, list(mine), results, renewing=renewing, take_more=take_more)
            except (InterfaceError, OperationalError):
                raise
            except Exception:
                # Trying again would pay for the same calls again and again.
                logger.exception("The calls of connection %s could not be saved", connection_id)
                for run in calls.live_runs(self.only).filter(connection=connection_id):
                    calls.halt(run, Halt.INTERNAL)
                self.forget(results)
        if renewing:
            self.renewed_at = time.monotonic()
        return bool(connection_ids)

    def rest(self) -> None:
        time.sleep(LEAST_REST)
        self.news.wait(MOST_REST)

    def close(self) -> None:
        for client in self.clients.values():
            client.sdk.close()

    def serve(
        self, connection_id: int, mine: list[Call], results: list[Result], *, renewing: bool, take_more: bool
    ) -> None:
        ids, by_run = [call.pk for call in mine], defaultdict(list)
        for result in results:
            by_run[result.call.run_id].append(result)
        with transaction.atomic():
            connection = calls.lock(connection_id)
            if renewing:
                calls.renew(self.holder, ids)
            for run_id in sorted(by_run):
                calls.record(connection, by_run[run_id], self.holder)
            runs = calls.live_runs(self.only).filter(connection=connection).select_related("study", "judge")
            claimed = calls.claim(connection, list(runs), self.holder, ids) if take_more else {}
        self.forget(results)
        for run, group in groupby(sorted(claimed, key=lambda call: call.run_id), key=lambda call: call.run):
            self.launch(Dialog(run), {call: claimed[call] for call in group})

    def forget(self, results: list[Result]) -> None:
        for result in results:
            self.flying.pop(result.call, None)

    def launch(self, dialog: Dialog, limits: dict[Call, int | None]) -> None:
        load_texts(dialog.run, list(limits))
        for call, limit in limits.items():
            self.flying[call] = None
            threading.Thread(target=self.fly, args=(dialog, call, limit), daemon=True).start()

    def fly(self, dialog: Dialog, call: Call, limit: int | None) -> None:
        with translation.override(dialog.run.language):
            try:
                result = self.exchange(dialog, call, limit)
            except InputError as error:
                result = Result(call, Outcome(Status.FAILED, str(error), remedy="halt", halt=Halt.KEY))
            except Exception:
                logger.exception("Call %s failed", call.pk)
                result = Result(
                    call, Outcome(Status.FAILED, _("The work failed. The server’s log has the cause."))
                )
        self.flying[call] = result
        self.news.set()

    def exchange(self, dialog: Dialog, call: Call, limit: int | None) -> Result:
        if dialog.spec.meaning != dialog.study.spec.meaning:
            return Result(call, Outcome(Status.FAILED, remedy="halt", halt=Halt.RUBRIC))
        connection = dialog.run.connection
        client, plain = self.client_for(connection), dialog.request(call)
        start = time.monotonic()
        request, reply = self.send(client, dialog.run, plain, limit)
        latency = time.monotonic() - start
        result = Result(call, outcome := dialog.read(call, request, reply))
        reached = limit and request != plain and (outcome.output_tokens or LONG_REPLY) >= 0.9 * limit
        if reached and outcome.status == Status.TRUNCATED:
            # The cap is to blame and not the model, so the call stays open.
            problem = _("A reply needed more than the %(n)s tokens that the cap left for it.") % {"n": limit}
            result.outcome = replace(outcome, problem=problem, remedy="halt", halt=Halt.CAP)
        result.exchange = Exchange(
            call_id=call.pk,
            request=request.packed(result.long_texts),
            http_status=reply.http_status,
            reply=reply.body,
            input_tokens=result.outcome.input_tokens,
            output_tokens=result.outcome.output_tokens,
            cost=cost_of(result.outcome, request, reply, connection.price_of(dialog.run.model)),
            latency=latency,
        )
        return result

    def send(self, client: Client, run: Run, plain: Request, limit: int | None) -> tuple[Request, Reply]:
        """Send the request with the cap's limit on its reply, under either name, or else with none.

        A rejection costs nothing, and mostly means that the model cannot write so much anyway.
        """
        names = dict.fromkeys([PROVIDERS[run.connection.preset].limit_parameter, *LIMIT_PARAMETERS])
        options = [(run.pk, name, limit) for name in names if limit]
        rejected: set[tuple[int, str, int]] = set()
        for option in [*(option for option in options if option not in self.rejected_limits), None]:
            request = replace(plain, settings=plain.settings | {option[1]: limit}) if option else plain
            reply = client.send(request.body)
            if not options or (outcome := read_reply(reply)).remedy in ("retry", "wait"):
                break
            if outcome.status != Status.FAILED:
                self.rejected_limits |= rejected
                break
            if option:
                rejected.add(option)
        return request, reply

    def client_for(self, connection: Connection) -> Client:
        key = (
            connection.base_url,
            connection.preset,
            connection.key_env,
            connection.secrets,
            connection.timeout,
        )
        with self.making_client:
            if key not in self.clients:
                self.clients[key] = Client(connection.base_url, credentials(connection), connection.timeout)
            return self.clients[key]
