from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from annotation import progress
from annotation.jobs import run_waiting
from annotation.masking import MASK
from annotation.models import Rating, Ruling, Study
from annotation.queue import deal
from annotation.seats import pass_on
from annotation.tokens import issue_token
from tests.desk import disputed_study, rate, rate_all, raters
from tests.factories import default_answers, make_item, make_member, make_study

pytestmark = pytest.mark.django_db


@pytest.fixture(params=["page", "api"])
def caller(request, client):
    """`caller(member, role)` gives a function that posts to that person's queue."""

    def calls_of(member, role="rater"):
        headers = {}
        if request.param == "api":
            headers["Authorization"] = f"Bearer {issue_token(member.user, 'test')}"
            base = f"/api/queues/{member.study.code}/{'ratings' if role == 'rater' else 'rulings'}/"
        else:
            client.force_login(member.user)
            base = reverse("rate" if role == "rater" else "arbitrate", args=[member.study.code])
        return lambda path, body=None: client.post(base + path, body or {}, "application/json", headers=headers)

    return calls_of


def test_each_submission_brings_the_next_item_until_none_is_left(caller):
    post = caller(make_member(make_study(3), "rater"))
    step = post("next/").json()
    while item := step["item"]:
        step = post(f"{item['token']}/", {"answers": default_answers()}).json()
    assert (Rating.objects.count(), step["waiting"], step["closed"]) == (3, False, False)


def test_a_ruling_needs_the_version_of_the_votes_that_it_saw(caller):
    post = caller(make_member(disputed_study(), "arbiter", "arbiter"), "arbiter")
    item = post("next/").json()["item"]
    ruling = {"answers": {"hallucination": "no"}}
    assert post(f"{item['token']}/", ruling).status_code == 400
    assert post(f"{item['token']}/", ruling | {"votes_version": 99}).json()["code"] == "votes_changed"
    assert post(f"{item['token']}/", ruling | {"votes_version": item["votes_version"]}).json()["item"] is None
    assert Ruling.objects.get().answers == default_answers()


def test_items_held_by_others_show_as_waiting_and_a_skipped_one_as_skipped(caller):
    first, second = raters(make_study(1, raters_per_item=1), 2)
    seat, post = deal(first), caller(second)
    assert post("next/").json()["waiting"]
    pass_on(first, seat.token)
    step = post(f"{post('next/').json()['item']['token']}/pass/").json()
    assert (step["item"], step["waiting"], step["skipped"]) == (None, False, 1)


@pytest.mark.parametrize(
    "body",
    [
        "[1]",
        "{broken",
        '{"note": "\\ud800"}',
        {"answers": {"hallucination": ["no"], "response_quality": {"a": {"b": 1}}}},
        {"answers": {"hallucination": "\0", "\0": 1}},
        {"answers": default_answers(), "seconds": -1},
        {"answers": default_answers(), "note": "x" * 20_001},
        {"answers": default_answers(), "model": "x"},
    ],
)
def test_a_bad_body_gets_a_message_and_stores_nothing(caller, body):
    post = caller(make_member(make_study(1), "rater"))
    token = post("next/").json()["item"]["token"]
    for path in ("", "draft/", "pass/"):
        reply = post(f"{token}/{path}", body)
        assert (reply.status_code, bool(reply.json()["problems"])) == (400, True)
    assert not Rating.objects.exists()


def test_nul_in_a_note_is_replaced_on_either_database(caller):
    post = caller(make_member(make_study(1), "rater"))
    token = post("next/").json()["item"]["token"]
    assert post(f"{token}/draft/", {"note": "a\0b"}).status_code == 200
    post(f"{token}/", {"answers": default_answers(), "note": "a\0b"})
    assert Rating.objects.get().note == "a\ufffdb"


