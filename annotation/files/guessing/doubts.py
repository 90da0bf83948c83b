"""Guesses that the rest of a table puts in doubt. The reader asks about these, and does not choose."""

import re
from collections.abc import Collection, Iterator

from django.utils.translation import gettext as _

from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.catalog import Catalog
from annotation.files.columns import Layout, listed, who_and_about
from annotation.files.guessing.labels import FINAL
from annotation.files.headers import normal, words_of

# In a set of questions and answers, these hold the right answer as often as a model's.
_EITHER_ANSWER = {"answer", "model_answer", "ответ"}
_ID_WORDS = {"id", "item", "number", "numero", "номер"}
# A name that can only be a rater's: `rater1`, `Expert B`, `эксперт 2`, `R3`.
_RATER_WORDS = "rater annotator reviewer expert labeler lawyer coder эксперт разметчик асессор аннотатор юрист"
_NUMBERED_RATER = re.compile(rf"({'|'.join(_RATER_WORDS.split())})(_?(numero_)?\d+|_\w)|r\d+")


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
    """A judge must not vote as a person."""
    table = layout.table
    for field in ("rater", "judge") if layout.answered or layout.unused else ():
        if (column := layout.column_of.get(field)) and column not in stated and normal(column) != field:
            either = normal(column) in headers.GRADER.split() and table.kind not in ("ratings", "verdicts")
            names = {cells.text(value)[:80] for value in table.values(column)} if field == "rater" else ()
            if either or any(family_of(name) not in ("", "Human") for name in names):
                yield _(
                    "In %(file)s, “%(column)s” could name people or judges. Say whether it is read as rater "
                    "or as judge."
                ) % {"file": table.name, "column": column}


def about_names(layout: Layout, stated: Collection[str], people: Collection[str]) -> Iterator[str]:
    """No list of words tells `Quality (Anna)` from `Quality (after the call)` or `Legal quality`."""
    confirmed = set(map(normal, people))
    raters, finals = dict[str, None](), []
    for column, target in layout.targets.items():
        whose = who_and_about(target.partition("@")[2])[0]
        if column in stated or not whose or whose.startswith("judge:") or not layout.is_answer(target):
            continue
        if whose == "final":
            finals += [] if words_of(column) & FINAL else [column]
        elif normal(whose) not in confirmed and not _NUMBERED_RATER.fullmatch(normal(whose)):
            raters[whose] = None
    if raters:
        yield _(
            "In %(file)s, the headers suggest these raters: %(names)s. Confirm that each is a person who rated "
            "independently, or say what else their columns hold."
        ) % {"file": layout.table.name, "names": listed(list(raters))}
    if finals:
        yield _(
            "In %(file)s, these columns could hold final labels, which overrule the raters: %(columns)s. Say "
            "what each is read as."
        ) % {"file": layout.table.name, "columns": listed(finals)}


def about_ids(layout: Layout, stated: Collection[str], catalog: Catalog) -> Iterator[str]:
    """A form or a database numbers its own rows, and that `id` would put the labels on the wrong items."""
    if not (own := layout.column_of.get("id")) or own in stated or not layout.sources:
        return
    for column, target in layout.targets.items():
        named = target == "task_id" or (not target and _ID_WORDS.intersection(normal(column).split("_")))
        if not named or column in stated:
            continue
        pairs = {(cells.text(row.get(own)), cells.text(row.get(column))) for _n, row in layout.table.rows}
        if all(other in catalog.by_id or other in catalog.by_task for _id, other in pairs) and any(
            other != id and all(entry.task != other for entry in catalog.by_id.get(id, {}).values())
            for id, other in pairs
        ):
            yield _both(layout, own, column, _("the id of the item that was rated"))


def _both(layout: Layout, one: str, other: str, what: str) -> str:
    message = _("In %(file)s, either “%(one)s” or “%(other)s” could hold %(what)s. Say what each is read as.")
    return message % {"file": layout.table.name, "one": one, "other": other, "what": what}
