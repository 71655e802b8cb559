from django.urls import include, path

urlpatterns = [
    path("", include("apps.studio.views.ide.urls")),
    path("", include("apps.studio.views.parameters.urls")),
    path("", include("apps.studio.views.canvas.urls")),
    path("", include("apps.studio.views.settings.urls")),
    path("", include("apps.studio.views.writing.urls")),
    path("", include("apps.studio.views.catalog.urls")),
    path("", include("apps.studio.views.finding.urls")),
    path("", include("apps.studio.views.versions.urls")),
    path("", include("apps.studio.views.approvals.urls")),
    path("", include("apps.studio.views.tables.urls")),
    path("", include("apps.studio.views.datasets.urls")),
    path("", include("apps.studio.views.dataflows.urls")),
]
