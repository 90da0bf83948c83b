import pytest

from agreement import keeping
from agreement.reports import study_report
from agreement.samples import freeze_sample, overview, request_sample, study_plan
from annotation.errors import InputError
from annotation.jobs import run_waiting
from annotation.models import Item, SampleItem, Study
from tests.agreement.studies import add, has_defect, ratings_of, simulated, stored

pytestmark = pytest.mark.django_db


def drawn():
    return set(SampleItem.objects.filter(selected=True).values_list("item__source_id", flat=True))


def test_a_random_sample_takes_whole_tasks_and_becomes_the_queue():
    study = stored(rated=0)
    assert request_sample(study, user=None, name=" First  draw ", size=60) is None
    queued = Item.objects.filter(queued=True)
    assert set(queued.values_list("source_id", flat=True)) == drawn()
    assert queued.count() == 2 * queued.values("task__key").distinct().count() == 60
    assert list(SampleItem.objects.values_list("probability", flat=True)) == [pytest.approx(1 / 3)] * 180
    assert study.samples.get().name == "First draw"


def test_an_enriched_sample_records_its_probabilities_and_the_report_weights_by_them():
    data = simulated(rated=0)
    study = stored(data)
    request_sample(study, user=None, name="rich", size=72, judges=["sound", "lenient"])
    chances = {
        (has_defect(int(name.removeprefix("item-"))), round(probability, 9))
        for name, probability in SampleItem.objects.values_list("item__source_id", "probability")
    }
    assert chances == {(True, 0.8), (False, 0.2)}
    study = add(study, ratings=ratings_of([item for item in data.items if item.id in drawn()]))
    report = study_report(study).value
    assert (report.selection, report.weighted) == ("sample", True)
    assert overview(study).value.samples["rich"].done == 72


def test_a_sealed_split_can_be_sampled_but_not_by_its_verdicts():
    study = stored(rated=0, sealed_splits=["test"])
    with pytest.raises(InputError):
        request_sample(study, user=None, name="rich", size=20, split="test", judges=["sound", "shaky"])
    request_sample(study, user=None, name="held out", size=20, split="test")
    assert set(Item.objects.filter(queued=True).values_list("task__split", flat=True)) == {"test"}


@pytest.mark.parametrize(
    "wrong",
    [{"name": "first"}, {"name": " "}, {"size": 181}, {"tag": "sea"}, {"judges": ["sound"]}, {"split": "x"}],
)
def test_a_sample_that_cannot_be_drawn_changes_nothing(wrong):
    study = stored(rated=0)
    request_sample(study, user=None, name="first", size=10)
    before = drawn()
    with pytest.raises(InputError):
        request_sample(study, user=None, **{"name": "second", "size": 10} | wrong)
    assert (study.samples.count(), drawn()) == (1, before)


def test_a_large_study_is_sampled_by_a_job_that_is_safe_to_repeat(monkeypatch):
    monkeypatch.setattr(keeping, "INLINE_ANSWERS", 0)
    study = stored(rated=0)
    overview(study)
    job = request_sample(study, user=None, name="first", size=10)
    assert not drawn()
    run_waiting()
    before = drawn()
    freeze_sample(study, None, **job.arguments["arguments"])
    assert len(before) == 10
    assert drawn() == before
    assert overview(study).building


def test_the_plan_is_revised_as_ratings_arrive():
    data = simulated(rated=0, judges=())
    before = study_plan(stored(data)).value
    after = study_plan(add(Study.objects.get(), ratings=ratings_of(data.items[:90]))).value
    assert (before.criteria["hallucination"].basis, after.criteria["hallucination"].basis) == (
        "assumed",
        "ratings",
    )
    assert after.more_items < before.more_items - 90
