import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.db import connection

from annotation.backups import saving
from annotation.models import Rating
from tests.desk import rate
from tests.factories import PASSWORD, make_member, make_study
from tests.furnishing import PROVIDER_KEY
from tests.operation.keep_backup import KEPT
from tests.operation.running import EVERY_ROW, furnished, inside
from tests.services import Installation

GO_ON = f"""
from annotation.models import Member, Rating
from judging.connections import credentials
from judging.models import Connection
from tests.desk import rate
member = Member.objects.get(name="kept-rater")
rate(member)
key = credentials(Connection.objects.get()).key
result = [member.user.check_password({PASSWORD!r}), key, member.ratings.count()]
"""
LATER_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial")]
    operations = [
        migrations.RunSQL("ALTER TABLE annotation_study ADD COLUMN later text"),
        migrations.RunSQL("UPDATE annotation_study SET later = slug"),
    ]
"""
LATER_COLUMN = "from annotation.sql import select; result = select('SELECT later FROM annotation_study')"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    product = furnished(Installation(tmp_path_factory.mktemp("original")))
    product.backup = product.folder / "backup.zip"
    assert "ratings: 10" in product.run("backup", product.backup).stdout
    return product


def test_every_row_survives_a_move_to_postgresql_and_back(original, postgres, tmp_path):
    rows = inside(original, EVERY_ROW)
    assert [model for model in rows if not rows[model]] == [], "tests/furnishing.py must fill every table"
    moved, back = Installation(tmp_path / "moved"), Installation(tmp_path / "back")
    moved.env["DATABASE_URL"] = postgres.new_database()
    # As when the server was started once before the restore.
    moved.run("setup")
    moved.run("restore", original.backup)
    assert inside(moved, EVERY_ROW) == rows
    moved.run("backup", tmp_path / "moved.zip")
    back.run("restore", tmp_path / "moved.zip")
    assert inside(back, EVERY_ROW) == rows
    assert inside(moved, GO_ON) == [True, PROVIDER_KEY, 2]


def test_a_restored_run_spends_nothing_until_it_is_resumed(installation, tmp_path):
    furnished(installation)
    inside(installation, "from judging.models import Run; result = Run.objects.update(state='running')")
    assert "holds the secret" in installation.run("backup", tmp_path / "backup.zip").stdout
    copy = Installation(tmp_path / "copy")
    assert "paused until" in copy.run("restore", tmp_path / "backup.zip").stdout
    assert inside(copy, "from judging.models import Run; result = Run.objects.get().state") == "paused"


def test_a_backup_by_each_version_still_opens_and_work_goes_on(tmp_path):
    backups = sorted(KEPT.glob("*.zip"))
    assert backups
    for backup in backups:
        installation = Installation(tmp_path / backup.stem)
        installation.run("restore", backup)
        assert inside(installation, GO_ON) == [True, PROVIDER_KEY, 2]


def test_an_upgrade_backs_up_first_and_that_backup_restores_through_the_migration(installation, tmp_path):
    apps = ("annotation", "judging", "agreement", "workbench")
    modules = {app: f"history_of_{app}" for app in apps}
    (installation.folder / "own.py").write_text(
        f"from blindbench.settings import *\nMIGRATION_MODULES = {modules}"
    )
    for module in modules.values():
        (installation.folder / module).mkdir()
        (installation.folder / module / "__init__.py").touch()
    installation.env["DJANGO_SETTINGS_MODULE"] = "own"
    installation.run("makemigrations", *apps)
    furnished(installation)
    assert not (installation.home / "backups").exists()
    later = installation.folder / "history_of_annotation" / "0002_later.py"
    later.write_text(LATER_MIGRATION)
    assert "Its backup is" in installation.run("setup").stderr
    [backup] = (installation.home / "backups").iterdir()
    installation.run("backup", tmp_path / "newer.zip")

    installation.env["BLINDBENCH_HOME"] = str(tmp_path / "second")
    installation.run("setup")
    installation.run("restore", backup)
    assert inside(installation, LATER_COLUMN) == [["kept"]]

    later.unlink()
    assert "newer version" in installation.run("setup", status=2).stderr
    assert "newer version" in installation.run("restore", tmp_path / "newer.zip", status=2).stderr


@pytest.mark.django_db(transaction=True)
def test_a_backup_is_of_one_moment_and_holds_no_rater_up(monkeypatch, tmp_path):
    member, write_table = make_member(make_study(60), "rater"), saving.write_table

    def write_then_rate(archive, table):
        written = write_table(archive, table)
        with ThreadPoolExecutor() as pool:
            pool.submit(lambda: (rate(member), connection.close())).result()
        return written

    rate(member)
    monkeypatch.setattr(saving, "write_table", write_then_rate)
    tables = saving.save_backup(tmp_path / "backup.zip").tables
    assert (tables["annotation_rating"].rows, tables["annotation_seat"].rows) == (1, 1)
    assert Rating.objects.count() == 1 + len(tables)


def test_restore_refuses_an_installation_that_is_in_use(original):
    assert "not empty" in original.run("restore", original.backup, status=2).stderr


def test_a_damaged_file_restores_nothing(original, installation, tmp_path):
    whole, damaged = original.backup.read_bytes(), tmp_path / "damaged.zip"
    for content in (whole[:-100], whole[:2000] + bytes(200) + whole[2200:]):
        damaged.write_bytes(content)
        assert "damaged" in installation.run("restore", damaged, status=2).stderr
    with ZipFile(original.backup) as source, ZipFile(damaged, "w") as target:
        manifest = json.loads(source.read("manifest.json"))
        del manifest["tables"]["annotation_user"]
        for name in source.namelist():
            target.writestr(name, json.dumps(manifest) if name == "manifest.json" else source.read(name))
    assert "refused" in installation.run("restore", damaged, status=2).stderr
    with closing(sqlite3.connect(installation.home / "blindbench.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM annotation_study").fetchone() == (0,)


def test_backup_replaces_neither_another_file_nor_a_good_backup_by_an_empty_one(original, installation):
    database = original.home / "blindbench.sqlite3"
    assert "not a backup" in original.run("backup", database, status=2).stderr
    assert "nothing to back up" in installation.run("backup", original.backup, status=2).stderr


def test_a_secret_from_the_environment_stays_out_of_the_backup(original, installation, tmp_path):
    installation.env["BLINDBENCH_SECRET_KEY"] = "given"
    assert "secret differs" in installation.run("restore", original.backup).stdout
    installation.run("backup", tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert json.loads(archive.read("manifest.json"))["secret"] is None


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_only_the_owner_can_read_the_data_or_a_backup(original):
    paths = [original.backup, original.home, *original.home.iterdir()]
    assert {path.name: oct(path.stat().st_mode) for path in paths if path.stat().st_mode & 0o077} == {}
