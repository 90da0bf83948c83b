import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.arbitration import deal_dispute, send_to_arbiter
from annotation.members import shortage
from annotation.models import ApiToken, Invitation, Item, Rating, Study
from annotation.queue import deal
from annotation.seats import pass_on
from annotation.studies import change_settings, set_state
from annotation.tokens import owner_of
from tests.desk import disputed_study, rate, settle
from tests.factories import (
    PASSWORD,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_study,
    make_verdict,
)
from workbench import browsing
from workbench.browsing import Filter, find_items
from workbench.progress import count_progress

pytestmark = pytest.mark.django_db
BASE = "/studies/study/"


def test_a_rater_with_one_job_goes_straight_to_it(as_member):
    study = make_study()
    assert as_member(study, "rater").get("/").url == f"/rate/{study.code}/"


def test_a_rater_with_several_jobs_sees_neither_a_slug_nor_a_models_name(as_member):
    first = make_study([make_item(1, model="zephyr-9")], slug="zephyr-test", title="Zephyr-9 on leases")
    second = make_study(slug="zephyr-untitled", title="")
    make_member(second, "rater", "arbiter")
    page = as_member(first, "rater").get("/").text
    assert "zephyr" not in page.lower()
    assert all(text in page for text in ("on leases", f"/rate/{first.code}/", f"/arbitrate/{second.code}/"))


def test_a_closed_study_gives_its_rater_no_way_in(as_member):
    study = make_study()
    browser = as_member(study, "rater")
    set_state(study, "closed", user=None)
    assert study.code not in browser.get("/").text


def test_pace_finish_and_hours_follow_from_the_last_week():
    items, now = [make_item(n) for n in range(20)], timezone.now()
    ages = [30] * 6 + [3] * 7 + [0] * 7
    ratings = [
        make_rating(item, "first", seconds=90, submitted_at=now - timedelta(days=age))
        for item, age in zip(items, ages, strict=True)
    ]
    progress = count_progress(make_study(items, ratings=ratings))
    assert (progress.rated, progress.seats, progress.pace, progress.hours_left) == (20, 60, 2, 1)
    assert progress.expected_finish == now.date() + timedelta(days=20)


def test_gold_answers_are_scored_and_count_as_no_rating():
    gold = make_item(1, purpose="gold", expected=default_answers("yes", 2))
    study = make_study(
        [gold, make_item(2)], ratings=[make_rating(gold, "r", default_answers("yes", 3), purpose="gold")]
    )
    [effort] = count_progress(study).people.values()
    assert (effort.gold_right, effort.gold_answers, effort.ratings) == (1, 2, 0)


def test_the_dashboard_sums_up_causes_and_declines(admin):
    study = disputed_study(4)
    arbiter = make_member(study, "arbiter", "arbiter")
    for cause in ("guidelines", "slip", "guidelines"):
        settle(deal_dispute(arbiter), cause=cause)
    pass_on(arbiter, deal_dispute(arbiter).token, role="arbiter", reason="conflict")
    page = admin.get(BASE).context
    assert [(cause, count) for cause, _label, count in page["causes"]] == [("guidelines", 2), ("slip", 1)]
    assert (page["declines"], page["progress"].disputed) == ([("Conflict of interest", 1)], 1)
    assert len(admin.get(BASE + "items/?cause=guidelines").context["rows"]) == 2


def test_the_dashboard_gives_the_reports_agreement_and_decisions(admin):
    items = [make_item(n) for n in range(4)]
    votes = {"a": "yes yes no no", "b": "yes no no no"}
    ratings = [
        make_rating(item, name, default_answers(vote))
        for name, said in votes.items()
        for item, vote in zip(items, said.split(), strict=True)
    ]
    make_study(items, ratings=ratings, verdicts=[make_verdict(item) for item in items], raters_per_item=2)
    page = admin.get(BASE).context
    _name, alpha, percent = page["agreement"][0]
    # 1 - (8 - 1) * 2 / (2 * 3 * 5)
    assert (alpha.text, percent.text) == ("0.533", "75.0%")
    assert [(label, names) for label, _tone, names in page["judges"]] == [("Inconclusive", ["judge-a"])]


