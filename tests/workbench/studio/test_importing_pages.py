import os
import re

import pytest
from django.conf import settings
from django.urls import reverse

from annotation.jobs import run_waiting
from annotation.models import Item, Rating, Response, Study
from annotation.studies import change_settings
from judging.loading import load_study
from tests.factories import CRITERIA, make_item, make_rating, make_study
from tests.files import RESPONSES, save
from tests.judges import make_connection, work
from tests.provider import Provider
from tests.workbench.studio.uploading import create, file, press

GOOD = "id,prompt,response,model\n1,Q1,A1,alpha\n2,Q2,A2,alpha\n"


def kept_files(study):
    return list((settings.HOME / "studies" / study.code).glob("uploads/*/*"))


def test_nothing_is_imported_until_the_mapping_is_confirmed_and_then_the_upload_is_gone(admin):
    page = create(admin, file(GOOD))
    study = Study.objects.get()
    assert (study.slug, study.item_count, len(kept_files(study))) == ("pilot", 0, 1)
    assert "2 items" in press(admin, page).text
    assert (Item.objects.count(), kept_files(study)) == (2, [])


def test_a_second_click_on_import_leads_to_the_same_result(admin):
    page = create(admin, file(GOOD))
    assert press(admin, page).redirect_chain == press(admin, page).redirect_chain


def test_a_study_can_start_with_no_file_and_says_what_to_do_next(admin):
    assert "Generate responses" in create(admin).text


def test_the_form_sent_again_changes_the_untouched_study_and_leaves_any_other_alone(admin):
    create(admin, file(GOOD, "wrong.csv"))
    page = create(admin, file(GOOD), preset="weighted-criteria")
    study = Study.objects.get()
    assert (study.spec.raters_per_item, [path.name for path in kept_files(study)]) == (2, ["data.csv"])
    press(admin, page)
    assert create(admin).request["PATH_INFO"] == "/studies/pilot-2/"
    change_settings(Study.objects.get(slug="pilot-2"), user=None, guidelines="Mine")
    assert create(admin).request["PATH_INFO"] == "/studies/pilot-3/"


def test_neither_a_wrong_file_nor_one_that_was_mended_stays_to_be_imported(admin):
    create(admin, file("id,prompt\n"))
    for upload in (file(b"PK", "memo.docx"), file(GOOD)):
        page = admin.post("/studies/pilot/import/", {"files": [upload]}, follow=True)
    assert "Items: 2. Tasks: 2. Models: alpha." in page.text
    assert "Not imported yet" not in press(admin, page).text


def test_sheets_named_for_their_raters_need_no_name(admin):
    make_study(1)
    files = [file("id,hallucination,quality\nitem-0,no,4\n", f"{name}.csv") for name in ("Ann", "Bob")]
    press(admin, admin.post("/studies/study/import/", {"files": files}, follow=True), source="rater")
    assert sorted(Rating.objects.values_list("rater__name", flat=True)) == ["Ann", "Bob"]


@pytest.mark.django_db(transaction=True)
def test_a_file_of_tasks_is_mapped_and_then_given_to_models(admin):
    page = create(admin, file("Asked,Wording\nWhen is it due?,Due in May.\n"))
    assert "Have models answer these tasks" in page.text
    assert "has no column prompt" in press(admin, page, "tasks").text
    page = press(admin, page, "tasks", read_as={"Asked": "prompt", "Wording": "context"})
    with Provider() as provider:
        connection = make_connection(provider)
        admin.post(page.redirect_chain[-1][0], {"connection": connection.pk, "models": "alpha", "repeats": 1})
        work()
    assert "Due in May." in str(provider.requests[0].body)
    assert "Not imported yet" not in admin.get("/studies/pilot/").text


def test_a_file_of_pairs_gets_its_rubric_from_the_editors_presets(admin):
    page = create(admin, file("prompt,model_a,response_a,model_b,response_b\nQ,alpha,A,beta,B\n"))
    editor = press(admin, page, "rubric").redirect_chain[-1][0]
    draft = admin.post(editor, {"version": 1, "action": "preset pairs"}).context["draft"]
    assert ([criterion.kind for criterion in draft.criteria], draft.guidelines) == (["preference"], "")


