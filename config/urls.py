from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("apps.api.urls")),
    path("", include("apps.projects.urls")),
    path("", include("apps.projects.views.languages")),
    path("", include("apps.upkeep.views.urls")),
    path("", include("apps.environments.views.urls")),
    path("p/<str:project>/", include("apps.studio.urls")),
    path("p/<str:project>/", include("apps.runs.urls")),
    path("p/<str:project>/", include("apps.backfills.urls")),
    path("p/<str:project>/", include("apps.sources.views.urls")),
    path("p/<str:project>/", include("apps.sources.views.uploads.urls")),
    path("p/<str:project>/", include("apps.lineage.views.urls")),
    path("p/<str:project>/settings/alerts/", include("apps.alerts.urls")),
]
