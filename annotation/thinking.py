"""The thinking that a reasoning model writes before its answer, in tags that differ by vendor."""

import re

TAG = r"(?:[<◁]|\[(?=/?think\]))(?P<closing>/?)(?P<tag>(?:\w{1,12}:)?think|thinking|thought|reasoning)[>▷\]]"
OPENING = re.compile(rf"\s*{TAG}\s*", re.IGNORECASE)
# A chat template may have opened the block, which then only ends in the reply.
LONE_END = re.compile(r"</think>\r?\n\s*")


def block_end(text: str, opening: re.Match[str]) -> int | None:
    """Where the text goes on after the block, if that ever ends."""
    closing = re.compile(rf"[<◁\[]/{opening['tag']}[>▷\]]\s*", re.IGNORECASE).search(text, opening.end())
    return closing.end() if closing else None


def leading_tag(text: str, prompt: str) -> re.Match[str] | None:
    """A block that the prompt asks for is part of the answer."""
    opening = OPENING.match(text)
    return opening if opening and not opening["closing"] and opening[0].strip() not in prompt else None


def answer_start(text: str, prompt: str) -> int:
    """Where a response's answer starts. A block that never ends may hold it, and loses only its tag."""
    if opening := leading_tag(text, prompt):
        return block_end(text, opening) or opening.end()
    end = LONE_END.search(text)
    return end.end() if end and "<think>" not in text[: end.start()] else 0
