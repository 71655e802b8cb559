from importlib import import_module

from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "apps.studio"

    def ready(self) -> None:
        import_module("apps.studio.live")
