"""Log lines: time, level, source and message."""

import logging
import re
from typing import Any

from django.core.exceptions import SuspiciousOperation

from annotation.outages import describe_outage


class PlainFormatter(logging.Formatter):
    """A link's token is as good as a password, so it stays out of the log."""

    def __init__(self, *_unused: object) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatException(self, ei: Any) -> str:
        """Only a fault in the code needs a traceback."""
        if isinstance(ei[1], SuspiciousOperation) or describe_outage(ei[1]):
            return f"{ei[0].__name__}: {ei[1]}"
        return super().formatException(ei)

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"/join/[\w-]+", "/join/...", super().format(record))
