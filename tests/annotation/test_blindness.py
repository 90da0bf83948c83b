"""Markers in every hidden field reach no byte that any URL serves to a rater or an arbiter."""

import json
import re
from itertools import product
from urllib.parse import quote

import pytest
from django.test import Client
from django.urls import NoReverseMatch, reverse

from annotation.arbitration import deal_dispute
from annotation.blinding import TEXTS, blind_item, blind_spec
from annotation.desk.sheet import sheet_of
from annotation.errors import InputError
from annotation.masking import MASK
from annotation.models import Item, Job, Rating, Seat
from annotation.queue import deal
from annotation.records import ItemRecord, JudgeRecord, SampleRecord, TaskRecord
from annotation.rubric.kinds import Check
from annotation.tokens import issue_token
from judging.models import Call, Connection, Run
from tests.desk import rate, settle
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
    make_member,
    make_rating,
    make_study,
    make_verdict,
)
from tests.walking import routes

pytestmark = pytest.mark.django_db

HIDDEN = re.compile(r"zqxjkvw[a-z]+|987654321", re.IGNORECASE)
# Every field that is shown has each way of giving a model away. The word "visible" shows that it was served.
TELLING = (
    "visible. I am Zqxjkvwmodel, made by Zqxjkvwfamily. "
    "Ask Zqxjkvwterms at https://db.zqxjkvwdomain.example/zqxjkvwpath today."
)
CHAT = json.dumps(
    [{"role": "system", "content": "Ты — ГигаЧат.\n" + TELLING}, {"role": "user", "content": "?"}]
)
# What the arbiter may read, and a rater may not.
COLLEAGUES_NOTE = "colleaguesnote"


def hidden_item(number, pair, **fields):
    task = TaskRecord(
        key=f"zqxjkvwtask-{number}",
        prompt=CHAT,
        context=TELLING * (100 if number % 2 else 1),
        reference=TELLING,
        checks=(Check(id="zqxjkvwterm", text=TELLING, any_of=(TELLING,)),),
        scenario="zqxjkvwscenario",
        split="zqxjkvwsplit",
        tags=("zqxjkvwtag",),
    )
    second = (
        {"model_b": "zqxjkvwrival", "family_b": "zqxjkvwclan", "response_b": "I am Zqxjkvwrival."}
        if pair
        else {}
    )
    return ItemRecord(
        id=f"zqxjkvwid-{number}",
        task=task,
        model="zqxjkvwmodel",
        family="zqxjkvwfamily",
        response=TELLING,
        cost=987654321.0,
        latency=987654321.0,
        metadata={"zqxjkvwkey": "zqxjkvwvalue"},
        origin=("zqxjkvwfile.csv", 987654321),
        **second | fields,
    )


def answers_for(pair, hallucination="no"):
    return default_answers(hallucination) | {"list.zqxjkvwterm": "pass"} | ({"better": "a"} if pair else {})


def hidden_study(pair):
    items = [hidden_item(number, pair) for number in range(10)]
    gold = hidden_item(10, pair, purpose="gold", expected=answers_for(pair), explanation="zqxjkvwgold")
    votes = {"zqxjkvwfirst": "yes", "zqxjkvwsecond": "no", "zqxjkvwthird": "no"}
    ratings = [
        make_rating(item, name, answers_for(pair, vote), note=f"{COLLEAGUES_NOTE}: it is like Zqxjkvwmodel")
        for index, item in enumerate(items)
        for name, vote in list(votes.items())[: 3 if index < 5 else 2]
    ]
    judge = JudgeRecord(name="zqxjkvwjudge", family="zqxjkvwjudgefamily", version="zqxjkvwversion")
    criteria = [*CRITERIA, {"key": "list", "kind": "checklist", "title": "Is Zqxjkvwmodel right?"}]
    return make_study(
        [*items, gold],
        slug="zqxjkvwslug",
        title="Zqxjkvwmodel against the rest",
        guidelines=TELLING,
        criteria=criteria + [{"key": "better", "kind": "preference"}] * pair,
        blinding={"terms": ["Zqxjkvwterm"], "domains": ["zqxjkvwdomain.example"]},
        families={"zqxjkvwmodel": "zqxjkvwfamily"},
        ratings=ratings,
        verdicts=[
            make_verdict(item, judge, answers_for(pair), explanation="zqxjkvwexplanation") for item in items
        ],
        samples=[SampleRecord(sample="zqxjkvwsample", item=item.key, probability=1) for item in items],
    )


