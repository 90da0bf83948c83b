"""One HTTP request to a provider. It never raises, never retries, and touches no database."""

import re
import time
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from judging.connections import SECRET_HEADER, Secrets

MAX_REPLY_BYTES = 8 * 2**20
# A local server takes any key, such as "none" or "anything". An answer must keep those words.
PLACEHOLDER = re.compile(".{,7}|[A-Za-z][a-z-]{,14}")


@dataclass(frozen=True)
class Reply:
    """What came back. With `http_status` 0 nothing did, and `body` says why."""

    http_status: int
    body: str
    retry_after: str = ""
    # The request never left, so it cost nothing and says nothing about its item.
    unreachable: bool = False
    # The provider may have gone on working, and billed for it.
    timed_out: bool = False


class Client:
    def __init__(self, base_url: str, secrets: Secrets, timeout: float) -> None:
        import openai

        self.timeout = timeout
        hidden = [value for name, value in secrets.headers.items() if SECRET_HEADER.search(name)]
        self.secrets = [secrets.key, *hidden, *(value.split()[-1] for value in hidden)]
        self.sdk = openai.OpenAI(
            base_url=base_url,
            api_key=secrets.key or "none",
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            # A redirect would carry the study's texts and the headers to an address that nobody approved.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        # The SDK adds headers from OPENAI_* variables, whoever is called, and describes this machine.
        unwanted = {name.lower() for name in self.sdk.default_headers} - {
            "accept",
            "content-type",
            "user-agent",
        }
        self.headers: dict[str, Any] = dict.fromkeys(unwanted | {"openai-project"}, openai.omit)
        self.headers["authorization"] = f"Bearer {secrets.key}" if secrets.key else openai.omit
        self.headers |= {name.lower(): value for name, value in secrets.headers.items()}
        self.create = self.sdk.chat.completions.with_streaming_response.create

    def send(self, request: dict[str, Any]) -> Reply:
        import openai

        model, deadline = request["model"], time.monotonic() + self.timeout
        headers = self.headers
        if model.startswith("gpt://") and headers["openai-project"] is openai.omit:
            headers = headers | {"openai-project": model.split("/")[2]}
        try:
            with self.create(model=model, messages=[], extra_body=request, extra_headers=headers) as response:
                body = bytearray()
                # The SDK's timeout is per read, and a provider may send blanks for as long as it thinks.
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(body) > MAX_REPLY_BYTES:
                        return Reply(0, _("The reply is larger than any answer could be."))
                return self.reply(response.http_response, bytes(body))
        except openai.APIStatusError as error:
            return self.reply(error.response, error.response.content[:MAX_REPLY_BYTES])
        except Exception as error:
            cause = error.__cause__ if isinstance(error, openai.APIError) and error.__cause__ else error
            kind = type(cause).__name__
            unreachable = kind in ("ConnectError", "ConnectTimeout", "ProxyError")
            if "Timeout" in kind and not unreachable:
                return Reply(0, _("No reply within %(seconds)s s.") % {"seconds": self.timeout}, timed_out=True)
            return Reply(0, self.scrubbed(f"{kind}: {cause}"), unreachable=unreachable)

    def reply(self, response: Any, body: bytes) -> Reply:
        text = body.decode(errors="replace").replace("\0", "\ufffd")
        text = self.scrubbed(text, keep_words=response.status_code == 200)
        return Reply(response.status_code, text, response.headers.get("retry-after", ""))

    def scrubbed(self, text: str, *, keep_words: bool = False) -> str:
        for secret in self.secrets:
            if len(secret) >= 4 and not (keep_words and PLACEHOLDER.fullmatch(secret)):
                text = text.replace(secret, "[key]").replace(secret.replace("/", "\\/"), "[key]")
        return text
