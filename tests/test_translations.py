import gettext
import os
import re
import shutil
import subprocess
import sys

import polib
import pytest

from tests.services import ROOT, require

CATALOG = "locale/ru/LC_MESSAGES/django.po"
SOURCES = ("agreement", "annotation", "blindbench", "judging", "workbench", "templates")


@pytest.fixture(scope="module")
def catalog():
    return polib.pofile(str(ROOT / CATALOG))


def test_every_string_has_its_russian(catalog, tmp_path):
    require("xgettext")
    for name in SOURCES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "locale").mkdir()
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "-l", "ru"], cwd=tmp_path, env=env, check=True
    )
    used = {entry.msgid_with_context for entry in polib.pofile(str(tmp_path / CATALOG))}
    assert used == {entry.msgid_with_context for entry in catalog.translated_entries()}


def test_a_translation_keeps_its_placeholders_and_has_three_plurals(catalog):
    def names(text):
        return set(re.findall(r"%\((\w+)\)", text))

    for entry in catalog:
        forms = list(entry.msgstr_plural.values()) or [entry.msgstr]
        assert len(forms) == (3 if entry.msgid_plural else 1), entry.msgid
        assert all(names(form) == names(entry.msgid_plural or entry.msgid) for form in forms), entry.msgid


def test_the_compiled_catalog_is_up_to_date(catalog):
    compiled = gettext.translation("django", ROOT / "locale", ["ru"])
    for entry in catalog:
        if entry.msgid_plural:
            found = [compiled.ngettext(entry.msgid_with_context, "", number) for number in (21, 3, 11)]
            assert found == list(entry.msgstr_plural.values())
        else:
            assert compiled.gettext(entry.msgid_with_context) == entry.msgstr
