"""The published figures of three public studies, and figures from an independent implementation."""

import pytest

from agreement.report.schema import Report
from annotation.files.reading import read_study
from tests.agreement.grids import report_of


def rounded(estimates, digits):
    return [round(estimate.value, digits) for estimate in estimates]


def test_d2t_errors(real_data):
    made_up, contradicts = report_of(read_study(real_data / "d2t-errors")).criteria.values()
    assert rounded([made_up.raters.alpha, contradicts.raters.alpha], 4) == [0.2619, 0.4393]
    assert (made_up.raters.alpha.n, made_up.raters.alpha.clusters, made_up.raters.split) == (475, 128, 172)
    for name, expected in {
        "o3-mini": [0.423, 0.842, 0.531, 0.863],
        "gpt4o": [0.251, 0.729, 0.375, 0.749],
    }.items():
        first, second = made_up.judges[name], contradicts.judges[name]
        assert (
            rounded([first.kappa, first.majority_agreement, second.kappa, second.majority_agreement], 3)
            == expected
        )
    assert {judge.reason for judge in made_up.judges.values()} == {"raters_disagree"}
    assert {name.split("-")[0]: judge.decision for name, judge in contradicts.judges.items()} == {
        **dict.fromkeys(["claude", "deepseek", "gemini", "o3"], "adopt"),
        **dict.fromkeys(["gpt4o", "llama3"], "inconclusive"),
    }
    kin = made_up.judges["o3-mini"].favoritism
    assert rounded([kin.vs_humans, kin.vs_peers], 3) == [-0.020, 0.024]
    findings = {j.favoritism.finding for section in (made_up, contradicts) for j in section.judges.values()}
    assert findings == {"not_detected", "not_assessable"}


def test_pandalm(real_data):
    report = report_of(read_study(real_data / "pandalm"))
    found = report.criteria["preference"]
    assert rounded([pair.kappa for pair in found.raters.pairs], 2) == [0.85, 0.88, 0.86]
    assert dict(zip(found.options, found.raters.majority_counts, strict=True)) == {
        "tie": 105,
        "a": 422,
        "b": 472,
    }
    assert rounded([found.raters.alpha], 4) == [0.8642]
    assert rounded([judge.kappa for judge in found.judges.values()], 3) == [0.478, 0.424]
    assert [judge.decision for judge in report.judges.values()] == ["reject", "reject"]
    assert found.judges["gpt-3.5-turbo"].coverage == pytest.approx(974 / 999)
    assert Report.from_json(report.to_json()) == report


def test_ttcw(real_data):
    found = report_of(read_study(real_data / "ttcw")).criteria["checklist"]
    assert (round(found.raters.alpha.value, 4), found.raters.alpha.n) == (0.4264, 672)
    assert {name: round(judge.balanced_accuracy.value, 2) for name, judge in found.judges.items()} == {
        "claude-3-opus": 0.58,
        "gpt-4-turbo": 0.54,
        "claude-1.3": 0.53,
        "claude-2.1": 0.52,
        "claude-2.0": 0.50,
        "gpt-3.5-turbo": 0.49,
        "gemini-pro": 0.49,
    }
