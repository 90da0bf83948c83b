from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from annotation.commands import Command as BaseCommand
from annotation.errors import InputError
from annotation.installation import open_database
from blindbench.server import Server


class Command(BaseCommand):
    help = "Try Blindbench on a synthetic study. It serves on loopback, from a data directory of its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, port: int, **options: Any) -> None:
        if not settings.DEMO:
            raise InputError(_("Start the demo with “blindbench demo”, which keeps it apart from real data."))
        server = Server("127.0.0.1", port)
        open_database()
        self.stdout.write(_("Data directory: %(path)s") % {"path": settings.HOME})
        self.stdout.write(_("The demo is at %(url)s/ (Ctrl+C stops it).") % {"url": server.url})
        self.stdout.flush()
        server.run()
