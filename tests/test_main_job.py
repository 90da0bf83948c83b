"""The whole job on a real server: a study folder, three raters, an arbiter, and the report."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.factories import PASSWORD
from tests.services import wait_until

# Each response's model, the raters' keys, and the arbiter's if they disagree. 1 is "yes, it hallucinates".
PLAN = {
    "Alpha.": ("model-a", ["24", "24", "25"], None),
    "Bravo.": ("model-a", ["24", "24", "14"], "1"),
    "Charlie.": ("model-b", ["11", "11", "12"], None),
    "Delta.": ("model-b", ["12", "14", "13"], "2"),
}


def join(new_page, server, link, name):
    page = new_page(server.url)
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for label in ("Password", "The same password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    page.get_by_role("button", name="Sign out").wait_for()
    return page


def invite(researcher, slug, raters):
    researcher.goto(f"/studies/{slug}/people/")
    researcher.get_by_label("Raters").fill(str(raters))
    researcher.get_by_label("Arbiters").fill("1")
    researcher.get_by_role("button", name="Make the links").click()
    researcher.wait_for_selector(".links")
    return [box.input_value() for box in researcher.locator(".links input").all()]


def work_through(page, keys_for):
    """Answer until the desk is empty, and return the responses that were shown."""
    seen = []
    while (
        page.wait_for_selector("#form:not([aria-busy=true]):visible, #rest:visible").get_attribute("id")
        == "form"
    ):
        seen.append(page.inner_text("#response-0 .prose"))
        page.keyboard.type(keys_for(seen[-1]) + "\n")
        page.wait_for_function("n => tally.textContent.startsWith(`${n} done`)", arg=len(seen))
    return seen


def test_responses_go_from_a_folder_through_three_raters_and_an_arbiter_to_the_report(installation, new_page):
    folder = installation.folder / "study"
    folder.mkdir()
    rows = [{"id": text, "prompt": f"On {text}", "response": text, "model": PLAN[text][0]} for text in PLAN]
    (folder / "responses.jsonl").write_text("\n".join(map(json.dumps, rows)))
    installation.run("import", folder, "--study", "pilot")
    server = installation.serve()
    wait_until(lambda: "/join/" in server.output())
    researcher = join(new_page, server, re.search(r"/join/\S+", server.output())[0], "researcher")
    *for_raters, for_arbiter = invite(researcher, "pilot", raters=3)

    for number, link in enumerate(for_raters):
        rater = join(new_page, server, link, f"rater-{number}")
        assert sorted(work_through(rater, lambda text, number=number: PLAN[text][1][number])) == list(PLAN)
    arbiter = join(new_page, server, for_arbiter, "arbiter")
    assert work_through(arbiter, lambda text: PLAN[text][2]) == ["Bravo.", "Delta."]

    researcher.goto("/studies/pilot/report/")
    expect(researcher.locator("main")).to_contain_text("model-b", timeout=60_000)
    criteria = researcher.request.get("/studies/pilot/report/file/?form=json").json()["criteria"]
    # Ten of the twelve pairs of raters agree, and the rulings overturn a majority and a median.
    assert criteria["hallucination"]["raters"]["percent"]["value"] == pytest.approx(10 / 12)
    scores = {
        key: [c["models"][m]["human"]["value"] for m in ("model-a", "model-b")] for key, c in criteria.items()
    }
    assert scores == {"hallucination": [0.5, 1], "response_quality": [4, 1.5]}
