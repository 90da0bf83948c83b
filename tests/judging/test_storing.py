from datetime import UTC, datetime, timedelta

import pytest
from django.apps import apps
from django.utils import timezone
from msgspec.structs import replace

from annotation import seating
from annotation.errors import Conflict, InputError
from annotation.models import Batch, Item, Study
from annotation.records import JudgeRecord, Mark, SampleRecord, StudyData
from annotation.rubric.kinds import Check
from annotation.studies import change_settings
from judging.loading import load_study
from judging.models import Verdict
from judging.storing import store, store_study
from tests.factories import (
    CRITERIA,
    default_answers,
    make_item,
    make_rating,
    make_spec,
    make_study,
    make_verdict,
)

pytestmark = pytest.mark.django_db


def row_counts():
    return {model: model.objects.count() for model in apps.get_models()}


def listed(study):
    data = load_study(Study.objects.get(pk=study.pk), texts=True)
    return [list(records) for records in (data.items, data.ratings, data.verdicts, data.samples)]


def full_study():
    task = {"context": "Договор\r\n😀", "reference": "r", "split": "dev", "tags": ("a", "б"), "scenario": "s"}
    task["checks"] = (Check(id="срок", text="Указан срок", weight=2),)
    items = [
        make_item(0, task=task, family="F", cost=0.5, latency=2.0, metadata={"source": ["007", 7]}),
        make_item(1, task=task, model_b="model-b", response_b="tab\there \\N"),
        make_item(2, purpose="gold", expected=default_answers(), explanation="Because."),
    ]
    details = {"note": "=1+1", "flagged": True, "seconds": 3.5, "unblinded": True, "rubric_version": 1}
    details |= {"marks": (Mark("response", 0, 3, "Res"),), "submitted_at": datetime(2027, 1, 2, 3, tzinfo=UTC)}
    ratings = [
        make_rating(items[0], "r1", **details),
        make_rating(items[0], "arbiter", purpose="ruling", cause="slip", note="Why."),
        make_rating(items[1], "r1", order="ba"),
        make_rating(items[1], "", purpose="ruling"),
    ]
    verdicts = [
        make_verdict(items[0], explanation="Fine."),
        make_verdict(items[1], answers={}, status="refused", repeat=2, order="ab"),
        make_verdict(items[0], JudgeRecord(name="panel", version="2", family="F", panel=True)),
    ]
    samples = [
        SampleRecord(sample="s", item=items[0].key, probability=0.5),
        SampleRecord(sample="s", item=items[1].key, probability=0.5, selected=False),
    ]
    return StudyData(make_spec(), items, ratings, verdicts, samples)


def test_every_field_comes_back_as_it_was_stored():
    data = full_study()
    store_study("study", data)
    assert listed(Study.objects.get()) == [data.items, data.ratings, data.verdicts, data.samples]


def test_a_repeat_adds_nothing():
    store_study("study", full_study())
    before = row_counts()
    stored = store_study("study", full_study())
    assert (stored.changed, stored.repeated, row_counts()) == (False, 10, before)


def test_a_dry_run_counts_and_writes_nothing():
    before = row_counts()
    stored = store_study("study", full_study(), dry_run=True)
    assert (stored.items, stored.ratings, stored.rulings, stored.verdicts, stored.samples) == (3, 2, 2, 3, 1)
    assert row_counts() == before


@pytest.mark.parametrize("existing", [False, True])
def test_an_import_is_hidden_until_its_end_and_a_failure_leaves_nothing(existing):
    study = make_study([make_item(9)]) if existing else None
    before = row_counts(), study and listed(study)

    def fail_at_the_end(share):
        assert Item.objects.count() == 3 + existing
        assert not study or (listed(study) == before[1] and Item.objects.of(study).count() == 1)
        if share >= 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_study("study", full_study(), progress=fail_at_the_end)
    assert (row_counts(), study and listed(study)) == before


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"arbitration": {"rule": "any"}}, (3, "disputed")), ({"raters_per_item": 4}, (4, "open"))],
)
def test_settings_changed_during_an_import_reach_its_items(change, expected):
    study, item = make_study([]), make_item(0)
    ratings = [make_rating(item, f"r{n}", default_answers(quality=q)) for n, q in enumerate((4, 4, 5))]
    data = StudyData(study.spec, [item], ratings)
    store_study("study", data, progress=lambda share: change_settings(study, user=None, **change))
    assert Item.objects.values_list("seats", "state").get() == expected


def test_a_killed_import_is_cleared_by_the_next(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "discard", lambda *args, **kwargs: None)
        store_study("study", full_study(), progress=lambda share: 1 / 0)
    Batch.objects.update(touched_at=timezone.now() - timedelta(minutes=1))
    study = make_study([make_item(7)], title="Second try")
    assert (study.title, [item.source_id for item in Item.objects.all()]) == ("Second try", ["item-7"])


def change_the_scale(study):
    return change_settings(study, user=None, criteria=[CRITERIA[0], CRITERIA[1] | {"values": [1, 2, 3]}])


