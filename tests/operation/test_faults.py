import sqlite3
import sys
from contextlib import closing

import httpx
import pytest

from tests.operation.faults import PREPARE, survive
from tests.operation.running import inside
from tests.services import Postgres

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made by Linux system calls")


def test_no_acknowledged_work_is_lost_or_doubled_when_the_server_is_killed(installation):
    figures = survive(installation, raters=12, items=120, kills=3)
    assert figures["retries"] and figures["double clicks"] and figures["disputes"]


def test_nor_when_gunicorn_postgresql_and_redis_are_killed(installation, redis):
    postgres = Postgres().start()
    try:
        figures = survive(installation, raters=12, items=120, kills=2, postgres=postgres, redis=redis)
    finally:
        installation.stop()
        postgres.remove()
    assert figures["retries"] and figures["crash_postgres"] and figures["kill_redis"]


def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(installation):
    import resource

    installation.run("setup")
    code, [token], _arbiters = inside(installation, PREPARE.format(items=200, raters=1))
    server = installation.serve()
    client = httpx.Client(
        base_url=f"{server.url}/api/queues/{code}/ratings/",
        headers={"Authorization": f"Bearer {token}"},
        trust_env=False,
    )
    work = {"answers": {"hallucination": "no", "response_quality": 4}}
    item, acknowledged = client.post("next/").json()["item"], 0
    # No file of the server's may grow past this.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (500_000, resource.RLIM_INFINITY))
    while (response := client.post(f"{item['token']}/", json=work)).is_success:
        item, acknowledged = response.json()["item"], acknowledged + 1
    assert response.status_code == 503
    assert "disk is full" in response.text

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert client.post(f"{item['token']}/", json=work).is_success
    with closing(sqlite3.connect(installation.home / "blindbench.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM annotation_rating").fetchone() == (acknowledged + 1,)
