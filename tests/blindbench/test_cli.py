import signal

import psutil
import pytest

from tests.files import save
from tests.operation.running import inside
from tests.services import wait_until

ANOTHER_IMPORT = """
from annotation.models import Batch
from tests.factories import make_study
Batch.objects.create(study=make_study(1), touched_at="2999-01-01T00:00Z")
"""


def test_an_unknown_command_is_bad_input_and_lists_the_commands(installation):
    assert "validate" in installation.run("frob", status=2).stderr


def test_ctrl_c_ends_a_waiting_import_with_status_130_and_no_traceback(installation):
    installation.run("setup")
    inside(installation, ANOTHER_IMPORT)
    path = save(installation.folder / "responses.csv", [{"id": "new", "model": "m", "response": "Text."}])
    # It is there only while the database is open.
    journal = installation.home / "blindbench.sqlite3-wal"
    assert not journal.exists()
    # A suite that runs in the background ignores SIGINT, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = installation.start("blindbench", "import", path, "--study", "study")
    signal.signal(signal.SIGINT, before)
    wait_until(lambda: command.ready() and journal.exists())
    # Interrupted while it loads a module, Python may end by the signal itself, which a shell also calls 130.
    wait_until(lambda: psutil.Process(command.process.pid).status() == psutil.STATUS_SLEEPING)
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait(60) == 130
    assert "Traceback" not in command.output()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BLINDBENCH_URL", "bench.example.com"),
        ("DATABASE_URL", "mysql://127.0.0.1/bench"),
        ("DATABASE_URL", "postgres://user:SECRET/2@127.0.0.1/bench"),
    ],
)
def test_a_variable_that_cannot_be_read_is_named_without_a_traceback(installation, name, value):
    installation.env[name] = value
    said = installation.run("setup", status=2).stderr
    assert (said.startswith(f"{name} must look like"), "SECRET" in said) == (True, False)
