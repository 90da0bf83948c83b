from django.urls import path

from agreement.leaderboard import fields_page, page, splits_page

urlpatterns = [
    path("studies/<str:slug>/leaderboard/", page.leaderboard, name="leaderboard"),
    path("studies/<str:slug>/field-match/", fields_page.field_match, name="field-match"),
    path("studies/<str:slug>/splits/", splits_page.splits, name="splits"),
]
