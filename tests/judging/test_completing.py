"""An import that brings the answers which an earlier one left out."""

import pytest

from annotation.errors import Conflict, InputError
from annotation.models import Item, Rating, Ruling
from annotation.records import StudyData
from judging.storing import store_study
from tests.desk import rate
from tests.factories import default_answers, make_item, make_member, make_rating, make_study, make_verdict

pytestmark = pytest.mark.django_db
ITEM = make_item(0)


@pytest.fixture
def study():
    return make_study([ITEM], ratings=[make_rating(ITEM, r, {"response_quality": 4}, note=r) for r in "abc"])


def add(study, *ratings, **options):
    return store_study("study", StudyData(study.spec, ratings=list(ratings)), **options)


def test_a_rating_gets_the_answers_that_it_lacked_as_a_revision_and_may_open_a_dispute(study):
    later = [make_rating(ITEM, "a", default_answers("yes")), make_rating(ITEM, "b", {"hallucination": "no"})]
    assert Item.objects.get().state == "agreed"
    assert add(study, *later).completed == 2
    current = Rating.objects.filter(current=True).order_by("note")
    assert list(current.values_list("note", "revision", "answers")) == [
        ("a", 2, default_answers("yes")),
        ("b", 2, default_answers("no")),
        ("c", 1, {"response_quality": 4}),
    ]
    assert Item.objects.values_list("state", "rated").get() == ("disputed", 3)
    again = add(study, *later)
    assert (again.changed, again.repeated, Rating.objects.count()) == (False, 2, 5)


def test_it_does_not_if_another_answer_differs(study):
    with pytest.raises(InputError, match="differently"):
        add(study, make_rating(ITEM, "a", default_answers(quality=3)))


def test_a_ruling_is_completed_only_by_the_one_who_made_it(study):
    add(study, make_rating(ITEM, "", {"response_quality": 4}, purpose="ruling"))
    with pytest.raises(InputError, match="different ruling"):
        add(study, make_rating(ITEM, "d", purpose="ruling"))
    add(study, make_rating(ITEM, "", purpose="ruling"))
    assert Ruling.objects.get(current=True).answers == default_answers()


def test_a_correction_made_during_the_import_stands(study):
    def correct(share):
        Rating.objects.filter(note="a").update(current=False)

    data = StudyData(study.spec, [make_item(1)], [make_rating(ITEM, rater) for rater in "ab"])
    with pytest.raises(Conflict, match="during the import"):
        store_study("study", data, progress=correct)
    assert Rating.objects.get(note="b").revision == 1


def test_a_mended_text_may_come_with_its_verdicts():
    study = make_study([ITEM])
    mended = make_item(0, response="New.")
    stored = store_study("study", StudyData(study.spec, [mended], verdicts=[make_verdict(mended)]))
    assert (stored.replaced, stored.verdicts) == (1, 1)


def test_asked_to_it_corrects_an_imported_answer_back_and_forth_but_none_from_the_browser(study):
    for revision, quality in enumerate((3, 4), 2):
        assert add(study, make_rating(ITEM, "a", {"response_quality": quality}), correct=True).corrected == 1
        rating = Rating.objects.get(note="a", current=True)
        assert (rating.revision, rating.answers) == (revision, {"response_quality": quality})
    store_study("study", StudyData(study.spec, [make_item(1)]))
    rate(make_member(study, "live"))
    with pytest.raises(InputError, match="in the browser"):
        add(study, make_rating(make_item(1), "live", default_answers("yes")), correct=True)


def test_a_note_is_added_where_there_is_none_and_replaced_only_as_a_correction():
    study = make_study([ITEM], ratings=[make_rating(ITEM, "a")])
    assert add(study, make_rating(ITEM, "a", note="First.")).completed == 1
    assert not add(study, make_rating(ITEM, "a", note="Second.")).changed
    assert add(study, make_rating(ITEM, "a", note="Second."), correct=True).corrected == 1
    assert Rating.objects.get(current=True).note == "Second."
