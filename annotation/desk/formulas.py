"""The TeX in which chat models write a calculation, as HTML that a lawyer can check.

Only arithmetic is known. A formula with anything else in it stays as it was written.
"""

import re
from collections.abc import Iterator
from html import escape

# A formula lies within one paragraph and one table cell, and holds no code.
INSIDE = r"(?:[^$`|\n]|\n(?![ \t\r]*[\n>])){1,1000}?"
DELIMITED = re.compile(
    rf"\\\(({INSIDE})\\\)|\\\[({INSIDE})\\\]|\$\$({INSIDE})\$\$|(?<![\w\\])\$(?!\s)({INSIDE})(?<!\s)\$(?!\w)"
)
# Dollars also stand for money, and `\[1\]` for plain brackets.
SURELY_TEX = re.compile(r"\\[a-z,%]|[=^]|^[A-Za-zА-Яа-я](?:_\S+)?$")
NUMBER = re.compile(r"\d+(?:(?:[ .,/]|\{,\})\d+)*")
TOKEN = re.compile(r"\\(?:begin|end)\{align(?:ed|\*)?\}|\\[a-zA-Z]+|\\.|\s+|.", re.DOTALL)
SIGNS = {
    **{r"\times": "×", r"\cdot": "·", r"\div": "÷", r"\pm": "±", r"\approx": "≈", r"\neq": "≠", r"\ne": "≠"},
    **{r"\le": "≤", r"\leq": "≤", r"\ge": "≥", r"\geq": "≥", r"\to": "→", r"\rightarrow": "→"},
    **{r"\Rightarrow": "⇒", r"\sum": "Σ", r"\min": "min", r"\max": "max", r"\dots": "…", r"\ldots": "…"},
    **{r"\implies": "⇒", r"\Longrightarrow": "⇒", r"\longrightarrow": "→", r"\cdots": "…", r"\sim": "~"},
    **{r"\lt": "&lt;", r"\gt": "&gt;", r"\leqslant": "≤", r"\geqslant": "≥", r"\Delta": "Δ", r"\Sigma": "Σ"},
    **{r"\%": "%", r"\_": "_", r"\{": "{", r"\}": "}", r"\&": "&amp;", "\\\\": "<br>"},
    **dict.fromkeys((r"\,", r"\:", r"\;", r"\ ", "~"), "\xa0"),
    **dict.fromkeys((r"\quad", r"\qquad"), " "),
    **dict.fromkeys((r"\left", r"\right", r"\!", r"\displaystyle"), ""),
}
# What a command makes of its arguments.
SHAPES = {
    **dict.fromkeys((r"\text", r"\textrm", r"\textit", r"\mathrm", r"\mathit", r"\operatorname"), "{}"),
    **dict.fromkeys((r"\textbf", r"\mathbf", r"\boldsymbol", r"\boxed"), "<b>{}</b>"),
    **dict.fromkeys(
        (r"\frac", r"\dfrac", r"\tfrac"), '<span class="fraction"><span>{}</span><span>{}</span></span>'
    ),
    "^": "<sup>{}</sup>",
    "_": "<sub>{}</sub>",
}


class Unknown(Exception):
    """The formula is malformed, or more than arithmetic."""


class Formula:
    def __init__(self, tex: str) -> None:
        self.tokens: Iterator[str] = iter(TOKEN.findall(tex.strip()))
        self.aligned = r"\begin{align" in tex

    def group(self, *, braced: bool) -> str:
        html = ""
        for token in self.tokens:
            if braced and token == "}":
                return html
            html += self.atom(token)
        if braced:
            raise Unknown
        return html

    def argument(self) -> str:
        return self.atom(next((token for token in self.tokens if not token.isspace()), "}"))

    def atom(self, token: str) -> str:
        if token == "{":
            return self.group(braced=True)
        if shape := SHAPES.get(token):
            return shape.format(*(self.argument() for _ in range(shape.count("{}"))))
        if token in SIGNS:
            return SIGNS[token]
        if self.aligned and token.startswith(("&", r"\begin{", r"\end{")):
            return ""
        if token == "}" or token.startswith("\\"):
            raise Unknown
        return " " if token.isspace() else escape(token)


def formulas(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and HTML of each formula."""
    for match in DELIMITED.finditer(text):
        tex = match[match.lastindex or 0]
        if match[1] or SURELY_TEX.search(tex) or (match[4] and NUMBER.fullmatch(tex)):
            try:
                yield *match.span(), Formula(tex).group(braced=False).strip()
            except (Unknown, RecursionError):
                continue
