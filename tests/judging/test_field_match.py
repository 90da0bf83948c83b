import json

import pytest

from annotation.errors import InputError
from annotation.models import Study
from annotation.presets import preset_spec
from annotation.records import StudyData
from annotation.rubric.gold import gold_checks
from judging.field_match import Rules, match
from judging.field_match_runs import run_field_match
from judging.models import Verdict
from judging.storing import store_study
from tests.factories import make_item, make_study

pytestmark = pytest.mark.django_db
SET = {"type": "array", "uniqueItems": True}


def item_with(gold, response, number=0, **fields):
    reference = json.dumps(gold)
    return make_item(
        number, response=response, task={"reference": reference, "checks": gold_checks(reference)}, **fields
    )


def matched(gold, response, schema=None, **rules):
    return match(item_with(gold, response, metadata={"schema": schema}), Rules(**rules))


def stored(*items):
    store_study("fields", StudyData(preset_spec("structured-output"), items))
    return Study.objects.get(slug="fields")


@pytest.mark.parametrize(
    ("gold", "given", "equal"),
    [
        (1, "1.0", True),
        (1, "true", False),
        (False, "0", False),
        (1, '"1"', False),
        (None, "null", True),
        ("Refund", '"refund"', False),
        ("да", '"\\u0434\\u0430"', True),
        (12345678901234567890123, "12345678901234567890124", False),
        ([1, 2], "[2, 1]", False),
        ([1], "[true]", False),
        ({"a": 1, "b": [0]}, '{"b": [0], "a": 1}', True),
        ({"a": 0}, '{"a": false}', False),
        ([], "{}", False),
    ],
)
def test_a_field_must_equal_gold_in_value_and_json_type(gold, given, equal):
    assert matched({"x": gold}, f'{{"x": {given}}}').equal == {"x": equal}


def test_a_missing_field_is_not_null():
    assert matched({"x": None}, "{}").equal == {"x": False}


@pytest.mark.parametrize(
    "response",
    ["", '```json\n{"x": 1}\n```', '{"x": 1} Done.', '{"x": 1,}', "{'x': 1}", '{"x": NaN}', "[" * 100_000],
)
def test_nothing_is_repaired_or_unwrapped(response):
    found = matched({"x": 1}, response)
    assert (found.parsed, found.equal, bool(found.breach)) == (False, {"x": False}, True)


def test_json_that_is_no_object_parses_and_is_wrong():
    found = matched({"x": 1}, '[{"x": 1}]')
    assert (found.parsed, found.equal, bool(found.breach)) == (True, {"x": False}, True)


@pytest.mark.parametrize(
    "rules",
    [
        {"sets": ("x",)},
        {"schema": {"properties": {"x": SET}}},
        {
            "schema": {
                "properties": {"x": {"anyOf": [{"$ref": "#/$defs/s"}, {"type": "null"}]}},
                "$defs": {"s": SET},
            }
        },
    ],
)
def test_sets_compare_as_sets(rules):
    assert matched({"x": ["a", "b"]}, '{"x": ["b", "a"]}', **rules).equal["x"]
    assert not matched({"x": ["a", "b"]}, '{"x": ["a"]}', **rules).equal["x"]


def test_a_rule_between_fields_is_a_breach_and_leaves_field_only_accuracy_alone():
    schema = {"if": {"properties": {"urgent": {"const": True}}}, "then": {"required": ["owner"]}}
    found = matched({"urgent": True}, '{"urgent": true}', schema)
    assert found.equal == {"urgent": True} and "'owner' is a required property" in found.breach


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ("{", "not a valid JSON Schema"),
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"$ref": "other.json"}, "other.json"),
    ],
)
def test_a_faulty_schema_is_the_tasks_fault(schema, problem):
    with pytest.raises(InputError, match=problem):
        matched({"x": 1}, '{"x": 1}', schema)


def test_a_run_reads_the_raw_text_and_a_repeat_adds_nothing():
    study = stored(item_with({"says": "I am Claude"}, '{"says": "I am Claude"}', model="claude-3"))
    assert [run_field_match(study, Rules(), user=None) for _ in range(2)] == [1, 0]
    assert Verdict.objects.get().answers == {"fields.says": "pass", "parsed": "yes", "schema_valid": "yes"}


def test_other_rules_make_a_new_version_and_leave_the_old_verdicts():
    study = stored(item_with({"x": [1, 2]}, '{"x": [2, 1]}'))
    for rules in (Rules(), Rules(sets=("x",))):
        run_field_match(study, rules, user=None)
    verdicts = {v.judge.version: (v.answers["fields.x"], v.explanation) for v in Verdict.objects.all()}
    assert verdicts == {
        "1": ("fail", "x: gold [1,2], given [2,1]"),
        "2": ("pass", "Every field equals its gold value."),
    }


def test_one_faulty_task_stops_the_run_before_anything_is_stored():
    study = stored(item_with({"x": 1}, "{}"), item_with({"x": 1}, "{}", 1, metadata={"schema": "{"}))
    with pytest.raises(InputError, match="item-1: The schema"):
        run_field_match(study, Rules(), user=None)
    assert not study.judges.exists()


def test_a_study_with_another_rubric_is_told_which_preset_it_needs():
    with pytest.raises(InputError, match="structured-output"):
        run_field_match(make_study(), Rules(), user=None)


NEEDS_X = {"type": "object", "required": ["x"]}


@pytest.mark.parametrize(
    "schema",
    [
        {"name": "reply", "strict": True, "schema": NEEDS_X},
        {"type": "json_schema", "json_schema": {"name": "reply", "schema": NEEDS_X}},
        {"type": "function", "function": {"name": "reply", "parameters": NEEDS_X}},
        {"name": "reply", "description": "Extracts", "input_schema": NEEDS_X},
    ],
)
def test_a_schema_is_enforced_as_it_was_sent_to_the_model(schema):
    assert [bool(matched({"x": 1}, text, schema).breach) for text in ('{"x": 1}', "{}")] == [False, True]


def test_a_sketch_of_the_fields_is_no_schema():
    with pytest.raises(InputError, match=r"would accept anything.*party, amount"):
        matched({"party": "A"}, "{}", {"party": "string", "amount": "number"})
