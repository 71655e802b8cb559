from django.urls import path

from apps.runs.views.history import compare, instance, listing, logs, output, run

urlpatterns = [
    path("runs/", listing.runs, name="runs"),
    path("runs/<int:pk>/", run.run_page, name="run"),
    path("runs/<int:pk>/output/", output.run_output, name="run_output"),
    path("runs/<int:pk>/stop/", output.stop_run, name="stop_run"),
    path("instances/<int:pk>/", instance.instance_page, name="instance"),
    path("instances/<int:pk>/panel/", instance.instance_page, {"panel": True}, "instance_panel"),
    path("instances/<int:pk>/compare/", compare.compare, name="compare"),
    path("attempts/<int:pk>/log/", logs.log, name="attempt_log"),
    path("attempts/<int:pk>/log/download/", logs.download_log, name="download_log"),
    path("attempts/<int:pk>/results/<int:result_id>/", logs.result, name="attempt_result"),
]
