from django.db.models import QuerySet

from apps.environments.models import Environment
from apps.studio.models import Task


def tasks_using(environment: Environment) -> QuerySet[Task]:
    """As their drafts stand."""
    return (
        Task.objects.filter(
            options__environment=environment.name, deleted_at=None, workflow__deleted_at=None
        )
        .select_related("project", "workflow")
        .only("name", "project__name", "workflow__name")
        .order_by("project__name", "workflow__name", "name")
    )
