from django.urls import include, path

urlpatterns = [
    # The rater's loop comes first: routes are tried in order.
    path("", include("annotation.urls.desk")),
    path("api/", include("annotation.urls.api")),
    path("", include("annotation.urls.accounts")),
    path("", include("judging.urls")),
    path("", include("agreement.urls")),
    path("", include("agreement.leaderboard.urls")),
    path("", include("workbench.urls")),
    path("", include("workbench.demo.urls")),
    path("api/", include("workbench.api.urls")),
]

handler400 = "blindbench.error_pages.bad_request"
handler403 = "blindbench.error_pages.forbidden"
handler404 = "blindbench.error_pages.not_found"
handler500 = "blindbench.error_pages.server_error"
