"""Calling a function in a process of its own.

Seconds of statistics in a thread of the server would hold the interpreter's lock while raters
wait, and their memory would never be given back.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import django
from django.db import connection
from django.utils import translation

from annotation.errors import InputError

T = TypeVar("T")


def call_apart(function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`, or raise its InputError. It sees only what has been committed."""
    call = pickle.dumps((function, arguments))
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps((connection.settings_dict, translation.get_language(), call)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
        check=True,
    )
    result, problems = pickle.loads(done.stdout)
    if problems:
        raise InputError(*problems)
    return result


def answer() -> None:
    if sys.platform != "win32":
        os.nice(10)
    database, language, call = pickle.load(sys.stdin.buffer)
    django.setup()
    connection.settings_dict.update(database)
    function, arguments = pickle.loads(call)
    try:
        with translation.override(language):
            outcome: tuple[Any, list[str]] = (function(*arguments), [])
    except InputError as error:
        outcome = (None, error.problems)
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    answer()
