"""The forms of the judges' pages. They turn text into values; the functions that they feed check them."""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from annotation.errors import InputError
from annotation.models import Study
from judging.connections import MAX_CONCURRENCY, MAX_TIMEOUT, parse_parameters
from judging.loading import judges_of
from judging.models import Connection
from judging.panels import RULES
from judging.picking import REASONS
from judging.planning import MAX_REPEATS, split_names
from judging.prompts import FIELDS

NAME = pgettext_lazy("of a thing", "Name")


def box(rows: int, placeholder: str = "") -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false", "placeholder": placeholder})


class ParametersField(forms.CharField):
    def __init__(self, help_text: Any) -> None:
        widget = box(2, '{"temperature": 0}')
        super().__init__(label=_("Parameters"), help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return (json.dumps(value, ensure_ascii=False) if value else "") if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            return parse_parameters(super().clean(value) or "{}")
        except InputError as error:
            raise forms.ValidationError(error.problems) from None


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class ConnectionForm(forms.Form):
    name = forms.CharField(label=NAME, max_length=200)
    base_url = forms.CharField(label=_("Base URL"), max_length=500)
    key = forms.CharField(
        label=_("Key"),
        help_text=_("It is stored encrypted and never shown again."),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    forget_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    key_env = forms.CharField(
        label=_("Or the environment variable that holds the key"),
        help_text=_("It must be set for the server, and for every worker."),
        required=False,
    )
    concurrency = forms.IntegerField(
        label=_("Calls at a time"),
        help_text=_("The limit holds across all runs and workers."),
        min_value=1,
        max_value=MAX_CONCURRENCY,
    )
    timeout = forms.IntegerField(label=_("Timeout of a call, in seconds"), min_value=1, max_value=MAX_TIMEOUT)
    prices = forms.CharField(
        label=_("Prices"),
        help_text=_(
            "A line for each model: its name, then the prices of a million input tokens and of a million "
            "output tokens. * stands for any other model. Estimates and spending caps need them."
        ),
        required=False,
        widget=box(3, "* 0.40 1.60"),
    )
    currency = forms.CharField(label=_("Currency"), max_length=8, required=False)
    headers = forms.CharField(
        label=_("Extra headers"),
        help_text=_("One to a line. They are stored encrypted, and values that look like secrets stay hidden."),
        required=False,
        widget=box(2, "X-Team: legal"),
    )
    parameters = ParametersField(_("A JSON object that goes with every call of this connection."))
    model = forms.CharField(
        label=_("Model to test with"),
        help_text=_("“Save and test” makes one short call to it, which the provider may bill."),
        max_length=200,
        required=False,
    )

    def clean_model(self) -> str:
        if "test" in self.data and not self.cleaned_data["model"]:
            raise forms.ValidationError(gettext("Name the model to test with."))
        return self.cleaned_data["model"]

    def clean_headers(self) -> dict[str, str]:
        pairs = [line.partition(":") for line in lines_of(self.cleaned_data["headers"])]
        return {name.strip(): value.strip() for name, _colon, value in pairs}

    def clean_prices(self) -> dict[str, list[float]]:
        prices = {}
        for line in lines_of(self.cleaned_data["prices"]):
            try:
                model, sent, received = line.rsplit(maxsplit=2)
                prices[model] = [float(price.replace(",", ".")) for price in (sent, received)]
            except ValueError:
                message = gettext("“%(line)s” is not a model’s name followed by two numbers.")
                raise forms.ValidationError(message % {"line": line[:80]}) from None
        return prices


class ConnectionField(forms.ModelChoiceField):
    def __init__(self) -> None:
        super().__init__(Connection.objects.order_by("name"), label=_("Connection"), empty_label=None)

    def label_from_instance(self, obj: Any) -> str:
        return obj.name


def family_field() -> forms.CharField:
    help_text = _("The model’s vendor. If you leave it empty, it is taken from the model’s name.")
    return forms.CharField(label=_("Family"), help_text=help_text, max_length=200, required=False)


class JudgeForm(forms.Form):
    connection = ConnectionField()
    model = forms.CharField(label=_("Model"), help_text=_("As the provider names it."), max_length=200)
    name = forms.CharField(
        label=NAME,
        help_text=_("What reports call the judge. If you leave it empty, the model’s name."),
        max_length=200,
        required=False,
    )
    family = family_field()
    parameters = ParametersField(_("A JSON object. Nothing that you do not set is sent."))
    schema = forms.BooleanField(
        label=_("Ask the provider to hold replies to the answer schema"),
        help_text=_("If the provider refuses the schema in the trial, the judge does without it."),
        required=False,
    )
    prompt = forms.CharField(label=pgettext_lazy("for a judge", "Prompt"), required=False, widget=box(14))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        help_text = gettext("These are filled in from the rubric and from what a rater sees: %(fields)s.")
        self.fields["prompt"].help_text = help_text % {"fields": ", ".join(f"{{{{{f}}}}}" for f in FIELDS)}


def repeats_field(help_text: Any) -> forms.IntegerField:
    return forms.IntegerField(
        label=_("Repeats"), help_text=help_text, initial=1, min_value=1, max_value=MAX_REPEATS
    )


class RunForm(forms.Form):
    """A study with no samples or no splits is not asked about them."""

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = study.samples.order_by("pk").values_list("name", flat=True)
        if samples := [(name, gettext("Sample: %(name)s") % {"name": name}) for name in names]:
            choices = [("", gettext("The whole study")), *samples]
            self.fields["sample"] = forms.ChoiceField(label=_("Items"), required=False, choices=choices)
        if splits := [(name, name) for name in split_names(study)]:
            choices = [("", gettext("All")), *splits]
            self.fields["split"] = forms.ChoiceField(label=_("Split"), required=False, choices=choices)
        self.fields["repeats"] = repeats_field(_("Calls for each item."))


class CapForm(forms.Form):
    cap = forms.FloatField(required=False, localize=True)


class PanelForm(forms.Form):
    name = forms.CharField(label=NAME, max_length=200)
    members = forms.TypedMultipleChoiceField()
    rule = forms.ChoiceField(
        label=_("Combine by"),
        help_text=_(
            "An even split has no majority, so the panel gives no answer. Take three judges if you can."
        ),
        choices=RULES,
        initial="majority",
        widget=forms.RadioSelect,
    )

    def __init__(self, study: Study, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        wording = gettext("%(name)s, version %(version)s")
        judges = [judge for judge in judges_of(study) if not judge.record.panel]
        self.fields["members"] = forms.TypedMultipleChoiceField(
            label=_("Judges"),
            coerce=int,
            choices=[(j.pk, wording % {"name": j.name, "version": j.version}) for j in judges],
            widget=forms.CheckboxSelectMultiple,
        )


class PickForm(forms.Form):
    reasons = forms.MultipleChoiceField()
    only = forms.BooleanField(
        label=_("Take all other items out of the raters’ queue"),
        help_text=_(
            "People now rate the whole study, so they will reach the picked items anyway. Tick this to have "
            "them rate only picked and sampled items. You can undo it in the settings."
        ),
        required=False,
    )

    def __init__(self, *args: Any, panel: bool, everything: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["reasons"] = forms.MultipleChoiceField(
            label=_("Pick an item if"),
            choices=[choice for choice in REASONS.items() if panel or choice[0] != "apart"],
            initial=["apart", "no_verdict"],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        if not everything:
            del self.fields["only"]


class GenerationForm(forms.Form):
    tasks = forms.FileField(
        label=_("Tasks"),
        help_text=_(
            "A table with a prompt column, and optionally id, context, reference, checklist, tags and split. "
            "To choose which column is which, upload the file under Import. With no file, the models answer "
            "the study’s own tasks."
        ),
        required=False,
    )
    connection = ConnectionField()
    models = forms.CharField(
        label=_("Models"), help_text=_("One to a line, as the provider names them."), widget=box(3)
    )
    name = forms.CharField(
        label=NAME,
        help_text=_("For one model: what the study calls it, if not as the provider does."),
        max_length=200,
        required=False,
    )
    family = family_field()
    repeats = repeats_field(_("Responses to each task."))
    split = forms.CharField(label=_("Split"), help_text=_("Empty means all."), max_length=100, required=False)
    system_prompt = forms.CharField(
        label=_("System prompt"), required=False, widget=forms.Textarea({"rows": 3})
    )
    parameters = ParametersField(_("A JSON object. Nothing that you do not set is sent."))

    def clean_models(self) -> list[str]:
        return list(dict.fromkeys(lines_of(self.cleaned_data["models"])))

    def clean_system_prompt(self) -> str:
        return self.cleaned_data["system_prompt"].replace("\r\n", "\n")
