"""A study's rules, families and thresholds; closing, archiving and copying it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of
from annotation.studies import change_settings, set_state
from workbench.creating import copy_study
from workbench.settings_forms import FamiliesForm, RulesForm, ThresholdsForm

SECTIONS = {"rules": RulesForm, "families": FamiliesForm, "thresholds": ThresholdsForm}


@researcher_required
def settings(request: HttpRequest, study: Study) -> HttpResponse:
    section = request.POST.get("section", "")
    forms = {name: form(study, request.POST if name == section else None) for name, form in SECTIONS.items()}
    if (form := forms.get(section)) and form.is_valid():
        try:
            changed = change_settings(study, user=user_of(request), **form.changes())
            messages.success(request, _("Saved.") if changed else _("Nothing was changed."))
            return redirect("study-settings", study.slug)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "studio/settings.html", {"study": study} | forms, status=400 if section else 200)


@researcher_required
@require_POST
def state(request: HttpRequest, study: Study) -> HttpResponse:
    set_state(study, request.POST.get("state", ""), user=user_of(request))
    return redirect("dashboard", study.slug)


@researcher_required
@require_POST
def copy(request: HttpRequest, study: Study) -> HttpResponse:
    made = copy_study(study, user=user_of(request))
    messages.success(request, _("This is the copy. Change its rubric, then invite people to it."))
    return redirect("rubric", made.slug)
