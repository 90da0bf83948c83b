"""`python -m tests.operation.keep_backup` adds this version's backup to those that must keep opening."""

import tempfile
import tomllib
from pathlib import Path

from tests.operation.running import furnished
from tests.services import ROOT, Installation

KEPT = Path(__file__).resolve().with_name("backups")

if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    KEPT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        print(furnished(Installation(Path(folder))).run("backup", KEPT / f"{version}.zip").stdout)