def sealed_study(slug, vote):
    """With `vote` yes, the sealed items are disputed and one is ruled on. With no, they are agreed."""
    items = [make_item(n, task={"split": "test"}) for n in range(2)]
    votes = {"first": vote, "second": "no", "third": "no"}
    ratings = [
        make_rating(item, name, default_answers(said), note=f"Said {said}", flagged=said == "yes")
        for item in items
        for name, said in votes.items()
    ]
    verdicts = [make_verdict(item, answers=default_answers(vote), explanation=vote) for item in items]
    study = make_study(items, slug=slug, ratings=ratings, verdicts=verdicts, sealed_splits=["test"])
    arbiter = make_member(study, "arbiter", "arbiter")
    if seat := deal_dispute(arbiter):
        settle(seat, cause="slip")
        pass_on(arbiter, deal_dispute(arbiter).token, role="arbiter", reason="field")
    return study


def everything_shown(client, study):
    pks = Item.objects.filter(study=study).order_by("pk").values_list("pk", flat=True)
    queries = ("", "state=disputed", "state=agreed", "state=ruled", "cause=slip", "flagged=true")
    lists = [*(f"items/?{query}" for query in queries), *(f"items/{pk}/" for pk in pks)]
    urls = [f"/studies/{study.slug}/{page}" for page in ("", "log/", "people/", *lists)]
    urls += [f"/api/studies/{study.slug}/{page}" for page in ("progress/", "verdicts/", *lists)]
    varying = rf'{study.slug}|value="\w{{64}}"|(?<=/)\d+(?=/)|item=\d+|"number":\d+|"\d+":|\d\d:\d\d(:\d\d)?'
    return [re.sub(varying, "", client.get(url).text) for url in urls]


def test_no_page_tells_a_disputed_sealed_split_from_an_agreed_one_until_it_is_opened(admin):
    studies = sealed_study("aaa", "yes"), sealed_study("bbb", "no")
    assert everything_shown(admin, studies[0]) == everything_shown(admin, studies[1])
    for study in studies:
        change_settings(study, user=None, sealed_splits=())
    opened = zip(*(everything_shown(admin, study) for study in studies), strict=True)
    assert all(one != other for one, other in opened)


def test_search_ignores_case_in_russian_and_goes_on_past_an_empty_stretch(monkeypatch):
    monkeypatch.setattr(browsing, "WINDOW", 3)
    texts = {0: "Зачёт НЕУСТОЙКИ", 8: "зачет неустойки 100%"}
    study = make_study(
        [make_item(n, response=texts.get(n, "Иное"), task={"tags": (f"t{n % 2}",)}) for n in range(9)]
    )

    def found(wanted, limit=2):
        ids, after = [], 0
        while after is not None:
            page = find_items(study, wanted, after=after, limit=limit)
            ids, after = ids + page.ids, page.after
        return [int(Item.objects.get(pk=pk).source_id[5:]) for pk in ids]

    assert found(Filter(q="неустойки ЗАЧЕТ")) == [0, 8]
    assert found(Filter(q="%")) == [8]
    assert found(Filter(tag="t1")) == [1, 3, 5, 7]
    assert found(Filter()) == found(Filter(), limit=3) == found(Filter(), limit=50) == list(range(9))


def test_an_item_shows_its_labels_as_text_and_can_be_sent_back(admin):
    item = make_item(1, response="<script>x</script>")
    ratings = [make_rating(item, name, note=f"<b>{name}</b>") for name in "abc"]
    make_study([item], ratings=ratings, verdicts=[make_verdict(item, explanation="Because.")])
    url = f"{BASE}items/{Item.objects.get().pk}/"
    page = admin.get(url).text
    assert all(text in page for text in ("&lt;script&gt;x", "&lt;b&gt;c", "Because.", "Final label"))
    admin.post(url, {"to": "arbiter"})
    assert Item.objects.get().state == "disputed"
    admin.post(url, {"to": "rater"})
    assert Item.objects.values_list("seats", "open_seats").get() == (4, 1)


def test_replacing_a_rater_keeps_their_ratings_frees_their_seat_and_gives_a_link(as_member):
    study = make_study(2, raters_per_item=1)
    lead, leaver = as_member(study, "lead", "researcher"), as_member(study, "leaver")
    rate(leaver.member)
    held = deal(leaver.member)
    page = lead.post(f"{BASE}people/{leaver.member.pk}/", {"action": "replace"})
    assert "/join/" in page.context["links"][0][2]
    assert Rating.objects.count() == 1
    assert deal(make_member(study, "successor")).item == held.item
    assert leaver.get(f"/rate/{study.code}/").status_code == 404
    lead.post(f"{BASE}people/{leaver.member.pk}/", {"roles": ["rater"]})
    assert leaver.get(f"/rate/{study.code}/").status_code == 200


def test_a_former_researcher_is_still_known_to_have_seen_the_models(as_member):
    study = make_study()
    lead, other = as_member(study, "lead", "researcher"), make_member(study, "other", "researcher")
    lead.post(f"{BASE}people/{other.pk}/", {"roles": ["rater"]})
    other.refresh_from_db()
    rate(other)
    assert Rating.objects.get().unblinded


