from django.urls import path

from apps.studio.views.finding import palette, shortcuts

urlpatterns = [
    path("find/", palette.find, name="find"),
    path("shortcuts/", shortcuts.shortcuts, name="shortcuts"),
]