def test_unknown_columns_and_a_missing_model_are_mended_on_the_page(admin):
    page = create(admin, file("Case,Asked,Said\n007,Q1,A1\n"))
    assert page.context["problems"]
    done = press(admin, page, read_as={"Case": "id", "Asked": "prompt", "Said": "response"}, model="alpha")
    assert "1 item" in done.text
    assert Item.objects.values_list("source_id", "task__prompt", "response__text", "model").get() == (
        *("007", "Q1", "A1", "alpha"),
    )


def test_a_refused_mapping_keeps_the_choices_that_were_made(admin):
    page = press(admin, create(admin, file(GOOD)), read_as={"prompt": "response"})
    assert "both given as response" in page.text
    assert [row["chosen"] for row in page.context["tables"][0]["rows"]] == [
        "id",
        "response",
        "response",
        "model",
    ]
    assert "2 items" in press(admin, page, read_as={"prompt": "prompt"}).text


def test_errors_are_listed_together_by_row_and_nothing_is_imported(admin):
    page = press(admin, create(admin, file(GOOD + "1,Q3,A3,alpha\n2,Q4,A4,alpha\n")))
    assert [problem.split(":")[0] for problem in page.context["problems"]] == [
        "data.csv, row 4",
        "data.csv, row 5",
    ]
    assert not Item.objects.exists()


def test_another_encoding_is_shown_before_anything_is_imported(admin):
    page = create(admin, file("id;prompt;response;model\n1;Вопрос;Ответ;alpha\n", encoding="cp1251"))
    page = press(admin, page, encoding="cp1252")
    assert "Îòâåò" in page.text
    assert not Item.objects.exists()


def test_a_file_that_is_no_table_can_be_discarded(admin):
    page = create(admin, file(b"%PDF-1.7", "contract.pdf"))
    assert "contract.pdf is in a format that cannot be read" in page.text
    assert press(admin, page, "discard").request["PATH_INFO"] == "/studies/pilot/import/"
    assert kept_files(Study.objects.get()) == []


def test_one_file_per_model_takes_the_models_from_the_names(admin):
    files = [file(f"id,prompt,response\n1,Q1,{name} says\n", f"{name}.csv") for name in ("alpha", "бета")]
    press(admin, create(admin, *files))
    assert sorted(Study.objects.get().model_names) == ["alpha", "бета"]


def test_a_lone_review_file_is_imported_with_its_source_stated(admin):
    make_study(1)
    review = file('{"id": "item-0", "hallucination": false, "response_quality": 4}\n', "review.jsonl")
    page = admin.post("/studies/study/import/", {"files": [review]}, follow=True)
    assert page.context["needs_source"]
    press(admin, page, source="rater", source_name="first")
    assert Rating.objects.get().rater.name == "first"


def test_an_export_imports_again_with_its_own_rubric(admin):
    item, rubric = make_item(1), [CRITERIA[1] | {"key": "depth", "values": [0, 1, 2]}]
    old = make_study([item], ratings=[make_rating(item, "Secret Name", {"depth": 2})], criteria=rubric)
    reply = admin.post("/studies/study/export/", {"format": "xlsx", "pseudonymize": "on"})
    page = create(admin, file(b"".join(reply.streaming_content), "study.zip"))
    assert "bring their own rubric" in page.text
    press(admin, page)
    new = Study.objects.get(slug="pilot")
    [rating] = load_study(new).ratings
    assert (new.title, new.spec.criteria, rating.answers) == ("Pilot", old.spec.criteria, {"depth": 2})
    assert "Secret" not in rating.rater


def test_a_bad_folder_leaves_even_the_rubric_as_it_was(admin):
    toml = file('[[criteria]]\nkey = "ok"\nkind = "binary"\ncritical = "no"\n', "study.toml")
    press(admin, create(admin, toml, file(GOOD + "1,Q3,A3,alpha\n", "responses.csv")))
    assert Study.objects.get().spec.criteria[0].key == "hallucination"


def test_an_upload_left_for_over_a_day_is_removed_and_its_page_says_so(admin):
    page = create(admin, file(GOOD))
    [forgotten] = kept_files(Study.objects.get())
    os.utime(forgotten.parent, (0, 0))
    create(admin, file(GOOD))
    assert not forgotten.exists()
    assert "Upload them again" in press(admin, page).text


