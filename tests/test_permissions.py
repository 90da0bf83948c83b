"""Every URL, by every method, against every kind of person. A new URL fails until it is placed here."""

import re
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotation import deleting, invitations
from annotation.files.options import ReadOptions
from annotation.models import User
from annotation.tokens import issue_token
from judging.panels import save_panel
from tests.factories import make_member, make_study, make_user
from tests.furnishing import furnish
from tests.walking import routes
from workbench import uploads

pytestmark = pytest.mark.django_db
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
SECRET = "CONFIDENTIAL"

# "outsider" holds all three roles in another study. "removed" and "disabled" held all three in this one.
MEMBERS = {"rater", "other rater", "arbiter", "other arbiter", "researcher"}
SIGNED_IN = MEMBERS | {"administrator", "outsider", "removed"}
EVERYONE = SIGNED_IN | {"disabled", "stranger"}
MANAGERS = {"researcher", "administrator"}
ADMINISTRATORS = {"administrator"}
# A URL with a study's slug is for its managers, and one with its code for its raters or arbiters. The rest:
OTHERS = {
    **dict.fromkeys(["login", "logout", "language", "join", "health"], EVERYONE),
    **dict.fromkeys(["home", "account", "api-tokens", "api-schema", "api-docs"], SIGNED_IN),
    **dict.fromkeys(["api-queues", "api-studies"], SIGNED_IN),
    **dict.fromkeys(["accounts", "connections", "new-connection"], ADMINISTRATORS),
    **dict.fromkeys(["connection", "delete-connection", "api-connection"], ADMINISTRATORS),
    # These two belong to one person.
    "deletion": {"researcher"},
    "revoke-api-token": {"researcher"},
    **dict.fromkeys(["new-study", "api-connections"], MANAGERS | {"outsider"}),
}
MAY_POST = {"api-studies": MANAGERS | {"outsider"}, "api-connections": ADMINISTRATORS}


def desk_role(route):
    return "arbiter" if re.match("arbitrate|api-rulings", route.name) else "rater"


def allowed(route, method):
    if method == "POST" and route.name in MAY_POST:
        return MAY_POST[route.name]
    if route.name in OTHERS:
        return OTHERS[route.name]
    if "slug" in route.parameters:
        return MANAGERS
    assert "code" in route.parameters, f"say in OTHERS who may open {route.name}"
    role = desk_role(route)
    return {role} if "token" in route.parameters else {role, f"other {role}"}


class Person:
    """Someone with a session and an API token, whose requests are all undone afterwards."""

    def __init__(self, user):
        self.client, self.credentials = Client(), [{}]
        if user:
            self.client.force_login(user)
            self.credentials = [
                {"Cookie": f"sessionid={self.client.cookies['sessionid'].value}"},
                {"Authorization": f"Bearer {issue_token(user, 'test')}"},
            ]

    def attempts(self, url, methods=METHODS):
        for headers in self.credentials[: 2 if url.startswith("/api/") else 1]:
            for method in methods:
                connection.queries_log.clear()
                self.client.cookies.clear()
                with transaction.atomic(), CaptureQueriesContext(connection) as queries:
                    response = self.client.generic(method, url, "{}", "application/json", headers=headers)
                    body = response.getvalue().decode(errors="replace")
                    transaction.set_rollback(True)
                writes = [
                    q["sql"]
                    for q in queries
                    if re.match("(INSERT|UPDATE|DELETE) (?!.*apitoken. SET)", q["sql"])
                ]
                to_login = response.get("Location", "").startswith("/login/?next=")
                refused = to_login or response.status_code in (401, 403, 404, 405)
                yield SimpleNamespace(method=method, refused=refused, body=body, writes=writes)


