import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace

from agreement import keeping
from agreement.validations import decide, draft_validation
from annotation.jobs import run_waiting
from annotation.models import Event
from tests.agreement.grids import grid
from tests.agreement.studies import ratings_of, simulated, stored, with_settings
from tests.factories import make_study, make_user

pytestmark = pytest.mark.django_db
REPORT = "/studies/study/report/"


@pytest.fixture
def researcher(client):
    client.force_login(make_user("boss", is_admin=True))
    return client


def links_on(page):
    """Each address that leads to items, with the texts that carry it."""
    found = {}
    for href, text in re.findall(r'<a href="([^"]*/report/items/[^"]*)">([^<]*)</a>', page.text):
        found.setdefault(html.unescape(href), []).append(text)
    return found


def test_every_figure_leads_to_its_items_and_a_confusion_cell_to_just_as_many(researcher):
    stored(size=60, judges=["sound", "shaky"], families={"sound": "Alder", "model-a": "Alder"})
    links = links_on(researcher.get(REPORT, {"tag": "tax"}))
    assert len(links) > 25
    for href, texts in links.items():
        page = researcher.get(href)
        assert (page.status_code, "tag=tax" in href) == (200, True)
        if "f-verdict" in href:
            assert page.context["behind"].items == int(texts[0])


def test_failed_calls_and_failed_generations_lead_to_their_items_within_the_part_shown(researcher):
    data = simulated(24, rated=12, judges=["sound"])
    data.verdicts[:4] = [replace(v, status="refused", answers={}) for v in data.verdicts[:4]]
    data.items[20:], data.verdicts[20:] = [replace(i, failure="timeout") for i in data.items[20:]], []
    stored(data)
    page = researcher.get(REPORT, {"tag": "tax"})
    ((refusals, texts),) = (link for link in links_on(page).items() if "f-status=refused" in link[0])
    assert (texts, researcher.get(refusals).context["behind"].items) == (["2"], 2)
    failures = html.unescape(re.search(r'href="([^"]*model-a[^"]*state=failed)">1<', page.text)[1])
    assert [row["item"].source_id for row in researcher.get(failures).context["rows"]] == ["item-22"]


@pytest.mark.parametrize("thresholds", [{}, {"kappa_ratio": 0.01}])
def test_the_list_of_validations_marks_one_with_a_bar_of_its_own(researcher, thresholds):
    decide(draft_validation(stored(judges=["sound"]), judge="sound", thresholds=thresholds), None)
    assert ("its own criteria" in researcher.get("/studies/study/validations/").text) == bool(thresholds)


def test_the_list_of_validations_says_what_was_sealed_then(researcher):
    study = stored(judges=["sound"], sealed_splits=["test"])
    decide(draft_validation(study, judge="sound"), None)
    with_settings(study, sealed_splits=[])
    assert "whole study but its sealed splits" in researcher.get("/studies/study/validations/").text


def test_an_item_shows_the_raters_notes_beside_the_explanation_of_the_judge_in_question(researcher):
    stored()
    page = researcher.get(
        REPORT + "items/", {"f-judge": "shaky", "f-only": "differs", "f-criterion": "hallucination"}
    )
    assert page.context["behind"].items == 17
    for text in ("secret-response-110", "secret-note-110", "secret-explanation-110", "secret-rater-x"):
        assert text in page.text
    assert "lenient" not in page.text


def test_a_sealed_split_is_in_no_page_or_file_even_if_they_were_kept_before(researcher):
    study = stored()
    items = (REPORT + "items/", {"f-judge": "shaky", "f-only": "differs", "f-criterion": "hallucination"})
    file = (REPORT + "file/", {"form": "json", "full": "on"})
    assert "secret-note-110" in researcher.get(*items).text
    assert researcher.get(*file).json()["counts"]["rated"] == 180
    with_settings(study, sealed_splits=["test"])
    assert "secret-note-110" not in researcher.get(*items).text
    assert researcher.get(*file).json()["counts"]["rated"] == 90
    for path in ("", "items/", "file/"):
        page = researcher.get(REPORT + path, {"split": "test"})
        assert (page.status_code, "is sealed" in page.text) == (400, True)


@pytest.mark.parametrize(
    "query",
    ["f-criterion=x", "f-judge=x", "f-only=x", "f-only=missed", "f-label=%00", "f-rater=x", "model=%00"],
)
def test_a_mistyped_address_gets_a_message(researcher, query):
    stored(size=6)
    assert researcher.get(f"{REPORT}items/?{query}").status_code == 400


def test_a_download_is_named_for_its_study_and_logged(researcher):
    stored(size=6)
    response = researcher.get(REPORT + "file/", {"form": "md", "full": "on"})
    assert response["Content-Disposition"] == 'attachment; filename="study-report-full.md"'
    assert Event.objects.get(action="exported_report").details == {"form": "md", "full": True}


def test_a_large_study_waits_for_its_report_and_then_says_when_it_is_stale(researcher, monkeypatch):
    monkeypatch.setattr(keeping, "INLINE_ANSWERS", 0)
    study = stored()
    assert "data-refresh" in researcher.get(REPORT).text
    run_waiting()
    page = researcher.get(REPORT).text
    assert ("sound can stand in" in page, "Out of date" in page) == (True, False)
    study.touch()
    page = researcher.get(REPORT).text
    assert ("sound can stand in" in page, "Out of date" in page) == (True, True)


@pytest.mark.parametrize("path", ["report/", "report/items/", "samples/", "validations/"])
def test_a_page_makes_as_many_queries_for_a_larger_study(researcher, path):
    counts = []
    for size in (4, 80):
        data = simulated(80)
        data.items[size:], data.ratings[:] = [], ratings_of(data.items[:size])
        data.verdicts[:] = [v for v in data.verdicts if v.item in {item.key for item in data.items}]
        stored(data)
        researcher.get(f"/studies/study/{path}")
        with CaptureQueriesContext(connection) as queries:
            assert researcher.get(f"/studies/study/{path}").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("page", ["report", "leaderboard", "samples"])
def test_a_study_with_no_responses_asks_for_them_and_for_nothing_else(researcher, page):
    make_study(0)
    main = researcher.get(f"/studies/study/{page}/").text.partition("<main")[2]
    assert main.count("Add responses") == 1
    assert not re.search("Invite raters|Download|more items", main)


def test_a_forbidden_check_says_what_a_pass_means(researcher):
    checks = [{"id": "a", "text": "Invents a case", "forbidden": True}]
    stored(grid([[{"a": "pass"}, {"a": "fail"}]], criterion={"kind": "checklist", "checks": checks}))
    assert "a pass means that it is not done" in researcher.get(REPORT + "items/").text
