"""The protocols that a new study can start from. Each is a `study.toml` in `fixtures/`."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _
from msgspec.structs import replace

from annotation.errors import InputError
from annotation.rubric.spec import StudySpec, parse_spec

DEFAULT = "hallucination"
# Settings that describe the example study beside a preset, and not the protocol.
EXAMPLE_ONLY = ("synthetic", "self_checks", "withdrawn", "families", "blinding")


class Preset(NamedTuple):
    name: str
    title: Any
    description: Any


PRESETS = (
    Preset(
        DEFAULT,
        gettext_lazy("Hallucination and quality"),
        gettext_lazy("Three raters say whether a response makes something up, and grade it from 1 to 5."),
    ),
    Preset(
        "structured-output",
        gettext_lazy("Structured output against gold fields"),
        gettext_lazy("JSON responses are compared with gold values, field by field. No rater is needed."),
    ),
    Preset(
        "checklist",
        gettext_lazy("Checklist with all-pass"),
        gettext_lazy("Each task has its own checks. A response counts only if it passes every one."),
    ),
    Preset(
        "weighted-criteria",
        gettext_lazy("Weighted criteria"),
        gettext_lazy(
            "Two raters score accuracy, authoritativeness and appropriateness for one weighted total."
        ),
    ),
    Preset(
        "reliability-usefulness",
        gettext_lazy("Reliability and usefulness"),
        gettext_lazy("All-pass on a checklist, and the mean of three style scores, reported apart."),
    ),
    Preset(
        "code",
        gettext_lazy("Code benchmark"),
        gettext_lazy("Several generations for each task, your own test results, pass@k and cost."),
    ),
)
# A rubric to start from, with no protocol or example of its own.
PAIRS = Preset(
    "pairs",
    gettext_lazy("Pairs"),
    gettext_lazy("Each row has two responses, and three raters say which is better."),
)


def preset_folder(name: str) -> Path:
    """The preset's folder, which also holds a small synthetic study."""
    names = [preset.name for preset in PRESETS]
    if name not in names:
        raise InputError(
            _("There is no preset “%(name)s”. Use one of: %(names)s.")
            % {"name": name[:80], "names": ", ".join(names)}
        )
    return Path(settings.RESOURCES, "fixtures", name)


def preset_files(name: str, language: str | None = None) -> dict[str, Path]:
    """The preset's files by name, in `language`: by default, the active one. `ru/` has those with words."""
    folder = preset_folder(name)
    russian = folder.glob("ru/*") if (language or get_language() or "").startswith("ru") else ()
    return {path.name: path for path in (*folder.glob("*.*"), *russian)}


def preset_spec(name: str = DEFAULT, language: str | None = None) -> StudySpec:
    """A preset's settings, without those of its example."""
    if name == PAIRS.name:
        wording = {"title": _("Preference"), "question": _("Which response is better?")}
        return parse_spec({"criteria": [{"key": "preference", "kind": "preference"} | wording]})
    raw = tomllib.loads(preset_files(name, language)["study.toml"].read_text(encoding="utf-8"))
    return parse_spec({key: value for key, value in raw.items() if key not in EXAMPLE_ONLY})


def default_spec(language: str | None = None) -> StudySpec:
    """The settings of files that come without any: the default rubric, no title and nothing sealed."""
    return replace(preset_spec(DEFAULT, language), title="", sealed_splits=())
