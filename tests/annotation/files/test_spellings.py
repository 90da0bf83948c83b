import pytest

from annotation.errors import InputError
from annotation.files.answers import AnswerReader
from annotation.files.dates import moment
from tests.factories import CRITERIA, make_spec


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2026-03-04T14:30:00+03:00", "2026-03-04 11:30"),
        ("2026/03/04 2:30:00 PM GMT+3", "2026-03-04 11:30"),
        ("2026/03/04 14:30 UTC", "2026-03-04 14:30"),
        ("4.3.26 14:30", "2026-03-04 14:30"),
        ("16/03/2026", "2026-03-16 00:00"),
        ("3/16/2026 2:30 PM", "2026-03-16 14:30"),
        ("03/03/2026", "2026-03-03 00:00"),
        ("March 4, 2026", "2026-03-04 00:00"),
        ("4-Mar-2026", "2026-03-04 00:00"),
        ("4 марта 2026 г., 14:30", "2026-03-04 14:30"),
        ("4 сент. 2026", "2026-09-04 00:00"),
    ],
)
def test_a_date_is_read_in_any_spelling_that_has_one_meaning(cell, meant):
    assert moment(cell, "submitted_at").strftime("%Y-%m-%d %H:%M %Z") == f"{meant} UTC"


@pytest.mark.parametrize(
    "cell", ["5", "14:30", "March 4", "March 2026", "2026/03/04 14:30 IST", "9" * 400, "soon"]
)
def test_a_date_with_a_part_missing_or_unknown_is_refused(cell):
    with pytest.raises(InputError, match=r"submitted_at\. Write the date as"):
        moment(cell, "submitted_at")


def test_an_ambiguous_date_is_refused_with_the_cause():
    with pytest.raises(InputError, match="day and month could be either way round"):
        moment("01/02/2026", "submitted_at")


def score(cell):
    spec = make_spec(criteria=[CRITERIA[1] | {"descriptions": {"5": "Excellent"}}])
    return AnswerReader(spec).read([("response_quality", cell)], ())["response_quality"]


@pytest.mark.parametrize(
    "cell", ["4 - good", "4 — хорошо", "4 (good)", "4. Good", "4: fine, but long", "4/5", "4 из 5"]
)
def test_a_score_is_read_as_a_form_exports_it(cell):
    assert score(cell) == 4


@pytest.mark.parametrize("cell", ["4-5", "4 - or 5", "4/10", "3/4", "1 (excellent)", "7 - great", "4.5", "4 -"])
def test_a_range_or_a_score_on_another_scale_is_refused(cell):
    with pytest.raises(InputError, match="is not an answer"):
        score(cell)
