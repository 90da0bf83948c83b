"""The field-match judge: a response's JSON against its task's gold values. It needs no model.

It reads the raw text, and repairs, unwraps and strips nothing.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.records import ItemRecord, JudgeRecord, VerdictRecord
from annotation.rubric.answers import Answers
from annotation.rubric.gold import gold_values
from annotation.rubric.kinds import Binary, Checklist
from annotation.rubric.spec import StudySpec

NAME = "field-match"
# The keys of the binary criteria that it answers, if the rubric has them.
PARSED, SCHEMA_VALID = "parsed", "schema_valid"
# Where providers' requests hold a schema. None is a keyword of JSON Schema.
WRAPPERS = ("response_format", "json_schema", "schema", "function", "parameters", "input_schema")
MAX_SHOWN = 200


class Rules(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The judge's settings."""

    # A JSON Schema, as text, for tasks that have no `schema` of their own.
    schema: str = ""
    # Fields that compare as sets, besides the arrays whose schema says `uniqueItems`.
    sets: tuple[str, ...] = ()


class Match(NamedTuple):
    gold: dict[str, Any]
    # The response's fields. Empty unless it is a JSON object.
    given: dict[str, Any]
    parsed: bool
    # Why the response is no valid object; empty if it is one.
    breach: str
    # Gold field -> whether the response has that value.
    equal: dict[str, bool]


def match(item: ItemRecord, rules: Rules) -> Match:
    """Raises InputError for a fault of the task, and never for one of the response."""
    gold, validator = gold_values(item.task.reference), item_validator(item, rules)
    root = validator.schema

    def same(field: str, value: Any) -> bool:
        schemas = _below([root], root, "properties", field) if isinstance(value, list | dict) else []
        is_set = field in rules.sets
        return comparable(value, schemas, root, is_set) == comparable(gold[field], schemas, root, is_set)

    try:
        value = msgspec.json.decode(item.response)
        given = value if isinstance(value, dict) else {}
        breach = breach_of(validator, value) if value is given else "The response is not a JSON object."
        equal = {field: field in given and same(field, given[field]) for field in gold}
    except (msgspec.DecodeError, RecursionError) as error:
        return Match(gold, {}, False, f"The response is not JSON: {error}", dict.fromkeys(gold, False))
    return Match(gold, given, True, breach, equal)


def item_validator(item: ItemRecord, rules: Rules) -> Any:
    stated = item.metadata.get("schema") or rules.schema or "{}"
    return validator_of(stated if isinstance(stated, str) else msgspec.json.encode(stated).decode())


def _unwrapped(schema: dict[str, Any]) -> dict[str, Any]:
    """People save a schema as they sent it to the model: inside a response format or a tool."""
    inner = next((schema[key] for key in WRAPPERS if isinstance(schema.get(key), dict)), None)
    return schema if inner is None or "properties" in schema else _unwrapped(inner)


@lru_cache(256)
def validator_of(text: str) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    try:
        schema = _unwrapped(msgspec.json.decode(text, type=dict[str, Any]))
        stated = isinstance(schema.get("$schema"), str)
        kind = validators.validator_for(schema, Draft202012Validator) if stated else Draft202012Validator
        kind.check_schema(schema)
    except (msgspec.DecodeError, RecursionError, SchemaError) as error:
        cause = str(getattr(error, "message", error))[:200]
        raise InputError(_("The schema is not a valid JSON Schema: %(cause)s") % {"cause": cause}) from None
    if schema and schema.keys().isdisjoint(kind.VALIDATORS):
        message = _(
            "The schema would accept anything: it has no JSON Schema keyword, such as “properties”, "
            "among its keys: %(keys)s."
        )
        raise InputError(message % {"keys": ", ".join(schema)[:200]})
    # With a registry of its own, the validator fetches no `$ref` from the network.
    return kind(schema, registry=Registry())


