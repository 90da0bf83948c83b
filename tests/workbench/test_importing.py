import msgspec
import pytest

from annotation.errors import InputError
from annotation.files.options import ReadOptions
from annotation.files.preview import targets_for
from annotation.models import Item, Rating, Study
from judging.loading import load_study
from tests.factories import make_study
from tests.files import RATINGS, RESPONSES, folder_of, save
from workbench.importing import import_files, preview_import

pytestmark = pytest.mark.django_db


def stored(slug):
    data = load_study(Study.objects.get(slug=slug), texts=True)
    return [sorted(map(msgspec.json.encode, records)) for records in (data.items, data.ratings, data.verdicts)]


def test_a_dry_run_changes_nothing_and_a_repeat_adds_nothing(tmp_path):
    folder_of(tmp_path, responses_csv=RESPONSES, ratings_csv=RATINGS)
    assert import_files("s", tmp_path, dry_run=True).summary.endswith("s would get: 2 items, 2 ratings.")
    assert not Study.objects.exists()
    assert import_files("s", tmp_path).summary == "Created s: 2 items, 2 ratings."
    assert import_files("s", tmp_path).summary == "Nothing was added: the study already has all of this."
    assert (Item.objects.count(), Rating.objects.count()) == (2, 2)


def test_a_bad_row_leaves_the_study_as_it_was(tmp_path):
    import_files("s", save(tmp_path / "first.csv", RESPONSES[:1]))
    before = stored("s")
    folder = folder_of(
        tmp_path / "more", responses_csv=RESPONSES, ratings_csv=[*RATINGS, RATINGS[0] | {"id": "x"}]
    )
    with pytest.raises(InputError, match=r"ratings.csv, row 4: No response has the id “x”"):
        import_files("s", folder)
    assert stored("s") == before


def test_changed_text_under_a_rated_id_is_refused(tmp_path):
    import_files("s", folder_of(tmp_path, responses_csv=RESPONSES, ratings_csv=RATINGS))
    with pytest.raises(InputError, match=r"new.csv, row 2: The text or checklist of “1” has changed"):
        import_files("s", save(tmp_path / "new.csv", [RESPONSES[0] | {"response": "Два года."}]))


def test_a_file_without_texts_never_blanks_stored_ones(tmp_path):
    import_files("s", save(tmp_path / "a.csv", RESPONSES))
    before = stored("s")
    import_files("s", save(tmp_path / "responses.csv", [{"id": "1", "model": "alpha"}]))
    with pytest.raises(InputError, match="has no column for hallucination"):
        import_files("s", save(tmp_path / "b.csv", [{"id": "1", "model": "alpha", "correct": "yes"}]))
    assert stored("s") == before


def test_files_added_one_by_one_end_as_the_study_of_their_folder(tmp_path):
    folder = tmp_path / "all"
    files = {
        "responses-a.csv": ([{"id": n, "prompt": f"Q{n}", "response": "A"} for n in (1, 2)], "a"),
        "responses-b.csv": ([{"id": n, "prompt": f"Q{n}, reworded", "response": "B"} for n in (1, 3)], "b"),
        "responses-c.csv": ([{"id": "c1", "prompt": "Q2", "response": "C"}], "c"),
        "ratings-1.csv": ([RATINGS[0] | {"model": "A"}], ""),
        "ratings-2.csv": ([RATINGS[1] | {"rater": "анна"}], ""),
        "verdicts.jsonl": ([{"id": 3, "judge": "j", "hallucination": True}], ""),
    }
    for name, (rows, model) in files.items():
        import_files("steps", save(folder / name, rows), ReadOptions(model=model))
    import_files("whole", folder)
    assert stored("steps") == stored("whole")
    assert Item.objects.filter(study__slug="whole").values("task__key").distinct().count() == 3


def test_nul_and_lone_surrogates_are_stored_alike_on_every_database(tmp_path):
    line = r'{"id": "a\u0000", "model": "m", "response": "\ud800\u0000", "extra": {"\u0000": NaN}}'
    import_files("s", save(tmp_path / "a.jsonl", line))
    (item,) = load_study(Study.objects.get(), texts=True).items
    assert (item.id, item.response, item.metadata) == ("a\ufffd", "\ufffd\ufffd", {"extra": {"\ufffd": None}})


def test_a_preview_suggests_a_mapping_that_can_be_posted_back(tmp_path):
    make_study(0, slug="s")
    path = save(
        tmp_path / "base.csv", [["Вопрос", "Текст", "Заметка"], ["Срок?", "Год", "x"]], encoding="cp1251"
    )
    preview = preview_import("s", path)
    (table,) = preview.tables
    assert [(c.name, c.target, c.values) for c in table.columns] == [
        ("Вопрос", "prompt", ["Срок?"]),
        ("Текст", "", ["Год"]),
        ("Заметка", "", ["x"]),
    ]
    assert (table.encoding, table.row_count, "has no column response" in preview.problems[0]) == (
        "cp1251",
        1,
        True,
    )
    columns = {c.key: c.target for c in table.columns} | {"base.csv:Текст": "response"}
    assert preview_import("s", path, ReadOptions(columns=columns)).tables[0].needs_model
    options = ReadOptions(columns=columns, model=table.stem)
    assert preview_import("s", path, options).problems == []
    assert import_files("s", path, options).summary == "Added: 1 item."


def test_every_offered_target_is_taken(tmp_path):
    study, path = make_study(0, slug="s"), save(tmp_path / "a.csv", [["x y"], ["1"]])
    for group in targets_for(study.spec, "x y").values():
        for target in group:
            options = ReadOptions(columns={"x y": target})
            assert preview_import("s", path, options).tables[0].columns[0].target == target


def test_an_empty_study_takes_its_items_from_a_ratings_file_with_texts(tmp_path):
    make_study(0, slug="s")
    path = save(tmp_path / "ratings.csv", [RESPONSES[0] | RATINGS[0]])
    assert import_files("s", path).summary == "Added: 1 item, 1 rating."


def test_a_ratings_file_is_checked_against_the_stored_texts(tmp_path):
    import_files("s", save(tmp_path / "responses.csv", RESPONSES))
    with pytest.raises(InputError, match="but the text of"):
        import_files("s", save(tmp_path / "ratings.csv", [RATINGS[0] | {"prompt": RESPONSES[1]["prompt"]}]))


def test_settings_without_criteria_get_the_default_rubric(tmp_path):
    folder_of(tmp_path, responses_csv=RESPONSES, ratings_csv=RATINGS)
    (tmp_path / "study.toml").write_text("raters_per_item = 2")
    assert import_files("s", tmp_path).stored.ratings == len(RATINGS)
    assert Study.objects.get().spec.raters_per_item == 2


def test_thinking_adds_no_length_and_a_later_mark_may_stand_after_it(tmp_path):
    response = f"<think>{'Hmm. ' * 40}</think>One year."
    import_files("leases", save(tmp_path / "responses.csv", [RESPONSES[0] | {"response": response}]))
    mark = {"start": response.index("One"), "end": len(response), "text": "One year."}
    import_files("leases", save(tmp_path / "ratings.jsonl", [RATINGS[0] | {"marks": [mark]}]))
    data = load_study(Study.objects.get(slug="leases"), texts=True)
    assert [item.length for item in data.items] == [len("One year.")]
    assert [found.start for rating in data.ratings for found in rating.marks] == [mark["start"]]
