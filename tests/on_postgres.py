"""Run a command with DATABASE_URL set to a PostgreSQL of its own: `python -m tests.on_postgres make test`."""

import os
import subprocess
import sys

from tests.services import Postgres

if __name__ == "__main__":
    server = Postgres().start()
    try:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": server.new_database()}))
    finally:
        server.remove()
