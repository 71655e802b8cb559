from importlib import import_module

from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "apps.alerts"

    def ready(self) -> None:
        import_module("apps.alerts.receivers")
