"""Plain SQL for the rater's loop.

The ORM takes longer to compile one of these queries than the database takes to answer it, and it sends
constants as parameters, which hides them from a partial index.
"""

from datetime import datetime
from typing import Any

from django.db import connection


def adapted(values: tuple[object, ...]) -> list[Any]:
    return [connection.ops.adapt_datetimefield_value(v) if isinstance(v, datetime) else v for v in values]


def select(query: str, *values: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, adapted(values))
        return cursor.fetchall()


def change(query: str, *values: object) -> int:
    """Run a statement, and say how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(query, adapted(values))
        return cursor.rowcount


def lock(table: str, pk: int) -> None:
    """Lock a row until the transaction ends. A transaction on SQLite already holds the only lock."""
    if connection.features.has_select_for_update:
        select(f"SELECT 1 FROM {table} WHERE id = %s FOR NO KEY UPDATE", pk)
