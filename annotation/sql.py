"""Plain SQL for the rater's loop.

The ORM takes longer to compile one of these queries than the database takes to answer it, and it sends
constants as parameters, which hides them from a partial index.
"""

from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model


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


@cache
def layout(model: type[Model], alias: str, vendor: str) -> tuple[str, list[str], list[tuple[int, Any, Any]]]:
    """A model's columns, its attributes, and the converters that the ORM would apply to them."""
    fields = model._meta.concrete_fields
    columns = [field.get_col(alias) for field in fields]
    converters = [
        (index, convert, column)
        for index, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]
    return ", ".join(f'{alias}."{field.column}"' for field in fields), [f.attname for f in fields], converters


def instances(query: str, *values: object, **models: type[Model]) -> list[list[Any]]:
    """Run `query`, which starts at FROM. Each row has an instance, or None, for each `alias=Model`."""
    layouts = [layout(model, alias, connection.vendor) for alias, model in models.items()]
    rows = []
    for row in select(f"SELECT {', '.join(columns for columns, _, _ in layouts)} {query}", *values):
        cells, found = iter(row), []
        for model, (_, names, converters) in zip(models.values(), layouts, strict=True):
            own = list(islice(cells, len(names)))
            for index, convert, column in converters:
                own[index] = convert(own[index], column, connection)
            found.append(None if own[0] is None else model.from_db(DEFAULT_DB_ALIAS, names, own))
        rows.append(found)
    return rows


def locking(query: str, *values: object) -> list[tuple[Any, ...]]:
    """Select rows, and lock them until the transaction ends. On SQLite it holds the only lock already."""
    return select(query + " FOR NO KEY UPDATE" * connection.features.has_select_for_update, *values)
