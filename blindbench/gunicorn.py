"""`gunicorn -c python:blindbench.gunicorn`. Run `blindbench setup` first, after every upgrade too."""

import os
import sys

wsgi_app = "blindbench.wsgi"
bind = "127.0.0.1:8000"
workers = int(os.environ.get("WEB_CONCURRENCY") or min(os.cpu_count() or 1, 8))
# Each thread keeps a database connection, and PostgreSQL allows 100 by default.
threads = 4
control_socket_disable = True


def post_worker_init(worker: object) -> None:
    from blindbench.worker import start_embedded

    start_embedded()


def worker_exit(server: object, worker: object) -> None:
    # The master calls this too, for a worker that is already gone, and has not loaded Django.
    if background := sys.modules.get("blindbench.worker"):
        background.stop()
