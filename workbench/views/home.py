"""The first page of every role."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation import policy


@login_required
def home(request: HttpRequest) -> HttpResponse:
    user = policy.user_of(request)
    jobs = user.memberships.filter(active=True).select_related("study")
    return render(request, "studio/home.html", {"studies": policy.managed_studies(user), "jobs": jobs})
