from django.urls import path

from apps.studio.views.parameters import dialogs, impact, pages, values

urlpatterns = [
    path("parameters/", pages.global_parameters, name="global_parameters"),
    path("parameters/usage/", impact.global_usage, name="global_usage"),
    path("parameters/delete/", dialogs.delete_global, name="delete_global"),
    path("parameters/audience/", dialogs.secret_audience, name="secret_audience"),
    path("parameters/values/", values.read_values, name="read_values"),
    path("parameters/tasks/<int:pk>/", pages.task_parameters, name="task_parameters"),
    path("parameters/workflows/<int:pk>/", pages.workflow_parameters, name="workflow_parameters"),
    path("parameters/workflows/<int:pk>/usage/", impact.workflow_usage, name="workflow_usage"),
]
