"""Reading and writing many rows without building a model instance for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import msgspec
from django.db import connection, models

T = TypeVar("T")


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def insert(
    model: type[models.Model], fields: str, rows: Sequence[tuple[Any, ...]], **same: Any
) -> Sequence[int]:
    """Insert rows inside the caller's transaction, and return their ids if the database chose them.

    `fields` names the values of each row, which are as the driver takes them: JSON is text. Every
    other field gets its value from `same`, or its default.
    """
    if not rows:
        return []
    meta, quote = model._meta, connection.ops.quote_name
    by_name = {field.name: field for field in meta.concrete_fields}
    given = [by_name[name] for name in fields.split()]
    rest = [field for field in meta.concrete_fields if field not in given and not field.primary_key]
    tail = tuple(f.get_db_prep_save(same.get(f.name, f.get_default()), connection) for f in rest)
    columns = [quote(str(field.column)) for field in given + rest]
    table = quote(meta.db_table)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(columns))
            cursor.executemany(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", [r + tail for r in rows]
            )
            # The transaction holds the only write lock, so the ids are consecutive.
            cursor.execute("SELECT last_insert_rowid()")
            last = cursor.fetchone()[0]
            return range(last - len(rows) + 1, last + 1)
        ids: list[int] = []
        if meta.pk not in given:
            cursor.execute("SELECT pg_get_serial_sequence(%s, 'id')", [meta.db_table])
            cursor.execute("SELECT nextval(%s) FROM generate_series(1, %s)", [cursor.fetchone()[0], len(rows)])
            ids = [row[0] for row in cursor.fetchall()]
            columns, rows = ["id", *columns], [(pk, *row) for pk, row in zip(ids, rows, strict=True)]
        with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row + tail)
        return ids


def stream(queryset: models.QuerySet[Any], fields: str) -> Iterator[tuple[Any, ...]]:
    """Yield these fields of each row in flat memory, as the driver gives them: JSON is text."""
    names = fields.split()
    compiler = queryset.values_list(*names).query.get_compiler(using=queryset.db)
    for rows in compiler.execute_sql(chunked_fetch=True, chunk_size=200):
        yield from rows


def erase(queryset: models.QuerySet[Any]) -> None:
    """Delete in one statement. Nothing cascades: the caller first erases what refers to these rows."""
    queryset._raw_delete(queryset.db)


def analyze(*tables: type[models.Model]) -> None:
    """Tell PostgreSQL's planner of many new rows now. Until autovacuum does, its plans are bad."""
    if connection.vendor == "postgresql":
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")
