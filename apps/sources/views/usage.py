"""Which tasks and datasets use a data source."""

from django.utils.translation import gettext as _

from apps.sources.models import DataSource
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plans
from apps.tables.models import datasets_on


def tasks_using(source: DataSource, project_id: int) -> list[str]:
    """Drafts and what is in production, where a deleted task stays until the next Submit."""
    tasks = Task.objects.filter(project=project_id)
    drafts = tasks.filter(deleted_at=None, workflow__deleted_at=None, options__source_id=source.pk)
    submitted = Workflow.objects.filter(project=project_id, deleted_at=None, version__isnull=False)
    ids = set(drafts.values_list("pk", flat=True)) | {
        task_id
        for plan in load_plans(submitted.values_list("version", flat=True)).values()
        for task_id, node in plan.nodes.items()
        if node.settings.source_id == source.pk
    }
    datasets = datasets_on(source.name, [project_id])
    return [_("the dataset {name}").format(name=each.name) for each in datasets] + sorted(
        name if solo else f"{workflow}/{name}"
        for name, workflow, solo in tasks.filter(pk__in=ids).values_list(
            "name", "workflow__name", "workflow__solo"
        )
    )
