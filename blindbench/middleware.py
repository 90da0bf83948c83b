"""What every request passes through: headers, the person's language, and limits."""

import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.utils import translation

from annotation.errors import Conflict, InputError
from blindbench import error_pages

Handler = Callable[[HttpRequest], HttpResponse]


class SameRequestRedirect(HttpResponsePermanentRedirect):
    status_code = 308


class Common(CommonMiddleware):
    """After a 301 to the address with its slash, a script's POST would become a GET, and seem to succeed."""

    response_redirect_class = SameRequestRedirect


def privacy_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        # Pages hold confidential texts, which must not stay in a shared computer's cache.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def personal_language(get_response: Handler) -> Handler:
    """The account's language; else the one chosen in this browser; else the browser's own."""

    def middleware(request: HttpRequest) -> HttpResponse:
        language = getattr(request.user, "language", "") or translation.get_language_from_request(request)
        translation.activate(language)
        request.LANGUAGE_CODE = language
        return get_response(request)

    return middleware


def demo_mark(request: HttpRequest) -> dict[str, bool]:
    return {"demo": settings.DEMO}


def client_address(request: HttpRequest) -> str:
    """The last forwarded address is the one that our own proxy saw. A client can make up the others."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.BEHIND_PROXY else ""
    return forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")


class Limits:
    """Refuses a request that is too large or too frequent before its body is read.

    The counts are in memory and start again each minute, so they cost no query.
    """

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response
        self.counts: Counter[object] = Counter()
        self.minute_ends = 0.0

    def __call__(self, request: HttpRequest) -> HttpResponse:
        now = time.monotonic()
        if now >= self.minute_ends:
            self.counts, self.minute_ends = Counter(), now + 60
        stranger = ("address", client_address(request))
        token = request.META.get("HTTP_AUTHORIZATION") if request.path.startswith("/api/") else None
        account = request.user.pk or token
        if self.counts[account] >= settings.REQUESTS_PER_ACCOUNT or (
            not request.user.is_authenticated and self.counts[stranger] >= settings.REQUESTS_PER_STRANGER
        ):
            return error_pages.too_frequent(request, seconds=int(self.minute_ends - now) + 1)
        response = self.refusal(request, known=bool(account)) or self.get_response(request)
        # Only now is it known whether an API token was good.
        self.counts[account if account and request.user.is_authenticated else stranger] += 1
        return response

    def refusal(self, request: HttpRequest, *, known: bool) -> HttpResponse | None:
        upload = known and request.content_type == "multipart/form-data"
        limit = settings.MAX_UPLOAD_BYTES if upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and float(length) > limit:
            return error_pages.too_large(request, limit=limit)
        # PostgreSQL cannot even look for a text with NUL in it.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return error_pages.bad_request(request)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, InputError):
            return error_pages.refused(request, error, status=409 if isinstance(error, Conflict) else 400)
        return None
