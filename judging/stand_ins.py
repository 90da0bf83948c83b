"""A judge's reply spells criteria's keys, checks' ids and answers. Any that names a model gets a stand-in."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from annotation.blinding import BlindItem, blind_item, masker_of, wording
from annotation.models import Item, Study
from annotation.rubric.answers import Answers
from annotation.rubric.kinds import AnyCriterion, Check, Checklist, Choice, Scale
from annotation.rubric.spec import StudySpec
from judging.parsing import parse_verdict
from judging.prompts import fenced_texts

STAND_IN = re.compile('"(q[0-9a-f]{12})"')


def stand_in(key: str) -> str:
    return "q" + sha256(key.encode()).hexdigest()[:12]


def rekeyed(
    spec: StudySpec, checks: Sequence[Check], hides: Callable[[str], bool], mask: Callable[[str], str] = str
) -> tuple[StudySpec, tuple[Check, ...]]:
    """A hidden answer keeps its wording, less what `mask` takes out, as its label."""

    def of_checks(own: Sequence[Check]) -> tuple[Check, ...]:
        return tuple(replace(check, id=stand_in(check.id)) if hides(check.id) else check for check in own)

    def of_values(criterion: Scale | Choice) -> AnyCriterion:
        options = criterion.options
        if not (
            hidden := {value: stand_in(value) for value in options if isinstance(value, str) and hides(value)}
        ):
            return criterion
        return replace(
            criterion,
            values=tuple(hidden.get(str(value), value) for value in options),
            labels=criterion.labels | {shown: mask(criterion.label(value)) for value, shown in hidden.items()},
            descriptions=tuple(map(criterion.description, options)),
        )

    def of_criterion(criterion: AnyCriterion) -> AnyCriterion:
        if isinstance(criterion, Checklist):
            criterion = replace(criterion, checks=of_checks(criterion.checks))
        elif isinstance(criterion, Scale | Choice):
            criterion = of_values(criterion)
        if hides(criterion.key):
            return replace(criterion, key=stand_in(criterion.key), title=criterion.name)
        return criterion

    return replace(spec, criteria=tuple(map(of_criterion, spec.criteria))), of_checks(checks)


def blind_view(
    study: Study, spec: StudySpec, item: Item, *, swapped: bool = False
) -> tuple[StudySpec, BlindItem]:
    """The rubric and the item as a judge is shown them. The wording of `spec` is masked already."""
    mask, blind = partial(wording, masker_of(study)), blind_item(study, item, swapped=swapped)
    spec, checks = rekeyed(spec, blind.checks, lambda key: mask(key) != key, mask)
    return spec, replace(blind, checks=checks)


def read_verdict(reply: str, prompt: str, spec: StudySpec, checks: Sequence[Check]) -> tuple[Answers, str]:
    """The answers in the study's own words, and the explanation.

    The prompt says what was hidden: the study may mask other names by now.
    """
    sent = set(STAND_IN.findall(prompt))
    shown, shown_checks = rekeyed(spec, checks, lambda key: stand_in(key) in sent)
    asked = shown.questions(shown_checks)
    given, explanation = parse_verdict(reply, asked, fenced_texts(prompt))
    return {
        own.field: own.criterion.options[question.criterion.options.index(given[question.field])]
        for own, question in zip(spec.questions(checks), asked, strict=True)
    }, explanation
