"""A call's request, and what its reply says. A stored exchange is enough to read the reply again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.blinding import TEXTS
from annotation.errors import InputError
from annotation.files.cells import storable
from annotation.models import Item
from annotation.rubric.answers import mirror
from annotation.rubric.spec import StudySpec, parse_spec
from judging import passages
from judging.client import Reply
from judging.judges import setup_of
from judging.models import Call, Exchange, Judge, Run, Status
from judging.parsing import without_thinking
from judging.prompts import Message, answer_schema, task_messages
from judging.providers import PROVIDERS
from judging.replies import Outcome, prompt_was_cut, read_reply
from judging.stand_ins import blind_view, read_verdict


@dataclass(frozen=True)
class Request:
    settings: dict[str, Any]
    messages: list[Message]

    @cached_property
    def body(self) -> dict[str, Any]:
        messages = [{"role": role, "content": "".join(parts)} for role, parts in self.messages]
        return self.settings | {"messages": messages}

    @cached_property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.body["messages"])

    def packed(self, long_texts: dict[str, str]) -> dict[str, Any]:
        """The form for `Exchange.request`. The settings are text there, because jsonb reorders keys."""
        messages = [[role, [passages.refer(p, long_texts) for p in parts]] for role, parts in self.messages]
        settings = passages.refer(msgspec.json.encode(self.settings).decode(), long_texts)
        return {"settings": settings, "messages": messages}


def stored_request(run: Run, exchange: Exchange) -> Request:
    packed = exchange.request
    parts = [packed["settings"], *(part for _role, parts in packed["messages"] for part in parts)]
    texts = iter(passages.texts_of(run.study_id, parts))
    settings = msgspec.json.decode(next(texts))
    return Request(settings, [(role, [next(texts) for _part in parts]) for role, parts in packed["messages"]])


def load_texts(run: Run, calls: Sequence[Call]) -> None:
    """Read from the database all that `Dialog` needs of these calls."""
    if run.judge_id:
        items = Item.objects.select_related(*TEXTS).in_bulk({call.item_id for call in calls})
        for call in calls:
            call.item = items[call.item_id]
    else:
        contexts = passages.texts_of(run.study_id, [call.task["context"] for call in calls])
        for call, context in zip(calls, contexts, strict=True):
            call.task = call.task | {"context": context}


class Dialog:
    """How one run asks and reads. Once made, it touches no database, so any thread may use it."""

    def __init__(self, run: Run) -> None:
        self.run, self.study = run, run.study
        self.silent_provider = not PROVIDERS[run.connection.preset].refuses_long_prompts
        self.setup = setup_of(run.judge) if run.judge else None

    @cached_property
    def spec(self) -> StudySpec:
        return parse_spec(self.setup.rubric) if self.setup else self.study.spec

    def request(self, call: Call) -> Request:
        settings: dict[str, Any] = {"model": self.run.model}
        if not (self.setup and call.item):
            messages = task_messages(self.run.system_prompt, call.task["context"], call.task["prompt"])
            return Request(settings | self.run.parameters, messages)
        spec, item = blind_view(self.study, self.spec, call.item, swapped=call.order == "ba")
        schema = {"name": "verdict", "strict": True, "schema": answer_schema(spec, item.checks)}
        if self.setup.schema and "schema" not in self.setup.refused:
            settings["response_format"] = {"type": "json_schema", "json_schema": schema}
        return Request(settings | self.run.parameters, self.setup.messages(spec, item))

    def read(self, call: Call, request: Request, reply: Reply) -> Outcome:
        outcome = read_reply(reply)
        if outcome.status != Status.FAILED and prompt_was_cut(
            request.text, outcome.input_tokens, silent_provider=self.silent_provider
        ):
            problem = _(
                "The provider read %(tokens)s tokens of a prompt of %(size)s characters. Give the model a "
                "larger context."
            ) % {"tokens": outcome.input_tokens, "size": len(request.text)}
            return replace(outcome, status=Status.PROMPT_CUT, problem=problem, text="")
        if outcome.status != Status.OK:
            return outcome
        try:
            return self.with_verdict(call, request, outcome) if self.setup else with_response(request, outcome)
        except InputError as error:
            problem = storable(" ".join(error.problems))[:500]
            return replace(outcome, status=Status.UNREADABLE, problem=problem, text="")

    def with_verdict(self, call: Call, request: Request, outcome: Outcome) -> Outcome:
        checks = call.item.task.checks if call.item else ()
        answers, explanation = read_verdict(outcome.text, request.text, self.spec, checks)
        answers = mirror(self.spec.questions(checks), answers) if call.order == "ba" else answers
        return replace(outcome, answers=answers, text=storable(explanation))

    def read_again(self, call: Call, exchange: Exchange) -> Outcome:
        return self.read(call, stored_request(self.run, exchange), Reply(exchange.http_status, exchange.reply))


def example_prompt(judge: Judge) -> str:
    """What the judge would be asked about the study's first item."""
    study, setup = judge.study, setup_of(judge)
    first = study.batches.filter(published=True).order_by("pk").values("pk")[:5]
    item = (
        Item.objects.filter(batch__in=first, failure="").select_related(*TEXTS).order_by("batch", "pk").first()
    )
    messages = setup.messages(*blind_view(study, parse_spec(setup.rubric), item)) if item else []
    return "\n\n".join("".join(parts) for _role, parts in messages)


def with_response(request: Request, outcome: Outcome) -> Outcome:
    if not (text := without_thinking(outcome.text, request.text)):
        raise InputError(_("The reply is empty."))
    return replace(outcome, text=text)


def last_exchanges(calls: Sequence[Call]) -> dict[int, Exchange]:
    return {row.call_id: row for row in Exchange.objects.filter(call__in=calls).order_by("pk")}


def cost_of(outcome: Outcome, request: Request, reply: Reply, price: Sequence[float] | None) -> float | None:
    """As the provider states it, else by the price. With no count of tokens, four bytes pass for one."""
    answered = reply.http_status == 200 and outcome.status != Status.FAILED
    billed = outcome.input_tokens or answered or reply.timed_out
    if outcome.cost is not None or price is None or not billed:
        return outcome.cost
    sent = outcome.input_tokens or len(request.text.encode()) / 4
    received = len(reply.body.encode()) / 4 if outcome.output_tokens is None else outcome.output_tokens
    return (sent * price[0] + received * price[1]) / 1e6
