"""Getting the database ready for use."""

from django.conf import settings
from django.core.management import call_command
from filelock import FileLock


def open_database() -> None:
    """Create or migrate the database. Two commands that start together take turns."""
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(settings.HOME / "migrate.lock"):
        call_command("migrate", run_syncdb=True, verbosity=0, interactive=False, skip_checks=True)
