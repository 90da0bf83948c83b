from django.urls import URLPattern, URLResolver, path

from annotation.desk import api

ENDPOINTS: list[tuple[str, type[api.QueueEndpoint], str]] = [
    ("next/", api.Next, "next"),
    ("progress/", api.OwnProgress, "progress"),
    ("<str:token>/", api.Item, "item"),
    ("<str:token>/draft/", api.Draft, "draft"),
    ("<str:token>/pass/", api.Pass, "pass"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    *(
        path(f"queues/<str:code>/{queue}/{route}", view.as_view(role=role), name=f"api-{queue}-{name}")
        for role, queue in (("rater", "ratings"), ("arbiter", "rulings"))
        for route, view, name in ENDPOINTS
    ),
    path("queues/", api.Queues.as_view(), name="api-queues"),
]
