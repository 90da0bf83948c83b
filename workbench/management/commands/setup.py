from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from annotation import invitations
from annotation.accounts.lookups import SessionStore
from annotation.commands import Command as BaseCommand
from annotation.deleting import resume_deletions
from annotation.installation import open_database
from annotation.models import User


class Command(BaseCommand):
    help = "Create or upgrade the database. Prints a link for the first administrator. `serve` does this too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--url", default="", help="the server's address (default: BLINDBENCH_URL)")

    def handle(self, *, url: str, **options: Any) -> None:
        open_database()
        resume_deletions()
        SessionStore.clear_expired()
        self.stdout.write(_("Data directory: %(path)s") % {"path": settings.HOME})
        if not User.objects.filter(is_admin=True, is_active=True).exists():
            self.stdout.write(_("Open this link to create the administrator. It works once:"))
            self.stdout.write(
                f"\n    {invitations.link_at(url, invitations.invite_administrator(by=None))}\n\n"
            )