def test_a_file_of_pairs_waits_while_the_rubric_is_written(admin):
    pairs = file("prompt,model_a,response_a,model_b,response_b\nQ,alpha,A,beta,B\n")
    editor = create(admin, pairs, preset="own").redirect_chain[-1][0]
    rubric = {"version": 1, "criteria.0.kind": "preference", "criteria.0.title": "Better", "action": "save"}
    assert "1 item" in press(admin, admin.post(editor, rubric, follow=True)).text


def test_the_choices_of_answers_outlast_a_change_of_the_rubric(admin):
    page = create(admin, file("Asked,response,model,Counsel,Made up,Depth\nQ,A,alpha,Anna,yes,no\n"))
    chosen = {"Asked": "prompt", "Counsel": "rater", "Made up": "hallucination", "Depth": "response_quality"}
    editor = press(admin, page, "rubric", read_as=chosen).redirect_chain[-1][0]
    rubric = {"version": 1, "action": "save"}
    for n, key in enumerate(("hallucination", "depth")):
        rubric |= {
            f"criteria.{n}.{name}": value
            for name, value in (("kind", "binary"), ("key", key), ("title", key), ("critical", "yes"))
        }
    press(admin, admin.post(editor, rubric, follow=True))
    [rating] = load_study(Study.objects.get()).ratings
    assert (rating.rater, rating.answers) == ("Anna", {"hallucination": "yes", "depth": "no"})


@pytest.mark.django_db(transaction=True)
def test_a_large_upload_is_read_and_imported_in_the_background(admin, monkeypatch):
    monkeypatch.setattr("annotation.jobs.INLINE_ITEMS", -1)
    page = create(admin, file(GOOD))
    assert "data-refresh" in page.text
    run_waiting()
    page = press(admin, admin.get(page.request["PATH_INFO"]))
    assert "data-refresh" in page.text
    assert not Response.objects.exists()
    run_waiting()
    assert "2 items" in admin.get(page.request["PATH_INFO"]).text


def test_a_study_of_pairs_asks_only_which_is_better(admin):
    pairs = file("id,prompt,model_a,response_a,model_b,response_b\n1,Q,alpha,A,beta,B\n")
    page = admin.post("/new-study/", {"title": "Pilot", "preset": "pairs", "files": pairs}, follow=True)
    assert "1 item" in press(admin, page).text
    assert [criterion.kind for criterion in Study.objects.get().spec.criteria] == ["preference"]


def test_a_sample_is_offered_before_people_are_invited(admin):
    done = press(admin, create(admin, file(GOOD)))
    pages = [step.ways[0].page for step in done.context["steps"]]
    assert pages.index("samples") < pages.index("people")


@pytest.mark.parametrize("language", ["en", "ru"])
def test_the_headers_that_the_import_page_lists_need_no_mapping(admin, language):
    admin.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    create(admin)
    listed = re.findall("<code>(.*?)</code>", admin.get("/studies/pilot/import/").text)
    headers = [f"{listed[0]}, {listed[1]}", *listed[2:]]
    files = [file(f"{header}\n1\n", f"{n}.csv") for n, header in enumerate(headers)]
    page = admin.post("/studies/pilot/import/", {"files": files}, follow=True)
    assert ("вопрос" in headers[0]) == (language == "ru")
    assert [sum(bool(row["chosen"]) for row in table["rows"]) for table in page.context["tables"]] == [9, 5, 5]


def test_an_items_page_shows_how_its_checklist_was_read_before_anyone_rates(admin):
    press(
        admin,
        create(admin, file('prompt,response,model,checklist\nQ,A,m,"a) When\nb) Why"\n'), preset="checklist"),
    )
    assert "<li>When</li><li>Why</li>" in admin.get(f"/studies/pilot/items/{Item.objects.get().pk}/").text


def test_a_doubtful_column_is_confirmed_by_importing_as_shown(admin):
    page = create(admin, file("id,prompt,Alpha answer,Beta answer\n1,Q1,A1,B1\n"))
    assert "Some columns could mean two things" in page.text
    assert "2 items" in press(admin, page).text


