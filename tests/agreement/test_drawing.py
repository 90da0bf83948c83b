from collections import Counter

import numpy as np
import pytest

from agreement.drawing import draw_sample
from agreement.selection import Cut
from agreement.stats.sampling import enriched_probabilities, systematic
from agreement.tables import tabulate
from annotation.errors import InputError
from tests.agreement.grids import grid
from tests.factories import make_item


@pytest.fixture(scope="module")
def tables():
    """100 tasks and 2 models. Judges flag tasks 0 to 19 between them."""
    items = [
        make_item(n, model=model, task={"tags": ("tax",) * (n % 5 == 0) + ("tort",), "split": "ab"[n // 50]})
        for n in range(100)
        for model in "mn"
    ]
    judges = {"j": ["yes"] * 20 + ["no"] * 180, "k": ["no"] * 10 + ["yes"] * 30 + [None] * 160}
    return tabulate(grid([[]] * 200, judges, items=items))


def numbers(records):
    return Counter(int(record.item[0].removeprefix("item-")) for record in records if record.selected)


@pytest.mark.parametrize("seed", range(5))
def test_a_random_sample_takes_whole_tasks_and_keeps_the_mix(tables, seed):
    records = draw_sample(tables, "s", 40, seed=seed)
    drawn = numbers(records)
    assert (len(records), {record.probability for record in records}) == (200, {0.2})
    assert (len(drawn), set(drawn.values())) == (20, {2})
    assert (sum(n % 5 == 0 for n in drawn), sum(n < 50 for n in drawn)) == (4, 10)
    assert records == draw_sample(tables, "s", 40, seed=seed) != draw_sample(tables, "s", 40, seed=seed + 1)


def test_a_sample_of_a_split_lists_only_that_split(tables):
    records = draw_sample(tables, "s", 40, seed=0, cut=Cut(split="b"))
    assert (len(records), min(numbers(records)) >= 50) == (100, True)


def test_items_that_either_judge_flags_are_drawn_four_times_as_often(tables):
    records = draw_sample(tables, "s", 40, seed=0, judges=["j", "k"])
    assert Counter(record.probability for record in records) == {0.5: 40, 0.125: 160}
    assert Counter(record.probability for record in records if record.selected) == {0.5: 20, 0.125: 20}


def test_each_row_is_drawn_with_its_recorded_probability():
    rng, flagged = np.random.default_rng(0), np.arange(10) < 2
    probability = enriched_probabilities(flagged, 6)
    assert probability.tolist() == [1, 1] + [0.5] * 8
    draws = np.array([systematic(probability, np.arange(10) % 3, rng) for _ in range(3000)])
    assert set(draws.sum(axis=1)) == {6}
    assert draws.mean(axis=0) == pytest.approx(probability, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 201}, "from 1 to 200"),
        ({"judges": ["j", "j"]}, "two judges"),
        ({"judges": ["j", "nobody"]}, "“nobody”"),
        ({"judges": ["j", "k"], "cut": Cut(split="b")}, "flag none"),
    ],
)
def test_a_sample_that_cannot_be_drawn_is_refused(tables, options, message):
    with pytest.raises(InputError, match=message):
        draw_sample(tables, "s", **{"size": 10, "seed": 0} | options)


@pytest.mark.parametrize("judges", [(), ("j", "k")])
def test_a_second_sample_adds_as_many_items_as_it_is_asked_for(judges):
    data = grid([[]] * 60, {"j": ["yes", "no", "no"] * 20, "k": ["no"] * 60})
    data.samples.extend(draw_sample(tabulate(data), "first", 45, seed=1))
    before, tables, times = numbers(data.samples).keys(), tabulate(data), Counter()
    for seed in range(400):
        second = draw_sample(tables, "second", 6, seed=seed, judges=judges)
        assert len(numbers(second).keys() - before) == 6
        times += numbers(second)
    assert [times[n] / 400 for n in range(60)] == pytest.approx([r.probability for r in second], abs=0.1)
    with pytest.raises(InputError, match="from 1 to 15 items"):
        draw_sample(tables, "second", 16, seed=0)
