"""Which columns hold the items: their ids, their prompts and each model's responses."""

import re
from collections.abc import Collection

from django.utils.translation import gettext as _

from annotation.families import family_of
from annotation.files import cells, headers
from annotation.files.checklists import id_of
from annotation.files.columns import (
    ITEM_FIELDS,
    RESPONSE_TEXTS,
)
from annotation.files.guessing.guess import Guess
from annotation.files.headers import normal, split_header, words_of

# Words that make a header a fact about a prompt or a response, and not a model's name.
_ABOUT = set(
    "id time length len tokens quality score date type source status format language category topic rating "
    "grade cost comment comments note notes remarks время длина тип тема дата статус источник оценка "
    "verdict вердикт комментарий feedback отзыв".split()
)
# Beside `answer`, these words speak of the right answer, and not of who gave it.
_RIGHT = set("correct correctness accuracy expected reference gold ideal suggested верен правильность".split())
_WHOSE = re.compile(r"^(from|by|of|от)[ _]|['’]s$", re.IGNORECASE)
_NOT_PROMPT = _ABOUT | {"system", "judge", "template", "answer", "response", "системный", "судьи", "ответ"}
_CHECKLIST_NAMES = headers.spellings({"checklist": ITEM_FIELDS["checklist"]})
_OWN_MODEL = re.compile(r"(^|_)(ours?|own|in_house|base|baseline|tuned|finetuned|наша|v\d+)(_|$)")


def item_fields(guess: Guess) -> None:
    names = {normal(column): column for column in guess.free}
    if {"instruction", "input"} <= names.keys() and "context" not in names and not guess.has("context"):
        guess.give(names["input"], "context")
    guess.by_name(ITEM_FIELDS)
    # `Checklist (one point a line)`, unless it is one of several: those may be raters' answers.
    remarked = [c for c in guess.free if _CHECKLIST_NAMES.keys() & map(normal, c.split("(", 1))]
    if len(remarked) == 1 and not guess.has("checklist") and guess.table.length(remarked[0]) > 20:
        guess.give(remarked[0], "checklist")
    for column in guess.free:
        if column.casefold().startswith("expected.") and (field := guess.answer_field(column[9:])):
            guess.give(column, f"expected.{field}")
    # Other tools use these names for other things.
    purposes = {
        normal(cells.text(v)) for c, t in guess.targets.items() if t == "purpose" for v in guess.table.values(c)
    }
    if not purposes & {"practice", "gold", "second_look", "independent"} and guess.table.kind != "ratings":
        guess.release("purpose")
    if not purposes & {"practice", "gold"} and guess.table.kind not in ("ratings", "verdicts"):
        guess.release("explanation", "expected")
    checks = [v for c, t in guess.targets.items() if t == "checklist" for v in guess.table.values(c, 50)]
    asks_checks = any(criterion.kind == "checklist" for criterion in guess.spec.criteria)
    if not asks_checks or any("\n" in cells.text(cell).strip() for cell in checks):
        guess.release("check_weight")
    if not guess.has("model_b", "model_a", "response") and guess.table.kind not in ("ratings", "verdicts"):
        guess.release("response_a", "response_b")


def prompt_by_a_word(guess: Guess) -> None:
    """`Client's question`, if no other column is like it."""
    free = [c for c in guess.free if not guess.answer_field(c) and not guess.answer_and_name(c)[0]]
    like = [c for c in free if words_of(c) & headers.PROMPT_WORDS and not words_of(c) & _NOT_PROMPT]
    # A short `Task` is the name of a kind of tasks.
    like = like or [c for c in free if _is_task(c) and guess.table.length(c) > 20]
    if len(like) == 1 and not guess.has("prompt", "messages") and guess.table.length(like[0]) > 10:
        guess.give(like[0], "prompt")


def stored_checks(guess: Guess, stored: Collection[str]) -> None:
    """A later model's row for each check would otherwise be an item for each."""
    for column in guess.free if stored and guess.checklists and not guess.has("checklist") else ():
        texts = {cells.text(value).strip() for value in guess.table.values(column, 50)}
        if len(texts) > 1 and 2 * sum(id_of(text) in stored for text in texts if len(text) < 1000) > len(texts):
            guess.give(column, "checklist")


def _is_task(column: str) -> bool:
    words = words_of(column)
    return normal(column) in ("task", "задача") or ("instruction" in words and not words & _NOT_PROMPT)


