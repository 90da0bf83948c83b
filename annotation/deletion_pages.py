"""The pages that delete a study."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation import deleting
from annotation.errors import InputError
from annotation.models import Study
from annotation.policy import researcher_required, user_of


@researcher_required
def confirm(request: HttpRequest, study: Study) -> HttpResponse:
    problems = []
    if request.method == "POST":
        try:
            typed = request.POST.get("confirmation", "")
            return redirect(
                "deletion", deleting.delete_study(study, confirmation=typed, user=user_of(request)).token
            )
        except InputError as error:
            problems = error.problems
    context = {"study": study, "tab": "study-settings", "problems": problems}
    return render(request, "deletion/confirm.html", context, status=400 if problems else 200)


@login_required
def progress(request: HttpRequest, token: str) -> HttpResponse:
    job = get_object_or_404(deleting.deletions(), token=token, user=user_of(request))
    if request.method == "POST":
        deleting.resume_deletions()
        return redirect("deletion", token)
    return render(request, "deletion/progress.html", {"job": job})
