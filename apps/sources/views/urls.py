from django.urls import path

from apps.sources.views import sources

urlpatterns = [
    path("settings/sources/", sources.sources, name="sources"),
    path("settings/sources/<int:pk>/cap/", sources.source_cap, name="source_cap"),
]
