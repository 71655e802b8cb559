from django.urls import path

from apps.studio.views.parameters import pages

urlpatterns = [
    path("parameters/", pages.table, name="global_parameters"),
    path("parameters/values/", pages.table, name="read_values"),
    path("parameters/tasks/<int:pk>/", pages.table, name="task_parameters"),
    path("parameters/workflows/<int:pk>/", pages.table, name="workflow_parameters"),
]
