from django.urls import include, path

from apps.studio.views.canvas import editor, edits, run

of_workflow = [
    path("run/", run.run_workflow_draft, name="run_workflow_draft"),
    path("canvas/", editor.canvas_graph, name="canvas_graph"),
    path("canvas/add-task/", edits.add_task, name="canvas_add_task"),
    path("canvas/delete-task/", edits.delete_task, name="canvas_delete_task"),
    path("canvas/restore-task/", edits.restore_task, name="canvas_restore_task"),
    path("canvas/add-edge/", edits.add_edge, name="canvas_add_edge"),
    path("canvas/remove-edge/", edits.remove_edge, name="canvas_remove_edge"),
]

urlpatterns = [path("studio/workflows/<int:pk>/", include(of_workflow))]
