"""A task's reference as gold values: a JSON object, with one check for each of its fields."""

from functools import lru_cache
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.rubric.kinds import Check


def gold_values(reference: str) -> dict[str, Any]:
    try:
        gold = msgspec.json.decode(reference, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        gold = {}
    if not gold:
        raise InputError(
            _("The reference must be a JSON object with the gold value of each field, not “%(value)s”.")
            % {"value": reference[:80]}
        )
    return gold


def gold_checks(reference: str) -> tuple[Check, ...]:
    return _checks(tuple(gold_values(reference)))


@lru_cache(256)
def _checks(fields: tuple[str, ...]) -> tuple[Check, ...]:
    try:
        return msgspec.convert([{"id": field, "text": field} for field in fields], tuple[Check, ...])
    except msgspec.ValidationError:
        raise InputError(_("A gold field needs a name of 1 to 200 characters.")) from None
