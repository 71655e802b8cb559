from django.urls import path

from apps.studio.views.datasets import editor, pages

TASK = "ide/task/<int:pk>/dataset/"

urlpatterns = [
    path("datasets/", pages.datasets, name="datasets"),
    path("datasets/edit/", pages.edit, name="edit_dataset"),
    path("datasets/delete/", pages.delete, name="delete_dataset"),
    path("datasets/rows/", pages.rows, name="dataset_rows"),
    path(TASK, editor.editor, name="dataset_editor"),
    path(TASK + "outline/", editor.outline, name="dataset_outline"),
    path(TASK + "sample/", editor.sample, name="dataset_sample"),
]
