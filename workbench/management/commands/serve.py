from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.utils.translation import gettext as _

from annotation.commands import Command as BaseCommand
from blindbench.server import Server


class Command(BaseCommand):
    help = "Serve your studies in the browser. The first run prints a link that creates the administrator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="0.0.0.0 lets colleagues in (default: loopback)"
        )
        parser.add_argument("--port", type=int, default=8000, help="(default: 8000)")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        server = Server(host, port)
        call_command("setup", url=server.url, stdout=self.stdout)
        if server.shared and server.url.startswith("http:"):
            self.stdout.write(_("This is plain HTTP: use it only on a network that you trust."))
        if settings.REDIS_URL:
            self.stdout.write(_("REDIS_URL is set, so background work needs “celery -A blindbench worker”."))
        self.stdout.write(_("Blindbench is at %(url)s/ (Ctrl+C stops it).") % {"url": server.url})
        self.stdout.flush()
        server.run()
