from functools import partial
from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_delete
from django.utils.translation import get_language, to_locale

from apps import texts
from apps.executors import folders


class ExecutorsConfig(AppConfig):
    name = "apps.executors"

    def ready(self) -> None:
        post_delete.connect(remove_folders, sender="projects.Project")
        texts.default_locale = lambda: to_locale(get_language() or "en")


def remove_folders(instance: Any, **_: Any) -> None:
    transaction.on_commit(partial(folders.remove_project, instance.pk))
