import signal

import pytest
from django.utils import translation
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from tests.services import ROOT, Installation, Postgres, Redis, require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Under `nohup` the product's processes would inherit an ignored hang-up. They inherit no handler.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda number, frame: None)


@pytest.fixture(autouse=True)
def english():
    """A request in Russian leaves its language active in the thread."""
    translation.activate("en")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public studies are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    server = Postgres().start()
    yield server
    server.remove()


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path).start()
    yield server
    server.stop()


@pytest.fixture
def installation(tmp_path):
    product = Installation(tmp_path / "installation")
    yield product
    product.stop()


@pytest.fixture(scope="session")
def browser():
    path = require("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """`new_page(url, user)` opens a browser profile, signed in if given a user of the test database.

    Other arguments go to Playwright's `new_context`. A script error or a CSP violation fails the test.
    """
    contexts, errors = [], []

    def open_page(base_url, user=None, **options):
        options = {"viewport": {"width": 1366, "height": 768}, "locale": "en-US"} | options
        context = browser.new_context(base_url=base_url, **options)
        contexts.append(context)
        if user:
            from django.test import Client

            client = Client()
            client.force_login(user)
            context.add_cookies(
                [{"name": c.key, "value": c.value, "url": base_url} for c in client.cookies.values()]
            )
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
