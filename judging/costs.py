"""What a run is likely to cost, and which of its calls fit under its cap."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import log2

from django.db.models import F
from django.db.models.functions import Coalesce, Length

from annotation.models import Item
from annotation.models.items import ItemQuerySet
from judging import passages
from judging.exchanges import stored_request
from judging.models import Call, Exchange, Run, Status
from judging.prompts import SYSTEM, literal
from judging.replies import number

# Where only the provider knows the prices, output is taken to cost four times as much as input.
USUAL_RATES = (1, 4)
# English has about four characters to a token, and Russian two to three.
TOKENS_PER_CHARACTER = 0.5
# Tokens of a reply, thinking included. Nearly all replies are under the first, and none is over the second.
LONG_REPLY, LONGEST_REPLY = 2**13, 2**17


def item_sizes(items: ItemQuerySet) -> dict[int, int]:
    """Characters of study text that a judge is sent with each item."""
    task = Length("task__prompt") + Length("task__reference") + Coalesce(Length("task__context__text"), 0)
    return dict(items.values_list("pk", task + F("length") + F("length_b")))


def request_sizes(run: Run, calls: Sequence[Call]) -> list[int]:
    if run.judge:
        wrapping = len(SYSTEM) + len(literal(run.judge.settings))
        sizes = item_sizes(Item.objects.filter(pk__in={call.item_id or 0 for call in calls}))
        return [wrapping + sizes[call.item_id or 0] for call in calls]
    contexts = passages.texts_of(run.study_id, [call.task["context"] for call in calls])
    own = (len(context) + len(call.task["prompt"]) for call, context in zip(calls, contexts, strict=True))
    return [len(run.system_prompt) + size for size in own]


def reply_limit(run: Run) -> int | None:
    return number(run.parameters.get("max_completion_tokens")) or number(run.parameters.get("max_tokens"))


def token_prices(run: Run) -> tuple[float, float]:
    """Of one input token and one output token: the connection's, else as the run's bills so far imply."""
    if price := run.connection.price_of(run.model):
        return price[0] / 1e6, price[1] / 1e6
    units = USUAL_RATES[0] * run.input_tokens + USUAL_RATES[1] * run.output_tokens
    unit = (run.spent or 0) / units if units else 0
    return USUAL_RATES[0] * unit, USUAL_RATES[1] * unit


def price_earlier_calls(run: Run) -> None:
    """Calls that were made before the model had a price count too, once it has one."""
    if run.spent is None and run.input_tokens and run.connection.price_of(run.model):
        sent, received = token_prices(run)
        run.spent = run.input_tokens * sent + run.output_tokens * received


def within_cap(run: Run, ready: list[Call], flying: Sequence[int]) -> list[tuple[Call, int | None]]:
    """The first `ready` calls that fit under the cap beside those in flight, with limits for their replies.

    Each keeps room for its own text and the longest reply. Where no parameter limits replies and the money
    does not cover the longest, the calls go in waves that share it, and each reply is limited to its share.
    A wave waits for the one before, so no worker has to know what limits another has sent.
    """
    if run.cap is None or run.state == Run.State.TRIAL or not ready:
        return [(call, None) for call in ready]
    (sent, received), limit = token_prices(run), reply_limit(run)
    sizes = request_sizes(run, [*Call.objects.filter(pk__in=flying), *ready])
    # Until one call's cost is known, there is no telling what several would come to.
    prompts = [size * TOKENS_PER_CHARACTER * sent for size in (sizes[:1] if run.spent is None else sizes)]
    left = run.cap * (1 + 1e-9) - (run.spent or 0)

    def fitting(reply: float) -> int:
        costs = (max(run.dearest_call, prompt + reply * received) for prompt in prompts)
        return sum(total <= left for total in accumulate(costs))

    count = fitting(limit or LONGEST_REPLY)
    if limit or not received or count == len(prompts):
        return [(call, None) for call in ready[: max(0, count - len(flying))]]
    # A reply that is cut is paid for and lost, so a share is well above what replies have needed.
    longest = run.dearest_call / received
    # Calls that are being retried have left `done`, and their tokens have not.
    usual = min(run.output_tokens / max(1, run.done), longest or LONG_REPLY)
    count = fitting(max(LONG_REPLY, 2 * longest)) or min(1, fitting(max(1, 2 * usual)))
    if flying or not count:
        return []
    share = min(LONGEST_REPLY, int((left - sum(prompts[:count])) / count / received))
    # Models' own limits are powers of two, and a provider that rejects one share is spared the next.
    share = share if share < LONG_REPLY else 2 ** int(log2(share))
    return [(call, share) for call in ready[:count]]


@dataclass(frozen=True)
class Estimate:
    """For the whole run. What the trial did not show is None."""

    cost: float | None
    tokens: int | None
    seconds: float


def estimate(run: Run) -> Estimate | None:
    """Scale the trial by the number of calls, and its input by how long an average item is."""
    answered = Exchange.objects.filter(call__in=run.calls.filter(trial=True).exclude(status=Status.FAILED))
    if not (trial := answered.select_related("call").filter(http_status=200).last()):
        return None
    size, call = len(stored_request(run, trial).text), trial.call
    if item := call.item:
        task = item.task
        own = len(task.prompt + task.reference + (task.context.text if task.context else ""))
        wrapping = max(0, size - own - item.length - item.length_b)
    else:
        wrapping = len(run.system_prompt)
    longer = (wrapping + run.mean_size) / size
    sent, received = trial.input_tokens or size / 4, trial.output_tokens or 0
    price = run.connection.price_of(run.model)
    rates = price or USUAL_RATES
    sent_cost, received_cost = rates[0] * sent, rates[1] * received
    dearer = (sent_cost * longer + received_cost) / (sent_cost + received_cost or 1)
    # The price may have been entered since the trial.
    paid = (sent_cost + received_cost) / 1e6 if trial.cost is None and price else trial.cost
    return Estimate(
        cost=None if paid is None else paid * dearer * run.total,
        tokens=round((sent * longer + received) * run.total) if trial.input_tokens else None,
        seconds=trial.latency * -(-run.total // run.connection.concurrency),
    )
