import re
from collections import Counter

import pytest

from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.blinding import TEXTS, blind_item
from annotation.masking import MASK
from annotation.models import Item, Study
from judging.loading import load_study
from judging.storing import store_study
from workbench.demo.study import LANGUAGES, TERM, demo_study, read


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_real_statistics_reach_the_three_findings(language):
    report = build_report(tabulate(demo_study(language)))
    judges = report.criteria["hallucination"].judges
    assert report.synthetic and report.selection == "census"
    assert report.judges["cedar-judge"].decision == "adopt"
    assert report.judges["birch-judge"].decision == "reject"
    assert judges["birch-judge"].critical_recall.value == 0
    found = {
        name: [section.judges[name].favoritism.finding for section in report.criteria.values()]
        for name in judges
    }
    assert found == {
        "alder-judge": ["favors_own_family"] * 2,
        "cedar-judge": ["not_detected"] * 2,
        # On hallucination it gives one answer always.
        "birch-judge": ["not_assessable", "not_detected"],
    }


def test_the_same_seed_gives_the_same_study():
    assert demo_study() == demo_study() != demo_study(seed=2)


@pytest.mark.django_db
def test_the_visitor_has_third_ratings_to_give_and_disputes_to_settle():
    store_study("demo", demo_study())
    study = Study.objects.get()
    items = Item.objects.of(study)
    assert Counter(items.filter(state="open").values_list("rated", flat=True)) == {2: 40, 1: 8}
    assert items.filter(state="disputed").count() == 12
    shown = [blind_item(study, item).responses[0] for item in items.select_related(*TEXTS)]
    assert not any(re.search("alder|birch|cedar", text, re.IGNORECASE) for text in shown)
    assert 0 < sum(MASK in text for text in shown) < 30
    assert build_report(tabulate(load_study(study))) == build_report(tabulate(demo_study()))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_work_left_is_in_the_visitors_language(language):
    tables = tabulate(demo_study(language))
    progress = tables.progress
    left = ~progress.full | (progress.disputed & ~progress.ruled)
    assert left.sum() == left[tables.items.tags[LANGUAGES[language]]].sum() == 60


def test_every_flag_marks_a_passage_of_its_response():
    data = demo_study()
    responses = {item.key: item.response for item in data.items}
    flags = [r for r in data.ratings if r.purpose == "independent" and r.answers["hallucination"] == "yes"]
    assert len(flags) > 200
    for rating in flags:
        (mark,) = rating.marks
        assert rating.note and mark.text and responses[rating.item][mark.start : mark.end] == mark.text
    assert not any(re.search(r"[\[\]{}|]", response) for response in responses.values())


@pytest.mark.parametrize("language", LANGUAGES)
def test_true_numbers_are_in_the_clause_and_invented_terms_are_not(language):
    def numbers(text):
        return set(re.findall(r"\d+(?:[.,]\d+)?", text))

    for clause in read(f"clauses.{language}").values():
        for _question, answer, _bare, detail, addition in clause["questions"]:
            assert numbers(TERM.sub(r"\1", answer) + " " + detail) <= numbers(clause["text"])
            ((true, false),), ((_none, invented),) = TERM.findall(answer), TERM.findall(addition)
            assert true and true != false and invented not in clause["text"]
