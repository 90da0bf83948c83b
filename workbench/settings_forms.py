"""The forms of the settings page. Each turns its fields into changes for `change_settings`."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from msgspec.structs import asdict

from agreement.thresholds import threshold_fields
from annotation.families import family_of
from annotation.models import Study
from judging.loading import judges_of


class SettingsForm(forms.Form):
    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(data)
        self.study = study

    def changes(self) -> dict[str, Any]:
        raise NotImplementedError


class RulesForm(SettingsForm):
    title = forms.CharField(label=_("Title"), max_length=200)
    raters_per_item = forms.IntegerField(
        label=_("Raters per item"),
        min_value=1,
        max_value=100,
        help_text=_("Raising it reopens finished items for more ratings. Lowering it removes no rating."),
    )
    rate_all = forms.BooleanField(
        label=_("While there is no sample, people rate every item"),
        required=False,
        help_text=_("Otherwise they rate only the items that you sample or send to them."),
    )
    rule = forms.ChoiceField(
        label=_("An item goes to the arbiter when"),
        widget=forms.RadioSelect,
        choices={
            "gap": _("Its raters differ on an answer, or are far apart on a scale"),
            "any": _("Its raters differ at all, even by one point"),
            "no_majority": _("No answer has a majority"),
            "lowest": _("Any rater gives the lowest score or finds a defect"),
            "none": _("A rater marks it as doubtful, and never otherwise"),
        },
        help_text=_("An item that a rater marks as doubtful always goes. Rulings already made stay."),
    )
    gap = forms.FloatField(label=_("“Far apart” is this many points or more"), min_value=0.001)

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        self.initial = asdict(study.spec) | asdict(study.spec.arbitration) | {"title": study.title}

    def changes(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        arbitration = {"rule": given.pop("rule"), "gap": given.pop("gap")}
        return given | {"arbitration": arbitration}


class ThresholdsForm(SettingsForm):
    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        self.fields |= threshold_fields(study.spec.thresholds)

    def changes(self) -> dict[str, Any]:
        return {"thresholds": self.cleaned_data}


class FamiliesForm(SettingsForm):
    """A row for each model and judge. Inputs carry its name, so an import meanwhile shifts nothing."""

    ROLES = {"": _("Compared"), "self_checks": _("Self-check"), "withdrawn": _("Withdrawn")}

    def __init__(self, study: Study, data: QueryDict | None) -> None:
        super().__init__(study, data)
        spec = study.spec
        self.stated = dict(sorted(study.model_names.items()))
        for name, family in judges_of(study).values_list("name", "family"):
            self.stated[name] = self.stated.get(name) or family
        for name, family in self.stated.items():
            self.fields[f"family {name}"] = forms.CharField(
                required=False,
                max_length=200,
                disabled=bool(family),
                initial=family or spec.families.get(name, ""),
                widget=forms.TextInput({"placeholder": family_of(name) or _("Unknown"), "aria-label": name}),
            )
        for name in study.model_names:
            self.fields[f"role {name}"] = forms.ChoiceField(
                required=False,
                choices=self.ROLES,
                initial=next((role for role in self.ROLES if name in getattr(spec, role, ())), ""),
                widget=forms.Select({"aria-label": name}),
            )
        self.auto_id = False

    def rows(self) -> list[tuple[str, forms.BoundField, forms.BoundField | None]]:
        models = self.study.model_names
        return [(n, self[f"family {n}"], self[f"role {n}"] if n in models else None) for n in self.stated]

    def changes(self) -> dict[str, Any]:
        spec, given = self.study.spec, self.cleaned_data
        typed = {name: given[f"family {name}"] for name, family in self.stated.items() if not family}
        changes: dict[str, Any] = {
            "families": {n: family for n, family in (spec.families | typed).items() if family}
        }
        for role in filter(None, self.ROLES):
            names = dict.fromkeys([*getattr(spec, role), *self.study.model_names])
            changes[role] = [name for name in names if given.get(f"role {name}", role) == role]
        return changes
