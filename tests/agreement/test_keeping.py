import os
from datetime import timedelta

import pytest

from agreement import keeping
from agreement.keeping import kept
from annotation.errors import InputError
from annotation.jobs import run_waiting
from annotation.models import Job, Study
from tests.factories import make_study

pytestmark = pytest.mark.django_db(transaction=True)


def look(study, refuse=False):
    if refuse:
        raise InputError("Nothing to look at.")
    return {"process": os.getpid(), "version": study.data_version, "tasks": study.tasks.count()}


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


def test_a_large_study_is_built_once_in_another_process_and_then_says_that_it_is_stale(large, monkeypatch):
    assert [(k.value, k.building) for k in (ask(), ask())] == [(None, True)] * 2
    assert Job.objects.count() == 1
    run_waiting()
    built = ask()
    assert (built.value["tasks"], built.stale, built.building) == (3, False, False)
    assert built.value["process"] != os.getpid()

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
