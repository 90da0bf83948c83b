"""The product's settings, with a data directory that is thrown away."""

import atexit
import os
import shutil
import tempfile

os.environ["BLINDBENCH_HOME"] = tempfile.mkdtemp(prefix="blindbench-test-")
atexit.register(shutil.rmtree, os.environ["BLINDBENCH_HOME"], ignore_errors=True)
# Playwright's synchronous API runs an event loop in the test's own thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from blindbench.settings import *  # noqa: F403
from blindbench.settings import DATABASES, HOME

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production: threads and other processes cannot share a database in memory.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "blindbench.sqlite3")}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
