from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from annotation import invitations
from annotation.commands import Command as BaseCommand
from annotation.errors import InputError
from annotation.installation import open_database
from annotation.models import User


class Command(BaseCommand):
    help = "Print a link that sets a new password. It lets a locked-out administrator back in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--url", default="", help="the server's address (default: BLINDBENCH_URL)")

    def handle(self, *, username: str, url: str, **options: Any) -> None:
        open_database()
        active = User.objects.filter(is_active=True)
        user = active.filter(username=User.normalize_username(username)).first()
        if user is None:
            names = ", ".join(active.filter(is_admin=True).values_list("username", flat=True)) or "-"
            problem = _("There is no active account “%(name)s”. Administrators: %(names)s.")
            raise InputError(problem % {"name": username, "names": names})
        self.stdout.write(invitations.link_at(url, invitations.invite_to_reset(user, by=None)))
