"""A table with a row for each answer, as one with a row for each rating and a column for each criterion.

`id, rater, criterion, value` becomes `id, rater, hallucination, quality`, which is then mapped like any table.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, headers, limits
from annotation.files.answers import ALL_CHECKS
from annotation.files.columns import ITEM_FIELDS, stated_for
from annotation.files.guessing.guess import Guess
from annotation.files.headers import normal, words_of
from annotation.files.names import Names
from annotation.files.options import ReadOptions
from annotation.files.tables import Row, Table
from annotation.rubric.kinds import Checklist
from annotation.rubric.spec import StudySpec

_CRITERION = set(
    "criterion criteria criterion_name criterion_id metric dimension aspect check критерий метрика".split()
)
_VALUE = set(
    "value score rating label grade result verdict met значение оценка балл результат выполнен".split()
)
_FIELDS = headers.spellings(ITEM_FIELDS, headers.RATING_FIELDS, headers.VERDICT_FIELDS)
# These may differ among the rows of one rating. Any other field tells ratings apart.
_OF_AN_ANSWER = ("note", "explanation", "seconds", "submitted_at")
_ANSWER_CHARACTERS = 40


def unstack(table: Table, spec: StudySpec, options: ReadOptions, *, owes_checks: bool = False) -> Table:
    """Any other table is returned as it is. `owes_checks`: only this table can give its tasks' checklists."""
    stated = {column: options.columns[key].strip() for column, key in stated_for(table, options).items()}
    guess = Guess(table, spec, stated, ())
    if table.kind in ("tasks", "samples") or not (asked := _criterion_column(guess)):
        return table
    # A task's own `checklist` is no column of answers.
    if any(guess.answer_field(c) and _FIELDS.get(normal(c)) != "checklist" for c in table.columns):
        return table
    fields = {c: stated.get(c, _FIELDS.get(normal(c), "")) for c in table.columns if c != asked}
    if not (values := _value_columns(guess, fields)):
        return table
    fields = {column: field for column, field in fields.items() if column not in values}
    ratings = _ratings(table, asked, fields, stated)
    known, gathered = _share_known(guess, asked) > 0, len(ratings) < len(table.rows)
    rated = table.kind in ("ratings", "verdicts") or not {"rater", "judge"}.isdisjoint(fields.values())
    # With only one of these signs, the column is more likely a fact about the item.
    if known + gathered + (rated or (gathered and "id" in fields.values())) < 2:
        return table
    # These are tasks' own checks, with several answers or a weight each. `scattered` gathers such rows.
    checks = not known and any(isinstance(criterion, Checklist) for criterion in spec.criteria)
    if checks and (len(values) > 1 or "check_weight" in fields.values()):
        return table
    unstacker = _Unstacker(guess, options, asked, values, fields)
    gathered_table = unstacker.table(ratings)
    listed = any(_FIELDS.get(normal(column)) == "checklist" for column in table.columns)
    if (
        owes_checks
        and not listed
        and "prompt" in fields.values()
        and unstacker.checks in gathered_table.columns
    ):
        return _with_checklists(gathered_table, unstacker.checks)
    return gathered_table


def _with_checklists(table: Table, answers: str) -> Table:
    """The checks that a row answers are its task's checklist."""
    rows = [(number, row | {"checklist": list(row.get(answers, ()))}) for number, row in table.rows]
    return replace(table, columns=[*table.columns, "checklist"], rows=rows)


def _criterion_column(guess: Guess) -> str | None:
    """By its header, or whatever that is, by cells that name the rubric's criteria."""
    named = (column for column in guess.free if normal(column) in _CRITERION)
    filled = (
        c for c in guess.free if _FIELDS.get(normal(c), "prompt") == "prompt" and _share_known(guess, c) > 0.5
    )
    return next(named, None) or next(filled, None)


def _share_known(guess: Guess, column: str) -> float:
    """Among the column's first cells, the share that name a criterion."""
    names = [cells.text(row.get(column)) for _n, row in guess.table.rows[:50]]
    return sum(len(name) < 300 and bool(guess.answer_field(name)) for name in names) / max(len(names), 1)


