"""Textbook values and synthetic fixtures, computed by other implementations."""

import json
from pathlib import Path

import numpy as np
import pytest

from agreement.stats.alt_test import Contest
from agreement.stats.bias import Scores, favoritism
from agreement.stats.raters import alpha, alpha_replicates, fleiss_and_gwet, kappa_between, one_hot
from agreement.stats.scores import corrected_score, judge_weight, mean_score
from agreement.stats.units import Units
from tests.agreement.grids import SCALE, grid, section

CASES = json.loads((Path(__file__).parent / "reference_values.json").read_text(encoding="utf-8"))
POWERS = {"identity": 0, "unweighted": 0, "linear": 1, "quadratic": 2}


def close(expected):
    return pytest.approx(expected, abs=1e-8)


def distance(options, weights="identity"):
    gap = np.abs(np.subtract.outer(range(options), range(options)))
    return (gap > 0) * gap.astype(float) ** POWERS[weights]


def units_of(counts, weights="identity"):
    counts = np.array(counts, dtype=float)
    return Units.of(counts, np.arange(len(counts)), np.ones(len(counts)), distance(counts.shape[1], weights))


def counted(rows, values):
    return [[row.count(value) for value in values] for row in rows]


def two_raters(table):
    return [[a, b] for a, row in enumerate(table) for b, n in enumerate(row) for _ in range(n)]


def cohen(table, weights="identity"):
    first, second = (one_hot(side, len(table)) for side in np.array(two_raters(table)).T)
    return kappa_between(units_of(first).knife, first, second, distance(len(table), weights))[0]


def assert_matches(estimate, expected, interval="ci"):
    assert (estimate.value, estimate.se) == close((expected["estimate"], expected["se"]))
    assert [estimate.low, estimate.high] == close(expected[interval])


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
def test_alpha_is_krippendorffs(level):
    case = CASES["krippendorff_2011"]
    units = units_of(counted(case["units_by_raters"], range(1, 6)))
    assert alpha(units, ordinal=level == "ordinal").value == close(case["expected"][level])
    assert alpha_replicates(units.paired, ordinal=level == "ordinal")[0] == close(case["expected"][level])


@pytest.mark.parametrize("case", CASES["degenerate_alpha"], ids=lambda case: case["case"])
def test_alpha_in_degenerate_studies(case):
    found = alpha(units_of(counted(case["units_by_raters"], [0, 1])), ordinal=False)
    assert found.value == close(case["expected"])
    assert found.reason


@pytest.mark.parametrize("weights", ["identity", "linear", "quadratic"])
def test_fleiss_and_gwet_with_gaps(weights):
    case = CASES["gwet_12x4"]
    found = fleiss_and_gwet(units_of(counted(case["units_by_raters"], case["categories"]), weights))
    expected = [case["expected"][f"{name}_{weights}"]["coefficient_value"] for name in ("fleiss", "gwet")]
    assert [estimate.value for estimate in found] == close(expected)


def test_a_scale_gets_quadratic_weights_and_ordinal_alpha():
    raters = section(grid(CASES["gwet_12x4"]["units_by_raters"], criterion=SCALE)).raters
    expected = CASES["gwet_12x4"]["expected"]
    assert raters.gwet.value == close(expected["gwet_quadratic"]["coefficient_value"])
    assert raters.fleiss.value == close(expected["fleiss_quadratic"]["coefficient_value"])
    assert raters.percent.value == close(expected["gwet_identity"]["pa"])
    assert raters.alpha.value == close(CASES["krippendorff_2011"]["expected"]["ordinal"])


def test_gwets_abstractors():
    case = CASES["gwet_abstractors"]
    counts = counted(two_raters(case["table"]), range(3))
    assert fleiss_and_gwet(units_of(counts))[1].value == close(case["expected"]["ac1"])
    assert fleiss_and_gwet(units_of(counts, "quadratic"))[1].value == close(case["expected"]["ac2_quadratic"])
    assert {name: cohen(case["table"], name) for name in case["expected"]["cohen"]} == close(
        case["expected"]["cohen"]
    )


def test_the_kappa_paradox():
    case = CASES["kappa_paradox"]
    raters = section(grid([[("yes", "no")[v] for v in row] for row in two_raters(case["table"])])).raters
    found = {"agreement": raters.percent.value, "cohen": raters.pairs[0].kappa.value, "ac1": raters.gwet.value}
    assert found == close(case["expected"])


def test_cohens_kappa():
    assert cohen(CASES["cohen_2x2"]["table"]) == close(CASES["cohen_2x2"]["expected"])


def test_fleiss_kappa():
    diagnoses, example = CASES["fleiss_1971"], CASES["fleiss_wikipedia"]
    counts = counted(diagnoses["units_by_raters"], range(1, 6))
    assert fleiss_and_gwet(units_of(counts))[0].value == close(diagnoses["expected"])
    assert fleiss_and_gwet(units_of(example["counts_units_by_categories"]))[0].value == close(
        example["expected"]
    )


def test_unused_points_of_a_scale_still_count_in_kappa():
    votes = list(zip([1, 2, 5, 5, 1, 2], [2, 1, 5, 2, 1, 5], strict=True))
    assert section(grid(votes, criterion=SCALE)).raters.pairs[0].kappa.value == pytest.approx(0.423, abs=5e-4)


