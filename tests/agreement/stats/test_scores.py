import numpy as np
import pytest

from agreement.stats.paired import Side, difference_p, paired_difference
from agreement.stats.sampling import enriched_probabilities, systematic
from agreement.stats.scores import corrected_score, mean_score


def test_known_strata_narrow_an_enriched_means_interval_and_leave_its_value():
    rng = np.random.default_rng(0)
    flagged, cluster = np.arange(400) < 80, rng.permutation(400) // 2
    chance = np.where(flagged, 0.5, 0.125)
    drawn = np.arange(400) % np.where(flagged, 2, 8) == 0
    score = np.where(drawn, rng.random(400) < np.where(flagged, 0.8, 0.1), np.nan)

    def post_stratified(kept):
        return sum(
            (flagged == s)[kept].mean() * np.nanmean(score[kept & (flagged == s)]) for s in (True, False)
        )

    replicates = np.array([post_stratified(cluster != left_out) for left_out in range(200)])
    plain = mean_score(score, cluster, drawn / chance, share=True)
    credited = mean_score(score, cluster, drawn / chance, share=True, chance=chance)
    assert credited.value == plain.value
    assert credited.se == pytest.approx(np.sqrt(199 * replicates.var()))
    assert credited.se < plain.se


def test_a_sample_that_missed_its_strata_gets_no_false_precision():
    flagged, cluster = np.arange(400) < 80, np.arange(400)
    chance = np.where(flagged, 0.5, 0.125)
    drawn = (np.arange(400) < 60) | (np.arange(400) >= 380)
    found = mean_score(np.where(drawn, flagged, np.nan), cluster, drawn / chance, share=True, chance=chance)
    assert found.low < flagged.mean() < found.value


@pytest.mark.parametrize(("lacking", "reason"), [(0.2, None), (0.12, None), (0, "few_verdicts")])
def test_verdicts_may_be_missing_among_the_unrated_as_far_as_they_are_among_the_rated(lacking, reason):
    place = np.arange(500)
    rated, truth = place < 50, (place % 3 == 0) * 1.0
    judge = np.where(np.where(rated, place < 50 * lacking, place % 5 == 0), np.nan, truth)
    assert (
        corrected_score(np.where(rated, truth, np.nan), judge, place, rated * 1.0, share=True).reason == reason
    )


def rare_defects(rng, *, enriched, caught, size=2000, rated=50):
    """A tenth are defective. The judge flags that share of them, and hardly anything else."""
    truth = rng.random(size) < 0.1
    flagged = rng.random(size) < np.where(truth, caught, 0.005)
    chance = enriched_probabilities(flagged, rated) if enriched else np.full(size, rated / size)
    drawn = systematic(chance, flagged * enriched * 1, rng)
    return Side(truth * drawn * 1.0, drawn / chance, flagged * 1.0), chance


def test_an_enriched_sample_that_saw_no_missed_defect_does_not_rule_them_out():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        (human, weight, judge), chance = rare_defects(rng, enriched=True, caught=0.65)
        found = (
            mean_score(human, np.arange(2000), weight, share=True, chance=chance),
            corrected_score(human, judge, np.arange(2000), weight, share=True),
        )
        covered.append([score.low <= 0.1 <= score.high for score in found])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_a_judge_that_misses_one_models_defects_does_not_give_it_a_corrected_lead():
    rng, leads = np.random.default_rng(0), []
    for _ in range(200):
        sides = [rare_defects(rng, enriched=False, caught=caught, rated=40)[0] for caught in (0.95, 0.55)]
        leads.append(difference_p(paired_difference(*sides, np.arange(2000), corrected=True, share=True)))
    assert np.mean(np.array(leads) < 0.05) <= 0.07
