"""An OpenAI-compatible server on loopback that answers as a test tells it to."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERDICT = {"explanation": "Supported by the clause.", "hallucination": "no", "response_quality": 4}


@dataclass
class Raw:
    """A reply with a status or headers of its own. With no status, the connection is dropped."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(content=VERDICT, *, finish="stop", usage=None, **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return {"choices": [choice], "usage": usage}


def error(status, message, headers=None, **details):
    return Raw(status, {"error": {"message": message, **details}}, headers or {})


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    at: float
    answered_at: float | None = None

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


class Provider(ThreadingHTTPServer):
    """`answer(request)` returns a JSON body or a `Raw`. `requests` lists all that arrived."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda request: completion()
        self.requests, self.lock = [], threading.Lock()
        self.in_flight = self.most_in_flight = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed and time out on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.monotonic())
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            reply = server.answer(request)
        finally:
            with server.lock:
                server.in_flight -= 1
        reply = reply if isinstance(reply, Raw) else Raw(200, reply)
        if reply.status is None:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | reply.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        request.answered_at = time.monotonic()

    def log_message(self, *details):
        pass
