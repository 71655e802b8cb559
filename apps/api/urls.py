from django.urls import path

from apps.api import views
from apps.api.http import api

urlpatterns = [
    path("healthz", views.health, name="health"),
    path("api/v1/", api.urls),
]
