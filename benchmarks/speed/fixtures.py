"""What a benchmark sets up inside an installation and does not time. Prints JSON."""

import json
import os
import sys
from typing import Any

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "blindbench.settings"
django.setup()

from django.db import connection, transaction
from django.test import Client

from annotation.models import Item, Job, Study, User
from annotation.tokens import issue_token
from tests.services import wait_until
from tests.walking import routes


def account(name: str) -> dict[str, str]:
    user, _ = User.objects.get_or_create(username=name, is_admin=name == "admin")
    browser = Client()
    browser.force_login(user)
    return {"token": issue_token(user, "benchmark"), "session": browser.cookies["sessionid"].value}


def staff(slug: str, count: str) -> dict[str, Any]:
    study, names = Study.objects.get(slug=slug), [f"rater-{n}" for n in range(int(count))]
    people = [account(name) for name in names]
    for user in User.objects.filter(username__in=names):
        study.members.get_or_create(user=user, name=user.username, is_rater=True, is_arbiter=True)
    return {"code": study.code, "people": people}


def addresses(slug: str) -> dict[str, str]:
    """Every route that a study's slug and code and an item's id can reach."""
    study = Study.objects.get(slug=slug)
    values = {"slug": slug, "code": study.code}
    item = {"pk": Item.objects.filter(study=study).order_by("pk").last().pk}
    known = [(route, values | (item if route.name.endswith("item") else {})) for route in routes()]
    return {route.name: route.url(**given) for route, given in known if set(route.parameters) <= set(given)}


def await_jobs() -> None:
    wait_until(lambda: not Job.objects.filter(state__in=["waiting", "running"]).exists(), seconds=900)


@transaction.atomic
def fast_forward(slug: str) -> None:
    """Leave the study as its first three raters would, having rated all but its last 1,000 items."""
    study = Study.objects.get(slug=slug)
    stop = Item.objects.filter(study=study).order_by("-position").values_list("position", flat=True)[1000]
    done = Item.objects.filter(study=study, position__lt=stop, open_seats=3)
    source = f"FROM annotation_item WHERE study_id = {study.pk} AND position < {stop} AND open_seats = 3"
    answers = json.dumps({"hallucination": "no", "response_quality": 4})
    with connection.cursor() as cursor:
        for member in study.members.filter(is_rater=True).order_by("name")[:3]:
            cursor.execute(
                "INSERT INTO annotation_seat (item_id, member_id, role, state, swapped, changed_at,"
                f" decline_reason) SELECT id, {member.pk}, 'rater', 'done', false, '2027-01-01 00:00:00', ''"
                f" {source} ORDER BY id"
            )
            cursor.execute(
                'INSERT INTO annotation_rating (item_id, rater_id, revision, "current", answers, note, "order",'
                " unblinded, purpose, flagged, marks)"
                f" SELECT id, {member.pk}, 1, true, '{answers}', '', '', false, 'independent', false, '[]'"
                f" {source} ORDER BY id"
            )
    done.update(open_seats=0, rated=3, state=Item.State.AGREED)
    study.members.update(cursor=stop)


if __name__ == "__main__":
    actions = {action.__name__: action for action in (account, staff, addresses, await_jobs, fast_forward)}
    print(json.dumps(actions[sys.argv[1]](*sys.argv[2:])))
