"""The whole API against its own OpenAPI description."""

import os
import socket

import hypothesis
import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.urls import resolve
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from agreement.validations import freeze_validation
from annotation.arbitration import deal_dispute
from annotation.models import Item, Job, Study, User
from annotation.queue import deal
from annotation.rest import Endpoint
from judging.planning import open_run
from tests.desk import disputed_study
from tests.factories import make_item, make_member, make_study
from tests.judges import make_connection, make_judge, work
from tests.provider import Provider
from tests.walking import routes
from workbench.api.description import openapi

# For each operation. Set FUZZ_EXAMPLES for a longer run.
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 6))


def test_every_route_of_the_api_is_an_endpoint_and_is_described_without_a_warning():
    GENERATOR_STATS.reset()
    description = openapi()
    validate_schema(description)
    assert not GENERATOR_STATS
    api = [r for r in routes() if r.pattern.startswith("/api/") and r.name not in ("api-docs", "api-schema")]
    assert len(description["paths"]) == len(api)
    for route in api:
        assert issubclass(resolve(route.url(**dict.fromkeys(route.parameters, 1))).func.cls, Endpoint)


@pytest.fixture
def real_values(api):
    """Values that lead past the 404s, for each parameter of a path."""
    disputed_study(2)
    study = make_study([make_item(n) for n in range(2, 30)])
    member = make_member(study, "admin", "rater", "arbiter")
    with Provider() as provider:
        connection = make_connection(provider)
        judge = make_judge(study, connection)
        work(run := open_run(judge, user=None))
    api.send(
        "/api/studies/study/imports/", {"verdicts": [{"id": "item-0", "judge": "j", "hallucination": "no"}]}
    )
    ids = {
        "judge_id": judge.pk,
        "run_id": run.pk,
        "call_id": run.calls.first().pk,
        "connection_id": connection.pk,
    }
    validation = freeze_validation(study, user=User.objects.get(), judge="j")
    tokens = {"ratings": deal(member), "rulings": deal_dispute(member), "imports": Job.objects.latest("pk")}
    values = ids | {
        "slug": "study",
        "code": study.code,
        "id": Item.objects.first().pk,
        "number": validation.number,
    }
    return lambda path: values | {"token": next((r.token for name, r in tokens.items() if name in path), "")}


@pytest.mark.django_db(transaction=True)
def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_description(
    token, real_values, monkeypatch
):
    def refuse(*arguments, **options):
        pytest.fail("a request to the API must never make the server call out")

    # Requests go straight to the application, and no worker runs. Generated addresses are never called.
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    schema = schemathesis.openapi.from_dict(openapi())
    schema.app = get_wsgi_application()
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    operations = sorted(
        (result.ok() for result in schema.get_all_operations()), key=lambda op: op.method == "delete"
    )
    answered = set()
    for operation in operations:
        cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
        @hypothesis.given(case=hypothesis.strategies.one_of(cases))
        def call(case):
            real = real_values(case.path)
            generated = dict(case.path_parameters or {})
            for parameters in (generated, {name: real.get(name, value) for name, value in generated.items()}):
                case.path_parameters = parameters
                reply = case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=checks)
                if reply.status_code not in (401, 403, 404, 429):
                    answered.add(case.operation.label)

        Study.objects.update(state="open")
        call()
    assert answered == {operation.label for operation in operations}
