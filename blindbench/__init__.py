"""Blindbench: can this LLM judge stand in for our experts?

In a notebook, `blindbench.report(...)` gives the report of a study folder or of DataFrames, with no database.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from blindbench.notebook import InputError, estimates, report

__all__ = ["InputError", "estimates", "report"]


def __getattr__(name: str) -> Any:
    # On first use, so that the server and the commands do not load the statistics to start.
    if name not in __all__:
        raise AttributeError(name)
    from blindbench import notebook

    return getattr(notebook, name)
