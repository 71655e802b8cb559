from django.urls import path

from apps.backfills.views.form import page, picking

urlpatterns = [
    path("backfills/pick/", picking.pick_for_backfill, name="pick_for_backfill"),
    path("backfills/new/", page.new_backfill, name="new_backfill"),
    path("backfills/new/preview/", page.preview_backfill, name="preview_backfill"),
    path("backfills/new/tasks.csv", page.export_selection, name="export_selection"),
]
