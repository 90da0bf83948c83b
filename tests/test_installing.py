"""The built wheel, away from the checkout."""

import subprocess
import sys
import zipfile

import httpx
import pytest

from tests.services import ROOT


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    [wheel] = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def test_the_wheel_has_every_package_template_translation_and_preset(installation, unpacked):
    installation.env["PYTHONPATH"] = str(unpacked)
    where = installation.run(
        "shell", "-v0", "-c", "from django.conf import settings; print(settings.RESOURCES)"
    )
    assert where.stdout.strip() == str(unpacked / "blindbench")

    installation.run("report", unpacked / "blindbench/fixtures/hallucination", "-o", "report.html")
    assert "Krippendorff" in (installation.folder / "report.html").read_text(encoding="utf-8")
    assert not installation.home.exists()

    for command, words in (("demo", "Синтетические данные"), ("serve", "Пароль")):
        with httpx.Client(
            base_url=installation.serve(command).url, follow_redirects=True, timeout=60
        ) as client:
            page = client.get("/", headers={"Accept-Language": "ru"}).text
            assert words in page
            stylesheet = page.partition('rel="stylesheet" href="')[2].partition('"')[0]
            assert "--accent" in client.get(stylesheet).text


def test_serving_loads_no_heavy_library(installation):
    heavy = {"pandas", "scipy", "sklearn", "openai", "celery"}
    code = f"import sys, blindbench.urls; print(sorted({heavy} & set(sys.modules)))"
    assert installation.run("shell", "-v0", "-c", code).stdout.strip() == "[]"
