"""Log lines: time, level, source and message."""

import logging
import re


class PlainFormatter(logging.Formatter):
    """A link's token is as good as a password, so it stays out of the log."""

    def __init__(self, *_unused: object) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"/join/[\w-]+", "/join/...", super().format(record))
