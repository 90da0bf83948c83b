import re
import socket
from contextlib import closing
from http.client import HTTPConnection

import httpx
from playwright.sync_api import expect

from tests.factories import PASSWORD
from tests.operation.running import follow_link, inside, submit
from tests.services import wait_until


def started(server):
    wait_until(lambda: server.ready() and "Ctrl+C" in server.output())
    return server


def test_the_first_run_prints_the_one_way_in_and_the_console_helps_a_locked_out_administrator(installation):
    server = started(installation.serve())
    stranger = httpx.Client(base_url=server.url, trust_env=False)
    assert stranger.get("/").headers["Location"] == "/login/?next=/"
    assert stranger.get("/demo/").status_code == 404
    assert follow_link(server.output(), "Admin", PASSWORD).get("/accounts/").status_code == 200
    assert "/join/" not in installation.run("setup").stdout

    assert "Administrators: admin" in installation.run("password", "forgotten", status=2).stderr
    link = installation.run("password", "admin", "--url", server.url).stdout.strip()
    submit(stranger, link, new_password1="quite another phrase", new_password2="quite another phrase")
    assert stranger.get("/accounts/").status_code == 200
    server.stop()
    assert server.process.returncode == 0
    assert "Traceback" not in server.output()


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(installation):
    with closing(HTTPConnection("127.0.0.1", installation.serve().port, timeout=60)) as client:
        client.request("POST", "/login/", headers={"Content-Length": str(513 * 2**20)})
        response = client.getresponse()
        assert response.status == 413
        assert re.findall("512 (MB|МБ)", response.read().decode()) == ["MB", "МБ"]


def test_a_double_click_on_joining_lets_the_person_in(installation, new_page):
    server = started(installation.serve())
    page = new_page(server.url)
    page.goto(re.search(r"/join/\S+", server.output())[0])
    page.get_by_label("Username").fill("admin")
    for label in ("Password", "The same password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.evaluate(
        "const b = document.querySelector('#join button'); b.click(); setTimeout(() => b.click(), 80)"
    )
    expect(page.get_by_role("button", name="Sign out")).to_be_visible(timeout=30_000)
    assert page.url == f"{server.url}/"


def test_a_busy_port_is_reported_before_anything_is_made(installation):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "another --port" in installation.run("serve", "--port", busy.getsockname()[1], status=2).stderr
    assert not installation.home.exists()


def test_a_database_that_is_down_gives_a_page_and_a_failing_health_check(installation, postgres):
    installation.env["DATABASE_URL"] = postgres.new_database()
    admin = follow_link(started(installation.serve()).output(), "admin", PASSWORD)
    postgres.kill()
    try:
        assert admin.get("/health").status_code == 503
        assert "База данных занята или недоступна" in admin.get("/", headers={"Accept-Language": "ru"}).text
    finally:
        postgres.start()
    assert admin.get("/").status_code == 200


def test_serving_loads_no_heavy_library(installation):
    code = """
import sys
from django.urls import reverse
import blindbench.server, blindbench.worker, blindbench.wsgi
reverse("home")
result = sorted({"celery", "numpy", "openai", "pandas", "scipy", "sklearn"} & set(sys.modules))
"""
    assert inside(installation, code) == []


def test_the_demo_gives_each_role_in_one_click_and_keeps_away_from_real_data(installation, new_page):
    installation.env["DATABASE_URL"] = "not to be read"
    page = new_page(started(installation.serve("demo")).url)
    page.goto("/")
    for button, place in (
        ("Rate responses", "/rate/"),
        ("Settle disputes", "/arbitrate/"),
        ("Read the report", "/report"),
    ):
        expect(page.get_by_text("Synthetic data").first).to_be_visible()
        page.get_by_role("button", name=button).click()
        expect(page).to_have_url(re.compile(place), timeout=60_000)
        expect(page.get_by_text("Synthetic data").first).to_be_visible()
        page.get_by_role("link", name="Change role").click()
    page.get_by_role("button", name="start the demo over").click()
    assert page.goto("/studies/demo/").status == 404
    expect(page.get_by_text("Synthetic data")).to_be_visible()
    assert [path.name for path in installation.home.iterdir()] == ["demo"]
