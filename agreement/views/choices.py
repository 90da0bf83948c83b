"""The choices that a study gives these pages' forms."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django import forms

from annotation.models import Study
from judging.loading import judges_of

Choices = list[tuple[str, str]]


def offer(form: forms.Form, name: str, choices: Choices, blank: Any = None) -> None:
    """Give a field its choices, or remove it if there are none."""
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = [("", blank), *choices] if blank else choices
    if not choices:
        del form.fields[name]


def named_choices(names: Iterable[str]) -> Choices:
    return [(name, name) for name in names]


def judge_choices(study: Study) -> Choices:
    """The version is shown where a name has several."""
    judges = list(judges_of(study).values_list("name", "version"))
    versions = Counter(name for name, _version in judges)
    return [(f"{name}@{v}", f"{name}@{v}" if versions[name] > 1 else name) for name, v in judges]
