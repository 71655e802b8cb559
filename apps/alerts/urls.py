from django.urls import path

from apps.alerts.views import editing, overview

urlpatterns = [
    path("", overview.alerts, name="alerts"),
    path("recent/", overview.recent_alerts, name="recent_alerts"),
    path("<int:pk>/", overview.alert, name="alert"),
    path("channels/new/", editing.edit_channel, name="add_channel"),
    path("channels/<int:pk>/", editing.edit_channel, name="edit_channel"),
    path("channels/<int:pk>/remove/", editing.remove_channel, name="remove_channel"),
    path("channels/<int:pk>/test/", editing.try_channel, name="try_channel"),
    path("rules/new/", editing.edit_rule, name="add_alert_rule"),
    path("rules/<int:pk>/", editing.edit_rule, name="edit_alert_rule"),
    path("rules/<int:pk>/remove/", editing.remove_rule, name="remove_alert_rule"),
]