def a_column_per_model(guess: Guess) -> None:
    """`response_alpha`, `Ответ alpha`, or well-known models' names and the columns like them."""
    free = [c for c in guess.free if not words_of(c) & (_ABOUT | _RIGHT) and not guess.answer_and_name(c)[0]]
    models = {
        column: _WHOSE.sub("", name)
        for column in free
        if (name := split_header(column, headers.RESPONSE_NAMES)[1])
    }
    if any(target.startswith("response@") for target in guess.targets.values()):
        _doubt_responses(guess, list(models))
        return
    known = any(map(family_of, models.values()))
    bare = not known and _several_models_texts(guess, free)
    if (known or bare) and not guess.has("model") and "response" not in guess.stated.values():
        # To a lawyer, the `Model answer` beside `GPT-4o answer` is the right one.
        _doubt_responses(guess, [column for column, target in guess.targets.items() if target == "response"])
        guess.release("response")
        if bare:
            _doubt_responses(guess, list(models))
            free, models = [column for column in free if column not in models], {}
    if guess.has(*RESPONSE_TEXTS) or (guess.has("model") and not (guess.has("prompt") and len(models) == 1)):
        return
    if len(models) == 1 and (guess.has("model") or not known):
        # `Generated answer` names no model.
        guess.give(next(iter(models)), "response")
        return
    # `Draft answer` and `Partner’s answer` are built like `Claude answer`.
    _doubt_responses(guess, [c for c, name in models.items() if not _names_a_model(c, name)])
    if not models and guess.has("prompt"):
        models = {column: column for column in _like_known_models(guess, free)}
    elif known:
        _doubt_responses(guess, _other_known_models(guess, free, models))
    for column, name in models.items():
        guess.give(column, f"response@{name}")


def _other_known_models(guess: Guess, free: list[str], models: dict[str, str]) -> list[str]:
    """A bare `GPT-4o` beside `Llama answer`. `Llama critique` is about a model that has its column."""
    least = min(map(guess.table.length, models)) / 2
    return [
        column
        for column in free
        if family_of(column) not in ("", "Human")
        and guess.table.length(column) > max(least, 20)
        and not any(words_of(name) <= words_of(column) for name in models.values())
    ]


def _several_models_texts(guess: Guess, free: list[str]) -> bool:
    """`ChatGPT` and `Claude` are responses, whatever else is called an answer. `Claude critique` is not."""
    named = [c for c in free if family_of(c) not in ("", "Human") and guess.table.length(c) > 20]
    common = set.intersection(*map(words_of, named)) if named else set()
    remarks = any(word.isalpha() and not family_of(word) for word in common)
    return len(named) > 1 and not remarks and guess.has("prompt") and not guess.has("messages")


def _like_known_models(guess: Guess, free: list[str]) -> list[str]:
    """Other text beside the responses may as well be the contract, so its header must be like a model's."""
    lengths = {c: length for c in free if normal(c) not in headers.KNOWN and (length := guess.table.length(c))}
    if not (known := [column for column in lengths if family_of(column)]):
        return []
    # Beside `Claude`, a yes or no in `Claude cites the law` is about that response.
    remarks = [
        c for c in known if any(words_of(own) < words_of(c) and lengths[own] > 3 * lengths[c] for own in known)
    ]
    lengths = {column: length for column, length in lengths.items() if column not in remarks}
    known = [column for column in known if column not in remarks]
    texts = [column for column, length in lengths.items() if 2 * length >= min(lengths[c] for c in known)]
    between = texts[texts.index(known[0]) : texts.index(known[-1]) + 1]
    models = [column for column in texts if column in between or _OWN_MODEL.search(normal(column))]
    _doubt_responses(guess, [column for column in texts if column not in models])
    return models


def _doubt_responses(guess: Guess, columns: list[str]) -> None:
    guess.unclear += columns
    if guess.unclear:
        guess.doubts["response"] = _(
            "In %(file)s, it is not clear whether these columns hold a model’s responses or something "
            "else, such as the context: %(columns)s. Say what each is read as."
        ) % {"file": guess.table.name, "columns": ", ".join(guess.unclear[:30])}


def id_from_task(guess: Guess) -> None:
    """`question_id` with `model` identifies a row, unless a model answers a task twice."""
    column_of = {target: column for column, target in guess.targets.items()}
    if "id" not in column_of and (task := column_of.get("task_id")) and task not in guess.stated:
        others = [column_of[field] for field in ("model", "rater", "judge") if field in column_of]
        keys, id, prompt = set(), "", column_of.get("prompt", task)
        for _n, row in guess.table.rows:
            # A task may be written once, above its further models.
            id = cells.text(row.get(task)) or (id if cells.blank(row.get(prompt)) else "")
            keys.add((id, *(cells.text(row.get(column)) for column in others)))
        if len(keys) == len(guess.table.rows) or not guess.has(*RESPONSE_TEXTS):
            guess.targets[task] = "id"


def _names_a_model(column: str, name: str) -> bool:
    return bool(family_of(name) not in ("", "Human") or _OWN_MODEL.search(normal(name))) or column.startswith(
        "response_"
    )
