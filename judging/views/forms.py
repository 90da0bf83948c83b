"""What the pages with a form share."""

from collections.abc import Callable
from typing import Any

from django.forms import Form
from django.http import HttpRequest, HttpResponse

from annotation.errors import InputError


def posted(request: HttpRequest) -> Any:
    """A form's data: None, unless it was sent."""
    return request.POST if request.method == "POST" else None


def submit(form: Form, action: Callable[..., HttpResponse]) -> HttpResponse | None:
    """Call `action` with a valid form's values. What it refuses goes on the form, and the result is None."""
    if form.is_valid():
        try:
            return action(**form.cleaned_data)
        except InputError as error:
            for problem in error.problems:
                form.add_error(None, problem)
    return None
