from django.urls import include, path

from judging.api import connections as connections_api
from judging.api import judges as judges_api
from judging.api import runs as runs_api
from judging.views import connections, generation, judges, runs

study_pages = [
    path("judges/", judges.judges, name="judges"),
    path("judges/new/", judges.new_judge, name="new-judge"),
    path("judges/panel/", judges.new_panel, name="new-panel"),
    path("judges/<int:judge_id>/", judges.judge, name="judge"),
    path("judges/<int:judge_id>/edit/", judges.edit_judge, name="edit-judge"),
    path("judges/<int:judge_id>/delete/", judges.remove_judge, name="delete-judge"),
    path("judges/<int:judge_id>/update/", judges.update_panel, name="update-panel"),
    path("judges/<int:judge_id>/send/", judges.send_to_people, name="send-to-people"),
    path("runs/<int:run_id>/", runs.run, name="run"),
    path("runs/<int:run_id>/calls/<int:call_id>/", runs.call, name="call"),
    path("generate/", generation.generate, name="generate"),
    path("generate/start/", generation.start_generations, name="start-generations"),
]
study_api = [
    path("judges/", judges_api.Judges.as_view(), name="api-judges"),
    path("judges/<int:judge_id>/", judges_api.OneJudge.as_view(), name="api-judge"),
    path("judges/<int:judge_id>/send/", judges_api.SendToPeople.as_view(), name="api-send-to-people"),
    path("panels/", judges_api.Panels.as_view(), name="api-panels"),
    path("generations/", runs_api.Generations.as_view(), name="api-generations"),
    path("runs/", runs_api.Runs.as_view(), name="api-runs"),
    path("runs/<int:run_id>/", runs_api.OneRun.as_view(), name="api-run"),
    path("runs/<int:run_id>/calls/", runs_api.Calls.as_view(), name="api-calls"),
    path("runs/<int:run_id>/calls/<int:call_id>/", runs_api.OneCall.as_view(), name="api-call"),
]
urlpatterns = [
    path("connections/", connections.connections, name="connections"),
    path("connections/new/", connections.new_connection, name="new-connection"),
    path("connections/<int:connection_id>/", connections.connection, name="connection"),
    path("connections/<int:connection_id>/delete/", connections.remove_connection, name="delete-connection"),
    path("studies/<str:slug>/", include(study_pages)),
    path("api/connections/", connections_api.Connections.as_view(), name="api-connections"),
    path(
        "api/connections/<int:connection_id>/", connections_api.OneConnection.as_view(), name="api-connection"
    ),
    path("api/studies/<str:slug>/", include(study_api)),
]
