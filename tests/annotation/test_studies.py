import pytest

from annotation.arbitration import send_to_rater
from annotation.errors import Conflict, InputError
from annotation.jobs import run_waiting
from annotation.models import Item, Rating, Study
from annotation.studies import change_settings
from tests.factories import CRITERIA, default_answers, make_item, make_rating, make_study, make_verdict

pytestmark = pytest.mark.django_db
ITEM = make_item(1)
FIVE_TO_THREE = [CRITERIA[0], CRITERIA[1] | {"values": [1, 2, 3]}]


def rated(*qualities):
    ratings = [make_rating(ITEM, f"r{n}", default_answers(quality=q)) for n, q in enumerate(qualities)]
    return make_study([ITEM], ratings=ratings)


def test_rewording_makes_a_version_and_keeps_the_ratings():
    study = rated(4, 4, 4)
    change_settings(study, user=None, criteria=[CRITERIA[0] | {"labels": {"yes": "Made up"}}, CRITERIA[1]])
    stored = Study.objects.get()
    assert (stored.rubric_version, stored.spec.criteria[0].label("yes")) == (2, "Made up")
    assert [version.number for version in stored.rubric_versions.order_by("number")] == [1, 2]
    assert [rating.answers for rating in Rating.objects.all()] == [default_answers()] * 3
    assert stored.data_version > study.data_version


@pytest.mark.parametrize(
    "labels",
    [
        {"ratings": [make_rating(ITEM, "r")]},
        {"ratings": [make_rating(ITEM, "", purpose="ruling")]},
        {"verdicts": [make_verdict(ITEM)]},
    ],
)
def test_a_change_of_meaning_is_refused_once_any_label_exists(labels):
    study = make_study([ITEM], **labels)
    with pytest.raises(Conflict, match=r"response_quality.*make a copy"):
        change_settings(study, user=None, criteria=FIVE_TO_THREE)
    assert Study.objects.get().spec.criteria[1].options == (1, 2, 3, 4, 5)


def test_a_rubric_without_labels_may_change_freely_but_must_fit_the_items():
    study = make_study()
    assert change_settings(study, user=None, criteria=FIVE_TO_THREE) == ["criteria"]
    with pytest.raises(InputError, match="pairs"):
        change_settings(study, user=None, criteria=[{"key": "better", "kind": "preference"}])


def test_two_people_who_change_different_settings_keep_both_changes():
    first, second = make_study(), Study.objects.get()
    change_settings(first, user=None, title="New")
    change_settings(second, user=None, raters_per_item=2)
    spec = Study.objects.get().spec
    assert (spec.title, spec.raters_per_item) == ("New", 2)


def test_saving_the_same_settings_changes_and_logs_nothing():
    study = make_study()
    assert change_settings(study, user=None, criteria=study.spec.criteria, raters_per_item=3) == []
    assert not study.events.filter(action="settings_changed").exists()


def test_a_stricter_dispute_rule_reopens_an_agreed_item():
    change_settings(rated(4, 4, 5), user=None, arbitration={"rule": "any"})
    assert Item.objects.get().state == "disputed"


@pytest.mark.django_db(transaction=True)
def test_a_large_study_gets_its_new_seats_in_the_background(monkeypatch):
    monkeypatch.setattr("annotation.jobs.INLINE_ITEMS", 0)
    change_settings(rated(4, 4, 4), user=None, raters_per_item=5)
    assert Item.objects.get().seats == 3
    run_waiting()
    assert Item.objects.values_list("seats", "open_seats", "state").get() == (5, 2, "open")


@pytest.mark.parametrize(
    ("change", "seats"),
    [
        ({"arbitration": {"rule": "any"}}, [4, 3]),
        ({"raters_per_item": 2}, [4, 2]),
        ({"raters_per_item": 5}, [5, 5]),
    ],
)
def test_a_request_for_one_more_rater_outlives_a_change_of_settings(change, seats):
    study = make_study([ITEM, make_item(2)], ratings=[make_rating(ITEM, f"r{n}") for n in range(3)])
    send_to_rater(study, Item.objects.get(source_id=ITEM.id).pk, user=None)
    change_settings(study, user=None, **change)
    stored = Item.objects.order_by("source_id").values_list("seats", "open_seats", "state")
    assert list(stored) == [(seats[0], seats[0] - 3, "open"), (seats[1], seats[1], "open")]
