"""The file's layout: a zip of `manifest.json` and, for each table, rows in MessagePack frames."""

import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import msgspec
from django.utils.translation import gettext as _

from annotation.backups.schema import Migration

FORMAT = 1
MANIFEST = "manifest.json"
FRAME_SIZE = struct.Struct(">Q")


class Table(msgspec.Struct):
    columns: list[str]
    rows: int


class Manifest(msgspec.Struct):
    format: int
    created_at: datetime
    migrations: list[Migration]
    tables: dict[str, Table]
    # Absent if it came from the environment. Judges' stored keys are encrypted with it.
    secret: str | None
    secret_check: str


def member_name(table: str) -> str:
    return f"tables/{table}.msgpack"


def portable(value: date) -> str:
    """A time is written as Django keeps it in SQLite, which PostgreSQL reads too."""
    if isinstance(value, datetime):
        return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
    return value.isoformat()


def write_frame(member: IO[bytes], rows: Sequence[Sequence[Any]]) -> None:
    frame = msgspec.msgpack.encode([[portable(v) if isinstance(v, date) else v for v in row] for row in rows])
    member.write(FRAME_SIZE.pack(len(frame)) + frame)


def read_frames(member: IO[bytes]) -> Iterator[list[list[Any]]]:
    while header := member.read(FRAME_SIZE.size):
        yield msgspec.msgpack.decode(member.read(*FRAME_SIZE.unpack(header)))


def is_backup(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return {MANIFEST, member_name("annotation_study")} <= set(archive.namelist())


def summary(manifest: Manifest) -> str:
    counts = {name: manifest.tables[f"annotation_{name}"].rows for name in ("study", "item", "rating", "user")}
    return _("studies: %(study)s, items: %(item)s, ratings: %(rating)s, accounts: %(user)s") % counts
