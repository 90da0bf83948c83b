"""What a person sees when a request fails: what went wrong, and what to do. A program gets JSON."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import translation
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.outages import describe_outage


def error(request: HttpRequest, status: int, code: str, title: str, *advice: str) -> HttpResponse:
    if request.path.startswith("/api/") or request.headers.get("Content-Type") == "application/json":
        return JsonResponse(
            {"code": code, "problems": [f"{title}.", *advice] if title else advice}, status=status
        )
    title = title or _("That cannot be done")
    context: dict[str, object] = {"title": title, "advice": advice, "status": status, "messages": ()}
    if status >= 500:
        # Looking the user up may be the very thing that failed.
        context["user"] = None
    return render(request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        with translation.override(translation.get_language_from_request(request)):
            advice = _("Use the address that you were given. The administrator sets it in BLINDBENCH_URL.")
            return error(request, 400, "bad_host", _("The server does not answer at this address"), advice)
    advice = _("Go back, reload the page and try again. Nothing was changed.")
    return error(request, 400, "bad_request", _("The request could not be read"), advice)


def refused(request: HttpRequest, problem: InputError, *, status: int) -> HttpResponse:
    return error(request, status, getattr(problem, "code", "invalid"), "", *problem.problems)


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("Your account is not allowed to do this. Ask the researcher who runs the study.")
    return error(request, 403, "forbidden", _("No access"), advice)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error(
        request,
        403,
        "csrf",
        _("The page was out of date"),
        _("Nothing was changed. Go back, reload the page and send the form again."),
        _("This happens after signing in from another tab, or when the browser blocks cookies."),
    )


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return error(
        request,
        404,
        "not_found",
        _("Page not found"),
        _("There is no such page, or it is not open to your account."),
        _("Check the address and who you are signed in as, or ask the researcher who runs the study."),
    )


def size_advice(limit: int) -> str:
    stated = _("The limit is %(size)s MB. Nothing was changed.") % {"size": limit // 2**20}
    return stated + " " + _("Split the file, or load it on the server with “blindbench import”.")


def too_large(request: HttpRequest, *, limit: int) -> HttpResponse:
    return error(request, 413, "too_large", _("That is too much to send at once"), size_advice(limit))


def too_frequent(request: HttpRequest, *, seconds: int) -> HttpResponse:
    response = error(request, 429, "throttled", _("Too many requests"), _("Wait a minute, then try again."))
    response["Retry-After"] = seconds
    return response


def locked_out(request: HttpRequest, original: object = None, credentials: object = None) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    advice = _("Wait %(minutes)s minutes, or ask the researcher for a link to set a new password.")
    response = error(
        request, 429, "locked_out", _("Too many wrong passwords"), advice % {"minutes": seconds // 60}
    )
    response["Retry-After"] = seconds
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    language = getattr(request, "LANGUAGE_CODE", None)
    with translation.override(language or translation.get_language_from_request(request)):
        kept = _("Everything that was saved before is safe.")
        if outage := describe_outage(sys.exception()):
            response = error(request, 503, "unavailable", _("The server cannot do this now"), outage, kept)
            response["Retry-After"] = 5
            return response
        advice = _("Try again. If it happens again, tell the administrator: the server’s log has the cause.")
        return error(request, 500, "server_error", _("Something went wrong on the server"), advice, kept)
