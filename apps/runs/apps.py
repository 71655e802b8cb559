from importlib import import_module

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "apps.runs"

    def ready(self) -> None:
        import_module("apps.postgresql")
        import_module("apps.runs.reviews")
