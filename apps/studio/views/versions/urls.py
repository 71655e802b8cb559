from django.urls import include, path

from apps.studio.views.versions import page, restore

of_workflow = [
    path("", page.workflow_versions, name="workflow_versions"),
    path("changes/<str:key>/", page.version_difference, name="version_difference"),
    path("restore/", restore.restore, name="restore_version"),
]
urlpatterns = [path("studio/workflows/<int:pk>/versions/", include(of_workflow))]
