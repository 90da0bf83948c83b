"""What the field figures say of their own tasks and rules."""

import json

from agreement.leaderboard.fields import MAX_FIELDS, field_report
from agreement.leaderboard.fields_section import field_sections
from agreement.rendering.terminal import titled_lines
from annotation.presets import preset_spec
from annotation.records import StudyData
from judging.field_match import Rules
from tests.judging.test_field_match import item_with


def report_of(golds, given=lambda gold: gold, schema=None, **rules):
    items = [item_with(gold, json.dumps(given(gold)), n) for n, gold in enumerate(golds)]
    rules = Rules(schema=json.dumps(schema) if schema else "", **rules)
    return field_report(StudyData(preset_spec("structured-output"), items), rules)


def printed(report):
    return " ".join(" ".join(titled_lines(field_sections(report, preset_spec("structured-output")))).split())


def test_validity_with_no_schema_is_said_to_mean_nothing():
    assert "any JSON object counts as valid: 2." in printed(report_of([{"x": 1}, {"x": 2}]))


def test_gold_that_breaches_the_schema_is_counted_unless_it_only_lacks_a_field():
    schema = {"properties": {"law": {"type": "string", "nullable": True}}, "required": ["law", "reasoning"]}
    report = report_of([{"law": "NY"}, {"law": None}, {"law": "DE"}], schema=schema)
    assert "a response equal to it is not valid: 1." in printed(report)


def test_a_mistyped_set_is_named():
    assert "gold fields: tpoics." in printed(report_of([{"topics": []}], sets=("topics", "tpoics")))


def test_fields_past_the_limit_are_counted():
    report = report_of([{f"f{n}": n for n in range(MAX_FIELDS + 3)}])
    assert "no table of their own: 3." in printed(report)


def test_a_field_says_how_many_tasks_have_it():
    assert "gold has this field: 1." in printed(report_of([{"x": 1}, {"x": 1, "penalty": 2}]))


def test_long_texts_that_differ_only_at_the_end_do_not_earn_a_perfect_f1():
    clause = "The tenant shall give notice. " * 10
    field = report_of([{"x": clause}] * 2, lambda gold: {"x": clause + "Or not."}).fields["x"]
    assert (field.models["model-a"].field_only.value, field.models["model-a"].macro_f1) == (0, None)