@pytest.fixture
def world(settings):
    settings.REQUESTS_PER_STRANGER = settings.REQUESTS_PER_ACCOUNT
    ours, theirs = furnish("ours", SECRET), make_study(slug="theirs")
    study, researcher = ours.study, ours.researcher.user
    members = {
        "rater": ours.rater,
        "arbiter": ours.arbiter,
        "researcher": ours.researcher,
        "other rater": make_member(study, "other rater"),
        "other arbiter": make_member(study, "other arbiter", "arbiter"),
        "outsider": make_member(theirs, "outsider", *invitations.ROLES),
        **{name: make_member(study, name, *invitations.ROLES) for name in ("removed", "disabled")},
    }
    users = {name: member.user for name, member in members.items()}
    users |= {"administrator": make_user("administrator", is_admin=True), "stranger": None}
    people = {name: Person(user) for name, user in users.items()}
    study.members.filter(name="removed").update(active=False)
    User.objects.filter(username="disabled").update(is_active=False)
    upload = uploads.keep(study, [ContentFile(b"id,prompt,response,model\n1,p,r,m\n", "responses.csv")])
    panel = save_panel(study, "panel", [judge.pk for judge in study.judges.all()], "majority", user=None)
    # A parameter's value, by the word that stands before it in the URL.
    after = {
        "items": ours.item.pk,
        "people": ours.rater.pk,
        "invitations": study.invitations.get().pk,
        "rubric": 1,
        "report": "html",
        **dict.fromkeys(
            ["import", "imports"], upload.start(uploads.import_upload, researcher, ReadOptions()).token
        ),
        "judges": ours.judge.pk,
        "runs": ours.run.pk,
        "calls": ours.call.pk,
        "connections": ours.connection.pk,
        "validations": 1,
        "tokens": researcher.api_tokens.first().pk,
        "join": invitations.invite_administrator(by=None),
        "deletions": deleting.delete_study(make_study(slug="gone"), confirmation="gone", user=researcher).token,
    }

    def url(route, study=study):
        values = {
            name: after[word]
            for word, name in re.findall(r"([\w-]+)[/.]<\w+:(\w+)>", route.pattern)
            if word in after
        }
        seat = {"token": ours.seats[desk_role(route)].token} if "code" in route.parameters else {}
        values |= {"judge_id": panel.pk} if route.name == "update-panel" else {}
        return route.url(**values | seat | {"slug": study.slug, "code": study.code})

    return SimpleNamespace(people=people, url=url, theirs=theirs)


def test_each_url_opens_to_those_it_is_for_and_neither_tells_nor_changes_anything_for_the_rest(world):
    assert set(world.people) == EVERYONE
    faults = []
    for route in routes():
        for name, person in world.people.items():
            url, closed = world.url(route), [m for m in METHODS if name not in allowed(route, m)]
            for attempt in person.attempts(url, closed):
                if not attempt.refused or attempt.writes or SECRET in attempt.body:
                    faults.append(f"{name} may {attempt.method} {route.name}")
            if rest := [method for method in METHODS if method not in closed]:
                served = next((attempt for attempt in person.attempts(url, rest) if not attempt.refused), None)
                if not served:
                    faults.append(f"{name} is kept from {route.name}")
                elif name not in MEMBERS | MANAGERS and SECRET in served.body:
                    faults.append(f"{route.name} shows {name} the study")
    assert faults == []


def test_a_studys_rows_cannot_be_reached_through_the_address_of_another_study(world):
    inner = [r for r in routes() if {"slug", "code"} & set(r.parameters) and len(r.parameters) > 1]
    # Every study has these of its own.
    inner = [route for route in inner if route.name not in ("rubric-version", "api-report-file")]
    assert inner
    for route in inner:
        for attempt in world.people["outsider"].attempts(world.url(route, world.theirs)):
            # A double click must not fail, so revoking what is not there redirects like a success.
            assert attempt.refused or route.name == "revoke-invitation", (route.name, attempt.method)
            assert attempt.writes == []


def test_no_line_above_is_for_a_url_that_is_gone_and_the_demos_sign_in_does_not_exist():
    names = [route.name for route in routes()]
    assert set(OTHERS) <= set(names)
    assert len(names) == len(set(names))
    assert "demo" not in names
