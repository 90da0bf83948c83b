"""The one form that starts a study."""

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from annotation.policy import can_create_study, user_of
from annotation.presets import DEFAULT
from workbench.creating import OWN, STARTS, start_study
from workbench.views.imports import FILE_INPUT, receive


class NewStudyForm(forms.Form):
    title = forms.CharField(
        label=_("Title"),
        max_length=200,
        widget=forms.TextInput({"autofocus": True}),
        help_text=_("Raters see it, with any model’s name masked."),
    )
    preset = forms.ChoiceField(choices={preset.name: preset.title for preset in STARTS}, initial=DEFAULT)
    language = forms.ChoiceField(
        label=_("Language of the questions"),
        choices=settings.LANGUAGES,
        initial=translation.get_language,
        required=False,
        help_text=_(
            "Each rater chooses the language of the pages, but sees the questions as they are written."
        ),
    )


@login_required
def new_study(request: HttpRequest) -> HttpResponse:
    if not can_create_study(user := user_of(request)):
        raise Http404
    form = NewStudyForm(request.POST or None)
    if not form.is_valid():
        context = {"form": form, "presets": STARTS} | FILE_INPUT
        return render(request, "studio/new_study.html", context, status=400 if form.is_bound else 200)
    name = form.cleaned_data["preset"]
    with translation.override(form.cleaned_data["language"] or translation.get_language()):
        study = start_study(form.cleaned_data["title"], name, user=user)
    job = receive(request, study) if "files" in request.FILES else None
    if name == OWN.name:
        return redirect(reverse("rubric", args=[study.slug], query={"then": job.token} if job else None))
    return redirect("import", study.slug, job.token) if job else redirect("dashboard", study.slug)