def breach_of(validator: Any, value: dict[str, Any], *, partial: bool = False) -> str:
    """Empty if the value is valid. A `partial` one, such as gold, may lack required fields."""
    from referencing.exceptions import Unresolvable

    try:
        errors = validator.iter_errors(value)
        error = next((e for e in errors if not (partial and e.validator == "required" and not e.path)), None)
    except Unresolvable as missing:
        message = _("The schema refers to “%(ref)s”, which is not inside it.")
        raise InputError(message % {"ref": missing.ref[:200]}) from None
    return "" if error is None else f"The schema is breached at {error.json_path}: {error.message[:300]}"


def _alternatives(schemas: list[Any], root: dict[str, Any]) -> list[dict[str, Any]]:
    """These schemas, with all that they include or refer to within `root`."""
    found: dict[int, dict[str, Any]] = {}
    waiting = list(schemas)
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting += [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
            if (pointer := schema.get("$ref", "")).startswith("#"):
                target: Any = root
                for step in pointer.split("/")[1:]:
                    target = target.get(step) if isinstance(target, dict) else None
                waiting.append(target)
    return list(found.values())


def _below(schemas: list[Any], root: dict[str, Any], keyword: str, name: str | None = None) -> list[Any]:
    parts = [schema[keyword] for schema in _alternatives(schemas, root) if keyword in schema]
    return parts if name is None else [part.get(name) for part in parts]


def comparable(value: Any, schemas: list[Any], root: dict[str, Any], is_set: bool = False) -> Hashable:
    """Equal only for equal JSON values of one type: `1` is `1.0`, and is neither `true` nor `"1"`."""
    if isinstance(value, dict):
        fields = ((k, comparable(v, _below(schemas, root, "properties", k), root)) for k, v in value.items())
        return "object", frozenset(fields)
    if isinstance(value, list):
        inner = _below(schemas, root, "items")
        parts = (comparable(part, inner, root) for part in value)
        return "array", frozenset(parts) if is_set or any(_below(schemas, root, "uniqueItems")) else tuple(
            parts
        )
    return isinstance(value, bool), value


def matches(items: Iterable[ItemRecord], rules: Rules) -> Iterator[tuple[ItemRecord, Match]]:
    """Match every response. The tasks' faults are raised together, after the last."""
    problems, told = Problems(), set()
    for item in items:
        try:
            if item.purpose not in ("practice", "gold"):
                yield item, match(item, rules)
        except InputError as error:
            if item.task.key not in told:
                told.add(item.task.key)
                problems.add(item.origin, f"{item.id}: {error}")
    problems.check()


def matches_fields(spec: StudySpec) -> bool:
    checklists = [criterion for criterion in spec.criteria if isinstance(criterion, Checklist)]
    return bool(checklists) and checklists[0].from_reference and not spec.has_pairs


def checklist_of(spec: StudySpec) -> Checklist:
    if not matches_fields(spec):
        raise InputError(
            _(
                "Field matching needs the rubric of the preset structured-output: "
                "a checklist with from_reference = true."
            )
        )
    return next(criterion for criterion in spec.criteria if isinstance(criterion, Checklist))


def verdict_on(item: ItemRecord, found: Match, spec: StudySpec, judge: JudgeRecord) -> VerdictRecord:
    """Checks that name no gold field are left to other judges."""
    checklist = checklist_of(spec)
    answers: Answers = {
        f"{checklist.key}.{check.id}": "pass" if found.equal[check.id] else "fail"
        for check in checklist.checks_for(item.task.checks)
        if check.id in found.equal
    }
    holds = {PARSED: found.parsed, SCHEMA_VALID: not found.breach}
    for criterion in spec.criteria:
        if isinstance(criterion, Binary) and criterion.key in holds:
            answers[criterion.key] = "yes" if holds[criterion.key] else "no"
    given = {field: as_text(value) for field, value in found.given.items() if field in found.gold}
    wrong = [
        f"{field}: gold {as_text(gold)}, given {given.get(field, 'nothing')}"
        for field, gold in found.gold.items()
        if found.parsed and not found.equal[field]
    ]
    explanation = "\n".join(filter(None, (found.breach, *wrong))) or "Every field equals its gold value."
    return VerdictRecord(item=item.key, judge=judge, answers=answers, explanation=explanation.replace("\0", ""))


def as_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()[:MAX_SHOWN]
