"""Random studies: the report against krippendorff, scikit-learn and plain loops that leave a cluster out."""

from collections import Counter
from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from agreement.stats.alt_test import benjamini_yekutieli
from agreement.stats.bias import Scores, length_bias
from agreement.stats.jackknife import Jackknife, holm
from agreement.stats.majority import label_scores
from agreement.stats.raters import alpha_replicates
from agreement.stats.units import Units
from annotation.records import SampleRecord
from tests.agreement.grids import SCALE, grid, section

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
VALUES = [1, 2, 3, 4, 5]
CLUSTERS = 12


def seeded(test):
    return settings(max_examples=8, deadline=None, derandomize=True)(given(seed=st.integers(0, 2**32))(test))


class Study:
    """A ragged panel of four raters and two judges, on a sample with unequal probabilities if `weighted`."""

    def __init__(self, seed, *, ordered=True, weighted=False):
        rng, size = np.random.default_rng(seed), 60
        self.ordered, self.cluster = ordered, rng.permutation(np.arange(size) % CLUSTERS)
        noisy = np.clip(rng.integers(1, 6, size)[:, None] + rng.integers(-1, 2, (size, 6)), 1, 5)
        grid_of = np.where(rng.random(noisy.shape) < 0.2, None, noisy).tolist()
        self.votes = [[row[0] or 3, *row[1:4]] for row in grid_of]
        self.judge, self.other = [row[4] for row in grid_of], [row[5] for row in grid_of]
        self.weight = rng.choice([1.0, 4.0], size) if weighted else np.ones(size)
        criterion = SCALE if ordered else {"kind": "choice", "values": VALUES}

        def spell(row):
            return [value if ordered or value is None else str(value) for value in row]

        judges = {"j": spell(self.judge), "k": spell(self.other)}
        data = grid(
            [spell(row) for row in self.votes], judges, criterion=criterion, clusters=self.cluster.tolist()
        )
        for item, weight in zip(data.items, self.weight, strict=True):
            data.samples.append(SampleRecord(sample="s", item=item.key, probability=1 / weight))
        self.found = section(data)

    def given(self, row):
        return [vote for vote in self.votes[row] if vote]

    def kappa(self, triples):
        a, b, weight = zip(*triples, strict=True)
        weights = "quadratic" if self.ordered else None
        return metrics.cohen_kappa_score(a, b, labels=VALUES, weights=weights, sample_weight=weight)

    def judge_kappa(self, rows, judge):
        return self.kappa(
            (judge[r], v, self.weight[r] / len(self.given(r))) for r in rows for v in self.given(r)
        )

    def assert_jackknifed(self, estimate, statistic, rows, widened=0):
        replicates = [statistic([r for r in rows if self.cluster[r] != g]) for g in set(self.cluster[rows])]
        se = np.sqrt((len(replicates) - 1) * np.var(replicates)) * (1 + widened / len(rows))
        assert (estimate.value, estimate.se, estimate.n) == pytest.approx((statistic(rows), se, len(rows)))

    def paired(self, *judges):
        return [r for r in range(len(self.votes)) if len(self.given(r)) > 1 and all(j[r] for j in judges)]


@pytest.mark.parametrize("ordered", [True, False])
@seeded
def test_alpha_and_its_error(ordered, seed):
    study, level = Study(seed, ordered=ordered), "ordinal" if ordered else "nominal"

    def alpha(rows):
        votes = np.array([study.votes[row] for row in rows], dtype=float).T
        return krippendorff.alpha(votes, value_domain=VALUES, level_of_measurement=level)

    study.assert_jackknifed(study.found.raters.alpha, alpha, study.paired())


@seeded
def test_a_weight_of_three_is_three_copies(seed):
    rng = np.random.default_rng(seed)
    counts, copies = rng.multinomial(3, [0.2, 0.5, 0.3], 30), rng.integers(1, 4, 30)
    units = Units.of(counts.astype(float), np.arange(30), copies.astype(float), 1 - np.eye(3))
    expected = krippendorff.alpha(value_counts=counts.repeat(copies, axis=0), level_of_measurement="ordinal")
    assert alpha_replicates(units, ordinal=True)[0] == pytest.approx(expected)