def verdict_fixture(**settings):
    case, words = CASES["judge_verdict_fixture"], {0: "no", 1: "yes", None: None}
    votes = [[words[vote] for vote in row] for row in case["humans"]]
    return section(grid(votes, {"j": [words[v] for v in case["judge"]]}, clusters=case["cluster"], **settings))


def test_the_adoption_figures():
    found, expected = verdict_fixture(), CASES["judge_verdict_fixture"]["expected"]
    judge = found.judges["j"]
    assert (judge.kappa.value, judge.human_kappa.value) == close((expected["kappa_J"], expected["kappa_H"]))
    for margin, plain in ((judge.kappa_margin, expected["D"]), (judge.recall_margin, expected["D_recall"])):
        value, widened = plain["estimate"], 1 + 6 / margin.n
        bounds = [value + (bound - value) * widened for bound in plain["ci"]]
        assert_matches(margin, {"estimate": value, "se": plain["se"] * widened, "ci": bounds})
    assert_matches(found.raters.alpha, expected["alpha"], "ci_fisher_z")
    assert judge.critical_cases == close(sum(expected["HH"][1]))
    assert judge.critical_recall.value == close(expected["JH"][1][1] / sum(expected["HH"][1]))
    assert (judge.decision, judge.reason) == ("inconclusive", "too_few_critical")


@pytest.mark.parametrize("epsilon", [0.05, 0.1, 0.2])
def test_the_alt_test(epsilon):
    case = CASES["judge_verdict_fixture"]
    expected = case["expected"]["alt_test"][str(epsilon)]
    found = verdict_fixture(alt_test_epsilon=epsilon).judges["j"].alt_test
    assert (found.epsilon, found.winning_rate) == (epsilon, expected["winning_rate"])
    assert found.advantage_probability == close(expected["advantage_probability"])

    votes, counts = (
        np.array(case["humans"], dtype=float),
        np.array(counted(case["humans"], [0, 1]), dtype=float),
    )
    unit, rater = np.nonzero(~np.isnan(votes) & (counts.sum(axis=1) > 1)[:, None])
    contest = Contest(counts, distance(2), unit, rater, votes[unit, rater].astype(int))
    assert contest.per_rater(one_hot(np.array(case["judge"]), 2), epsilon)[0] == close(expected["p_values"])


def test_the_favoritism_estimates():
    case = CASES["favoritism_fixture"]
    votes, cluster = np.array(case["humans"], dtype=float), np.array(case["cluster"])
    noise = votes.var(axis=1, ddof=1) / 3
    scores = Scores(
        np.array(case["judge"], dtype=float), votes.mean(axis=1), noise, cluster, np.ones(len(votes))
    )
    found = favoritism(scores, np.array(case["own"]) == 1, np.array(case["peer_mean"]), margin=0.1)
    assert_matches(found.vs_humans, case["expected"]["gamma_H"])
    assert_matches(found.vs_peers, case["expected"]["gamma_P"])
    assert found.finding == "not_detected"


def test_the_report_feeds_favoritism_the_right_scores():
    case = CASES["favoritism_fixture"]
    judges = {
        "gpt-judge": case["judge"],
        "claude-judge": [int(np.floor(mean)) for mean in case["peer_mean"]],
        "gemini-judge": [int(np.ceil(mean)) for mean in case["peer_mean"]],
        "nobody-knows": [1] * len(case["judge"]),
    }
    models = ["gpt-4o" if own else "qwen3" for own in case["own"]]
    found = section(grid(case["humans"], judges, criterion=SCALE, clusters=case["cluster"], models=models))
    # The fixture leaves leniency in the noise. With the same raters throughout, it has a closed form.
    votes = np.array(case["humans"], dtype=float)
    leniency = (votes.mean(axis=0) - votes.mean()) * len(votes) / (len(votes) + 10)
    noise, judge = (votes - leniency).var(axis=1, ddof=1) / 3, np.array(case["judge"], dtype=float)
    scores = Scores(judge, votes.mean(axis=1), noise, np.array(case["cluster"]), np.ones(len(votes)))
    plain = favoritism(scores, np.array(case["own"]) == 1, np.array(case["peer_mean"]), margin=0.1).vs_humans
    expected = {"estimate": plain.value, "se": plain.se, "ci": [plain.low, plain.high]}
    assert_matches(found.judges["gpt-judge"].favoritism.vs_humans, expected)
    assert_matches(found.judge_families["OpenAI"].favoritism.vs_peers, case["expected"]["gamma_P"])
    assert found.judges["gpt-judge"].favoritism.margin == close(0.1)


def test_the_corrected_score():
    case = CASES["ppi_fixture"]
    human, judge = (np.array(case[name], dtype=float) for name in ("human", "judge"))
    cluster, weight, expected = np.array(case["cluster"]), 1.0 - np.isnan(human), case["expected"]
    found = corrected_score(human, judge, cluster, weight, share=True)
    assert_matches(found, expected | {"estimate": expected["theta"]}, "ci_wilson")
    assert found.clusters - 1 == expected["df"]
    assert judge_weight(np.nan_to_num(human), judge, cluster, weight) == close(expected["lambda"])
    alone = mean_score(human, cluster, share=True)
    assert {"mean": alone.value, "se": alone.se} == close(expected["human_only_labelled_clusters"])
