import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.models import Item
from tests.agreement.studies import add, ratings_of, simulated, stored
from tests.factories import make_user

pytestmark = pytest.mark.django_db(transaction=True)


def serious_faults(page):
    page.evaluate("document.querySelectorAll('details:not(.menu)').forEach(part => part.open = true)")
    found = Axe().run(page).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]


def test_a_researcher_goes_from_a_sample_through_the_report_to_an_approved_record(live_server, new_page):
    data = simulated(rated=0)
    study = stored(data)
    page = new_page(live_server.url, make_user("boss", is_admin=True))
    page.goto("/studies/study/samples/")
    expect(page.get_by_text("A decision will take about")).to_be_visible()
    page.get_by_label("Name of the sample").fill("First")
    page.get_by_label("Items").fill("120")
    page.get_by_role("button", name="Freeze the sample").click()
    expect(page.get_by_role("row", name="First")).to_contain_text("120")
    assert serious_faults(page) == []

    queued = set(Item.objects.filter(queued=True).values_list("source_id", flat=True))
    add(study, ratings=ratings_of([item for item in data.items if item.id in queued]))
    page.get_by_role("link", name="First").click()
    expect(page.get_by_text("Sample “First” · 120 of 180 items rated")).to_be_visible()
    assert serious_faults(page) == []
    page.get_by_role("link", name="See what it missed").click()
    expect(page.get_by_text("secret-explanation").first).to_be_visible()
    assert serious_faults(page) == []
    page.go_back()

    page.get_by_role("link", name="Record a validation").first.click()
    page.get_by_label("Judge", exact=True).select_option("sound")
    page.get_by_label("Sample").select_option("First")
    page.get_by_role("button", name="Freeze the validation").click()
    page.get_by_role("button", name="Decide now").click()
    expect(page.get_by_text("sound can stand in for the raters.")).to_be_visible()
    page.get_by_role("button", name="Approve in my name").click()
    expect(page.get_by_role("row", name="Approved")).to_contain_text("boss")
    page.get_by_text("Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown").click()
    assert "On record as validation 1" in download.value.path().read_text(encoding="utf-8")

    page.goto("/studies/study/report/")
    expect(page.get_by_text("On record for sound: Adopt (sample “First”).")).to_be_visible()
