from django.urls import path

from workbench.views import dashboard, home

urlpatterns = [
    path("", home.home, name="home"),
    path("studies/<str:slug>/", dashboard.dashboard, name="dashboard"),
]