@pytest.mark.parametrize("change", [{"action": "remove"}, {"action": "replace"}, {"roles": ["rater"]}])
def test_a_researcher_cannot_lock_themselves_out(as_member, change):
    lead = as_member(make_study(), "lead", "researcher")
    assert lead.post(f"{BASE}people/{lead.member.pk}/", change).status_code == 400
    assert lead.get(BASE).status_code == 200


def test_the_invitation_form_offers_the_people_who_are_lacking(admin):
    make_member(make_study(), "rater")
    assert admin.get(BASE + "people/").context["form"].initial == {"rater": 2, "arbiter": 1, "researcher": 0}
    links = admin.post(BASE + "people/", {"rater": 2, "arbiter": 1}).context["links"]
    assert admin.get(BASE + "people/").context["form"].initial["rater"] == 0
    admin.post(f"{BASE}invitations/{Invitation.objects.earliest('pk').pk}/revoke/")
    admin.logout()
    assert [admin.get(link).status_code == 200 for _label, _number, link in links] == [False, True, True]


def test_a_shortage_is_seen_when_the_people_at_hand_have_all_had_an_item():
    study = make_study(1)
    team = [make_member(study, name, "rater", "arbiter") for name in "abc"]
    assert shortage(study) == {"rater": 0, "arbiter": 0}
    for member, vote in zip(team, ("yes", "no", "no"), strict=True):
        rate(member, default_answers(vote))
    assert shortage(study) == {"rater": 0, "arbiter": 1}
    change_settings(study, user=None, raters_per_item=4)
    assert shortage(study)["rater"] == 1
    fourth = make_member(study, "d")
    seat = deal(fourth)
    assert shortage(study)["rater"] == 0
    pass_on(fourth, seat.token, reason="conflict")
    assert shortage(study)["rater"] == 1


def test_rules_families_and_thresholds_are_saved_without_unsealing_anything(admin):
    item = make_item(1)
    make_study(
        [item, make_item(2, model="b", family="Stated")], verdicts=[make_verdict(item)], sealed_splits=["test"]
    )
    forms = admin.get(BASE + "settings/").context
    for section, changes in {
        "rules": {"raters_per_item": 5, "rule": "any"},
        "families": {
            "family model-a": "Alder",
            "family judge-a": "Alder",
            "family b": "X",
            "role b": "withdrawn",
        },
        "thresholds": {"kappa_ratio": "0.85"},
    }.items():
        shown = {field.name: field.value() for field in forms[section]}
        assert admin.post(BASE + "settings/", shown | changes | {"section": section}).status_code == 302
    spec = Study.objects.get().spec
    assert (spec.families, spec.withdrawn) == ({"model-a": "Alder", "judge-a": "Alder"}, ("b",))
    assert (spec.arbitration.rule, spec.thresholds.kappa_ratio, spec.sealed_splits) == ("any", 0.85, ("test",))
    assert set(Item.objects.values_list("seats", flat=True)) == {5}
    assert "kappa_ratio = 0.85" in admin.get(BASE + "log/?action=settings_changed").text


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(admin, as_member):
    secret = admin.post("/account/tokens/", {"name": "laptop"}).context["secret"]
    assert secret not in admin.get("/account/tokens/").text
    url = f"/account/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert as_member(make_study(), "rater").post(url).status_code == 404
    assert owner_of(secret).username == "admin"
    admin.post(url)
    assert owner_of(secret) is None


def test_a_password_link_and_an_imported_raters_invitation_come_from_the_persons_page(as_member):
    study = disputed_study()
    lead, rater = as_member(study, "lead", "researcher"), make_member(study, "rater")
    lead.post(f"{BASE}people/{rater.pk}/", {"action": "password"})
    lead.post(f"{BASE}people/{study.members.get(name='first').pk}/", {"roles": ["rater"]})
    made = Invitation.objects.order_by("pk").values_list("kind", "user", "name")
    assert list(made) == [("password", rater.user_id, ""), ("member", None, "first")]


def test_an_imported_rater_can_be_renamed_with_their_link_but_not_into_someone_else(admin):
    study = disputed_study()
    page = f"{BASE}people/{study.members.get(name='first').pk}/"
    admin.post(page, {"roles": ["rater"]})
    for taken in ("Second", " "):
        assert admin.post(page, {"action": "rename", "name": taken}).status_code == 400
    admin.post(page, {"action": "rename", "name": " Elena  Petrova"})
    assert study.members.get(name="Elena Petrova").ratings.count() == 1
    assert Invitation.objects.get().name == "Elena Petrova"


