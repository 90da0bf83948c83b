"""Chat transcripts. A prompt of several turns is stored as a JSON list of `role` and `content`."""

import json
from typing import Any

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import cells

Turn = dict[str, str]

_ROLES = {
    **dict.fromkeys(("assistant", "gpt"), "assistant"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}


def turns_of(value: Any) -> list[Turn] | None:
    """The turns of an OpenAI or ShareGPT transcript, or None if it is not one.

    Nothing but a standard role and the text is kept: a speaker's name may give the model away.
    """
    if not isinstance(value, list) or not value:
        return None
    if not all(isinstance(turn, dict) and turn.keys() & {"content", "value", "tool_calls"} for turn in value):
        return None
    roles = [str(turn.get("role", turn.get("from"))).lower() for turn in value]
    if _ROLES.keys().isdisjoint(roles):
        return None
    return [
        {"role": _ROLES.get(role, "assistant"), "content": _said(turn)}
        for role, turn in zip(roles, value, strict=True)
    ]


def content_of(content: Any) -> str:
    """A message's text. An image or another part with no text is named, and reasoning is left out."""
    if not isinstance(content, list):
        return cells.text(content)
    return "\n\n".join(
        cells.text(part.get("text", f"[{part.get('type', '?')}]") if isinstance(part, dict) else part)
        for part in content
        if not isinstance(part, dict) or part.get("type") not in ("reasoning", "thinking")
    )


def _said(turn: dict[str, Any]) -> str:
    calls = turn.get("tool_calls")
    # A call's id has its vendor's prefix.
    made = [
        cells.text({key: value for key, value in call.items() if key in ("function", "arguments")})
        for call in (calls if isinstance(calls, list) else [])
        if isinstance(call, dict)
    ]
    return "\n\n".join(filter(None, [content_of(turn.get("content", turn.get("value"))), *made]))


def prompt_text(value: Any) -> str:
    """A lone user's turn is plain text, like any prompt that is no transcript."""
    if (turns := turns_of(value)) is None:
        return cells.text(value)
    if [turn["role"] for turn in turns] == ["user"]:
        return turns[0]["content"]
    return cells.storable(json.dumps(turns, ensure_ascii=False))


def response_text(value: Any) -> str:
    """A provider's whole reply names the model, so only its text is kept."""
    match value:
        case str():
            return value
        case {"choices": [{"message": {"role": "assistant"} as turn}, *_]} | (
            {"role": "assistant", "content": _} as turn
        ):
            return _said(turn)
        case [{"role": "assistant", "content": _} as turn]:
            return _said(turn)
    return prompt_text(value)


def split_messages(value: Any) -> tuple[str, str | None]:
    """The prompt, and the assistant's last turn if the transcript ends with one."""
    turns = turns_of(cells.nested(value))
    if turns is None:
        raise cells.bad(value, "messages", _("Write a JSON list of turns, each with a role and content."))
    if turns[-1]["role"] != "assistant":
        return prompt_text(turns), None
    if len(turns) == 1:
        raise InputError(_("The transcript has no turn before the response."))
    return prompt_text(turns[:-1]), turns[-1]["content"]
