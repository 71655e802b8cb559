from django.urls import path

from apps.studio.views.ide import page

urlpatterns = [path("studio/", page.studio, name="studio")]
