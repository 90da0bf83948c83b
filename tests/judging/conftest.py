import pytest

from judging import calls
from tests.judges import make_connection
from tests.provider import Provider


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(calls, "RETRY_DELAYS", (0.01, 0.01))
    with Provider() as server:
        yield server


@pytest.fixture
def connection(db, provider):
    return make_connection(provider)
