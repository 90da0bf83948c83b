from django.urls import URLPattern, URLResolver, path

from annotation.desk import pages, preview
from annotation.policy import View, role_required

ROUTES: list[tuple[str, View, str]] = [
    ("", pages.desk, ""),
    ("next/", pages.next_item, "-next"),
    ("previous/", pages.previous_item, "-previous"),
    ("progress/", pages.progress, "-progress"),
    ("guidelines/", pages.guidelines, "-guidelines"),
    ("history/", pages.past_items, "-history"),
    ("<str:token>/", pages.item, "-item"),
    ("<str:token>/draft/", pages.draft, "-draft"),
    ("<str:token>/pass/", pages.pass_on, "-pass"),
    ("<str:token>/context/", pages.context, "-context"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    *(
        path(f"{page}/<str:code>/{route}", role_required(role)(view), {"role": role}, name=page + suffix)
        for role, page in pages.PAGE_NAMES.items()
        for route, view, suffix in ROUTES
    ),
    path("studies/<str:slug>/preview/", preview.as_rater, name="preview"),
    path("studies/<str:slug>/blinding/", preview.blinding, name="blinding"),
]
