from django.http import HttpResponse
from django.urls import path


def _empty(request: object, **arguments: object) -> HttpResponse:
    return HttpResponse()


urlpatterns = [
    path("runs/", _empty, name="runs"),
    path("runs/<int:pk>/", _empty, name="run"),
    path("runs/<int:pk>/output/", _empty, name="run_output"),
    path("instances/<int:pk>/", _empty, name="instance"),
    path("instances/<int:pk>/panel/", _empty, name="instance_panel"),
]
