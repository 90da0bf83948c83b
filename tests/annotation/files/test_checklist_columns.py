"""A form's export, with a column for each check of tasks that are stored already."""

import pytest

from annotation.files.preview import targets_for
from tests.factories import make_spec
from tests.files import read, refusal, save

CHECKLIST = make_spec(criteria=[{"key": "checklist", "kind": "checklist"}])
ITEM = {
    "id": 1,
    "prompt": "When?",
    "model": "alpha",
    "response": "In May.",
    "checklist": "Cites it\nNames 3 years",
}


@pytest.fixture
def known(tmp_path):
    return read(save(tmp_path / "items.csv", [ITEM]), spec=CHECKLIST)


@pytest.mark.parametrize(
    "headers",
    [
        ("Checklist [Point 1]", "Checklist [Point 2]"),
        ("Checklist / Пункт 1", "Checklist / Пункт 2"),
        ("Cites it", "Names 3 years"),
        ("Met? / Cites it", "Met? / Names 3 years"),
        ("Checklist [Cites it]", "Checklist [Names 3 years]"),
    ],
)
def test_a_header_names_a_check_by_its_place_or_its_text(tmp_path, known, headers):
    row = {"id": 1, "rater": "Anna"} | dict(zip(headers, ("yes", "no"), strict=True))
    [rating] = read(save(tmp_path / "form.csv", [row]), known=known).ratings
    assert rating.answers == {"checklist.cites_it": "pass", "checklist.names_3_years": "fail"}


@pytest.mark.parametrize("header", ["Константинова А.П. п.2", "Sarah Thompson #2"])
def test_a_number_that_ends_a_header_is_offered_as_a_checks_place(header):
    assert "checklist.2@Anna" in targets_for(CHECKLIST, header, ["Anna"])["wide"]


def test_a_number_in_a_checks_text_is_not_offered_as_its_place():
    assert "checklist.3" not in targets_for(CHECKLIST, "Names 3 years")["answer"]


def test_a_column_of_raters_is_not_passed_over_for_a_name_in_a_header(tmp_path, known):
    form = save(tmp_path / "form.csv", [{"id": 1, "rater": "Anna", "Human": "yes"}])
    assert "names each row’s rater" in refusal(form, known=known, columns={"Human": "checklist.1@Human"})


def test_a_row_may_name_its_check_by_its_place(tmp_path):
    known = read(save(tmp_path / "items.csv", [ITEM | {"checklist": "A\nB\nC"}]), spec=CHECKLIST)
    rows = [{"id": 1, "rater": "Anna", "Point": n, "Met?": n == 1} for n in (3, 1, 2)]
    columns = {"Point": "checklist", "Met?": "checklist.all_checks"}
    [rating] = read(save(tmp_path / "form.csv", rows), known=known, columns=columns).ratings
    assert rating.answers == {"checklist.a": "pass", "checklist.b": "fail", "checklist.c": "fail"}