@pytest.mark.parametrize("ordered", [True, False])
@seeded
def test_the_weighted_adoption_margin(ordered, seed):
    study = Study(seed, ordered=ordered, weighted=True)

    def margin(rows):
        pairs = {row: list(permutations(study.given(row), 2)) for row in rows}
        humans = study.kappa((a, b, study.weight[r] / len(pairs[r])) for r in rows for a, b in pairs[r])
        return study.judge_kappa(rows, study.judge) - (0.9 if ordered else 0.8) * humans

    study.assert_jackknifed(study.found.judges["j"].kappa_margin, margin, study.paired(study.judge), widened=6)


@seeded
def test_kappa_of_two_raters_and_of_one_against_the_others(seed):
    study = Study(seed, weighted=True)
    pair = next(pair for pair in study.found.raters.pairs if pair.raters == ("rater-1", "rater-3"))
    study.assert_jackknifed(
        pair.kappa,
        lambda rows: study.kappa((study.votes[r][1], study.votes[r][3], study.weight[r]) for r in rows),
        [row for row, votes in enumerate(study.votes) if votes[1] and votes[3]],
    )
    first, others = study.found.raters.each["rater-0"], {r: study.given(r)[1:] for r in study.paired()}
    triples = [(study.votes[r][0], v, study.weight[r] / len(rest)) for r, rest in others.items() for v in rest]
    own, other, weight = np.array(triples).T
    assert first.kappa.value == pytest.approx(study.kappa(triples))
    assert first.leniency.value == pytest.approx(np.average(own - other, weights=weight))
    assert first.agreement.value == pytest.approx(np.average(own == other, weights=weight))


@seeded
def test_two_judges_against_each_other(seed):
    study = Study(seed, weighted=True)
    [pair] = study.found.judge_pairs
    study.assert_jackknifed(
        pair.kappa,
        lambda rows: study.kappa((study.judge[r], study.other[r], 1) for r in rows),
        [row for row in range(60) if study.judge[row] and study.other[row]],
    )
    study.assert_jackknifed(
        pair.kappa_difference,
        lambda rows: study.judge_kappa(rows, study.judge) - study.judge_kappa(rows, study.other),
        study.paired(study.judge, study.other),
    )


@seeded
def test_the_confusion_table(seed):
    study = Study(seed, weighted=True)
    top = {row: Counter(study.given(row)).most_common(1)[0] for row in study.paired(study.judge)}
    rows = [row for row, (_, votes) in top.items() if 2 * votes > len(study.given(row))]
    both, weighted = (
        ([top[r][0] for r in rows], [study.judge[r] for r in rows]),
        {"sample_weight": study.weight[rows]},
    )
    found = study.found.judges["j"].against_majority
    assert found.counts == metrics.confusion_matrix(*both, labels=VALUES).tolist()
    assert study.found.judges["j"].no_majority == len(top) - len(rows)
    assert found.agreement.value == pytest.approx(metrics.accuracy_score(*both, **weighted))
    assert found.balanced_accuracy.value == pytest.approx(metrics.balanced_accuracy_score(*both, **weighted))
    macro = metrics.precision_recall_fscore_support(
        *both, labels=sorted(set(both[0])), average="macro", zero_division=np.nan, **weighted
    )
    assert (found.precision.value, found.recall.value, found.f1.value) == pytest.approx(macro[:3])
    recalls = [scores.recall for scores in label_scores(found) if scores.recall is not None]
    assert np.mean(recalls) == pytest.approx(found.balanced_accuracy.value)