def _value_columns(guess: Guess, fields: dict[str, str]) -> list[str]:
    """With no usual header, every unfamiliar column of short cells: there may be one for each rater."""
    short = [c for c in guess.free if c in fields and 0 < guess.table.length(c) <= _ANSWER_CHARACTERS]
    named = [column for column in short if normal(column) in _VALUE]
    # In a table of items, an `answer` is the model's, and a short cell is a fact about the item.
    if named or guess.table.kind == "responses" or {"prompt", "messages"} & set(fields.values()):
        return named
    answers = [column for column in short if normal(column) in headers.RESPONSE_WORDS]
    return answers or [
        column for column in short if not (fields[column] or words_of(column) & headers.TEXT_WORDS)
    ]


def _ratings(
    table: Table, asked: str, fields: dict[str, str], stated: dict[str, str]
) -> list[list[tuple[int, Row]]]:
    """The rows of each rating. A criterion that comes again starts another, and so replaces no answer."""
    telling = [
        column
        for column, field in fields.items()
        if field not in _OF_AN_ANSWER
        and (field or (column not in stated and words_of(column) & headers.TEXT_WORDS))
    ]
    spelled = {c: Names() if fields[c] in ("rater", "judge", "model") else str for c in telling}
    seen: Counter[tuple[tuple[str, ...], str]] = Counter()
    ratings: dict[tuple[tuple[str, ...], int], list[tuple[int, Row]]] = {}
    for number, row in table.rows:
        key = tuple([spelled[column](cells.text(row.get(column)).strip()) for column in telling])
        seen[answer := (key, normal(cells.text(row.get(asked))))] += 1
        ratings.setdefault((key, seen[answer]), []).append((number, row))
    return list(ratings.values())


class _Unstacker:
    def __init__(
        self, guess: Guess, options: ReadOptions, asked: str, values: list[str], fields: dict[str, str]
    ) -> None:
        self.guess, self.asked, self.values, self.fields = guess, asked, values, fields
        self.mapped = {normal(key.removeprefix(f"{guess.table.name}:")) for key in options.columns}
        checklists = [c.key for c in guess.spec.criteria if isinstance(c, Checklist)]
        # Tasks' own checks may be thousands, so they share one column.
        self.checks = f"{checklists[0]}.{ALL_CHECKS}" if checklists and len(values) == 1 else ""
        # A criterion's name as it is spelled in a cell -> its column, and the same by what the name means.
        self.headers: dict[str, str] = {}
        self.by_meaning: dict[str, str] = {}

    def table(self, ratings: list[list[tuple[int, Row]]]) -> Table:
        """A rating goes by the number of its first row."""
        table, problems, rows = self.guess.table, Problems(), []
        for rating in ratings:
            try:
                rows.append((rating[0][0], self._row([row for _n, row in rating])))
            except InputError as error:
                problems.add((table.name, rating[0][0]), str(error))
        problems.check()
        columns = list(dict.fromkeys([*self.fields, *(column for _n, row in rows for column in row)]))
        limits.check_columns(table.name, len(columns))
        return replace(table, columns=columns, rows=rows, stacked_rows=len(table.rows))

    def _row(self, rows: list[Row]) -> Row:
        whole = {column: self._shared(rows, column) for column in self.fields}
        for row in rows:
            name = cells.text(row.get(self.asked)).strip()
            header = self._header(name)
            for column in self.values:
                own = header if len(self.values) == 1 else f"{header} ({column})"
                if header == self.checks:
                    whole.setdefault(header, {})[name] = row.get(column)
                elif whole.setdefault(own, row.get(column)) != row.get(column):
                    raise InputError(_("%(field)s is answered twice.") % {"field": own})
        return whole

    def _header(self, name: str) -> str:
        if name not in self.headers:
            if not name:
                raise cells.empty(self.asked)
            field = self.guess.answer_field(name)
            if self.checks and not (
                field or normal(name) in self.mapped or _FIELDS.get(normal(name)) == "note"
            ):
                self.headers[name] = self.checks
            else:
                header = f"{name} ({self.asked})" if name in self.fields else name
                self.headers[name] = self.by_meaning.setdefault(field or normal(name), header)
        return self.headers[name]

    def _shared(self, rows: list[Row], column: str) -> Any:
        """A cell that the rows repeat is taken once. Notes that differ are joined, and times are added."""
        filled = [row for row in rows if not cells.blank(row.get(column))]
        if not filled:
            return rows[0].get(column)
        field, first = self.fields[column], filled[0][column]
        if field in ("note", "explanation", "seconds") and any(row[column] != first for row in filled):
            if field == "seconds":
                return sum(cells.number(row[column], column) or 0 for row in filled)
            return "\n".join(f"{cells.text(row.get(self.asked))}: {cells.text(row[column])}" for row in filled)
        return first
