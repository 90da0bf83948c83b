"""Getting the database ready for use."""

import sys
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _
from filelock import FileLock

from annotation.backups import schema
from annotation.errors import InputError

KEPT_BACKUPS = 3


def open_database() -> None:
    """Create or migrate the database. Two commands that start together take turns."""
    with migration_lock():
        applied = schema.applied_migrations()
        if not applied <= schema.known_migrations():
            raise InputError(_("This database was used by a newer version. Upgrade Blindbench first."))
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if applied and connection.vendor == "sqlite":
                back_up_before_migrating(len(applied))
            migrate()


def migration_lock() -> FileLock:
    settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(settings.HOME / "migrate.lock", mode=0o600)


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def automatic_backups() -> list[Path]:
    """Oldest first."""
    return sorted((settings.HOME / "backups").glob("before-upgrade-*"))


def back_up_before_migrating(version: int) -> None:
    """One file a version, so that an upgrade that keeps failing does not push the good backup out."""
    from annotation.backups.saving import save_backup

    path = settings.HOME / "backups" / f"before-upgrade-{version:04}.zip"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    save_backup(path)
    print(_("The database is being upgraded. Its backup is %(path)s.") % {"path": path}, file=sys.stderr)
    for old in automatic_backups()[:-KEPT_BACKUPS]:
        old.unlink()
