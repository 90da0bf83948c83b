"""The thresholds' names in words, and their fields on the settings page and in a validation's form."""

from typing import Any

import msgspec
from django import forms
from django.utils.translation import gettext_lazy as _

from agreement.rendering.numbers import exact
from annotation.rubric.spec import Thresholds

THRESHOLDS = {
    "kappa_ratio": _("Share of the raters’ kappa that a judge must reach"),
    "scale_kappa_ratio": _("The same, on a scale"),
    "recall_ratio": _("Share of a rater’s recall of defects that a judge must reach"),
    "min_human_kappa": _("Lowest kappa between raters that allows adoption"),
    "min_clusters": _("Fewest independent tasks or scenarios"),
    "min_critical": _("Fewest defects found by the raters"),
    "min_critical_clusters": _("Fewest tasks or scenarios with a defect"),
    "min_coverage": _("Lowest share of items with at least two ratings, and of rated items with a verdict"),
    "favoritism_margin": _("Smallest favoritism that counts, as a share of the scale"),
    "alt_test_epsilon": _("The alt-test’s allowance for a judge’s lower cost (ε)"),
}


def threshold_fields(current: Thresholds) -> dict[str, forms.Field]:
    """With the types and bounds that `Thresholds` declares."""
    declared: Any = msgspec.inspect.type_info(Thresholds)
    fields: dict[str, forms.Field] = {}
    for field in declared.fields:
        kind = forms.IntegerField if isinstance(field.type, msgspec.inspect.IntType) else forms.FloatField
        fields[field.name] = kind(
            label=THRESHOLDS[field.name],
            initial=getattr(current, field.name),
            min_value=field.type.ge,
            max_value=field.type.le or 10**6,
            help_text=_("Default: %(value)s") % {"value": exact(field.default)},
        )
    return fields
