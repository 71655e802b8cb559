from django.urls import path

from apps.upkeep.views import metrics, retention, workers

urlpatterns = [
    path("metrics", metrics.metrics, name="metrics"),
    path("site/workers/", workers.workers, name="workers"),
    path("site/retention/", retention.retention, name="retention"),
]
