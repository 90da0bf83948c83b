import pytest

from annotation.errors import InputError, Problems


def test_a_fault_that_many_rows_share_is_told_once_and_hides_no_other():
    problems = Problems()
    for row in range(2, 202):
        problems.add(("a.csv", row), "id is empty.")
    problems.add(("a.csv", 202), "model is empty.")
    with pytest.raises(InputError) as refusal:
        problems.check()
    assert refusal.value.problems == [
        "a.csv, row 2: id is empty. Other such rows (199): 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, … 201.",
        "a.csv, row 202: model is empty.",
    ]
