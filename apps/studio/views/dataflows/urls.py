from django.urls import path

from apps.studio.views.dataflows import editor, variables

FLOW = "ide/task/<int:pk>/dataflow/"

urlpatterns = [
    path(FLOW, editor.editor, name="dataflow_editor"),
    path(FLOW + "outline/", editor.outline, name="dataflow_outline"),
    path(FLOW + "check/", editor.check, name="dataflow_check"),
    path(FLOW + "columns/", editor.columns, name="dataflow_columns"),
    path(FLOW + "sample/", editor.sample, name="dataflow_sample"),
    path("ide/task/<int:pk>/variable/", variables.add, name="add_variable"),
    path("ide/task/<int:pk>/output-name/", variables.follow_output, name="follow_output"),
]
