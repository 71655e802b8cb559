from django.urls import path

from apps.runs.views.operations import grid, overview, repair_dialog, trend, workflows

urlpatterns = [
    path("overview/", overview.overview, name="overview"),
    path("workflows/", workflows.workflows, name="workflows"),
    path("workflows/<int:pk>/", grid.workflow_grid, name="workflow_grid"),
    path("workflows/<int:pk>/switch/", workflows.switch_schedule, name="switch_schedule"),
    path("tasks/<int:pk>/history/", trend.task_history, name="task_history"),
    path("tasks/<int:pk>/pause/", workflows.pause_task, name="pause_task"),
    path("tasks/<int:pk>/slots/mark/", repair_dialog.mark_slots, name="mark_slots"),
    path("repair/", repair_dialog.repair, name="repair"),
]
