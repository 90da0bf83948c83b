"""Signing in, and a person's own language and password."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django.views.i18n import set_language

from annotation.accounts.forms import ChangePasswordForm, SignInForm
from annotation.models import User
from annotation.policy import user_of


class SignIn(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get(self, request: HttpRequest, *args: object, **kwargs: object) -> HttpResponse:
        if settings.DEMO:
            return redirect("demo")
        return redirect(self.get_success_url()) if request.user.is_authenticated else super().get(request)


def sign_in(request: HttpRequest, user: User) -> None:
    """For someone who is let in by other means than a password."""
    login(request, user, backend=settings.AUTHENTICATION_BACKENDS[-1])


@require_POST
def language(request: HttpRequest) -> HttpResponse:
    chosen = request.POST.get("language")
    if chosen not in dict(settings.LANGUAGES):
        return redirect("home")
    # The demo's roles are one visitor, whose choice the cookie keeps.
    if request.user.is_authenticated and not settings.DEMO:
        User.objects.filter(pk=request.user.pk).update(language=chosen)
    return set_language(request)


@login_required
def account(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = ChangePasswordForm(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        form.save(commit=False).save(update_fields=["password"])
        update_session_auth_hash(request, user)
        messages.success(request, _("Your password is changed. Your other browsers are signed out."))
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form})
