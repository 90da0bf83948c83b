import pytest
from django.utils import translation

from agreement.rendering.numbers import REASONS, figure, inline, p_cell, show
from agreement.stats.results import Estimate, NoInterval, NoValue


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.26194, "coefficient", "0.262"),
        (-0.0204, "coefficient", "−0.020"),
        (0.99996, "coefficient", ">0.999"),
        (1, "coefficient", "1.000"),
        (0.99996, "share", ">99.9%"),
        (0.00004, "share", "<0.1%"),
        (0, "share", "0%"),
        (1, "share", "100%"),
        (0.126, "share_gap", "+12.6\u00a0pp"),
        (-1e-17, "points_gap", "0.00"),
        (-0.00014, "coefficient_gap", "−0.0001"),
        (0.0002, "share_gap", "+0.02\u00a0pp"),
        (12345, "count", "12,345"),
        (84.6667, "count", "84.7"),
        (None, "share", "—"),
    ],
)
def test_rounding_never_claims_all_or_none(value, unit, text):
    assert show(value, unit) == text


def test_russian_has_a_decimal_comma():
    with translation.override("ru"):
        assert show(1234.5, "points") == "1\u00a0234,50"


def test_a_missing_figure_or_interval_says_why():
    assert set(REASONS) >= {*NoValue.__args__, *NoInterval.__args__}
    assert str(figure(Estimate(reason="no_variation"))) == "— (all answers are the same)"
    assert (
        inline(Estimate(value=0.5, reason="too_few_clusters"))
        == "0.500 (no interval: too few independent tasks)"
    )
    assert figure(Estimate(value=0.5, low=0.1, high=0.9, rough=True)).note == "0.100 to 0.900, rough"


def test_a_p_value_under_the_level_is_not_rounded_up_to_it():
    assert [p_cell(p).text for p in (0.0001, 0.0498, 0.0502)] == ["<0.001", "<0.050", "0.050"]
