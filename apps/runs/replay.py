"""Gets all the rows of a result that was kept only in part, by running its statement again."""

from collections.abc import Generator
from contextlib import closing

from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.executors.asking import run_errand
from apps.executors.job import ResultSet
from apps.params.parameter import Source
from apps.params.resolver import Resolved
from apps.runs.inputs import Inputs, render_instance
from apps.runs.models import Attempt, State
from apps.sources.models import DataSource
from apps.studio.plans import load_plan
from apps.studio.specs import Kind

CHECK_SECONDS = 10
EXPORT_SECONDS = 3600


class Replay:
    """Making one refuses if the result's source, connection or values are gone."""

    def __init__(self, attempt: Attempt, result: ResultSet) -> None:
        instance = attempt.instance
        node = load_plan(attempt.version_id).nodes[instance.task_id]
        if node.kind is not Kind.SQL:
            raise Refused(
                _("Only SQL is run again. Write the rows to a table, and export a query of it.")
            )
        if not result.statement:
            raise Refused(
                _("This run did not record which statement gave the result. Run it again.")
            )
        sources = DataSource.objects.usable_in(instance.project_id)
        source = sources.filter(pk=node.settings.source_id or 0).first()
        if source is None or (result.development and not source.has_development):
            raise Refused(_("The connection that this run used is gone. Run the query again."))
        self.source = source
        self.development = result.development
        self._timezone = instance.run.timezone
        script, secrets = _script_with_secrets(attempt)
        self._arguments = {
            "script": script,
            "secrets": secrets,
            "statement": result.statement,
            "committed": attempt.state == State.SUCCEEDED,
            "columns": result.columns,
            "types": result.types,
        }

    def check(self) -> None:
        """Refuse if the statement cannot be repeated. Nothing runs."""
        list(self.file("", CHECK_SECONDS))

    def file(self, suffix: str, timeout: float = EXPORT_SECONDS) -> Generator[bytes, None, None]:
        items = run_errand(
            self.source,
            "export",
            self._arguments | {"suffix": suffix},
            development=self.development,
            timezone=self._timezone,
            timeout=timeout,
        )
        with closing(items):
            yield from (item for item in items if isinstance(item, bytes))


def _script_with_secrets(attempt: Attempt) -> tuple[str, list[str]]:
    """The record masks secrets, so a script that has any is rendered again and must match it."""
    records = [Resolved.model_validate(stored) for stored in attempt.params]
    if not any(record.secret for record in records):
        return attempt.script, []
    run, task_id = attempt.instance.run, attempt.instance.task_id
    inputs = Inputs()
    for record in records:
        if record.source is Source.VARIABLE:
            output = {"name": record.name, "value": record.value, "type": record.type}
            inputs.take(record.name, [output], record.set_by)
    rendered = render_instance(run, task_id, inputs) if task_id in run.plan.nodes else None
    if not (rendered and rendered.script and rendered.shown == attempt.script):
        raise Refused(
            _("This script uses a secret, and its values have changed since. Run it again.")
        )
    return rendered.script, rendered.secrets
