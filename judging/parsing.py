"""A judge's text as a verdict. Whatever is in doubt is unreadable: an answer is never guessed."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.rubric.answers import Answers, clean_answers, flatten
from annotation.rubric.kinds import Question
from annotation.thinking import TAGS, answer_start

# Around a verdict, a tag may stand anywhere, and one that only closes counts too.
THINKING = rf"(?:[<◁]|\[(?=/?think\]))(?P<closing>/?)(?P<tag>{TAGS})[>▷\]]"
OBJECT = r'\{\s*"'
LANDMARK = re.compile(f"{OBJECT}|{THINKING}", re.IGNORECASE)
ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
MAX_BROKEN_OBJECTS = 200


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[key] != value for key, value in pairs if value is not fields[key]):
        raise ValueError("one field, two values")
    return fields


# Not strict: models leave real line breaks in their strings.
DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)


def object_at(text: str, start: int) -> tuple[dict[str, Any], int] | None:
    try:
        return DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def end_of_thinking(text: str, opening: re.Match[str]) -> int:
    closing = re.compile(rf"[<◁\[]/{opening['tag']}[>▷\]]", re.IGNORECASE).search(text, opening.end())
    if not closing:
        raise InputError(_("The model’s thinking never ends, so there is no answer."))
    return closing.end()


def without_thinking(text: str, prompt: str = "") -> str:
    """A response less the thinking that it starts with, as raters would see it. That thinking must end."""
    start, opening = answer_start(text, prompt), re.match(rf"\s*{THINKING}", text, re.IGNORECASE)
    if start and opening and not opening["closing"]:
        end_of_thinking(text, opening)
    return text[start:]


def split(text: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost JSON objects and the prose around them, both outside the model's thinking."""
    objects: list[dict[str, Any]] = []
    prose: list[str] = []
    position = broken = 0
    while mark := LANDMARK.search(text, position):
        prose.append(text[position : mark.start()])
        if mark["closing"]:
            # The chat template opened the block, so everything so far was thinking.
            objects, prose, position = [], [], mark.end()
        elif mark["tag"]:
            position = end_of_thinking(text, mark)
        elif found := object_at(text, mark.start()):
            objects.append(found[0])
            position = found[1]
        elif (broken := broken + 1) > MAX_BROKEN_OBJECTS:
            raise InputError(_("The verdict is not valid JSON."))
        else:
            position = mark.start() + 1
    return objects, "".join(prose) + text[position:]


def answers_in(verdict: dict[str, Any], questions: Sequence[Question]) -> Answers:
    asked = {question.field for question in questions}
    return clean_answers(questions, {field: v for field, v in flatten(verdict).items() if field in asked})


def words(text: str) -> str:
    """What stays the same however a text is quoted, spaced or escaped."""
    unescaped = ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return " ".join(["", *re.findall(r"\w+|:", unescaped.casefold()), ""])


def is_quoted(verdict: dict[str, Any], data: Iterable[str]) -> bool:
    """Whether each field of this verdict, its explanation too, stands in a text that was judged."""
    fields = [words(json.dumps({field.split(".", 1)[-1]: value})) for field, value in flatten(verdict).items()]
    return any(all(field in text for field in fields) for text in map(words, data))


def parse_verdict(text: str, questions: Sequence[Question], data: Sequence[str] = ()) -> tuple[Answers, str]:
    """The answers and the explanation, or InputError. `data` is what the judge was shown as data."""
    keys = {question.criterion.key for question in questions} | {question.field for question in questions}
    objects, prose = split(text)
    verdicts = [candidate for candidate in objects if keys & candidate.keys()]
    if any(re.search(rf"""["']{re.escape(key)}["']\s*:""", prose) for key in keys):
        raise InputError(_("The verdict is not valid JSON."))
    if not verdicts:
        raise InputError(_("The reply has no JSON object with the answers."))
    answers = [answers_in(verdict, questions) for verdict in verdicts]
    if any(other != answers[0] for other in answers):
        raise InputError(_("The reply has verdicts that contradict each other."))
    own = next((verdict for verdict in reversed(verdicts) if not is_quoted(verdict, data)), None)
    if own is None:
        raise InputError(_("The reply only repeats a verdict that stands in the judged text."))
    explanation = own.get("explanation") or ""
    if not isinstance(explanation, str):
        explanation = json.dumps(explanation, ensure_ascii=False)
    return answers[0], explanation
