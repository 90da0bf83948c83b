from django.contrib.auth.views import LogoutView
from django.urls import path

from annotation import deletion_pages, health
from annotation.accounts import administration, joining, sessions

urlpatterns = [
    path("login/", sessions.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", sessions.language, name="language"),
    path("account/", sessions.account, name="account"),
    path("join/<slug:token>/", joining.join, name="join"),
    path("accounts/", administration.accounts, name="accounts"),
    path("studies/<str:slug>/delete/", deletion_pages.confirm, name="delete-study"),
    path("deletions/<slug:token>/", deletion_pages.progress, name="deletion"),
    path("health", health.health, name="health"),
]
