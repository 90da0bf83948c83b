"""The data directory. It is made on first use, so a report from a folder leaves nothing behind."""

import os
import secrets
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def home_path() -> Path:
    given = os.environ.get("BLINDBENCH_HOME")
    return Path(given or user_data_path("blindbench", appauthor=False)).expanduser().absolute()


@cache
def stored_secret(home: Path) -> str:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(home / "secret.lock", mode=0o600):
        if not (home / "secret").exists():
            store_secret(home, secrets.token_urlsafe(50))
    return (home / "secret").read_text(encoding="utf-8")


def store_secret(home: Path, secret: str) -> None:
    """A crash leaves the old secret or the new one, never a part."""
    partial = home / "secret.partial"
    partial.touch(mode=0o600)
    with partial.open("w", encoding="utf-8") as file:
        file.write(secret)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(home / "secret")
    stored_secret.cache_clear()
