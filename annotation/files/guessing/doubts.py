"""Guesses that the rest of a table puts in doubt. The reader asks about these, and does not choose."""

from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _

from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.catalog import Catalog
from annotation.files.columns import Layout
from annotation.files.headers import normal

# In a set of questions and answers, these hold the right answer as often as a model's.
_EITHER_ANSWER = {"answer", "model_answer", "ответ"}
_ID_WORDS = {"id", "item", "number", "numero", "номер"}
# In fewer rows, a person may well never differ from colleagues who agree.
_AGREED_ROWS = 10


def about_texts(layout: Layout, stated: Collection[str]) -> Iterator[str]:
    table, column_of = layout.table, layout.column_of
    if (response := column_of.get("response")) and response not in stated and "reference" not in column_of:
        least = max(20, table.length(response) / 2)
        for column in layout.unused if normal(response) in _EITHER_ANSWER else ():
            alike = "model" not in column_of or headers.RESPONSE_WORDS.intersection(normal(column).split("_"))
            unknown = column not in stated and normal(column) not in headers.KNOWN
            if alike and unknown and table.length(column) > least:
                yield _both(layout, response, column, _("the model’s response"))
    first = table.columns[0]
    if normal(first) == "reference" and first not in stated and "id" not in column_of:
        yield _(
            "In %(file)s, “%(column)s” could be the id or the reference answer. Say what it is read as."
        ) % {
            "file": table.name,
            "column": first,
        }


def about_sources(layout: Layout, stated: Collection[str]) -> Iterator[str]:
    """Neither a judge nor an agreed label may vote as a person."""
    table = layout.table
    for field in ("rater", "judge") if layout.answered else ():
        if (column := layout.column_of.get(field)) and column not in stated and normal(column) != field:
            either = normal(column) in headers.GRADER.split() and table.kind not in ("ratings", "verdicts")
            names = {cells.text(value)[:80] for value in table.values(column)} if field == "rater" else ()
            if either or any(family_of(name) not in ("", "Human") for name in names):
                yield _(
                    "In %(file)s, “%(column)s” could name people or judges. Say whether it is read as rater "
                    "or as judge."
                ) % {"file": table.name, "column": column}
    people = [
        fields for name, fields in layout.sources.items() if name not in ("", "final") and ":" not in name
    ]
    for field in dict.fromkeys(field for fields in people for field in fields if layout.is_answer(field)):
        columns = [fields[field] for fields in people if field in fields]
        # What is worked out from other columns stands after them.
        for place, column in enumerate(columns[2:], 2):
            if column not in stated and _follows(layout, column, columns[:place]):
                yield _(
                    "In %(file)s, “%(column)s” follows from the other raters’ answers wherever they agree, so "
                    "it may not be one more rater. Say what it is read as."
                ) % {"file": table.name, "column": column}


def about_ids(layout: Layout, stated: Collection[str], catalog: Catalog) -> Iterator[str]:
    """A form or a database numbers its own rows, and that `id` would put the labels on the wrong items."""
    if not (own := layout.column_of.get("id")) or own in stated or not layout.sources:
        return
    for column, target in layout.targets.items():
        named = target == "task_id" or (not target and _ID_WORDS.intersection(normal(column).split("_")))
        if not named or column in stated:
            continue
        pairs = {(cells.text(row.get(own)), cells.text(row.get(column))) for _n, row in layout.table.rows}
        if all(other in catalog.by_id for _id, other in pairs) and any(
            other != id and all(entry.task != other for entry in catalog.by_id.get(id, {}).values())
            for id, other in pairs
        ):
            yield _both(layout, own, column, _("the id of the item that was rated"))


def _both(layout: Layout, one: str, other: str, what: str) -> str:
    message = _("In %(file)s, either “%(one)s” or “%(other)s” could hold %(what)s. Say what each is read as.")
    return message % {"file": layout.table.name, "one": one, "other": other, "what": what}


def _follows(layout: Layout, column: str, others: list[str]) -> bool:
    """Whether the column answers beside two or more of the others, and always alike where they agree."""
    agreed, beside, answers = 0, False, dict[str, str]()
    for _n, row in layout.table.rows:
        own, *rest = (
            "" if cells.missing(row.get(c)) else cells.text(row[c]).strip().casefold()
            for c in (column, *others)
        )
        if len(votes := [vote for vote in rest if vote]) < 2:
            continue
        beside = beside or bool(own)
        if len(set(votes)) == 1:
            if own and answers.setdefault(votes[0], own) != own:
                return False
            agreed += 1
    return beside and agreed >= _AGREED_ROWS
