"""A dataset's first rows, outside any task."""

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.executors import asking
from apps.executors.job import ResultSet
from apps.params.context import Context
from apps.params.parameter import Source
from apps.params.render import Rendering
from apps.params.template import compile_script
from apps.projects.models import Project
from apps.projects.parameters import global_scope
from apps.studio.flow_checks import SAMPLE_ROWS, SAMPLE_SECONDS
from apps.studio.library import source_of
from apps.tables.library import Dataset


def preview(project: Project, dataset: Dataset) -> ResultSet:
    """Placeholders take the global parameters, and the present as plan time."""
    from apps.tables.datasets.queries import rows_of

    source = source_of(project.pk, dataset)
    template = compile_script(rows_of(dataset, source.dialect), "sql", source.dialect)
    scopes = {Source.GLOBAL: global_scope(project.pk)}
    context = Context(timezone.now(), project.timezone)
    rendering = Rendering(template, (), scopes, context, None, before_run=True)
    script = rendering.finish().script
    if not script or any(value.unknown for value in rendering.values.values()):
        raise Refused(_("It needs a value that only a task has. See its rows in a dataset task."))
    return asking.query(
        source,
        script,
        development=True,
        timezone=project.timezone,
        max_rows=SAMPLE_ROWS,
        timeout=SAMPLE_SECONDS,
    )
