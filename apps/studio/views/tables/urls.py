from django.urls import path

from apps.studio.views.tables import editor, physical, shared

TABLE = "ide/task/<int:pk>/table/"

urlpatterns = [
    path(TABLE, editor.table_editor, name="table_editor"),
    path(TABLE + "surroundings/", editor.surroundings, name="table_surroundings"),
    path(TABLE + "check/", editor.check, name="table_check"),
    path(TABLE + "sample/", editor.sample, name="table_sample"),
    path(TABLE + "physical/", physical.physical_table, name="table_physical"),
    path("metrics/", shared.shared_metrics, name="shared_metrics"),
    path("metrics/<slug:shelf>/edit/", shared.edit_shared, name="edit_shared"),
    path("metrics/<slug:shelf>/delete/", shared.remove_shared, name="remove_shared"),
]
