from django.urls import include, path

urlpatterns = [
    path("", include("apps.backfills.views.form.urls")),
    path("", include("apps.backfills.views.progress.urls")),
]
