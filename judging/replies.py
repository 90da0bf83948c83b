"""What a provider's reply comes to: a text, a status with no answer, or a reason to wait or stop."""

import json
import math
import re
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, Literal

from django.utils.translation import gettext as _

from annotation.files.cells import storable
from annotation.rubric.answers import Answers
from judging.client import Reply
from judging.models import Run, Status
from judging.network import network_problem

Halt = Run.Halt

# Gemini says "exceeded your current quota" of a minute's limit too, so those words prove nothing.
NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits|balance|funds)|credit balance|billing_(hard_limit|not_active)|PerDay",
    re.IGNORECASE,
)
BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|API[_ ]key[_ ](not valid|invalid|expired)|valid API key", re.I)
FILTER = re.compile(r"content[_ ](filter|policy|management)|moderation|flagged|PROHIBITED_CONTENT", re.I)
# OpenAI answers 429 to a request that no wait would let through.
TOO_LARGE = re.compile("request too large", re.IGNORECASE)
RETRY_DELAY = re.compile(r"(?:retryDelay\W+|(?:retry|try again) in )(\d{1,6}(?:\.\d+)?)s")
# The codes that stand for these, in an error that came inside HTTP 200.
NAMED_CODES = {
    429: re.compile("rate.?limit|RESOURCE_EXHAUSTED", re.IGNORECASE),
    401: re.compile("authentication|unauthorized", re.IGNORECASE),
    400: re.compile("invalid_request|context_length"),
}
FILTERED = ("content_filter", "blacklist", "safety", "recitation", "prohibited_content", "blocklist", "spii")
TRUNCATED = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")
LONGEST_WAIT = 3600


@dataclass(frozen=True)
class Outcome:
    status: str
    problem: str = ""
    # The model's text: all of it at first, then a judge's explanation or a collected response.
    text: str = ""
    answers: Answers = field(default_factory=dict)
    # What to do about a failure: try this call again, hold every call for a while, or pause the run.
    remedy: Literal["", "retry", "wait", "halt"] = ""
    halt: str = ""
    delay: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


def dig(value: Any, *path: str | int) -> Any:
    """The value at this path, or None where the reply has another shape."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and len(value) > step else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def number(value: Any) -> Any:
    return value if type(value) in (int, float) and 0 <= value < 2**31 else None


def read_reply(reply: Reply) -> Outcome:
    if reply.unreachable:
        return Outcome(Status.FAILED, network_problem(reply.body), remedy="wait", halt=Halt.UNREACHABLE)
    if not reply.http_status:
        return Outcome(Status.FAILED, network_problem(reply.body), remedy="retry")
    try:
        body = json.loads(reply.body)
    except (ValueError, RecursionError):
        body = None
    error = dig(body, "error") or dig(body, 0, "error") or dig(body, "choices", 0, "error")
    failed = error or reply.http_status != 200
    outcome = read_error(reply, error or body) if failed else read_choice(dig(body, "choices", 0))
    sent, received, total = (
        number(dig(body, "usage", f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    if sent and total:
        # Gemini counts its thinking, which is billed as output, in the total alone.
        received = max(received or 0, total - sent)
    return replace(
        outcome,
        input_tokens=int(sent) if sent else None,
        output_tokens=None if received is None else int(received),
        cost=number(dig(body, "usage", "cost")),
    )


def read_choice(choice: Any) -> Outcome:
    if not isinstance(choice, dict):
        return Outcome(Status.FAILED, _("The reply is not a chat completion."), remedy="retry")
    finish, content = str(choice.get("finish_reason")).lower(), dig(choice, "message", "content")
    if isinstance(content, list):
        content = "".join(str(dig(part, "text") or "") for part in content if dig(part, "type") == "text")
    text = storable(content) if isinstance(content, str) else ""
    if (refusal := dig(choice, "message", "refusal")) or finish == "refusal":
        return Outcome(Status.REFUSED, storable(str(refusal or text))[:500])
    if finish.startswith(FILTERED):
        return Outcome(Status.FILTERED, _("The provider’s content filter stopped the reply."))
    if finish in TRUNCATED:
        return Outcome(Status.TRUNCATED, _("The reply reached the limit on tokens, which reasoning also uses."))
    if finish == "repetition":
        return Outcome(Status.TRUNCATED, _("The provider stopped a reply that kept repeating itself."))
    if finish in BROKEN_OFF:
        return Outcome(Status.FAILED, _("The provider broke off its reply."), remedy="retry")
    if not text.strip():
        return Outcome(Status.UNREADABLE, _("The reply is empty."))
    return Outcome(Status.OK, text=text)


def read_error(reply: Reply, error: Any) -> Outcome:
    words = dig(error, "message") or dig(error, "detail") or (error if isinstance(error, str) else reply.body)
    code, details = reply.http_status, reply.body[:20_000] if error is None else str(error)[:20_000]
    if code == 200:
        inner = str(dig(error, "code"))
        named = next((code for code, pattern in NAMED_CODES.items() if pattern.search(details)), 502)
        code = int(inner) if re.fullmatch("[45][0-9][0-9]", inner) else named
    problem = storable(f"{code}: {' '.join(str(words)[:2000].split())[:500]}")
    failure = Outcome(Status.FAILED, problem)
    if code == 402 or NO_CREDIT.search(details):
        return replace(failure, remedy="halt", halt=Halt.QUOTA)
    if code in (400, 403, 422, 451) and FILTER.search(details):
        return Outcome(Status.FILTERED, problem)
    if code == 403 and dig(error, "metadata", "error_type") == "refusal":
        return Outcome(Status.REFUSED, problem)
    # A 403 that is no JSON is a firewall's, which may object to this one text.
    if TOO_LARGE.search(details) or (code == 403 and error is None):
        return failure
    if code in (401, 403) or BAD_KEY.search(details):
        return replace(failure, remedy="halt", halt=Halt.KEY)
    if code in (404, 405, 410) or 300 <= code < 400:
        return replace(failure, remedy="halt", halt=Halt.ADDRESS)
    delay = delay_of(reply.retry_after, details)
    if code == 429 or (code in (503, 529) and delay is not None):
        if delay and delay > LONGEST_WAIT:
            return replace(failure, remedy="halt", halt=Halt.QUOTA)
        return replace(failure, remedy="wait", halt=Halt.LIMITED, delay=delay)
    return replace(failure, remedy="retry" if code >= 500 or code in (408, 409) else "")


def delay_of(header: str, details: str) -> float | None:
    """Seconds to wait: Retry-After as a number or a date, or else what the error says."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    if (date := parsedate_tz(header)) and 1970 <= date[0] <= 9999:
        return max(0, mktime_tz(date) - time())
    return float(found[1]) if (found := RETRY_DELAY.search(details)) else None


def prompt_was_cut(prompt: str, tokens: int | None, *, silent_provider: bool) -> bool:
    """Whether the provider's own count shows that it did not read the whole prompt.

    A tokenizer gives a word at least one token. Ollama also leaves a mark: the count of a prompt that
    it cut is the size of its context, or half of it and a few tokens. A short prompt fits any context.
    """
    if not tokens or len(prompt) < 5000:
        return False
    if tokens < 0.8 * max(len(prompt.split()), len(prompt) / 20):
        return True
    at_the_limit = tokens > 2000 and -1 <= tokens - 2 ** round(math.log2(tokens)) <= 3
    return silent_provider and at_the_limit and tokens < len(prompt.encode()) / 5
