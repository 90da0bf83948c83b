"""Django's SQLite backend, with writers that take turns.

SQLite has no queue for its one write lock: a writer that finds it taken sleeps for up to 100 ms,
and then may lose again. Here the threads of a process queue for it, and the first in line looks
every millisecond whether another process has let go.
"""

import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
turn = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.has_turn = False
        self.execute_wrappers.append(self.in_turn)

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        path = Path(conn_params["database"])
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its journal files the mode of this one.
            path.touch(mode=0o600)
        return super().get_new_connection(conn_params)

    def in_turn(self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
        try:
            if many or self.connection.in_transaction or not sql.startswith(WRITES):
                return execute(sql, params, many, context)
            return self.start_writing(lambda: execute(sql, params, many, context))
        finally:
            self.pass_turn()

    def start_writing(self, execute: Callable[[], Any]) -> Any:
        patience = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + patience
        self.has_turn = turn.acquire(timeout=patience)
        self.connection.execute("PRAGMA busy_timeout=1")
        try:
            while True:
                try:
                    return execute()
                except OperationalError as error:
                    busy = getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                    if not busy or time.monotonic() > deadline:
                        raise
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={int(patience * 1000)}")

    def pass_turn(self, *, closing: bool = False) -> None:
        if self.has_turn and (closing or not self.connection.in_transaction):
            self.has_turn = False
            turn.release()

    def commit(self) -> None:
        try:
            super().commit()
        finally:
            self.pass_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self.pass_turn()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self.pass_turn(closing=True)
