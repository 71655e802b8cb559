from django.urls import path

from apps.projects.views.home import project_home
from apps.runs.views.operations import repair_dialog

urlpatterns = [
    path("overview/", project_home, name="overview"),
    path("workflows/", project_home, name="workflows"),
    path("workflows/<int:pk>/", project_home, name="workflow_grid"),
    path("workflows/<int:pk>/switch/", project_home, name="switch_schedule"),
    path("tasks/<int:pk>/history/", project_home, name="task_history"),
    path("repair/", repair_dialog.repair, name="repair"),
    path("tasks/<int:pk>/slots/mark/", repair_dialog.mark_slots, name="mark_slots"),
]
