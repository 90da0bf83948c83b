import io
import json
import zipfile

import msgspec
import pytest
from django.conf import settings

from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.reading import read_study
from annotation.models import Item, Study
from judging.loading import load_study
from tests.factories import default_answers, make_item, make_rating, make_study, make_verdict
from tests.files import RATINGS, RESPONSES, folder_of, save
from workbench.exporting import export_folder, export_zip
from workbench.importing import import_files

pytestmark = pytest.mark.django_db


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def rated(item, *answers):
    return [make_rating(item, f"r{n}", default_answers(*answer)) for n, answer in enumerate(answers)]


def test_final_labels_are_rulings_or_undisputed_votes_and_the_rest_is_counted(tmp_path):
    agreed, disputed, ruled, unfinished, reopened, even, _unrated = items = [make_item(n) for n in range(7)]
    gold = make_item(9, purpose="gold", expected=default_answers())
    ratings = [
        *rated(agreed, ("no", 4), ("no", 5), ("no", 4)),
        *rated(disputed, ("no", 4), ("yes", 4), ("no", 4)),
        *rated(ruled, ("no", 2), ("yes", 2), ("no", 2)),
        make_rating(ruled, "arbiter", {"hallucination": "yes"}, purpose="ruling"),
        *rated(unfinished, ("no", 4), ("no", 4)),
        *rated(reopened, *[("no", 4)] * 3),
        *rated(even, *[("no", 4), ("no", 5)] * 2),
        make_rating(gold, "r0", purpose="gold"),
    ]
    study = make_study([*items, gold], ratings=ratings, verdicts=[make_verdict(unfinished)])
    Item.objects.filter(source_id=reopened.id).update(seats=4, open_seats=1, state="open")
    exported = export_folder(study, tmp_path)
    assert lines(tmp_path / "final" / "model-a.jsonl") == [
        {"id": "item-0", "hallucination": False, "response_quality": 4},
        {"id": "item-2", "hallucination": True, "response_quality": 2},
        {"id": "item-5", "hallucination": False, "response_quality": None},
    ]
    assert exported.unlabeled == {"final/model-a.jsonl": 4}


def test_final_labels_import_as_final_labels_and_no_rater(tmp_path):
    item = make_item(1)
    export_folder(make_study([item], ratings=rated(item, *[("yes", 2)] * 3)), tmp_path)
    other = make_study([item, make_item(1, model="model-b")], slug="other")
    import_files("other", tmp_path / "final" / "model-a.jsonl", ReadOptions(final=True))
    assert [(r.item, r.rater, r.purpose, r.answers) for r in load_study(other).ratings] == [
        (item.key, "", "ruling", default_answers("yes", 2))
    ]


def test_every_model_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    export_folder(make_study([make_item(1, model=name) for name in ("../a/b", "_A_B", "nul", "..")]), tmp_path)
    assert {path.name for path in (tmp_path / "final").iterdir()} == {
        "_a_b.jsonl",
        "_A_B-2.jsonl",
        "nul_.jsonl",
        "_.jsonl",
    }


def test_a_sealed_splits_labels_are_in_no_file_and_the_export_says_so(tmp_path):
    item = make_item(1, task={"split": "test"})
    labels = {"ratings": rated(item, *[("no", 4)] * 3), "verdicts": [make_verdict(item)]}
    exported = export_folder(make_study([item], sealed_splits=["test"], **labels), tmp_path)
    assert exported.rows == {"responses.jsonl": 1, "final/model-a.jsonl": 0}
    assert exported.notices == ["The labels and verdicts of sealed splits are left out: test."]


def test_an_export_never_overwrites(tmp_path):
    kept = save(tmp_path / "ratings.csv", "mine")
    with pytest.raises(InputError, match="is not empty"):
        export_folder(make_study(), tmp_path)
    assert kept.read_text() == "mine"


def test_a_zip_imports_again_is_logged_and_leaves_no_file_behind(tmp_path):
    import_files("s", folder_of(tmp_path / "in", responses_csv=RESPONSES, ratings_csv=RATINGS))
    study = Study.objects.get()
    content = b"".join(export_zip(study))
    assert import_files("s", save(tmp_path / "s.zip", content)).stored.repeated == 4
    assert b"final/alpha.jsonl: 0" in zipfile.ZipFile(io.BytesIO(content)).read("s/README.txt")
    export_zip(study, pseudonymize=True)
    assert [e.details["pseudonymized"] for e in study.events.filter(action="exported").order_by("pk")] == [
        False,
        True,
    ]
    assert not any((settings.HOME / "studies" / study.code).iterdir())


def test_an_export_takes_no_query_for_each_rating(tmp_path, django_assert_max_num_queries):
    items = [make_item(n) for n in range(200)]
    study = make_study(items, ratings=[rating for item in items for rating in rated(item, *[("no", 4)] * 3)])
    with django_assert_max_num_queries(12):
        export_folder(study, tmp_path)


@pytest.mark.parametrize("name", ["d2t-errors", "pandalm", "ttcw"])
def test_a_real_study_gives_the_same_report_after_import_and_export(tmp_path, real_data, name):
    import_files("s", real_data / name)
    export_folder(Study.objects.get(), tmp_path)
    before, after = (
        msgspec.json.encode(build_report(tabulate(read_study(f)))) for f in (real_data / name, tmp_path)
    )
    assert before == after


def test_the_commands_import_export_and_refuse_a_bad_file(installation):
    folder = installation.folder
    rows = [["Вопрос", "Текст"], ["Какой срок аренды?", "Один год, с продлением"]]
    save(folder / "ответы.csv", rows, encoding="cp1251", delimiter=";")
    refused = installation.run("import", "ответы.csv", "--study", "s", "--column", "Текст=response", status=2)
    assert refused.stderr.strip().endswith("or state the model. (--model NAME)")
    done = installation.run(
        "import", "ответы.csv", "--study", "s", "--column", "Текст=response", "--model", "m"
    )
    assert done.stdout.startswith("Created s: 1 item.")
    assert (
        "final/m.jsonl: 0 (left out for lack of a final label: 1)"
        in installation.run("export", "s", "-o", "out").stdout
    )
    assert lines(folder / "out" / "responses.jsonl")[0]["response"] == rows[1][1]
    assert "There is no study “t”" in installation.run("export", "t", "-o", "other", status=2).stderr


def test_a_pairs_labels_say_which_side_a_model_is_on_and_can_be_read_again(tmp_path):
    item = make_item(1, model="north", model_b="south", response_b="Other.")
    ratings = [make_rating(item, name, {"better": "b"}) for name in "xyz"]
    study = make_study([item], ratings=ratings, criteria=[{"key": "better", "kind": "preference"}])
    export_folder(study, tmp_path)
    finals = tmp_path / "final" / "pairs.jsonl"
    assert lines(finals) == [{"id": "item-1", "model_a": "north", "model_b": "south", "better": "b"}]
    assert (tmp_path / "ratings.csv").read_text("utf-8-sig").startswith("id,model_a,rater,better")
    assert [rating.answers for rating in read_study(tmp_path).ratings] == [{"better": "b"}] * 3
    assert import_files("study", finals, ReadOptions(final=True)).stored.rulings == 1
