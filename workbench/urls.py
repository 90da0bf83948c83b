from django.urls import include, path

from workbench.views import (
    audit_log,
    dashboard,
    exports,
    home,
    imports,
    items,
    new_study,
    people,
    rubric,
    settings,
    tokens,
)

study = [
    path("", dashboard.dashboard, name="dashboard"),
    path("items/", items.items, name="items"),
    path("items/<int:pk>/", items.item, name="item"),
    path("import/", imports.imports, name="imports"),
    path("import/<slug:token>/", imports.step, name="import"),
    path("export/", exports.exports, name="exports"),
    path("people/", people.people, name="people"),
    path("people/<int:pk>/", people.person, name="person"),
    path("invitations/<int:pk>/revoke/", people.revoke, name="revoke-invitation"),
    path("settings/", settings.settings, name="study-settings"),
    path("settings/state/", settings.state, name="study-state"),
    path("settings/copy/", settings.copy, name="copy-study"),
    path("rubric/", rubric.rubric, name="rubric"),
    path("rubric/<int:number>/", rubric.version, name="rubric-version"),
    path("log/", audit_log.audit_log, name="audit-log"),
]
urlpatterns = [
    path("", home.home, name="home"),
    path("new-study/", new_study.new_study, name="new-study"),
    path("account/tokens/", tokens.tokens, name="api-tokens"),
    path("account/tokens/<int:pk>/revoke/", tokens.revoke, name="revoke-api-token"),
    path("studies/<str:slug>/", include(study)),
]
