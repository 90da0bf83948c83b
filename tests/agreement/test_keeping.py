from datetime import timedelta

import pytest

from agreement import keeping
from agreement.keeping import kept
from agreement.models import KeptResult
from annotation.errors import InputError
from annotation.jobs import run_waiting
from annotation.models import Job, Study
from tests.factories import CRITERIA, make_item, make_study, make_verdict

pytestmark = pytest.mark.django_db
CHECKS = [{"id": name, "text": name} for name in "abcdef"]


def look(study, refuse=False, tag=0):
    if refuse:
        raise InputError("Nothing to look at.")
    return {"version": study.data_version, "tasks": study.tasks.count()}


def ask(**arguments):
    return kept(Study.objects.get(), look, dict, **arguments)


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(keeping, "INLINE_ANSWERS", 0)
    return make_study()


def test_a_small_study_is_built_at_once_and_kept_until_it_changes(django_assert_num_queries):
    study = make_study()
    first = ask()
    assert first.value["tasks"] == 3
    with django_assert_num_queries(2):
        assert ask() == first
    study.touch()
    assert ask().value["version"] == first.value["version"] + 1
    assert not Job.objects.exists()


def test_a_few_hundred_items_with_a_checklist_and_five_judges_wait_for_no_job():
    items = [make_item(number) for number in range(360)]
    verdicts = [make_verdict(items[0], judge, {"hallucination": "no"}) for judge in "abcde"]
    make_study(
        items, verdicts=verdicts, criteria=[*CRITERIA[:2], {"key": "c", "kind": "checklist", "checks": CHECKS}]
    )
    assert ask().value["tasks"] == 360


def test_a_large_study_is_built_once_by_a_job_and_then_says_that_it_is_stale(large, monkeypatch):
    assert [(k.value, k.building) for k in (ask(), ask())] == [(None, True)] * 2
    assert Job.objects.count() == 1
    run_waiting()
    built = ask()
    assert (built.value["tasks"], built.stale, built.building) == (3, False, False)

    large.touch()
    assert (ask().value, ask().stale, ask().building) == (built.value, True, False)
    monkeypatch.setattr(keeping, "REST", timedelta(0))
    assert (ask().value, ask().stale, ask().building) == (built.value, True, True)

    Study.objects.update(settings=large.settings | {"sealed_splits": ["test"]})
    assert ask().value is None


def test_a_failed_build_says_why_and_is_not_tried_again_at_once(large):
    ask(refuse=True)
    run_waiting()
    failed = ask(refuse=True)
    assert (failed.problems, failed.building) == (["Nothing to look at."], False)


def test_only_the_newest_results_are_kept(large, monkeypatch):
    monkeypatch.setattr(keeping, "KEPT_PER_STUDY", 2)
    for tag in range(4):
        ask(tag=tag)
        run_waiting()
    assert KeptResult.objects.count() == 2
    assert [ask(tag=tag).building for tag in (3, 2, 1)] == [False, False, True]
