"""Which columns hold answers to the rubric, and whose they are."""

import re
from collections import Counter
from collections.abc import Collection

from django.utils.translation import gettext as _

from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.checklists import id_of
from annotation.files.columns import (
    ABOUT,
    LABEL_FIELDS,
    RESPONSE_TEXTS,
    listed,
    named,
)
from annotation.files.guessing.guess import Guess, answers_fit
from annotation.files.guessing.owners import owners
from annotation.files.headers import normal, split_header, words_of
from annotation.files.tables import Table
from annotation.rubric.kinds import Criterion

FINAL = {"final", "ruling", "arbiter", "итог", "итоговая", "арбитр"}
# Likely to be final labels. They would overrule the raters, so the reader asks.
_SETTLED = {"agreed", "adjudicated", "resolved", "true", "truth", "actual", "согласовано", "согласованная"}
# Columns computed from the raters' own, which must not vote again.
_DERIVED = {"majority", "consensus", "mean", "average", "avg", "median", "sum", "total", "gold", "expected"}
_DERIVED |= {"agreement", "confidence", "большинство", "среднее", "медиана", "сумма", "эталон", "согласие"}
_DERIVED |= {"count", "prob", "probability", "число", "количество", "вероятность"}
_MACHINE = {"judge", "llm", "auto", "ai", "model", "pred", "predicted", "судья", "ии", "модель"}


def label_fields(guess: Guess, *, stated_source: bool) -> None:
    before = dict(guess.targets)
    fields = {"ratings": headers.RATING_FIELDS, "verdicts": headers.VERDICT_FIELDS}
    guess.by_name(fields.get(str(guess.table.kind), LABEL_FIELDS))
    asked = {column: field for column in guess.free if (field := guess.answer_field(column))}
    for column in sorted(asked, key=lambda column: normal(column) != normal(asked[column])):
        if normal(column) == normal(asked[column]) or not guess.has(asked[column]):
            guess.give(column, asked[column])
    if not guess.has("rater", "judge"):
        _named_sources(guess)
    owned = guess.has("rater", "judge") or stated_source or guess.table.kind != "responses"
    if guess.table.kind not in fields and not (guess.has_answers("@.+") or (guess.has_answers() and owned)):
        # A lone `version` or `note` says something about the response.
        kept = ("rater", "judge") if guess.table.kind is None else ()
        guess.targets = before | {column: target for column, target in guess.targets.items() if target in kept}


def _named_sources(guess: Guess) -> None:
    """`anna_hallucination`, `Hallucination (Anna)`, and then `anna_note`."""
    found: list[tuple[str, str, str]] = []
    misfits = found.copy()
    for column in guess.free:
        field, name = guess.answer_and_name(column)
        if field and (values := guess.table.values(column, 50)):
            fits = answers_fit(guess.spec.criterion(field.partition(".")[0]), values)
            (found if fits else misfits).append((column, field, name))
    found = _one_name_each(found)
    # In `any_hallucination, writing_quality` nobody is named: a person has company, or several columns.
    fields, names = Counter(one[1] for one in found), Counter(normal(one[2]) for one in found)
    fields.update(target.partition("@")[0] for target in guess.stated.values() if "@" in target)
    found = [
        (column, field, name)
        for column, field, name in found
        if _source(guess, name) != name
        or normal(name) in guess.people
        or (normal(name) not in headers.RESPONSE_NAMES and max(fields[field], names[normal(name)]) > 1)
    ]
    for column, field, name in found:
        if source := _source(guess, name):
            guess.give(column, f"{field}@{source}")
    sources = {normal(name): _source(guess, name) for _column, _field, name in found}
    # Their other columns are answers too, however they are spelled: the reader must name those cells.
    for column, field, name in misfits:
        if (source := sources.get(normal(name), "")) and not guess.has(f"{field}@{source}"):
            guess.give(column, f"{field}@{source}")
    notes = headers.spellings({field: LABEL_FIELDS[field] for field in ("note", "explanation")})
    for column in guess.free:
        field, name = split_header(column, notes)
        if field and (source := sources.get(normal(name), "")):
            guess.give(column, f"{field}@{source}")


