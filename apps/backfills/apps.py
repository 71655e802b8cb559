from importlib import import_module

from django.apps import AppConfig


class BackfillsConfig(AppConfig):
    name = "apps.backfills"

    def ready(self) -> None:
        import_module("apps.backfills.receivers")
