from django.urls import path

from apps.backfills.views.form import page

urlpatterns = [
    path("backfills/new/", page.new_backfill, name="new_backfill"),
]
