"""Storing records: all or nothing, and a repeat adds nothing."""

from judging.storing.plan import Stored
from judging.storing.store import store_study

__all__ = ["Stored", "store_study"]