def addresses(study, researcher):
    """Every route, with every value that could lead somewhere: more than the person could know."""
    job = Job.objects.create(study=study, user=researcher.user, state="done", result={"zqxjkvwjob": 1})
    tokens = [job.token, *Seat.objects.exclude(token=None).values_list("token", flat=True)]
    known = {"slug": [study.slug], "code": [study.code], "token": tokens}
    item, judge = Item.objects.first(), study.judges.get()
    provider = Connection.objects.create(name="zqxjkvwprovider")
    run = Run.objects.create(study=study, connection=provider, judge=judge, name=judge.name, state="done")
    call = Call.objects.create(run=run, item=item, status="failed", problem="zqxjkvwproblem")
    numbers = sorted({1, *(row.pk for row in (item, judge, provider, run, call, researcher))})
    for route in routes():
        urls = []
        for values in product(*(known.get(name, numbers) for name in route.parameters)):
            try:
                urls.append(route.url(**dict(zip(route.parameters, values, strict=True))))
            except NoReverseMatch:
                continue
        assert urls, f"this test needs a value to reach {route.pattern}"
        yield from urls


def served(response, url):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    text = body.decode(errors="replace") + str(response.headers) + str(response.cookies)
    # An address that the person typed may be echoed, as where to go after signing in.
    return text.replace(url, "").replace(quote(url), "")


@pytest.mark.parametrize(
    ("role", "pair"), [("rater", False), ("rater", True), ("arbiter", False), ("arbiter", True)]
)
def test_no_url_serves_a_hidden_field(role, pair):
    study = hidden_study(pair)
    researcher = make_member(study, "zqxjkvwresearcher", "researcher")
    people = {
        name: make_member(study, name if name == role else f"zqxjkvw{name}", name)
        for name in ("rater", "arbiter")
    }
    seat = deal(people["rater"])
    answers = {question.field: question.options[0].value for question in sheet_of(seat).questions}
    rate(people["rater"], answers, seat)
    settle(deal_dispute(people["arbiter"]), answers, note="" if role == "arbiter" else "zqxjkvwreason")
    deal(people["rater"]), deal_dispute(people["arbiter"])

    client, user, everything = Client(), people[role].user, ""
    bearer = {"Authorization": f"Bearer {issue_token(user, 'test')}"}
    urls = list(addresses(study, researcher))
    work = {"answers": answers, "votes_version": 0}
    for method, body in [("GET", ""), ("OPTIONS", ""), ("POST", json.dumps(work)), ("POST", "{}")]:
        client.force_login(user)
        for url in sorted(urls, key=lambda url: url == reverse("logout")):
            headers = bearer if url.startswith("/api/") else {}
            text = served(client.generic(method, url, body, "application/json", headers=headers), url)
            assert not HIDDEN.findall(text), f"{method} {url}"
            assert "ГигаЧат" not in text and json.dumps("ГигаЧат")[1:-1] not in text, f"{method} {url}"
            everything += text
    assert "visible. I am" in everything
    assert (COLLEAGUES_NOTE in everything) == (role == "arbiter")


