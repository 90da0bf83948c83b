import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Item
from tests.factories import default_answers, make_item, make_member, make_rating, make_study, make_verdict
from tests.walking import routes

pytestmark = pytest.mark.django_db


def queries_by_route(client, slug, size):
    """A study that grows in items, models, raters and judges at once. Results are kept from a first visit."""
    items = [make_item(n, model=f"model-{n % size}", task={"key": str(n // size)}) for n in range(6 * size)]
    ratings = [
        make_rating(item, f"rater-{(n + seat) % (2 * size)}", default_answers(quality=2 + (n * seat) % 3))
        for n, item in enumerate(items)
        for seat in range(3)
    ]
    verdicts = [make_verdict(item, f"judge-{n}") for item in items for n in range(size)]
    study = make_study(items, slug=slug, ratings=ratings, verdicts=verdicts)
    client.force_login(make_member(study, slug, "researcher", "rater", "arbiter").user)
    counts = {}
    for route in routes():
        values = {"slug": slug, "code": study.code}
        values |= {"pk": Item.objects.of(study).first().pk} if route.name.endswith("item") else {}
        if set(route.parameters) <= set(values):
            client.get(route.url(**values))
            with CaptureQueriesContext(connection) as queries:
                if client.get(route.url(**values)).status_code == 200:
                    counts[route.name] = len(queries)
    return counts


def test_no_page_or_endpoint_makes_more_queries_in_a_larger_study(client):
    small, large = queries_by_route(client, "small", 2), queries_by_route(client, "large", 7)
    assert {"dashboard", "report", "item", "judges", "rate", "api-items"} <= small.keys()
    assert {name: (small[name], count) for name, count in large.items() if count > small[name]} == {}
