"""The one form that starts a study."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from annotation.policy import can_create_study, user_of
from annotation.presets import DEFAULT, PRESETS, Preset, default_spec, preset_spec
from annotation.rubric.spec import StudySpec, parse_spec
from workbench.creating import create_study
from workbench.views.imports import FILE_INPUT, receive

PAIRS = Preset("pairs", _("Pairs"), _("Each row has two responses, and three raters say which is better."))
OWN = Preset(
    "own",
    _("My own rubric"),
    _("Write your own questions: yes or no, scales, choices, checklists, or which of a pair is better."),
)
STARTS = (*PRESETS, PAIRS, OWN)


class NewStudyForm(forms.Form):
    title = forms.CharField(
        label=_("Title"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        help_text=_("Raters see it, with any model’s name masked."),
    )
    preset = forms.ChoiceField(choices={preset.name: preset.title for preset in STARTS}, initial=DEFAULT)


def starting_spec(name: str) -> StudySpec:
    if name == PAIRS.name:
        wording = {"title": gettext("Preference"), "question": gettext("Which response is better?")}
        return parse_spec({"criteria": [{"key": "preference", "kind": "preference"} | wording]})
    return default_spec() if name == OWN.name else preset_spec(name)


@login_required
def new_study(request: HttpRequest) -> HttpResponse:
    if not can_create_study(user := user_of(request)):
        raise Http404
    form = NewStudyForm(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "presets": STARTS} | FILE_INPUT
        return render(request, "studio/new_study.html", context, status=400 if form.is_bound else 200)
    name = form.cleaned_data["preset"]
    study = create_study(replace(starting_spec(name), title=form.cleaned_data["title"]), user=user)
    job = receive(request, study) if "files" in request.FILES else None
    if name == OWN.name:
        return redirect(reverse("rubric", args=[study.slug], query={"then": job.token} if job else None))
    return redirect("import", study.slug, job.token) if job else redirect("dashboard", study.slug)