@seeded
def test_leaving_one_rater_out(seed):
    study = Study(seed)
    ours, theirs = [], []
    for row in study.paired(study.judge):
        votes, credit = study.given(row), []
        for place, held_out in enumerate(votes):
            rest = Counter(votes[:place] + votes[place + 1 :])
            tied = [value for value, count in rest.items() if count == max(rest.values())]
            credit.append(np.array([study.judge[row] in tied, held_out in tied]) / len(tied))
        ours.append(np.mean(credit, axis=0)[0])
        theirs.append(np.mean(credit, axis=0)[1])
    found = study.found.judges["j"]
    assert (found.leave_one_out.value, found.human_leave_one_out.value) == pytest.approx(
        (np.mean(ours), np.mean(theirs))
    )


@seeded
def test_the_alt_test_on_a_scale_uses_squared_error(seed):
    study, advantages = Study(seed), []
    for rater in range(4):
        rows = [row for row in study.paired(study.judge) if study.votes[row][rater]]
        rest = [np.array([v for r, v in enumerate(study.votes[row]) if v and r != rater]) for row in rows]
        wins = [
            ((study.judge[row] - others) ** 2).sum() <= ((study.votes[row][rater] - others) ** 2).sum()
            for row, others in zip(rows, rest, strict=True)
        ]
        advantages += [np.mean(wins)] * (len(rows) >= 30)
    assert study.found.judges["j"].alt_test.advantage_probability == pytest.approx(np.mean(advantages))


@seeded
def test_length_bias_is_a_weighted_regression_within_models(seed):
    rng, size = np.random.default_rng(seed), 200
    cluster, model, weight = (
        np.arange(size) % CLUSTERS,
        rng.integers(3, size=size),
        rng.choice([1.0, 4.0], size),
    )
    length, quality = rng.normal(size=(2, size))
    human = quality + 0.3 * length + model + 0.2 * rng.normal(size=size)
    judge, noise = 0.7 * quality + 0.5 * length, np.full(size, 0.04)

    def coefficient(kept):
        root = np.sqrt(weight[kept])[:, None]
        design, scores = np.c_[length, np.eye(3)[model]][kept] * root, np.c_[judge, human][kept] * root
        slopes = np.linalg.lstsq(design, scores)[0]
        j, h = (scores - design @ slopes).T
        return slopes[0, 0] - j @ h / (h @ h - weight[kept] @ noise[kept]) * slopes[0, 1]

    found = length_bias(Scores(judge, human, noise, cluster, weight), length, model)
    se = np.sqrt((CLUSTERS - 1) * np.var([coefficient(cluster != g) for g in range(CLUSTERS)]))
    assert (found.value, found.se) == pytest.approx((coefficient(cluster >= 0), se))


@seeded
def test_groups_at_once_equal_groups_one_by_one(seed):
    rng = np.random.default_rng(seed)
    cluster, group, (values, weight) = (
        rng.integers(15, size=200),
        rng.integers(3, size=200),
        rng.random((2, 200)),
    )
    together = Jackknife(cluster, weight, group, groups=4)
    for number, found in enumerate(together.estimates(together.mean(values))):
        own = group == number
        alone = Jackknife(cluster[own], weight[own])
        expected = alone.estimate(alone.mean(values[own]))
        assert (found.value, found.low, found.n) == pytest.approx((expected.value, expected.low, expected.n))


@seeded
def test_false_discoveries_are_controlled_as_in_scipy(seed):
    p_values = (np.random.default_rng(seed).random(6) ** 4).tolist()
    assert benjamini_yekutieli(p_values) == (stats.false_discovery_control(p_values, method="by") <= 0.05).sum()


def test_a_few_heavy_clusters_leave_few_degrees_of_freedom():
    values = np.r_[np.ones(12), np.zeros(388)]
    even, uneven = (Jackknife(np.arange(400), weight) for weight in (np.ones(400), 1 + 3 * values))
    assert [k.estimate(k.mean(values), rare_cases=True).df for k in (even, uneven)] == [399, 13]


def test_holm_steps_down_and_skips_what_was_not_tested():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])
