import pytest
from django.apps import apps

from annotation.errors import Conflict
from annotation.models import Event, Item, Rating, Study
from annotation.queue import deal
from annotation.records import SampleRecord, StudyData
from judging.storing import store_study
from judging.storing.undoing import last_import, undo_import
from tests.desk import rate
from tests.factories import default_answers, make_item, make_member, make_rating, make_study, make_verdict

pytestmark = pytest.mark.django_db
OLD = [make_item(n) for n in range(3)]
NEW = make_item(9, model="model-new", family="Acme", task={"context": "A lease."})


@pytest.fixture
def study():
    ratings = [make_rating(OLD[0], name, {"response_quality": 4}) for name in "abc"]
    ratings += [make_rating(OLD[1], "a"), make_rating(OLD[1], "", {"hallucination": "no"}, purpose="ruling")]
    return make_study(OLD, ratings=ratings, verdicts=[make_verdict(OLD[0], "old")])


def add(study, items=(), ratings=(), verdicts=(), samples=()):
    store_study("study", StudyData(study.spec, items, ratings, verdicts, samples), undoable=True)


def undo(study):
    undo_import(study, last_import(study), user=None)


def everything():
    skipped = {"votes_version", "data_version", "cursor"}
    return {
        model: list(model.objects.order_by("pk").values(*{f.attname for f in model._meta.fields} - skipped))
        for model in apps.get_models()
        if model is not Event
    }


def test_undoing_imports_in_turn_puts_every_row_back(study):
    states = [everything()]
    completing = [make_rating(OLD[0], "a", default_answers("yes")), make_rating(OLD[0], "b")]
    completing.append(make_rating(OLD[1], "", purpose="ruling"))
    extra = [make_rating(item, "d") for item in (*OLD, NEW)] + [make_rating(OLD[2], "e", purpose="ruling")]
    add(study, [NEW], completing + extra, [make_verdict(OLD[1], "old"), make_verdict(NEW, "new")])
    states.append(everything())
    add(study, ratings=[make_rating(NEW, "a"), make_rating(OLD[0], "d2")])
    assert states[0] != states[1] != everything()
    for state in reversed(states):
        undo(study)
        assert everything() == state
    with pytest.raises(Conflict, match="Only the last import of files"):
        undo(study)


def test_a_rating_made_meanwhile_on_another_item_stays(study):
    add(study, ratings=[make_rating(OLD[0], "d")])
    seat = rate(make_member(study, "live"))
    undo(study)
    assert list(Rating.objects.filter(rater__name__in=["d", "live"]).values_list("item")) == [(seat.item_id,)]


@pytest.mark.parametrize("older", [False, True])
def test_it_is_refused_once_someone_has_opened_one_of_its_items(older):
    study = make_study(OLD[:1] * older)
    add(study, OLD[:1], [make_rating(OLD[0], "a")])
    deal(make_member(Study.objects.get(), "live"))
    before = everything()
    with pytest.raises(Conflict, match="no longer"):
        undo(study)
    assert everything() == before


def test_it_is_refused_if_it_filled_a_seat_that_was_dealt():
    study = make_study(OLD[:1])
    deal(make_member(study, "live"))
    add(study, ratings=[make_rating(OLD[0], "live")])
    with pytest.raises(Conflict, match="no longer"):
        undo(study)


def test_it_is_refused_after_other_work_or_for_what_cannot_be_put_back(study):
    add(study, [NEW])
    Event.objects.create(study=study, action="run_started")
    with pytest.raises(Conflict, match="no longer"):
        undo(study)
    add(study, [make_item(9, model="model-new", response="Another.")])
    assert last_import(study) is None
    add(study, [make_item(10)], samples=[SampleRecord(sample="s", item=OLD[0].key, probability=0.5)])
    assert last_import(study) is None


def test_the_page_undoes_only_the_import_that_it_showed(study, client):
    client.force_login(make_member(study, "lead", "researcher").user)
    add(study, [NEW])
    shown = last_import(study).pk
    assert "1 item." in client.get("/studies/study/import/").text
    assert "Removed: 1 item." in client.post("/studies/study/import/", {"undo": shown}, follow=True).text
    add(study, [NEW])
    assert client.post("/studies/study/import/", {"undo": shown}).status_code == 400
    assert Item.objects.count() == 4
    Event.objects.create(study=study, action="run_started")
    assert "Undo this import" not in client.get("/studies/study/import/").text