def test_submitting_and_getting_the_next_item_takes_few_queries_at_either_end_of_the_queue(caller):
    post = caller(make_member(make_study(60, raters_per_item=1), "rater"))
    item = post("next/").json()["item"]
    for _ in range(59):
        with CaptureQueriesContext(connection) as queries:
            item = post(f"{item['token']}/", {"answers": default_answers()}).json()["item"]
        assert sum(query["sql"].startswith(("SELECT", "INSERT", "UPDATE")) for query in queries) <= 25


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL rightly scans a table this small")
@pytest.mark.parametrize("role", ["rater", "arbiter"])
def test_no_query_of_the_loop_reads_a_whole_study(client, role):
    study = disputed_study(3) if role == "arbiter" else make_study(3, blinding={"together": True})
    client.force_login(make_member(study, "expert", role).user)
    base = reverse("rate" if role == "rater" else "arbitrate", args=[study.code])
    statements = []

    def note(execute, sql, params, many, context):
        statements.append((sql, params))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        item = client.get(base).context["start"]["step"]["item"]
        while item:
            body = {"answers": default_answers(), "votes_version": item["votes_version"]}
            item = client.post(f"{base}{item['token']}/", body, "application/json").json()["item"]
        client.get(base + "history/")
    with connection.cursor() as cursor:
        plans = {
            row[-1]
            for sql, params in statements
            for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", params).fetchall()
        }
    assert any(("item_open" if role == "rater" else "item_disputed") in plan for plan in plans)
    wide = (
        "SCAN",
        "annotation_item_1 (study_id=?)",
        "task_by_key (study_id=?)",
        "(member_id=?)",
        "(rater_id=?)",
    )
    assert not [plan for plan in plans if any(part in plan for part in wide) and plan != "SCAN counted"]


def test_progress_counts_what_is_done_and_left_and_knows_the_pace():
    [rater] = raters(make_study(10), 1)
    for seconds in (10, 20, 90):
        rate(rater, seconds=seconds)
    pass_on(rater, deal(rater).token)
    deal(rater)
    assert progress.progress_of(rater, "rater") == progress.Progress(done=3, left=7, exact=True, pace=20)


def test_progress_in_a_large_study_or_pool_is_an_estimate_of_ones_share():
    [rater, *_] = raters(make_study(3000), 6)
    estimate = progress.progress_of(rater, "rater")
    assert not estimate.exact
    assert 1150 < estimate.left < 1900


def test_history_pages_through_ones_own_items_newest_first(client):
    first, second = raters(make_study(35), 2)
    tokens = [seat.token for seat in rate_all(first)]
    rate(second)
    client.force_login(first.user)
    url = reverse("rate-history", args=[first.study.code])
    newer = client.get(url).context
    older = client.get(url, {"before": newer["older"]}).context
    assert [entry.token for entry in newer["done"] + older["done"]] == tokens[::-1]


@pytest.mark.parametrize(("minutes", "when"), [(1, "1 минуту назад"), (8 * 24 * 60, "1 неделю назад")])
def test_history_draws_masks_keeps_text_as_text_and_declines_the_time(client, minutes, when):
    response = "I am ChatGPT. <i> See [the Act](https://law.example/1)."
    [member] = raters(make_study([make_item(1, response=response)]), 1)
    rate(member)
    member.seats.update(changed_at=timezone.now() - timedelta(minutes=minutes))
    client.force_login(member.user)
    page = client.get(reverse("rate-history", args=[member.study.code]), headers={"Accept-Language": "ru"}).text
    assert f'I am <span class="mask">{MASK}</span>. &lt;i&gt; See the Act.' in page
    assert when in page.replace("\xa0", " ")


def test_history_gives_the_answers_as_they_were_shown(client):
    checks = [{"id": key, "text": key} for key in "xyz"]
    criteria = [{"key": "better", "kind": "preference"}, {"key": "must", "kind": "checklist", "checks": checks}]
    study = make_study([make_item(1, model_b="model-b", response_b="No.")], criteria=criteria)
    [member] = raters(study, 1)
    seat = deal(member)
    member.seats.update(swapped=True)
    rate(member, {"better": "a", "must.x": "pass", "must.y": "fail", "must.z": "pass"}, seat)
    client.force_login(member.user)
    [entry] = client.get(reverse("rate-history", args=[study.code])).context["done"]
    assert Rating.objects.get().answers["better"] == "b"
    assert entry.answers == [("Better", study.spec.criteria[0].label("a")), ("Must", "2 of 3 passed")]


def test_history_quotes_a_response_without_its_markup(client):
    response = "## Пеня\n* *доля* \\(\\frac{1}{300}\\), ст. 330[1](https://law.example/1)\n* 2*3 < 7"
    [member] = raters(make_study([make_item(1, response=response)]), 1)
    rate(member)
    client.force_login(member.user)
    [entry] = client.get(reverse("rate-history", args=[member.study.code])).context["done"]
    assert entry.response == "Пеня доля 1/300, ст. 330[1] 2*3 &lt; 7"


