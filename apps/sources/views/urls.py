from django.urls import path

from apps.sources.views import editing, sharing, sources

urlpatterns = [
    path("settings/sources/", sources.sources, name="sources"),
    path("settings/sources/add/", editing.source_add, name="source_add"),
    path("settings/sources/<int:pk>/", editing.source_edit, name="source_edit"),
    path("settings/sources/<int:pk>/cap/", sources.source_cap, name="source_cap"),
    path("settings/sources/<int:pk>/test/", editing.source_test, name="source_test"),
    path(
        "settings/sources/<int:pk>/development/",
        editing.source_development,
        name="source_development",
    ),
    path("settings/sources/<int:pk>/delete/", editing.source_delete, name="source_delete"),
    path("settings/sources/<int:pk>/share/", sharing.source_share, name="source_share"),
    path("settings/sources/shares/<int:pk>/end/", sharing.source_unshare, name="source_unshare"),
]
