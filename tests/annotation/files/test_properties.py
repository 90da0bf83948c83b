"""Whatever a file holds, the reader refuses it or gives records that any database can store."""

import json
import tempfile
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.errors import InputError
from annotation.files import headers
from annotation.files.preview import preview_files
from annotation.files.spreadsheet import guard, unguard
from annotation.files.tables import Table
from annotation.files.texts import detect_encoding
from tests.factories import CRITERIA, make_spec
from tests.files import RATINGS, RESPONSES, read, save

SPEC = make_spec(criteria=[*CRITERIA, {"key": "list", "kind": "checklist"}])
FIELDS = [
    *headers.KEY_FIELDS | headers.RESPONSE_FIELDS | headers.RATING_FIELDS | headers.VERDICT_FIELDS,
    *headers.SAMPLE_FIELDS,
    *("hallucination", "list", "list.a", "expected.hallucination", "ann_hallucination", "response_x", "", "@"),
]
INNER = "role content id text weight start end field type value result from_name choices selected".split()
WORDS = [
    *"yes gold ruling user assistant 1 2.0 1e999 nan -1 ² [ [{}] {} 0001-01-01T00:00+14:00".split(),
    " ",
    "\0",
]
scalars = st.one_of(
    st.sampled_from([*WORDS, "\ud800", "x" * 301, 10**400]),
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(INNER), inner, max_size=3),
    max_leaves=6,
)
changes = st.dictionaries(st.sampled_from(FIELDS), values, max_size=3)
VERDICT = {"id": "1", "judge": "j", "hallucination": "no"}
LOG = {
    "version": 2,
    "eval": {"task": "t", "model": "m"},
    "samples": [
        {
            "id": 1,
            "epoch": 1,
            "input": [{"role": "user", "content": "q"}],
            "choices": ["a"],
            "target": ["a"],
            "error": {"message": "e"},
            "attachments": {"k": "v"},
            "output": {"choices": [{"message": {"content": "attachment://k"}}]},
            "scores": {"s": {"value": "C", "metadata": {"grading": [{"model": "m"}]}}},
        }
    ],
}
RESULTS = [{"choices": ["yes"]}, {"text": ["note"]}, {"start": 0, "end": 1, "text": "О"}, {"selected": "left"}]
ANNOTATION = {"completed_by": 1, "result": [{"from_name": "hallucination", "value": v} for v in RESULTS[::-1]]}
EXPORT = [{"id": 1, "data": RESPONSES[0], "annotations": [ANNOTATION], "predictions": [ANNOTATION]}]


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def check(source, **options):
    try:
        data = read(source, **options)
    except InputError as error:
        assert str(error).encode()
        return
    stored = json.dumps(msgspec.to_builtins(data), allow_nan=False, ensure_ascii=False)
    assert b"\\u0000" not in stored.replace("\\\\", "").encode()
    keys = {item.key for item in data.items}
    assert len(keys) == len(data.items)
    assert all(
        0 < len(i.id) <= 300 and 0 < len(i.task.key) <= 300 and 0 < len(i.model) <= 200 for i in data.items
    )
    assert {label.item for label in (*data.ratings, *data.verdicts, *data.samples)} <= keys


@settings(max_examples=400)
@given(
    st.sampled_from(["responses", "ratings", "verdicts", "samples", "tasks", "sheet"]), changes, st.booleans()
)
def test_any_values_in_any_columns(name, change, default):
    rows = {
        "responses": RESPONSES[0],
        "ratings": RATINGS[0],
        "verdicts": VERDICT,
        "samples": {"sample": "s", "id": "1", "probability": 1},
        "tasks": {"id": "1", "prompt": "q"},
        "sheet": RESPONSES[1] | RATINGS[1] | {"task_id": "t"},
    }
    with suppress(InputError):
        tables = [Table.of(key, [row | change if key == name else row]) for key, row in rows.items()]
        check(tables, spec=None if default else SPEC)
        msgspec.json.encode(preview_files(tables))


@settings(max_examples=300)
@given(st.sampled_from([LOG, EXPORT]), st.data())
def test_any_value_anywhere_in_another_tools_file(document, data):
    document = inner = json.loads(json.dumps(document))
    while True:
        key = data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner))))
        if not isinstance(inner[key], dict | list) or not data.draw(st.integers(0, 5)):
            break
        inner = inner[key]
    inner[key] = data.draw(values)
    with scratch() as folder:
        check(save(folder / "file.json", json.dumps(document)))


edits = st.lists(
    st.tuples(
        st.integers(0, 5000),
        st.integers(0, 8),
        st.binary(max_size=3)
        | st.sampled_from([*(bytes([byte]) for byte in b"\",;\t\r\n\0{}[]\\'9"), b"\xff\xfe"]),
    ),
    min_size=1,
    max_size=4,
)


def damaged(content, edits):
    for place, length, insert in edits:
        start = place % (len(content) + 1)
        content = content[:start] + insert + content[start + length :]
    return content


@settings(max_examples=300)
@given(st.sampled_from(["csv", "tsv", "json", "jsonl", "xlsx"]), edits)
def test_any_damage_to_a_file(suffix, edits):
    with scratch() as folder:
        path = save(folder / f"sheet.{suffix}", [a | b for a, b in zip(RESPONSES, RATINGS, strict=True)])
        check(save(path, damaged(path.read_bytes(), edits)))


@settings(max_examples=150)
@given(st.sampled_from(["sheet1.xml", "sharedStrings.xml", "workbook.xml"]), edits)
def test_any_damage_inside_a_workbook(part, edits):
    with scratch() as folder:
        with (
            zipfile.ZipFile(save(folder / "a.xlsx", RESPONSES)) as good,
            zipfile.ZipFile(folder / "b.xlsx", "w") as bad,
        ):
            for name in good.namelist():
                bad.writestr(name, damaged(good.read(name), edits if name.endswith(part) else []))
        check(folder / "b.xlsx")


@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_text_saved_in_unicode_is_decoded_as_it_was(text, encoding):
    content = f"id,{text}".encode(encoding)
    assert content.decode(detect_encoding(content)) == f"id,{text}"


@given(st.text("'=+-@\t\r 1.a"))
def test_guarded_text_is_never_a_formula_and_comes_back(text):
    assert unguard(guard(text)) == text
    assert not guard(text).lstrip().startswith(("=", "@"))
