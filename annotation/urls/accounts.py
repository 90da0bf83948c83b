from django.contrib.auth.views import LogoutView
from django.urls import path

from annotation.accounts import joining, sessions

urlpatterns = [
    path("login/", sessions.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", sessions.language, name="language"),
    path("account/", sessions.account, name="account"),
    path("join/<slug:token>/", joining.join, name="join"),
]
