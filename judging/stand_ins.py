"""A judge answers under the keys of criteria and the ids of checks. One that names a model gets a stand-in."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from msgspec.structs import replace

from annotation.blinding import BlindItem, blind_item, masker_of, wording
from annotation.models import Item, Study
from annotation.rubric.kinds import AnyCriterion, Check, Checklist, Question
from annotation.rubric.spec import StudySpec


def stand_in(key: str) -> str:
    return "q" + sha256(key.encode()).hexdigest()[:12]


def rekeyed(
    spec: StudySpec, checks: Sequence[Check], hides: Callable[[str], bool]
) -> tuple[StudySpec, tuple[Check, ...]]:
    def of_checks(own: Sequence[Check]) -> tuple[Check, ...]:
        return tuple(replace(check, id=stand_in(check.id)) if hides(check.id) else check for check in own)

    def of_criterion(criterion: AnyCriterion) -> AnyCriterion:
        if isinstance(criterion, Checklist):
            criterion = replace(criterion, checks=of_checks(criterion.checks))
        if hides(criterion.key):
            return replace(criterion, key=stand_in(criterion.key), title=criterion.name)
        return criterion

    return replace(spec, criteria=tuple(map(of_criterion, spec.criteria))), of_checks(checks)


def blind_view(
    study: Study, spec: StudySpec, item: Item, *, swapped: bool = False
) -> tuple[StudySpec, BlindItem]:
    """The rubric and the item as a judge is shown them. The wording of `spec` is masked already."""
    masker, blind = masker_of(study), blind_item(study, item, swapped=swapped)
    spec, checks = rekeyed(spec, blind.checks, lambda key: wording(masker, key) != key)
    return spec, replace(blind, checks=checks)


def questions_as_asked(spec: StudySpec, checks: Sequence[Check], prompt: str) -> list[Question]:
    """The prompt says which keys were hidden: what is masked may have changed since it was sent."""
    spec, checks = rekeyed(spec, checks, lambda key: stand_in(key) in prompt)
    return spec.questions(checks)
