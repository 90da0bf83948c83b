from collections import Counter
from random import Random

import pytest
from django.core.management import call_command

from annotation.errors import Conflict, InputError
from annotation.models import Study
from annotation.records import StudyData, TaskRecord
from annotation.splits import (
    assign_splits,
    history,
    make_splits,
    open_split,
    overview,
    parse_shares,
    seal_split,
)
from judging.loading import load_study
from judging.storing import store_study
from tests.factories import make_item, make_rating, make_study, make_user, make_verdict

HALVES = {"validation": 50, "test": 50}


def study_of(size=20, **settings):
    items = [make_item(n, model=m, task={"scenario": f"s{n // 2}"}) for n in range(size) for m in "ab"]
    ratings, verdicts = [make_rating(item, "r") for item in items], [make_verdict(item) for item in items]
    return make_study(items, ratings=ratings, verdicts=verdicts, **settings)


def splits_of(study):
    return dict(study.tasks.values_list("key", "split"))


@pytest.mark.parametrize("seed", range(10))
def test_every_split_keeps_the_mix_of_overlapping_tags(seed):
    random, shares = Random(seed), {"public": 0.1, "validation": 0.3, "test": 0.6}
    chances = {"tax": 0.5, "labor": 0.3, "deadlines": 0.4, "rare": 0.04}
    tasks = [
        TaskRecord(
            key=str(n),
            scenario=str(random.randrange(200)),
            tags=tuple(t for t in chances if random.random() < chances[t]),
        )
        for n in range(400)
    ]
    chosen = assign_splits(tasks, shares, seed)
    counts = Counter((chosen[task.cluster], tag) for task in tasks for tag in ("all", *task.tags))
    for tag in ("all", *chances):
        total = sum(counts[name, tag] for name in shares)
        assert all(abs(counts[name, tag] - share * total) <= 2.5 for name, share in shares.items())


def test_the_seed_decides_the_split_and_the_order_of_tasks_does_not():
    tasks = [TaskRecord(key=str(n)) for n in range(40)]
    assert assign_splits(tasks, HALVES) == assign_splits(tasks[::-1], HALVES) != assign_splits(tasks, HALVES, 1)


@pytest.mark.django_db
def test_a_cluster_stays_in_one_split_and_the_test_split_is_sealed_at_once():
    study = study_of()
    assert make_splits(study, HALVES, user=None) == 20
    found = overview(study)
    assert [(s.name, s.tasks, s.clusters, s.sealed) for s in found.splits] == [
        ("test", 10, 5, True),
        ("validation", 10, 5, False),
    ]
    assert found.straddling == 0
    data = load_study(Study.objects.get())
    hidden = {item.key for item in data.items if item.task.split == "test"}
    shown = {record.item for record in (*data.ratings, *data.verdicts)}
    assert len(hidden) == len(shown) == 20 and not hidden & shown


@pytest.mark.django_db
def test_a_task_never_moves_and_a_new_wording_joins_its_cluster():
    study = study_of()
    make_splits(study, HALVES, user=None)
    before = splits_of(study)
    with pytest.raises(Conflict, match="never moves"):
        make_splits(study, {"validation": 100}, user=None, seed=5)
    new = [make_item(100 + n, task={"scenario": f"s{n}"}) for n in range(10)]
    store_study(study.slug, StudyData(study.spec, new))
    make_splits(study, {"validation": 100}, user=None)
    assert splits_of(study) == before | {f"task-{100 + n}": before[f"task-{2 * n}"] for n in range(10)}


@pytest.mark.django_db
def test_an_opening_stays_in_the_log_after_the_split_is_sealed_again():
    study, user = study_of(), make_user("researcher")
    make_splits(study, HALVES, user=None)
    open_split(study, "test", user=user)
    assert len(list(load_study(study).ratings)) == 40
    with pytest.raises(Conflict, match="not sealed"):
        open_split(study, "test", user=user)
    seal_split(study, "test", user=None)
    log = [(event.action, event.user) for event in history(study).reverse()]
    assert log == [
        ("splits_made", None),
        ("split_sealed", None),
        ("split_opened", user),
        ("split_sealed", None),
    ]


@pytest.mark.django_db
def test_imported_splits_that_cut_through_a_cluster_are_counted():
    items = [make_item(n, task={"scenario": "s", "split": name}) for n, name in enumerate(HALVES)]
    assert overview(make_study(items)).straddling == 1


@pytest.mark.parametrize("pairs", [["test"], ["=5"], ["test=0"], ["test=nan"], ["test=1", "Test=2"], []])
def test_shares_that_make_no_sense_are_refused(pairs):
    with pytest.raises(InputError):
        parse_shares(pairs)


@pytest.mark.django_db(transaction=True)
def test_the_command_makes_splits_and_prints_their_log(capsys):
    study_of()
    call_command("splits", "study", "--make", "validation=70", "Test=30%")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Results", "Sealed", "Shown"] in lines and ["Tasks", "6", "14"] in lines
    assert lines[-1][-2:] == ["Sealed", "“test”"]
