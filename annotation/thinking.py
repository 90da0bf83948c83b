"""The thinking that a reasoning model writes before its answer, in tags that differ by vendor."""

import re

TAGS = r"(?:\w{1,12}:)?think|thinking|thought|reasoning"
SUMMARY = r"\s*<summary>[^\n]{0,120}?</summary>"
ABOUT_THINKING = r"\W{0,4}(?:thinking\W*<|thought for|thought process|размышлени|ход мыслей)"
# What opens a block, and what closes it. The braces take the tag's name.
BLOCKS = [
    (re.compile(rf"\s*(?:{opening})\s*", re.IGNORECASE), closing)
    for opening, closing in (
        (rf"(?:[<◁]|\[(?=think\]))({TAGS})[>▷\]]", r"[<◁\[]/{}[>▷\]]"),
        # A chat application folds the thinking away, and saves the reply so.
        (rf"<details type=\"reasoning\"[^>\n]*>(?:{SUMMARY})?", "</details>"),
        (rf"<details[^>\n]*>(?=\s*<summary>{ABOUT_THINKING}){SUMMARY}", "</details>"),
        (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
        # gpt-oss has channels, whose names stay when a server strips the tokens around them.
        (r"(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>", r"<\|channel\|>final<\|message\|>"),
        (r"(?-i:analysis)(?=(?s:.*)assistantfinal)", "assistantfinal"),
    )
]
# An import asks this of every response, and nearly all have none.
OPENING = re.compile("|".join(pattern.pattern for pattern, _closing in BLOCKS), re.IGNORECASE)
# Each block that never ends costs a search of the whole text.
MOST_BLOCKS = 50
# A chat template may have opened the block, which then only ends in the reply. A sentence may mention the tag.
LONE_END = re.compile(r"</think>(?:\r?\n|(?<![ `\"'«(]</think>))\s*")


def block_end(text: str, start: int, prompt: str) -> int | None:
    """Where the text goes on after a block at `start`. One that the prompt asks for is part of the answer.

    A block that never ends may hold the answer, and loses only its tag.
    """
    for pattern, closing in BLOCKS:
        opening = pattern.match(text, start)
        # A prompt that has the word “analysis” asks for no channel.
        if opening and ((tag := opening[0].strip()).isalpha() or tag not in prompt):
            end = re.compile(closing.format(*opening.groups()) + r"\s*", re.IGNORECASE)
            return (end.search(text, opening.end()) or opening).end()
    return None


def answer_start(text: str, prompt: str) -> int:
    """Where a response's answer starts. A model may think several times before it."""
    start = 0
    for _block in range(MOST_BLOCKS):
        if not (OPENING.match(text, start) and (end := block_end(text, start, prompt))):
            break
        start = end
    if start:
        return start
    lone = LONE_END.search(text)
    return lone.end() if lone and "<think>" not in text[: lone.start()] else 0
