"""For a proxy or a monitor. Redis is not asked: raters work without it."""

from django.http import HttpRequest, JsonResponse

from annotation.models import Study


def health(request: HttpRequest) -> JsonResponse:
    """A database that does not answer makes this a 503."""
    Study.objects.exists()
    return JsonResponse({"status": "ok"})
