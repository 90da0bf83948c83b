"""The data directory. It is made on first use, so a report from a folder leaves nothing behind."""

import os
import secrets
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def home_path() -> Path:
    return Path(os.environ.get("BLINDBENCH_HOME") or user_data_path("blindbench", appauthor=False)).absolute()


@cache
def stored_secret(home: Path) -> str:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "secret"
    with FileLock(home / "secret.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
