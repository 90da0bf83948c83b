import threading
import time
from pathlib import Path

import pytest
from django.db import connection
from django.urls import reverse

from annotation import deleting
from annotation.installation import automatic_backups, back_up_before_migrating
from annotation.jobs import run_waiting
from annotation.models import Event, Job, Study
from tests.factories import make_study
from tests.furnishing import furnish, our_models

pytestmark = pytest.mark.django_db(transaction=True)


def stored_bytes(settings):
    """The data directory and, on PostgreSQL, the files of every table with their overflow and indexes."""
    content = [
        path.read_bytes()
        for path in settings.HOME.rglob("*")
        if path.is_file() and path.suffix != ".sqlite3-shm"
    ]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("CHECKPOINT")
            cursor.execute(
                "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class "
                "WHERE relkind IN ('r', 't', 'i') AND oid > 16383"
            )
            content += [row[0] for row in cursor.fetchall()]
    return b"".join(content)


def start_slow_reader():
    """Someone whose view of the database is older than the deletion, and lasts a while."""
    looking = threading.Event()

    def read():
        with connection.cursor() as cursor:
            cursor.execute(
                "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
            )
            cursor.execute("SELECT count(*) FROM annotation_user")
            looking.set()
            time.sleep(3)
        connection.close()

    reader = threading.Thread(target=read)
    reader.start()
    assert looking.wait(30)
    return reader


def rows_of_studies():
    return {
        model: list(model.objects.exclude(**{f"{path}": None}).order_by("pk").values())
        for model, path in deleting.paths_to_study().items()
    }


def test_a_deleted_study_leaves_no_byte_of_its_texts_and_others_lose_nothing(client, settings):
    furnish("kept", "STAYING")
    before = rows_of_studies()
    doomed = furnish("doomed", "PRIVILEGED")
    upload = Path(settings.HOME, "studies", doomed.study.code, "uploads", "responses.csv")
    upload.parent.mkdir(parents=True)
    upload.write_text("PRIVILEGED")
    back_up_before_migrating(1)
    assert b"PRIVILEGED" in stored_bytes(settings).replace(upload.read_bytes(), b"", 1)

    client.force_login(doomed.researcher.user)
    progress = client.post(reverse("delete-study", args=["doomed"]), {"confirmation": "doomed"}).url
    assert "Erasing" in client.get(progress).text
    reader = start_slow_reader()
    run_waiting()
    reader.join()
    assert "is deleted" in client.get(progress).text

    remains = stored_bytes(settings)
    assert b"PRIVILEGED" not in remains
    assert b"STAYING" in remains
    assert not automatic_backups()
    assert rows_of_studies() == before
    assert Event.objects.get(action="study_deleted").user == doomed.researcher.user


def test_every_table_belongs_to_a_study_or_is_known_to_hold_none_of_its_texts():
    others = {model.__name__ for model in our_models() if model not in deleting.paths_to_study()}
    assert others == {"ApiToken", "Connection", "User"}


def test_a_wrong_confirmation_deletes_nothing(client):
    client.force_login(furnish("study", "TEXT").researcher.user)
    assert client.post(reverse("delete-study", args=["study"]), {"confirmation": "yes"}).status_code == 400
    assert Study.objects.get().ready


def test_the_study_is_closed_at_once_and_failed_erasing_is_taken_up_again(client):
    doomed = furnish("study", "TEXT")
    job = deleting.delete_study(doomed.study, confirmation="study", user=None)
    client.force_login(doomed.rater.user)
    assert client.get(reverse("rate", args=[doomed.study.code])).status_code == 404
    successor = make_study(slug="study")
    Job.objects.filter(pk=job.pk).update(state="failed", attempts=4)
    deleting.resume_deletions()
    run_waiting()
    assert list(Study.objects.all()) == [successor]
