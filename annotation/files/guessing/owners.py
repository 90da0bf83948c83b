"""The rater, judge or model in a header whose other words are unfamiliar: `Anna score`, `Made up? (Anna)`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from annotation.files.columns import ABOUT
from annotation.files.headers import beside, normal, split_header


def owners(columns: Iterable[str], targets: Iterable[str]) -> dict[str, str]:
    """Column -> whose it is, as a target spells that, if it names someone who has one of these targets."""
    known = {}
    for field, _at, whose in (target.partition("@") for target in targets):
        if whose not in ("", "final"):
            name = normal(whose.removeprefix("judge:").removeprefix(ABOUT))
            known[name] = ABOUT + whose if field == "response" else whose
    return {column: whose for column in columns if (whose := split_header(column, known)[0])}


def sources_about_models(targets: Mapping[str, str]) -> dict[str, list[str]]:
    """With a column for each model, what each other column may be: about a model, and by someone.

    The model is the one in its header, else the nearest on its left. The rest of the header may be a name.
    """
    models = {normal(t[9:]): t[9:] for t in targets.values() if t.startswith("response@")}
    found, last = {}, ""
    for column, target in targets.items():
        model, rest = split_header(column, models)
        if target.startswith("response@"):
            last = target[9:]
        elif len(models) > 1 and (model or last):
            found[column] = (model, rest) if model else (last, column)
    halves = shared_halves(list({rest for _model, rest in found.values()}))
    return {
        column: [
            ABOUT + model,
            *(f"{who}@{ABOUT}{model}" for who in [*as_sources([*halves[rest], rest]), "final"]),
        ]
        for column, (model, rest) in found.items()
    }


def as_sources(names: Iterable[str]) -> list[str]:
    return [role + name.replace("@", " ") for name in names for role in ("", "judge:")]


def bracketed(column: str) -> list[str]:
    """`Which is better (Anna)` may be Anna's."""
    return [
        name
        for name in re.findall(r"[(\[]\s*([^\W\d][^()\[\]]{0,60}?)\s*[)\]]", column[:200])
        if "/" not in name
    ]


def shared_halves(columns: Sequence[str]) -> dict[str, list[str]]:
    """`Anna score` beside `Anna errors` and `Boris score` is made of two names. Either may be the person's."""
    cuts = {
        column: [
            (beside(column[: word.start()]), beside(column[word.start() :]))
            for word in list(re.finditer(r"[^\W_]+", column[:200]))[1:]
        ]
        for column in columns
    }
    starts, ends = (Counter(normal(cut[side]) for some in cuts.values() for cut in some) for side in (0, 1))
    return {
        column: [
            half
            for start, end in some
            if starts[normal(start)] > 1 and ends[normal(end)] > 1
            for half in (start, end)
            if any(map(str.isalpha, half))
        ]
        for column, some in cuts.items()
    }
