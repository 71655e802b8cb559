from django.urls import path

from apps.runs.views.results import export

urlpatterns = [
    path("attempts/<int:pk>/results/<int:result_id>/export/", export.export, name="export_result"),
]