def _one_name_each(found: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Beside `Quality (Anna)`, `Hallucination found (Anna)` is Anna's, if she has no such column."""
    fields: dict[str, set[str]] = {}
    for _column, field, name in found:
        fields.setdefault(name, set()).add(field)

    def shorter(name: str) -> str:
        bracketed = name.rpartition("(")[2].removesuffix(")").strip()
        return bracketed if fields[name].isdisjoint(fields.get(bracketed, fields[name])) else name

    return [(column, field, shorter(name)) for column, field, name in found]


def a_column_per_check(guess: Guess, stored: Collection[str]) -> None:
    """A header may be a stored task's check, alone or after a form's question: `Met? / Cites it`."""
    for column in guess.free if guess.checklists and stored else ():
        if normal(column) in headers.KNOWN or guess.answer_field(column):
            continue
        texts = (column, column.partition(" / ")[2], column.partition(" [")[2].removesuffix("]"))
        if check := next((id for id in map(id_of, filter(None, texts)) if id in stored), None):
            guess.give(column, f"{guess.checklists[0]}.{check}")


def grades_under_models(guess: Guess, stored: Collection[str]) -> None:
    """A later sheet's 3s and 4s under `GPT-4o` are about its responses, and must not replace them."""
    models = {normal(model): model for model in stored}
    for column in guess.free if not guess.spec.has_pairs and guess.table.kind != "verdicts" else ():
        values = guess.table.values(column, 50) if normal(column) in models else ()
        if fitting := [c for c in guess.spec.criteria if values and answers_fit(c, values)]:
            # Where 1 and 0 fit several, the one that takes the most of the cells.
            best = max(fitting, key=lambda criterion: sum(answers_fit(criterion, [value]) for value in values))
            guess.give(column, f"{best.key}@{ABOUT}{models[normal(column)]}")
            if fitting[1:]:
                guess.doubts[best.key] = _(
                    "In %(file)s, it is not clear which criterion “%(column)s” answers. Say what it is read as."
                ) % {"file": guess.table.name, "column": column}


def a_column_per_source(guess: Guess) -> None:
    """With one criterion, a column of its answers may be named only for whose they are."""
    # Stating whose one such column is says nothing about the rest.
    named_in_full = any("@" in target for column, target in guess.targets.items() if column not in guess.stated)
    if len(guess.spec.criteria) == 1 and not (
        guess.has("rater", "judge") or guess.has_answers() or named_in_full
    ):
        criterion = guess.spec.criteria[0]
        for column in guess.free:
            if answers_fit(criterion, guess.table.values(column, 50)) and (source := _source(guess, column)):
                guess.give(column, f"{criterion.key}@{source}")


def _source(guess: Guess, name: str) -> str:
    """A column that a machine filled must never vote as a person."""
    if normal(name) in guess.people:
        return name
    words = words_of(name)
    if words & _DERIVED or name.startswith("#"):
        return ""
    if words & (FINAL | _SETTLED):
        return "final"
    machine = guess.table.kind == "verdicts" or words & _MACHINE or family_of(name) not in ("", "Human")
    return f"judge:{name}" if machine else name


def people_with_no_answers(guess: Guess) -> None:
    """Beside responses that each come once and that nothing grades, `Lawyer` is a fact about the row."""
    texts = [c for c, target in guess.targets.items() if target.partition("@")[0] in RESPONSE_TEXTS]
    if not texts or not guess.has("rater", "judge") or guess.has_answers("(@.+)?"):
        return
    item = [column for column, target in guess.targets.items() if target not in ("", "rater", "judge")]
    rows = {tuple(cells.text(row.get(column)) for column in item) for _n, row in guess.table.rows}
    graded = any(
        answers_fit(criterion, guess.table.values(column, 50))
        for criterion in guess.spec.criteria
        for column in guess.free
    )
    if len(rows) == len(guess.table.rows) and not graded:
        guess.release("rater", "judge")


def answers_per_model(guess: Guess, stored: Collection[str]) -> None:
    """Beside a column of alpha's responses, `alpha quality` is about alpha, and not by it."""
    own = [target[9:] for target in guess.targets.values() if target.startswith("response@")]
    models = {normal(model): model for model in own or (() if guess.has("model", "model_a") else stored)}
    found = {}
    for column in guess.table.columns:
        field, name = guess.answer_and_name(column)
        if column not in guess.stated and normal(name) in models and field:
            found[column] = field, models[normal(name)]
    if found and (own or len({model for _field, model in found.values()}) > 1):
        for column, (field, model) in found.items():
            guess.give(column, f"{field}@{ABOUT}{model}")
        guess.by_name(LABEL_FIELDS)


def stray_answers(guess: Guess) -> None:
    """A criterion that an import misses would pass for one that nobody answered."""
    if not guess.has_answers("(@.+)?") or (guess.table.kind == "responses" and not guess.has("rater", "judge")):
        return
    owner = owners(guess.free, guess.targets.values())
    answered = {(re.split("[.@]", target)[0], target.partition("@")[2]) for target in guess.targets.values()}
    for criterion in guess.spec.criteria:
        by = {whose for key, whose in answered if key == criterion.key}
        # That Anna's column is known says nothing about Boris's.
        lacking = [c for c in guess.free if not by or (c in owner and not by & {owner[c], ""})]
        if strays := [column for column in lacking if could_answer(guess.table, column, criterion)]:
            guess.doubts[criterion.key] = _(
                "In %(file)s, answers to %(key)s could be in: %(columns)s. Say what each is read as."
            ) % {"file": guess.table.name, "key": named(criterion.key, guess.spec), "columns": listed(strays)}


def could_answer(table: Table, column: str, criterion: Criterion) -> bool:
    values = table.values(column, 200)
    fact = column.startswith("#") or normal(column) in headers.KNOWN or words_of(column) & _DERIVED
    return not fact and len(set(map(cells.text, values))) > 1 and answers_fit(criterion, values)
