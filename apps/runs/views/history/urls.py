from django.http import HttpResponse
from django.urls import path

from apps.runs.views.history import logs, output


def _empty(request: object, **arguments: object) -> HttpResponse:
    return HttpResponse()


urlpatterns = [
    path("runs/", _empty, name="runs"),
    path("runs/<int:pk>/", _empty, name="run"),
    path("runs/<int:pk>/output/", output.run_output, name="run_output"),
    path("runs/<int:pk>/stop/", output.stop_run, name="stop_run"),
    path("instances/<int:pk>/", _empty, name="instance"),
    path("instances/<int:pk>/panel/", _empty, name="instance_panel"),
    path("attempts/<int:pk>/log/", logs.log, name="attempt_log"),
    path("attempts/<int:pk>/log/download/", logs.download_log, name="download_log"),
    path("attempts/<int:pk>/results/<int:result_id>/", logs.result, name="attempt_result"),
]
