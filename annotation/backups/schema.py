"""Our tables and migrations, as they are in the database: the code's models may be newer."""

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

# Other apps hold only sessions and counts of wrong passwords, which a backup is better without.
APPS = ("annotation", "judging", "agreement", "workbench")
Migration = tuple[str, str]


def tables() -> list[str]:
    return [name for name in connection.introspection.table_names() if name.split("_")[0] in APPS]


def applied_migrations() -> set[Migration]:
    return {key for key in MigrationRecorder(connection).applied_migrations() if key[0] in APPS}


def known_migrations() -> set[Migration]:
    on_disk = MigrationLoader(None).disk_migrations
    return {key for name, migration in on_disk.items() for key in (name, *migration.replaces) if key[0] in APPS}


def in_use() -> bool:
    """A server that was started, and never used, holds only its link for the first administrator."""
    return any(has_rows(table) for table in tables() if table != "annotation_invitation")


def has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


def drop_tables() -> None:
    with connection.schema_editor() as editor:
        for table in tables():
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
        MigrationRecorder(connection).migration_qs.filter(app__in=APPS).delete()