def test_a_killed_import_does_not_lock_the_rubric(monkeypatch):
    study = make_study([])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "discard", lambda *args, **kwargs: None)
        store_study("study", full_study(), progress=lambda share: Verdict.objects.exists() and 1 / 0)
    with pytest.raises(Conflict, match="import is under way"):
        change_the_scale(study)
    Batch.objects.update(touched_at=timezone.now() - timedelta(minutes=1))
    assert change_the_scale(study) == ["criteria"]


def test_a_stalled_import_stores_no_label_under_a_rubric_that_changed_meanwhile():
    study = make_study([])

    def stall(share):
        Batch.objects.update(touched_at=timezone.now() - timedelta(minutes=1))
        change_the_scale(study)

    with pytest.raises(Conflict, match="rubric was changed"):
        store_study("study", full_study(), progress=stall)
    assert listed(study) == [[], [], [], []]


def test_changed_text_is_refused_once_rated_and_replaced_before():
    items = [make_item(0), make_item(1)]
    study = make_study(items, ratings=[make_rating(items[0], "r1")])
    edited = [make_item(n, response="New.", origin=("responses.csv", n + 2)) for n in (0, 1)]
    with pytest.raises(
        InputError, match=r"^responses.csv, row 2: The text or checklist of “item-0” has changed[^\n]*$"
    ):
        store_study("study", StudyData(study.spec, edited))
    assert store_study("study", StudyData(study.spec, edited[1:])).replaced == 1
    assert [item.response for item in listed(study)[0]] == ["Response 0.", "New."]


def test_an_import_replaces_no_rating_ruling_verdict_or_sample():
    data = full_study()
    store_study("study", data)
    other = default_answers("yes")
    changed = StudyData(
        data.spec,
        ratings=[replace(rating, answers=other) for rating in data.ratings[:2]],
        verdicts=[replace(data.verdicts[0], answers=other)],
        samples=[replace(data.samples[0], probability=0.25)],
    )
    with pytest.raises(InputError) as refusal:
        store_study("study", changed)
    assert len(refusal.value.problems) == 4
    assert listed(Study.objects.get()) == [data.items, data.ratings, data.verdicts, data.samples]


def test_a_rubric_with_another_meaning_is_refused():
    make_study()
    spec = make_spec(criteria=[{"key": "hallucination", "kind": "binary", "critical": "no"}])
    with pytest.raises(InputError, match="hallucination is not as in the study"):
        store_study("study", StudyData(spec))


@pytest.mark.parametrize("later", [False, True])
def test_imported_ratings_fill_seats_and_open_disputes(later):
    items = [make_item(n) for n in range(5)]
    qualities = [(4, 4, 5), (2, 3, 4), (4, 4), (4, 4, 4, 4), (4, 4, 4)]
    ratings = [
        make_rating(item, f"r{n}", default_answers(quality=quality), flagged=item is items[4])
        for item, row in zip(items, qualities, strict=True)
        for n, quality in enumerate(row)
    ]
    study = make_study(items, ratings=() if later else ratings)
    store_study("study", StudyData(study.spec, ratings=ratings))
    assert list(Item.objects.order_by("pk").values_list("state", "seats", "rated", "open_seats")) == [
        ("agreed", 3, 3, 0),
        ("disputed", 3, 3, 0),
        ("open", 3, 2, 1),
        ("agreed", 4, 4, 0),
        ("disputed", 3, 3, 0),
    ]


def test_a_sealed_split_loads_without_its_labels():
    items = [make_item(0, task={"split": "test"}), make_item(1)]
    ratings = [
        make_rating(item, "r1", purpose=purpose) for item in items for purpose in ("independent", "ruling")
    ]
    study = make_study(items, ratings=ratings, verdicts=map(make_verdict, items), sealed_splits=["test"])
    assert listed(study)[:3] == [items, ratings[2:], [make_verdict(items[1])]]


def test_only_sampled_and_sent_items_are_queued():
    items = [make_item(n) for n in range(3)]
    study = make_study(items, samples=[SampleRecord(sample="s", item=items[0].key, probability=1 / 3)])
    assert seating.send_to_people(study, seating.ids_of(Item.objects.all())[:2]) == 1
    queue = Item.objects.filter(queued=True).order_by("pk").values_list("source_id", "purpose")
    assert list(queue) == [("item-0", "independent"), ("item-1", "second_look")]


def test_more_raters_per_item_reopens_agreed_items():
    item = make_item(0)
    study = make_study([item], ratings=[make_rating(item, f"r{n}") for n in range(3)])
    Study.objects.update(settings=study.settings | {"raters_per_item": 5})
    seating.resize(Study.objects.get())
    assert Item.objects.values_list("state", "seats", "open_seats").get() == ("open", 5, 2)


def test_a_tasks_checklist_changes_for_all_its_models_or_for_none():
    def items(text):
        task = {"key": "t", "checks": (Check(id="a", text=text),)}
        return [make_item(0, model=model, task=task) for model in ("alpha", "beta")]

    study = make_study(items("Old"))
    with pytest.raises(InputError, match="would keep the old one: beta"):
        store_study("study", StudyData(study.spec, items("New")[:1]))
    assert store_study("study", StudyData(study.spec, items("New"))).replaced == 2
