import io
import json
import re

import pytest
from django.core.management import CommandError, call_command

from agreement.models import Outcome, Validation
from annotation.files.writing import write_study
from tests.agreement.studies import answer, has_defect, simulated, stored
from tests.provider import Provider, completion


def run(*arguments):
    """The exit status and the output."""
    output = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=output, stderr=output)
    except CommandError as error:
        return error.returncode, str(error)
    except SystemExit as stop:
        return stop.code, output.getvalue()
    return 0, output.getvalue()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    write_study(simulated(), tmp_path / "folder")
    return tmp_path / "folder"


def test_a_folder_is_reported_with_no_database_and_no_heavy_library(installation, folder):
    installation.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = installation.run("report", folder, "-o", "report.html")
    assert "sound can stand in for the raters. lenient cannot." in done.stdout
    assert "sound can stand in" in (installation.folder / "report.html").read_text(encoding="utf-8")
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert loaded & {"numpy", "pandas", "sklearn", "scipy.stats", "openai", "celery"} == {"numpy"}
    assert "no folder, file or study" in installation.run("report", "mistyped", status=2).stderr
    assert not list(installation.home.glob("*.sqlite3"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("options", [(), ("--full",), ("--split", "test", "--only-model", "model-b")])
def test_a_stored_study_gives_the_same_file_as_its_folder(folder, tmp_path, options):
    stored()
    files = [tmp_path / "folder.md", tmp_path / "study.md"]
    for source, path in zip((folder, "study"), files, strict=True):
        assert run("report", source, "-o", path, *options)[0] == 0
    assert files[0].read_bytes() == files[1].read_bytes()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (("-o", "report.pdf"), "must end in"),
        (("-o", "no/such/report.html"), "folder that exists"),
        (("--full",), "Name one with -o"),
        (("--tag", "sea"), "no tag “sea”"),
    ],
)
def test_a_bad_option_exits_with_status_2(folder, options, problem):
    status, output = run("report", folder, *options)
    assert status == 2
    assert problem in output


def test_the_real_studies_are_summed_up_with_their_published_figures(real_data):
    expected = {
        "d2t-errors": ("alpha, is 0.262", "172 of 475", "raters agree too little", "0.423", "84.2%"),
        "pandalm": ("alpha, is 0.864", "0.478", "0.424", "None of these judges"),
        "ttcw": ("alpha, is 0.426", "of 672", "58.3%", "91.1%"),
    }
    for name, figures in expected.items():
        output = " ".join(run("report", real_data / name)[1].split())
        assert [figure for figure in figures if figure not in output] == []


@pytest.mark.django_db(transaction=True)
def test_validate_exits_by_its_decision(tmp_path):
    stored()
    statuses = [
        run("validate", "study", "--judge", name)[0] for name in ("sound", "lenient", "shaky", "nobody")
    ]
    assert statuses == [0, 1, 3, 2]
    assert run("validate", "study", "--judge", "sound", "-o", tmp_path / "record.doc")[0] == 2
    assert Outcome.objects.count() == 3


@pytest.mark.django_db(transaction=True)
def test_validate_decides_the_validation_that_was_frozen_before(tmp_path):
    stored()
    loose = ("--threshold", "kappa_ratio=0.5", "--threshold", "recall_ratio=0.5")
    assert run("validate", "study", "--judge", "shaky", "--freeze", *loose) == (0, "Validation 1 is frozen.\n")
    status, output = run("validate", "study", "--judge", "shaky", "-o", tmp_path / "record.json")
    record = json.loads((tmp_path / "record.json").read_bytes())
    assert (status, record["number"], Validation.objects.count()) == (0, 1, 1)
    assert record["data_hash"] in output
    assert "thresholds differ" in output


def test_a_report_never_overwrites_the_study_that_it_reads(folder):
    for _again in range(2):
        assert run("report", folder, "-o", folder / "report.json", "-o", folder / "report.xlsx")[0] == 0
    (folder / "ratings.json").write_text("[]")
    status, output = run("report", folder, "-o", folder / "ratings.json")
    assert (status, "part of the study" in output, (folder / "ratings.json").read_text()) == (2, True, "[]")


@pytest.mark.django_db
def test_a_folder_that_has_a_stored_studys_name_is_pointed_out(folder, monkeypatch):
    stored(size=2)
    monkeypatch.chdir(folder.rename(folder.with_name("study")).parent)
    output = run("report", "study")[1]
    assert "not the stored study" in output
    assert "180 of 180 items" in output


@pytest.mark.django_db(transaction=True)
def test_asking_an_adopted_judge_again_shows_that_its_model_changed():
    stored(judges=())
    validate = ("validate", "study", "--judge", "live", "--split", "test")

    def sound(request):
        number = int(re.search(r"secret-response-(\d+)", request.prompt)[1])
        return completion({"explanation": "Read it."} | answer(has_defect(number)))

    with Provider() as provider:
        provider.answer = sound
        judge = ("judge", "study", "--name", "live", "--split", "test")
        assert run(*judge, "--base-url", provider.url, "--model", "judge-1")[0] == 0
        assert run(*validate)[0] == 0
        provider.answer = lambda request: completion({"explanation": "Fine."} | answer(False))
        assert run(*judge, "--repeats", "2")[0] == 0
    status, output = run(*validate)
    assert (status, len(provider.requests)) == (1, 180)
    assert "Drift: it agrees with the raters less than in validation 1" in output
