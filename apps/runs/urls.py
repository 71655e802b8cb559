from django.urls import include, path

urlpatterns = [
    path("", include("apps.runs.views.history.urls")),
    path("", include("apps.runs.views.charts.urls")),
    path("", include("apps.runs.views.operations.urls")),
    path("", include("apps.runs.views.results.urls")),
]
