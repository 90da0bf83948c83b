"""The page on which a researcher makes, seals and opens splits."""

from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from agreement.keeping import kept
from annotation import splits as splitting
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of

SHOWN_TAGS = 30
PercentField = partial(forms.IntegerField, min_value=0, max_value=100)


class SharesForm(forms.Form):
    public = PercentField(label=gettext_lazy("Public samples, %"), initial=0)
    validation = PercentField(label=gettext_lazy("Validation, %"), initial=50)
    test = PercentField(label=gettext_lazy("Test, %"), initial=50)

    def clean(self) -> None:
        if not self.errors and sum(self.cleaned_data.values()) != 100:
            raise forms.ValidationError(_("The shares must add up to 100."))


def act(request: HttpRequest, study: Study, form: SharesForm) -> str:
    """Do what was posted, and say what was done. Nothing is done if the form has errors."""
    user = user_of(request)
    if name := request.POST.get("seal"):
        splitting.seal_split(study, name, user=user)
        return _("The split “%(name)s” is sealed.") % {"name": name}
    if name := request.POST.get("open"):
        if not request.POST.get("frozen"):
            raise InputError(_("Confirm that the prompts and settings are frozen."))
        splitting.open_split(study, name, user=user)
        return _("The split “%(name)s” is open, and the log says so.") % {"name": name}
    if not form.is_valid():
        return ""
    shares = {name: share for name, share in form.cleaned_data.items() if share}
    return _("Tasks given a split: %(n)s.") % {"n": splitting.make_splits(study, shares, user=user)}


@researcher_required
@require_http_methods(["GET", "HEAD", "POST"])
def splits(request: HttpRequest, study: Study) -> HttpResponse:
    form, problems = SharesForm(request.POST if "validation" in request.POST else None), []
    if request.method == "POST":
        try:
            if done := act(request, study, form):
                messages.success(request, done)
                return redirect("splits", study.slug)
        except InputError as error:
            problems = error.problems
    result = kept(study, splitting.overview, splitting.Overview)
    history = [(event, splitting.describe(event)) for event in splitting.history(study)[:100]]
    context = {"study": study, "form": form, "problems": problems, "kept": result, "history": history}
    if found := result.value:
        context |= {
            "overview": found,
            "named": [split for split in found.splits if split.name],
            "unassigned": sum(split.tasks for split in found.splits if not split.name),
            "mix": list(found.mix().items())[:SHOWN_TAGS],
        }
    status = 400 if request.method == "POST" else 200
    return render(request, "leaderboard/splits.html", context, status=status)
