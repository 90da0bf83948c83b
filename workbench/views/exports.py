"""Downloading a study."""

from typing import Any

from django import forms
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from annotation.models import Study, User
from annotation.policy import researcher_required, user_of
from annotation.splits import withheld
from workbench.exporting import export_zip

FORMATS = {
    "auto": _("The usual mix: responses as JSON Lines, labels as CSV"),
    "xlsx": _("Excel workbooks"),
    "csv": "CSV",
    "jsonl": "JSON Lines",
}


class ExportForm(forms.Form):
    format = forms.ChoiceField(label=_("Format"), choices=FORMATS, initial="auto", widget=forms.RadioSelect)
    pseudonymize = forms.BooleanField(
        label=_("Replace the names of raters and arbiters with numbers"),
        required=False,
        help_text=_("Notes are exported as they were written, and may name people."),
    )


def download(study: Study, user: User, **options: Any) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{study.slug}.zip")}
    return StreamingHttpResponse(export_zip(study, user=user, **options), "application/zip", headers=headers)


@researcher_required
def exports(request: HttpRequest, study: Study) -> HttpResponseBase:
    form = ExportForm(request.POST or None)
    if form.is_valid():
        return download(study, user_of(request), **form.cleaned_data)
    context = {"study": study, "form": form, "sealed": withheld(study)}
    return render(request, "studio/exports.html", context, status=400 if form.errors else 200)
