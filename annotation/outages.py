"""Failures of the machine, told apart from faults in the code."""

import errno

from django.db import InterfaceError, OperationalError
from django.utils.translation import gettext as _


def describe_outage(error: BaseException | None) -> str | None:
    """A sentence for the user if the disk is full or the database is out of reach."""
    driver = error.__cause__ if error else None
    sqlite, postgres = getattr(driver, "sqlite_errorname", ""), getattr(driver, "sqlstate", None)
    if (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or sqlite.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        or postgres == "53100"
    ):
        return _("The server’s disk is full or cannot be written to, so this was not saved. Free some space.")
    # SQLite reports a faulty query as an OperationalError too.
    if isinstance(error, OperationalError | InterfaceError) and sqlite != "SQLITE_ERROR":
        return _("The database is busy or cannot be reached. Try again in a moment.")
    return None
