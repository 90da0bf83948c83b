"""Working through queues as raters and arbiters do."""

from datetime import timedelta

from django.utils import timezone

from annotation.arbitration import rule
from annotation.models import Seat
from annotation.queue import deal
from annotation.ratings import submit
from annotation.work import Work
from tests.factories import default_answers, make_item, make_member, make_rating, make_study


def raters(study, count=3):
    return [make_member(study, f"rater-{number}") for number in range(count)]


def rate(member, answers=None, seat=None, **fields):
    """Submit the next item, or `seat`. Returns the seat, or None if there is nothing to rate."""
    seat = seat or deal(member)
    return seat and submit(member, seat.token, Work(answers=answers or default_answers(), **fields))


def rate_all(member, answers=None):
    return list(iter(lambda: rate(member, answers), None))


def settle(seat, answers=None, **fields):
    fields = {"votes_version": seat.item.votes_version} | fields
    return rule(seat.member, seat.token, Work(answers=answers or {"hallucination": "yes"}, **fields))


def let_holds_lapse():
    Seat.objects.filter(state="held").update(held_until=timezone.now() - timedelta(seconds=1))


def disputed_study(count=1, **settings):
    """Three imported raters split on every item's hallucination."""
    items = [make_item(number) for number in range(count)]
    votes = {"first": "yes", "second": "no", "third": "no"}
    ratings = [make_rating(item, name, default_answers(vote)) for item in items for name, vote in votes.items()]
    return make_study(items, ratings=ratings, **settings)