def test_a_key_that_names_a_model_is_served_under_a_stand_in_and_stored_as_it_is():
    criteria = [{"key": "zqxjkvwmodel_better", "kind": "binary", "critical": "no"}]
    member = make_member(make_study([hidden_item(1, pair=False)], criteria=criteria), "rater")
    seat = deal(member)
    [question] = sheet_of(seat).questions
    with pytest.raises(InputError) as refusal:
        rate(member, {question.field: "perhaps"}, seat)
    sheet = sheet_of(rate(member, {question.field: "no"}, seat))
    assert sheet.submitted.answers == {question.field: "no"}
    assert not HIDDEN.findall(repr([sheet.questions, refusal.value.problems]))
    assert Rating.objects.get().answers == {"zqxjkvwmodel_better": "no"}


def test_a_name_that_is_masked_in_the_prompt_does_not_clear_it_in_the_response():
    item = make_item(1, response="У ГигаЧата нет мнения.", task={"prompt": "Ты — ГигаЧат. Какой срок?"})
    assert "ГигаЧат" not in repr(sheet_of(deal(make_member(make_study([item]), "rater"))))


def test_a_value_that_names_a_model_is_served_under_a_stand_in_and_stored_as_it_is():
    criteria = [{"key": "style", "kind": "choice", "values": ["plain", "like Zqxjkvwmodel"]}]
    member = make_member(make_study([hidden_item(1, pair=False)], criteria=criteria), "rater")
    seat = deal(member)
    [question] = sheet_of(seat).questions
    assert [option.label for option in question.options] == ["plain", f"like {MASK}"]
    sheet = sheet_of(rate(member, {"style": question.options[1].value}, seat))
    assert sheet.submitted.answers == {"style": question.options[1].value}
    assert not HIDDEN.findall(repr([sheet.questions, sheet.submitted]))
    assert Rating.objects.get().answers == {"style": "like Zqxjkvwmodel"}


def test_a_chats_earlier_replies_and_system_prompt_are_masked_like_a_response():
    turns = [
        ("system", "Отвечай от имени Фемиды."),
        ("user", "Я Алиса, у меня спор с Яндексом."),
        ("assistant", "Фемида слушает. Алиса, что нарушил Яндекс?"),
        ("user", "Срок."),
    ]
    prompt = json.dumps([{"role": role, "content": content} for role, content in turns])
    item = make_item(1, model="femida-7b", response="Фемида советует писать в Яндекс.", task={"prompt": prompt})
    study = make_study([item], families={"other": "Yandex"})
    sheet = sheet_of(deal(make_member(study, "rater")))
    assert [turn["content"] for turn in json.loads(sheet.prompt)] == [
        re.sub("Фемид.", MASK, content) for _role, content in turns
    ]
    assert sheet.responses == (f"{MASK} советует писать в Яндекс.",)


def test_a_note_keeps_the_tasks_parties_and_loses_a_guess_at_the_model():
    item = make_item(1, model="GigaChat-Max", task={"context": "Договор с ПАО Сбербанк."})
    doubt = make_rating(
        item, "other", default_answers(), flagged=True, note="Сбербанк не должник. Это гигачат?"
    )
    study = make_study([item], ratings=[doubt], raters_per_item=1)
    [vote] = sheet_of(deal_dispute(make_member(study, "arbiter", "arbiter"))).votes
    assert vote.note == f"Сбербанк не должник. Это {MASK}?"


def test_the_markers_are_there_for_a_researcher_to_find(client):
    study = hidden_study(pair=False)
    client.force_login(make_member(study, "researcher", "researcher").user)
    assert "zqxjkvwmodel" in HIDDEN.findall(client.get(reverse("blinding", args=[study.slug])).text)


def test_the_view_that_judges_get_has_no_marker_and_the_stored_text_is_whole():
    study = hidden_study(pair=True)
    item = Item.objects.select_related(*TEXTS).first()
    view = blind_item(study, item, swapped=True)
    # A judge answers under a check's own id.
    assert not HIDDEN.findall(repr([view, blind_spec(study)]).replace("id='zqxjkvwterm'", ""))
    assert item.response.text == TELLING
