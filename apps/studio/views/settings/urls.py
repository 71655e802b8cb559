from django.urls import include, path

from apps.studio.views.settings import edges, schedule, submit, task, trigger, window

of_task = [
    path("", task.task_settings, name="task_settings"),
    path("upstreams/", edges.find_upstreams, name="find_upstreams"),
    path("upstreams/<int:upstream>/add/", edges.add_upstream, name="add_upstream"),
    path("upstreams/<int:upstream>/remove/", edges.remove_upstream, name="remove_upstream"),
    path("upstreams/<int:upstream>/window/", window.edge_window, name="upstream_window"),
]
of_workflow = [
    path("schedule/", schedule.workflow_schedule, name="workflow_schedule"),
    path("submit/", submit.submit_workflow, name="submit_workflow"),
    path("submit/review/", submit.review_submit, name="review_submit"),
    path("submit/syntax/", submit.check_submit_syntax, name="check_submit_syntax"),
    path("submit/changes/<str:key>/", submit.change_difference, name="change_difference"),
    path("submit/edge/<int:reader>/<int:producer>/", submit.mend_submit, name="mend_submit"),
    path("trigger/", trigger.trigger_workflow, name="trigger_workflow"),
    path("trigger/time/", trigger.read_trigger_time, name="read_trigger_time"),
]
urlpatterns = [
    path("studio/tasks/<int:pk>/settings/", include(of_task)),
    path("studio/workflows/<int:pk>/", include(of_workflow)),
]
