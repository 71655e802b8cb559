from importlib import import_module

from django.apps import AppConfig


class LineageConfig(AppConfig):
    name = "apps.lineage"

    def ready(self) -> None:
        import_module("apps.lineage.receivers")
