from dataclasses import replace

import msgspec
import pytest

from agreement.rendering.document import Table
from agreement.rendering.outline import outline
from agreement.report.build import build_report
from agreement.tables import tabulate
from tests.agreement.studies import RATERS, answer, numbered, ratings_of, simulated, unanimous, verdicts_on
from tests.factories import make_rating
from workbench.demo.study import demo_study


def worded(data):
    return outline(build_report(tabulate(data)), data.spec)


def card_of(data, judge="sound"):
    return next(card for card in worded(data).cards if card.judge == judge)


def judged_by(rule, size=180):
    data = simulated(size, judges=())
    return replace(data, verdicts=verdicts_on(data.items, "sound", rule))


def rated_by(rule):
    data = simulated()
    votes = [(n, item, place, rater) for n, item in numbered(data.items) for place, rater in enumerate(RATERS)]
    return replace(data, ratings=[make_rating(item, who, answer(rule(n, at))) for n, item, at, who in votes])


def test_the_demo_opens_with_its_three_findings():
    document = worded(demo_study())
    assert document.headline == "cedar-judge can stand in for the raters. alder-judge and birch-judge cannot."
    assert document.standing.startswith("Provisional")
    assert "synthetic" in document.caveats[0].text
    sound, biased, lenient = document.cards
    assert (sound.decision.text, sound.warnings) == ("Adopt", [])
    assert "favors its own family" in biased.warnings[0]
    assert lenient.reason.startswith("It catches no defects: where")


WHOLE = simulated()
CASES = {
    "clearly less than they agree": (judged_by(lambda n, defect: n % 2 == 0), "Reject", "Improve its prompt"),
    "misses too many defects": (
        judged_by(lambda n, defect: defect and n % 12 > 0 and n % 60 != 3, 3000),
        "Reject",
        "Improve",
    ),
    "The raters agree too little": (
        rated_by(lambda n, at: (n + n // 3 * at) % 3 == 0),
        "Inconclusive",
        "the 10 most disputed",
    ),
    "compared on 5 independent tasks": (simulated(10), "Inconclusive", "more independent tasks"),
    "one and the same answer": (unanimous(judged_by(lambda n, defect: n == 0)), "Inconclusive", "enriched"),
    "majority answer in only 66.7% of cases": (unanimous(WHOLE), "Inconclusive", "Do not use it"),
    "No item has two ratings": (
        replace(WHOLE, ratings=ratings_of(WHOLE.items, RATERS[:1])),
        "Inconclusive",
        "two raters",
    ),
    "no usable verdict": (
        replace(simulated(rated=90), verdicts=verdicts_on(WHOLE.items[90:], "sound")),
        "Inconclusive",
        "Run it",
    ),
    "cover 50.0% of what was rated; 95% is needed": (
        replace(WHOLE, verdicts=verdicts_on(WHOLE.items[:90], "sound")),
        "Inconclusive",
        "Run it on the rest",
    ),
    "too few defects": (simulated(48), "Inconclusive", "Rate more items"),
    "looks good enough so far": (
        judged_by(lambda n, defect: defect != (n % 11 == 0)),
        "Inconclusive",
        "more rated items",
    ),
}


@pytest.mark.parametrize("reason", CASES)
def test_a_card_names_the_true_cause_and_its_remedy(reason):
    data, decision, step = CASES[reason]
    card = card_of(data)
    assert reason in card.reason
    assert card.decision.text == decision
    assert step in str(card.step)


def test_a_half_rated_study_says_that_it_speaks_for_the_rated_items_alone():
    document = worded(simulated(rated=120))
    assert "120 of 180 items rated" in document.scope
    assert "describe the rated items alone" in document.caveats[0].text
    assert "rated items only" in document.cards[0].step.text
    assert "is not recorded" in document.sections[-1].blocks[0].text


def titles(document):
    return [block.title for block in document.sections[0].walk() if isinstance(block, Table)]


def test_with_nothing_rated_judges_get_no_decision_but_are_set_against_each_other():
    document = worded(simulated(rated=0))
    assert (document.cards, document.standing) == ([], "")
    assert "the judges’ alone" in document.headline
    assert titles(document) == ["Judges against each other"]
    assert worded(simulated(rated=0, judges=())).sections == []


def test_final_labels_alone_give_confusion_tables_but_no_decision():
    finals = [make_rating(item, "", answer(n % 3 == 0), purpose="ruling") for n, item in numbered(WHOLE.items)]
    document = worded(replace(WHOLE, ratings=finals))
    assert {card.decision.text for card in document.cards} == {"Inconclusive"}
    assert "Each judge against the final labels" in titles(document)


def test_ratings_by_someone_who_saw_the_models_and_changed_thresholds_are_disclosed():
    data = simulated(thresholds={"kappa_ratio": 0.5})
    data.ratings[0] = msgspec.structs.replace(data.ratings[0], unblinded=True)
    document = worded(data)
    said = " ".join(caveat.text for caveat in document.caveats)
    assert "could see model names: 1" in said
    assert "thresholds differ" in said
    assert "at least 50% of their agreement" in document.cards[0].reason


def test_a_line_is_right_of_the_threshold_only_for_a_judge_whose_margin_is_above_zero():
    table = next(
        block for block in worded(WHOLE).sections[0].walk() if isinstance(block, Table) and block.chart
    )
    sides = {
        row[0].text: (point.low > point.bar, point.high < point.bar, row[-1].text)
        for row, point in zip(table.rows, table.chart.points, strict=True)
    }
    assert sides == {
        "sound": (True, False, "Adopt"),
        "lenient": (False, True, "Reject"),
        "shaky": (False, False, "Inconclusive"),
    }
