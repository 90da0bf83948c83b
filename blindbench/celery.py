"""`celery -A blindbench worker`. A message only says that there is work, so losing one loses nothing."""

import logging
import os
import threading
from typing import Any

from celery import Celery, signals
from django.conf import settings
from kombu.exceptions import OperationalError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blindbench.settings")

logger = logging.getLogger(__name__)
app = Celery("blindbench", broker=settings.REDIS_URL or "memory://")
app.conf.update(
    # The work is waiting for providers, or is done in processes of its own. Threads also run on Windows.
    worker_pool="threads",
    worker_concurrency=2,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    task_default_queue="blindbench",
    task_ignore_result=True,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"socket_connect_timeout": 5},
)


@app.task(name="blindbench.work")
def work() -> None:
    from blindbench import worker

    worker.work()


def ring() -> None:
    try:
        work.apply_async(retry=False)
    except OperationalError as error:
        logger.warning("Redis cannot be reached, so new work waits: %s", error)


@signals.celeryd_init.connect
def require_redis(**details: Any) -> None:
    if not settings.REDIS_URL:
        raise SystemExit(
            "Set REDIS_URL for the server and the workers. Without it, `serve` does the work itself."
        )


@signals.worker_ready.connect
def start_patrol(**details: Any) -> None:
    """Ring for work whose message was lost with Redis, or whose worker was killed."""
    from blindbench import worker

    def patrol() -> None:
        while not worker.stopping.wait(worker.PATROL):
            if worker.has_work():
                ring()

    threading.Thread(target=patrol, daemon=True).start()


@signals.worker_shutting_down.connect
def stop_working(**details: Any) -> None:
    from blindbench import worker

    worker.stopping.set()
