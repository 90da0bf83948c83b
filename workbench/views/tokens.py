"""A person's own tokens for the REST API."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from annotation.policy import user_of
from annotation.tokens import issue_token, revoke_token


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What it is for"), max_length=100)


@login_required
def tokens(request: HttpRequest) -> HttpResponse:
    user, form, secret = user_of(request), TokenForm(request.POST or None), ""
    if form.is_valid():
        secret, form = issue_token(user, form.cleaned_data["name"]), TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.api_tokens.order_by("-pk")}
    return render(request, "studio/tokens.html", context)


@login_required
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    revoke_token(get_object_or_404(user_of(request).api_tokens, pk=pk))
    messages.success(request, _("The token no longer works."))
    return redirect("api-tokens")