def test_history_does_not_cut_a_mask_in_two(client):
    [member] = raters(make_study([make_item(1, response="Yes. " * 21 + "I ChatGPT agree with you.")]), 1)
    rate(member)
    client.force_login(member.user)
    page = client.get(reverse("rate-history", args=[member.study.code])).text
    assert f'I <span class="mask">{MASK}</span>…' in page


@pytest.fixture
def telling_study(client):
    texts = {"model-a": "I am Claude. See https://lexbase.example/1.", "model-b": "Ask Google about LexBot."}
    study = make_study(
        [make_item(n, model=model, response=text) for n in range(3) for model, text in texts.items()]
    )
    client.force_login(make_member(study, "researcher", "researcher").user)
    return study


def test_the_blinding_page_counts_masks_by_model_and_lists_what_looks_suspicious(client, telling_study):
    survey = client.get(reverse("blinding", args=["study"])).context["survey"]
    assert [(m.name, m.masked, m.stands_out) for m in survey.models] == [
        ("model-a", 3, True),
        ("model-b", 0, False),
    ]
    assert [(found.text, found.models) for found in survey.masked] == [("Claude", {"model-a": 3})]
    assert {found.text for found in survey.suspicious} == {"Google", "lexbase.example"}


def test_saved_terms_and_domains_are_masked_in_the_preview_which_takes_no_seat(client, telling_study):
    url = reverse("blinding", args=["study"])
    assert "not a domain" in client.post(url, {"domains": "lexbase"}).text
    survey = client.post(
        url, {"terms": "LexBot\r\n", "domains": "https://lexbase.example/"}, follow=True
    ).context["survey"]
    assert Study.objects.get().spec.blinding.domains == ("lexbase.example",)
    [found] = (found for found in survey.masked if found.text == "LexBot")
    step = client.get(reverse("preview", args=["study"]), {"item": found.item}).context["start"]["step"]
    assert list(step["item"]["responses"]) == [f"Ask Google about {MASK}."]
    assert not telling_study.members.filter(seats__isnull=False).exists()


def test_the_researcher_can_unmask_a_word_and_is_told_of_masks_in_the_rubric(client):
    criteria = [{"key": "source", "kind": "choice", "values": ["закон", "Фемида"]}]
    study = make_study([make_item(1, model="femida-7b", response="Весы Фемиды.")], criteria=criteria)
    client.force_login(make_member(study, "researcher", "researcher").user)
    url = reverse("blinding", args=["study"])
    before = client.get(url)
    assert [found.text for found in before.context["survey"].masked] == ["Фемиды"]
    assert f"raters see “Фемида” as “{MASK}”" in before.text
    after = client.post(url, {"keep": "Фемида"}, follow=True)
    assert (after.context["survey"].masked, after.context["rubric"]) == ([], [])


def test_the_blinding_page_names_the_gold_items_that_look_unlike_the_rest(client):
    gold = {"purpose": "gold", "expected": default_answers()}
    full = {"task": {"reference": "Thirty days."}}
    items = [make_item(1, **full), make_item(2, **gold, **full), make_item(3, **gold)]
    client.force_login(make_member(make_study(items), "researcher", "researcher").user)
    assert f"from the rest: {items[2].id}." in client.get(reverse("blinding", args=["study"])).text


def test_a_large_study_is_surveyed_once_in_the_background(client):
    study = make_study([make_item(n, response="I am Claude.") for n in range(501)])
    client.force_login(make_member(study, "researcher", "researcher").user)
    url = reverse("blinding", args=["study"])
    assert "data-refresh" in client.get(url).text
    run_waiting()
    assert client.get(url).context["survey"].models[0].masked == 501
    assert study.jobs.filter(function__endswith="survey_job").count() == 1


def test_history_does_not_ask_to_finish_an_item_that_went_to_others(client):
    first, second = raters(make_study(1, raters_per_item=1), 2)
    pass_on(first, deal(first).token)
    client.force_login(first.user)
    url = reverse("rate-history", args=[first.study.code])
    assert "Skipped" in client.get(url).text
    rate(second)
    page = client.get(url).text
    assert "Went to others" in page
    assert "Skipped" not in page
