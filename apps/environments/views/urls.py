from django.urls import path

from apps.environments.views import pages

urlpatterns = [
    path("environments/", pages.environments, name="environments"),
    path("environments/new/", pages.new_environment, name="new_environment"),
    path("environments/<int:pk>/", pages.environment, name="environment"),
    path("environments/<int:pk>/edit/", pages.edit_environment, name="edit_environment"),
    path("environments/<int:pk>/rebuild/", pages.rebuild, name="rebuild_environment"),
    path("environments/<int:pk>/delete/", pages.delete, name="delete_environment"),
]
