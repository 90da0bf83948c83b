"""Loading a backup into an empty installation: tables as they were then, rows, and then migrations."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _

from annotation.backups import schema
from annotation.backups.archive import FORMAT, MANIFEST, Manifest, member_name, read_frames
from annotation.errors import InputError
from annotation.installation import migrate, migration_lock
from blindbench.home import store_secret


def restore_backup(path: Path) -> Manifest:
    """The rows go in as one transaction, so a failure leaves the installation empty."""
    try:
        with ZipFile(path) as archive, migration_lock():
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
            check(manifest)
            if archive.testzip():
                raise BadZipFile
            create_tables(set(manifest.migrations))
            if manifest.secret:
                store_secret(settings.HOME, manifest.secret)
            load(archive, manifest)
            migrate()
    except (BadZipFile, KeyError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise InputError(_("%(file)s is not a Blindbench backup, or is damaged.") % {"file": path}) from error
    except (DataError, IntegrityError) as error:
        raise InputError(_("The database refused the backup: %(cause)s") % {"cause": error}) from error
    return manifest


def check(manifest: Manifest) -> None:
    if manifest.format > FORMAT or not set(manifest.migrations) <= schema.known_migrations():
        raise InputError(_("This backup was made by a newer version. Upgrade Blindbench first."))
    if schema.in_use():
        raise InputError(
            _("This installation is not empty. Restore into a new BLINDBENCH_HOME or an empty database.")
        )


def create_tables(migrations: set[schema.Migration]) -> None:
    if schema.tables():
        schema.drop_tables()
    executor = MigrationExecutor(connection)
    executor.migrate(sorted(migrations & set(executor.loader.graph.nodes)))


@transaction.atomic
def load(archive: ZipFile, manifest: Manifest) -> None:
    for table, contents in manifest.tables.items():
        with archive.open(member_name(table)) as member:
            insert(table, contents.columns, read_frames(member))


def insert(table: str, columns: list[str], frames: Iterator[list[list[Any]]]) -> None:
    quote = connection.ops.quote_name
    with connection.cursor() as cursor, connection.wrap_database_errors:
        # The names come from a file, so only those that the database itself lists reach a query.
        described = table in schema.tables() and connection.introspection.get_table_description(cursor, table)
        if not described or sorted(columns) != sorted(column.name for column in described):
            raise InputError(_("The backup’s table %(table)s does not fit this version.") % {"table": table})
        target = f"{quote(table)} ({', '.join(map(quote, columns))})"
        if connection.vendor == "sqlite":
            for rows in frames:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for rows in frames:
                for row in rows:
                    copy.write_row(row)
        for sequence in connection.introspection.get_sequences(cursor, table):
            last = f"SELECT max({quote(sequence['column'])}) FROM {quote(table)}"
            cursor.execute(f"SELECT setval(%s, ({last}))", [quote(sequence["name"])])
        cursor.execute(f"ANALYZE {quote(table)}")