def test_archiving_stops_the_queue_and_reopening_starts_it(admin):
    study = make_study()
    for state, dealt in (("archived", False), ("open", True)):
        admin.post(BASE + "settings/state/", {"state": state})
        assert bool(deal(make_member(Study.objects.get(), "rater"))) == dealt
        assert (study in admin.get("/").context["studies"]) == dealt


def test_pages_make_as_many_queries_for_a_large_study_as_for_a_small_one(admin):
    def queries(slug, size):
        items = [make_item(n, model=f"m{n % size}") for n in range(3 * size)]
        ratings = [make_rating(item, f"r{(n + k) % size}") for n, item in enumerate(items) for k in range(3)]
        verdicts = [make_verdict(item, f"j{n}") for item in items for n in range(size // 3)]
        study = make_study(items, slug=slug, ratings=ratings, verdicts=verdicts)
        item = f"items/{Item.objects.filter(study=study).first().pk}/"
        pages = (
            "",
            "items/",
            "items/?q=response",
            item,
            "people/",
            "settings/",
            "rubric/",
            "log/",
            "import/",
            "export/",
        )
        endpoints = ("", "items/", item, "verdicts/", "members/", "progress/", "report/")
        counts = {}
        for url in (
            "/",
            *(f"/studies/SLUG/{p}" for p in pages),
            *(f"/api/studies/SLUG/{e}" for e in endpoints),
        ):
            admin.get(url.replace("SLUG", slug))
            with CaptureQueriesContext(connection) as made:
                assert admin.get(url.replace("SLUG", slug)).status_code == 200
            counts[url.replace(item, "ITEM")] = len(made)
        return counts

    assert queries("small", 3) == queries("large", 12)


def test_an_arbiters_hours_hold_sealed_and_withdrawn_rulings_and_a_revision_once():
    study = disputed_study()
    arbiter = make_member(study, "arbiter", "arbiter")
    seat = deal_dispute(arbiter)
    settle(seat, seconds=600)
    settle(seat, seconds=300, note="On reflection", revision=1)
    send_to_arbiter(study, seat.item_id, user=None)
    settle(deal_dispute(arbiter), seconds=2700)
    study.tasks.update(split="test")
    change_settings(study, user=None, sealed_splits=["test"])
    effort = count_progress(study).people[arbiter.pk]
    assert (effort.hours, effort.rulings) == (1, 0)


@pytest.mark.parametrize("page", ["export/", "log/", "items/", "items/?state=ruled"])
def test_a_sealed_split_is_mentioned_only_if_it_holds_items(admin, page):
    study = make_study(1, sealed_splits=["test"])
    assert not re.search("(in a|of) sealed split", admin.get(BASE + page).text)
    study.tasks.update(split="test")
    assert re.search("(in a|of) sealed split", admin.get(BASE + page).text)


def test_the_overview_says_when_the_study_waits_for_its_arbiter_or_for_a_decision(admin):
    study = disputed_study(verdicts=[make_verdict(make_item(0))])
    make_member(study, "arbiter", "arbiter")
    assert admin.post(f"/api{BASE}validations/", {"judge": "judge-a"}, "application/json").status_code == 201
    disputes, decision = (step.text for step in admin.get(BASE).context["steps"])
    assert "wait for an arbiter: 1" in disputes
    assert "Validation 1 is frozen" in decision


def test_an_administrator_hands_a_study_made_by_command_to_a_researcher(admin):
    make_study()
    link = admin.post(BASE + "people/", {"researcher": 1}).context["links"][0][2]
    admin.logout()
    admin.post(link, {"username": "Анна Петрова", "password1": PASSWORD, "password2": PASSWORD})
    assert "<th>Анна Петрова</th>" in admin.get(BASE + "people/").text


def test_a_study_in_which_nobody_is_asked_to_rate_leads_to_a_sample_before_it_has_a_judge(admin):
    make_study(3, rate_all=False)
    steps = admin.get(BASE).context["steps"]
    assert [step.ways[0].page for step in steps] == ["preview", "judges", "samples"]


def test_the_overview_leads_to_a_recorded_validation(admin):
    disputed_study(verdicts=[make_verdict(make_item(0))])
    admin.post(f"/api{BASE}validations/", {"judge": "judge-a"}, "application/json")
    admin.post(f"/api{BASE}validations/1/decision/", {}, "application/json")
    page = admin.get(BASE).text
    assert "Validation 1, of judge-a, is on record." in page
    assert f'href="{BASE}validations/1/"' in page
