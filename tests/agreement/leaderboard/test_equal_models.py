"""Studies of two truly equal models: how often one is called ahead, and how often intervals cover the truth."""

import numpy as np
import pytest

from annotation.records import SampleRecord
from tests.agreement.leaderboard.test_unfinished import FAILED, board_of, study
from tests.factories import make_item

STUDIES = 150
# A tenth of the generations fail, and half of the rest pass.
TRUTH = 0.9 * 0.5


def equal_models(rng, tasks, *, repeats=(1, 1), rated=0.0, judged=0.0, sample=False):
    """`rated` and `judged` are shares of the responses. A sample takes whole tasks."""
    items, bad, drawn = [], set(), set()
    for task in range(tasks):
        hardness, draw = rng.normal(), rng.random()
        for model, times in zip("ab", repeats, strict=True):
            for n in range(times):
                fields = FAILED if rng.random() < 0.1 else {}
                items.append(item := make_item(f"{task}-{n}", model=model, task={"key": f"t{task}"}, **fields))
                if hardness + rng.normal() > 0:
                    bad.add(item.key)
                if (draw if sample else rng.random()) < rated:
                    drawn.add(item.key)
    samples = [
        SampleRecord(sample="s", item=item.key, probability=rated, selected=item.key in drawn)
        for item in items
        if sample and not item.failure
    ]
    return study(
        items,
        rated=[item for item in items if item.key in drawn],
        judged=[item for item in items if rng.random() < judged],
        samples=samples,
        fails=lambda item: item.key in bad,
    )


@pytest.mark.parametrize(
    "design",
    [
        {"tasks": 12, "rated": 1},
        {"tasks": 40, "rated": 0.6},
        {"tasks": 15, "judged": 1, "repeats": (2, 5)},
        {"tasks": 60, "rated": 0.45, "judged": 0.8, "sample": True},
        {"tasks": 100, "rated": 0.025, "judged": 1, "sample": True},
    ],
    ids=["tiny", "half-rated", "uneven repeats", "sampled", "just begun"],
)
def test_equal_models_are_seldom_told_apart_and_their_intervals_cover_the_truth(design):
    rng = np.random.default_rng(0)
    boards = [board_of(equal_models(rng, **design)) for _ in range(STUDIES)]
    scores = [getattr(row, board.basis).score for board in boards for row in board.rows]
    covered = [score.low <= TRUTH <= score.high for score in scores if score.low is not None]
    assert np.mean([any(pair.better for pair in board.comparisons) for board in boards]) <= 0.08
    assert len(covered) > STUDIES and np.mean(covered) >= 0.92
