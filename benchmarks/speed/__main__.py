"""Time the real server and the real commands, and print Markdown tables. docs/performance.md has the method."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import growth
from benchmarks.speed.comparison import compare
from benchmarks.speed.label_studio import LabelStudio
from benchmarks.speed.ours import Blindbench
from tests.services import Postgres

ALONE = {"growth": growth.growth, "shapes": growth.shapes, "million": growth.million}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--label-studio", type=Path, metavar="VENV", help="compare with the one installed there"
    )
    parser.add_argument("--postgres", action="store_true", help="use a PostgreSQL of its own, not SQLite")
    parser.add_argument("--only", nargs="+", choices=["comparison", *ALONE])
    arguments = parser.parse_args()
    parts = arguments.only or ["comparison"] * bool(arguments.label_studio) + list(ALONE)
    if "comparison" in parts and not arguments.label_studio:
        parser.error("the comparison needs --label-studio")
    for part in parts:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="blindbench-speed-")))
            postgres = Postgres().start() if arguments.postgres else None
            if postgres:
                stack.callback(postgres.remove)
            ours = Blindbench(folder / "ours", postgres)
            stack.callback(ours.stop)
            if part == "comparison":
                compare(ours, LabelStudio(folder / "theirs", postgres, arguments.label_studio))
            else:
                ours.start()
                ours.sign_up()
                ALONE[part](ours)


if __name__ == "__main__":
    main()
