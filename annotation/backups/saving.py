"""Writing a backup while people work."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.backups import schema
from annotation.backups.archive import FORMAT, MANIFEST, Manifest, Table, member_name, write_frame

# Few enough that a frame of long contracts stays small.
ROWS_PER_FRAME = 50


def secret_check() -> str:
    return salted_hmac("blindbench.backup", "", algorithm="sha256").hexdigest()


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees one moment, and holds no writer up."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                yield
            return
        # `atomic` would take the write lock.
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.rollback()


def write_table(archive: ZipFile, table: str) -> Table:
    count = 0
    with (
        connection.chunked_cursor() as cursor,
        archive.open(member_name(table), "w", force_zip64=True) as member,
    ):
        cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
        while rows := cursor.fetchmany(ROWS_PER_FRAME):
            write_frame(member, rows)
            count += len(rows)
        return Table([column[0] for column in cursor.description], count)


def save_backup(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    handle, partial = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, snapshot():
                manifest = Manifest(
                    format=FORMAT,
                    created_at=timezone.now(),
                    migrations=sorted(schema.applied_migrations()),
                    tables={table: write_table(archive, table) for table in schema.tables()},
                    secret=None if settings.GIVEN_SECRET else str(settings.SECRET_KEY),
                    secret_check=secret_check(),
                )
                archive.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    return manifest
