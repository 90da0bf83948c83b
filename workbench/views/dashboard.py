"""How a study is going."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.models import Study
from annotation.policy import researcher_required


@researcher_required
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    return render(request, "studio/dashboard.html", {"study": study})
