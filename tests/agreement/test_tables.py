import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agreement.tables import tabulate
from annotation.records import StudyData
from annotation.rubric.kinds import Check
from annotation.rubric.outcome import final_answers, severity
from annotation.seating import is_settled, standing
from tests.agreement.awkward import awkward_study
from tests.agreement.grids import CHECKLIST, PREFERENCE, SCALE, grid, judge, report_of, section
from tests.factories import make_item, make_rating, make_spec, make_verdict

seeds = given(seed=st.integers(0, 2**32))


@settings(max_examples=15, deadline=None, derandomize=True)
@seeds
def test_the_order_of_records_changes_nothing_and_streams_are_read_once(seed):
    data, rng = awkward_study(seed), random.Random(seed)
    streams = [
        iter(rng.sample(rows, len(rows))) for rows in (data.items, data.ratings, data.verdicts, data.samples)
    ]
    assert report_of(StudyData(data.spec, *streams)).to_json() == report_of(data).to_json()


@settings(max_examples=60, deadline=None, derandomize=True)
@seeds
def test_disputes_and_final_labels_are_those_of_the_rubric(seed):
    data = awkward_study(seed)
    tables, items = tabulate(data), {item.key: item for item in data.items}
    for row, key in enumerate(tables.items.keys):
        purpose = "second_look" if tables.items.second_look[row] else "independent"
        seated = [r for r in data.ratings if r.item == key and r.purpose == purpose]
        ruling = next((r.answers for r in data.ratings if r.item == key and r.purpose == "ruling"), None)
        questions, votes = data.spec.questions(items[key].task.checks), [r.answers for r in seated]
        full = len(seated) >= data.spec.raters_per_item
        disputed = (
            full
            and severity(questions, votes, data.spec.arbitration, flagged=any(r.flagged for r in seated)) > 0
        )
        found = {
            labels.fields[labels.field[unit]]: criterion.options[labels.final[unit]]
            for criterion in data.spec.criteria
            for labels in [tables.criteria[criterion.key]]
            for unit in np.flatnonzero((labels.item == row) & (labels.final >= 0))
        }
        assert tables.progress.disputed[row] == disputed
        flagged, seats = [(r.answers, r.flagged) for r in seated], data.spec.raters_per_item
        state, _severity = standing(data.spec, items[key].task.checks, flagged, seats=seats, ruling=ruling)
        agreed = is_settled(state, rated=len(votes), seats=seats)
        assert tables.progress.ruled[row] == (state == "ruled")
        assert found == final_answers(questions, votes, ruling=ruling, agreed=agreed)


def test_only_independent_ratings_enter_agreement():
    data = grid([["yes", "no"], ["no", "no"], ["yes", "yes"]], {"j": ["yes"] * 3})
    before = section(data).raters
    for purpose in ("ruling", "second_look", "practice", "gold"):
        data.ratings.append(make_rating(data.items[0], purpose, {"q": "yes"}, purpose=purpose))
    report = report_of(data)
    assert report.criteria["q"].raters == before
    assert report.raters == ["rater-0", "rater-1"]
    assert report.criteria["q"].judges["j"].against_final.counts == [[1, 0], [0, 0]]


def test_exercises_are_dropped_and_sealed_items_only_counted():
    items = [make_item(0), make_item(1, purpose="gold"), make_item(2, model="secret", task={"split": "test"})]
    report = report_of(grid([["no"], ["yes"], ["yes"]], items=items, sealed_splits=["test"]))
    assert (report.counts.items, report.counts.sealed) == (1, 1)
    assert report.criteria["q"].raters.label_counts == [0, 1]
    assert b"secret" not in report.to_json()


def test_a_task_has_its_own_checks_after_the_common_ones():
    own = (Check(id="риск", text="Риск", weight=3), Check(id="a", text="Reworded", weight=2))
    items = [make_item(0, task={"checks": own}), make_item(1)]
    votes = [[{"a": "pass", "риск": "fail"}], [{"b": "fail"}]]
    labels = tabulate(grid(votes, criterion=CHECKLIST, items=items)).criteria["q"]
    assert [labels.fields[field] for field in labels.field] == ["q.a", "q.b", "q.риск", "q.a", "q.b"]
    assert labels.check_weight.tolist() == [2, 1, 3, 1, 1]
    assert labels.counts.tolist() == [[1, 0], [0, 0], [0, 1], [0, 0], [0, 1]]


def shares_of(criterion, *calls):
    data = grid([[]], criterion=criterion)
    data.verdicts.extend(make_verdict(data.items[0], "j", {"q": answer}, **fields) for answer, fields in calls)
    return tabulate(data).criteria["q"].shares(0)[0].tolist()


def test_repeats_share_their_item_and_a_mean_splits_between_two_points():
    assert shares_of(SCALE, (1, {"repeat": 1}), (3.25, {"repeat": 2})) == [0.5, 0, 0.375, 0.125, 0]
    assert shares_of({"kind": "scale", "values": [30, 10, 0]}, (25.0, {})) == [0.75, 0.25, 0]


def test_orders_that_contradict_each_other_are_a_tie():
    assert shares_of(PREFERENCE, ("a", {"order": "ab"}), ("b", {"order": "ba"})) == [0, 0, 1]
    assert shares_of(PREFERENCE, ("b", {"order": "ab"}), ("b", {"order": "ba"})) == [0, 1, 0]
    assert shares_of(PREFERENCE, ("a", {"order": "ab"}), ("b", {"order": "ba", "repeat": 2})) == [0.5, 0.5, 0]


def test_a_failed_call_is_no_answer():
    data = grid([["no", "no"]] * 2, {"j": ["no", None]})
    data.verdicts.append(make_verdict(data.items[1], "j", {}, status="refused"))
    report = report_of(data)
    found = report.criteria["q"].judges["j"]
    assert (found.coverage, found.majority_agreement.value, found.model_coverage) == (0.5, 1, {"model-a": 0.5})
    assert report.judges["j"].statuses == {"ok": 1, "refused": 1}


def test_versions_of_a_judge_stay_apart():
    judges = {judge("j", version="10"): ["no"], judge("j", version="2"): ["yes"], "k": ["no"]}
    tables = tabulate(grid([["no"]], judges))
    assert [found.label for found in tables.judges] == ["j@2", "j@10", "k"]
    assert tables.judge("k@1") == tables.judge("k") == 2


def test_a_family_stated_once_holds_for_that_name_in_any_spelling():
    items = [make_item(0, model="m"), make_item(1, model="m", family="Acme")]
    tables = tabulate(grid([[], []], {"m": ["no"] * 2, judge("x", "ACME"): ["no"] * 2}, items=items))
    assert {*tables.families, *(found.family for found in tables.judges)} == {"Acme"}


def test_an_answer_outside_the_rubric_is_never_counted():
    data = grid([["no"]])
    with pytest.raises(ValueError, match="not one of its options"):
        tabulate(replace(data, spec=make_spec(criteria=[{"key": "q", **SCALE}])))
