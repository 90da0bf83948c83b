"""Files for a study that has items already."""

import pytest

from annotation.models import Rating, Study
from judging.loading import load_study
from judging.storing.undoing import last_import
from tests.factories import make_item, make_rating, make_study
from tests.workbench.studio.uploading import create, file, press


@pytest.mark.parametrize(
    ("options", "said"), [({}, "Nothing was added"), ({"pseudonymize": "on"}, "count twice")]
)
def test_an_export_brought_back_to_its_own_study_doubles_no_rating(admin, options, said):
    item = make_item(1)
    make_study([item], ratings=[make_rating(item, name) for name in ("Ann", "Bob")])
    reply = admin.post("/studies/study/export/", {"format": "auto"} | options)
    upload = file(b"".join(reply.streaming_content), "study.zip")
    assert said in press(admin, admin.post("/studies/study/import/", {"files": [upload]}, follow=True)).text
    assert Rating.objects.count() == 2


def test_ratings_with_notes_do_not_come_twice_under_a_second_or_a_former_name(admin):
    def ratings(name):
        rows = "".join(f"{n},{name},{n % 2},Note {n}\n" for n in range(12))
        upload = {"files": [file("id,rater,hallucination,note\n" + rows, name="ratings.csv")]}
        return press(admin, admin.post("/studies/pilot/import/", upload, follow=True)).text

    press(
        admin, create(admin, file("id,prompt,response,model\n" + "".join(f"{n},Q{n},A,m\n" for n in range(12))))
    )
    assert "Added: 12 ratings." in ratings("Anna")
    assert "would count twice" in ratings("A. Ivanova")
    page = f"/studies/pilot/people/{Study.objects.get().members.get(name='Anna').pk}/"
    admin.post(page, {"action": "rename", "name": "Ivanova"})
    assert "Nothing was added" in ratings("anna")


def test_a_later_upload_is_offered_the_last_imports_columns_unless_that_was_undone(admin):
    def chosen():
        upload = {"files": [file("Matter,prompt,response,model\nM2,Q2,A,alpha\n", name="later.csv")]}
        return admin.post("/studies/pilot/import/", upload, follow=True).context["tables"][0]["rows"][0][
            "chosen"
        ]

    press(admin, create(admin, file("Matter,prompt,response,model\nM1,Q,A,alpha\n")), read_as={"Matter": "id"})
    assert chosen() == "id"
    admin.post("/studies/pilot/import/", {"undo": last_import(Study.objects.get()).pk})
    assert chosen() == ""


def test_a_sheet_with_a_changed_grade_is_refused_and_then_taken_as_a_correction(admin):
    sheet = "id,prompt,response,model,rater,quality\n1,Q,A,alpha,Anna,{}\n"
    press(admin, create(admin, file(sheet.format(4))))
    refused = press(
        admin, admin.post("/studies/pilot/import/", {"files": [file(sheet.format(2))]}, follow=True)
    )
    assert "differently" in refused.text and 'name="correct"' in refused.text
    assert "Added: 1 correction." in press(admin, refused, correct="on").text
    assert [r.answers for r in load_study(Study.objects.get()).ratings] == [{"response_quality": 2}]


@pytest.mark.parametrize("forgotten", ["prompt", "context"])
def test_a_file_imported_again_with_a_forgotten_column_mends_its_items(admin, forgotten):
    sheet = "prompt,context,response,model\nQ,First,A,alpha\nQ,First,B,beta\nQ,Second,C,alpha\n"
    press(admin, create(admin, file(sheet)), read_as={forgotten: ""})
    for _again in range(2):
        press(admin, admin.post("/studies/pilot/import/", {"files": [file(sheet)]}, follow=True))
        items = list(load_study(Study.objects.get(), texts=True).items)
        assert [(i.task.prompt, i.task.context) for i in items] == [
            ("Q", "First"),
            ("Q", "First"),
            ("Q", "Second"),
        ]
        assert items[0].task.key == items[1].task.key != items[2].task.key


def test_a_later_upload_is_offered_the_models_columns_that_were_pointed_out(admin):
    sheet, models = (
        "prompt,North,South\nQ{0},A{0},B{0}\n",
        {"North": "response@North", "South": "response@South"},
    )
    press(admin, create(admin, file(sheet.format(1))), read_as=models)
    press(admin, admin.post("/studies/pilot/import/", {"files": [file(sheet.format(2))]}, follow=True))
    assert Study.objects.get().item_count == 4


def test_the_columns_page_tells_of_a_conflict_with_the_study_before_the_import(admin):
    sheet = "id,prompt,response,model,rater,quality\n1,Q,A,alpha,Anna,{}\n"
    press(admin, create(admin, file(sheet.format(4))))
    page = admin.post("/studies/pilot/import/", {"files": [file(sheet.format(2))]}, follow=True)
    assert "differently" in page.text and 'name="correct"' in page.text