def test_the_page_shows_the_checks_that_a_cell_would_make(admin):
    text = 'prompt,response,model,Points\nQ,A,alpha,"1. Names the term; 2. Promises a refund [forbidden]"\n'
    page = create(admin, file(text), preset="checklist")
    assert "<li>Names the term</li><li>Forbidden: Promises a refund</li>" in page.text


@pytest.mark.parametrize(
    "read_as, items", [({}, 2), ({"Ask": "prompt", "Bot": "model", "Said": "response"}, 3)]
)
def test_a_sheet_that_was_passed_over_is_read_once_its_columns_are_chosen(admin, tmp_path, read_as, items):
    late = [["Ask", "Bot", "Said"], ["Is it mutual?", "alpha", "It is."]]
    book = save(tmp_path / "book.xlsx", {"Main": RESPONSES, "Late": late, "Notes": [["a", "a"], [1, 2]]})
    page = create(admin, file(book.read_bytes(), "book.xlsx"))
    assert "Read the sheet book.xlsx [Late] too" in page.text
    done = press(admin, page, read_as=read_as)
    assert Item.objects.count() == items
    assert ("[Late] was not read" in done.text) == (not read_as)


def test_links_are_numbered_within_their_study_and_keep_their_numbers(admin):
    for title in ("First", "Second"):
        create(admin, title=title)
        page = admin.post(f"/studies/{title.lower()}/people/", {"rater": 3})
        assert [number for _label, number, _link in page.context["links"]] == [1, 2, 3]
    study = Study.objects.get(slug="second")
    admin.post(reverse("revoke-invitation", args=["second", study.invitations.order_by("pk")[1].pk]))
    admin.post("/studies/second/people/", {"arbiter": 1})
    assert re.findall(r"<th>(\d+)", admin.get("/studies/second/people/").text) == ["1", "3", "4"]


def test_an_unanswered_checks_dash_stands_in_its_column_like_a_tick(admin):
    text = 'prompt,response,model,checklist,rater,checklist.1\nQ,A,alpha,"Names it\nCites it",Ann,pass\n'
    press(admin, create(admin, file(text), preset="checklist"))
    assert 'tick">—</td>' in admin.get(reverse("item", args=["pilot", Item.objects.get().pk])).text


@pytest.mark.parametrize("discarded", [False, True])
def test_a_mended_file_keeps_the_choices_for_the_columns_that_it_still_has(admin, discarded):
    page = create(admin, file("prompt,response,model,Marking,Area\nQ,A,alpha,,Tax\n"), preset="checklist")
    refused = press(admin, page, read_as={"Marking": "checklist", "Area": "tags"})
    assert "nothing to ask" in refused.text
    if discarded:
        press(admin, refused, "discard")
    mended = file("prompt,response,model,Marking\nQ,A,alpha,Names the risk\n")
    page = admin.post("/studies/pilot/import/", {"files": [mended]}, follow=True)
    assert "Added: 1 item" in press(admin, page).text
    assert next(iter(load_study(Study.objects.get()).items)).task.checks[0].text == "Names the risk"


def test_a_raters_column_under_an_unfamiliar_name_is_offered_as_that_raters(admin):
    header = "id,prompt,response,model,Anna hallucination,Anna mark,Boris hallucination,Boris mark"
    page = create(admin, file(f"{header}\n1,Q1,A1,alpha,no,4,no,5\n"))
    assert 'value="response_quality@Boris"' in page.text


def test_the_questions_may_be_in_another_language_than_the_researchers(admin):
    admin.post(reverse("new-study"), {"title": "Pilot", "preset": "pairs", "language": "ru"})
    assert Study.objects.get().spec.criteria[0].question == "Какой ответ лучше?"


def test_an_items_checks_have_the_numbers_that_raters_see(admin):
    checklist = {"key": "list", "kind": "checklist", "checks": [{"id": id, "text": id} for id in "ab"]}
    item = make_item(1)
    make_study([item], ratings=[make_rating(item, "Anna")], criteria=[*CRITERIA, checklist])
    page = admin.get(reverse("item", args=["study", Item.objects.get().pk])).text
    assert (
        re.findall(r'<th class="tick" title="\w">(\d)', page)
        == re.findall(r'<li value="(\d)', page)
        == ["1", "2"]
    )
