from django.urls import path

from apps.studio.views.canvas import editor, run

urlpatterns = [
    path("studio/workflows/<int:pk>/editor/", editor.workflow_editor, name="workflow_editor"),
    path("studio/workflows/<int:pk>/run/", run.run_workflow_draft, name="run_workflow_draft"),
]
