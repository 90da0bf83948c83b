"""The built-in web server, which `serve` and `demo` share."""

import signal
import socket
import sys
from ipaddress import ip_address

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils import translation
from django.utils.translation import gettext as _
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from annotation.errors import InputError
from blindbench import worker
from blindbench.error_pages import size_advice
from judging.hang_up import hang_up_signals

THREADS = 16


class Refusal(ErrorTask):
    """Waitress refuses a large body by its stated length, before Django can know who reads the answer."""

    def execute(self) -> None:
        if self.request.error.code == 413:
            self.request.error.body = "\n\n".join(
                translation.override(language)(size_advice)(settings.MAX_UPLOAD_BYTES)
                for language, _name in settings.LANGUAGES
            )
        super().execute()


class Channel(HTTPChannel):
    """Waitress's main loop spins while a thread sends a reply, and so keeps the GIL from that thread."""

    error_task_class = Refusal
    sending = False

    def send(self, data: bytes, do_close: bool = True) -> int:
        self.sending = True
        try:
            return super().send(data, do_close)
        finally:
            self.sending = False

    def writable(self) -> bool:
        return not self.sending and super().writable()


def leave(number: int, frame: object) -> None:
    """Only once: a terminal that closes may hang up twice, and paid calls are still in flight."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit()


class Server:
    """Takes its port at once, so that a busy port is reported before any slow work."""

    def __init__(self, host: str, port: int) -> None:
        try:
            self.socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except (OSError, OverflowError) as error:
            problem = _("Cannot listen on %(host)s, port %(port)s: %(cause)s. Try another --port.")
            raise InputError(problem % {"host": host, "port": port, "cause": error}) from error
        address, port = self.socket.getsockname()[:2]
        self.shared = not ip_address(address).is_loopback
        name = socket.gethostname().lower() if ip_address(address).is_unspecified else host
        name = f"[{name}]" if ":" in name else name
        self.url = settings.PUBLIC_URL or f"http://{name}:{port}"
        if not settings.PUBLIC_URL:
            # Colleagues reach a shared machine by any of its names and addresses.
            settings.ALLOWED_HOSTS = ["*"] if self.shared else [name, *settings.LOOPBACK_HOSTS]
            settings.SHARED_URL = self.url if self.shared else ""

    def run(self) -> None:
        """Serve until Ctrl+C, SIGTERM or the closing of the terminal."""
        server = create_server(
            get_wsgi_application(),
            sockets=[self.socket],
            threads=THREADS,
            connection_limit=500,
            max_request_body_size=settings.MAX_UPLOAD_BYTES,
            clear_untrusted_proxy_headers=not settings.BEHIND_PROXY,
            ident="Blindbench",
        )
        server.channel_class = Channel
        # Each query gives the GIL up. By default a writer then waits 5 ms for it, with the write lock held.
        sys.setswitchinterval(0.0005)
        get_resolver().check()
        worker.start_embedded()
        for number in (signal.SIGTERM, *hang_up_signals()):
            signal.signal(number, leave)
        server.run()
        worker.stop()
