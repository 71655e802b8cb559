"""What the source says of a dataflow's or a dataset task's draft. Use it outside transactions."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, prefixed, refuse_errors
from apps.executors import asking
from apps.executors.job import ResultSet
from apps.studio.models import Task, Workflow
from apps.studio.probing import Probing
from apps.studio.specs import Kind
from apps.tables.flows.dataflow import Dataflow
from apps.tables.flows.steps import AnyStep, Input

if TYPE_CHECKING:
    from apps.tables.flows.graph import Graph

SAMPLE_ROWS = 100
SAMPLE_SECONDS = 15


class Sampling(Probing):
    """Through the connection that Run uses."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, task.settings, development=True)

    def rows(self, query: str) -> ResultSet:
        source = self.compiler.sources.get(self.settings.source_id)
        if source is None:
            raise Refused(_("Choose a data source first."))
        if (text := self.rendered(query)) is None:
            raise Refused(
                _("These rows depend on a variable or a secret. Run the task to see them.")
            )
        if not text:
            raise Refused(_("A parameter has no usable value yet. Give it one under Parameters."))
        return asking.query(
            source,
            text,
            development=True,
            timezone=self.compiler.outline.settings.timezone,
            max_rows=SAMPLE_ROWS,
            timeout=SAMPLE_SECONDS,
        )


class FlowDraft(Sampling):
    @cached_property
    def graph(self) -> "Graph":
        from apps.tables.flows.graph import Graph

        return Graph(self.settings.dataflow or Dataflow(), self.setting)

    def step(self, name: str) -> AnyStep:
        if step := self.graph.flow.step(name):
            return step
        raise Refused(_("There is no step {name}. Choose another.").format(name=name[:200]))

    def sql(self, name: str, limit: int | None = None) -> str:
        from apps.tables.expressions import sql_of

        if name not in self.graph.rows:
            refuse_errors(self.graph.faults[self.step(name).name][:1])
            raise Refused(_("An earlier step has a problem. Correct that one first."))
        query = self.graph.query(name)
        return sql_of(
            query if limit is None else query.limit(limit), self.graph.dialect, pretty=True
        )

    def sample(self, name: str) -> ResultSet:
        return self.rows(self.sql(name, SAMPLE_ROWS))

    def offered_columns(self, name: str) -> ResultSet:
        """All that an input could read, without rows."""
        from sqlglot import exp

        from apps.tables.expressions import sql_of
        from apps.tables.flows.selects import source_of

        step = self.step(name)
        if not isinstance(step, Input):
            raise Refused(_("Only an input reads a table."))
        query = exp.select("*").from_(source_of(step, self.setting)).limit(0)
        return self.rows(sql_of(query, self.graph.dialect))

    def complaints(self) -> dict[str, Problem]:
        """By step, for each that the database refuses although it takes the steps before."""
        if self.settings.source_id not in self.compiler.sources:
            return {}
        rows, steps = self.graph.rows, self.graph.flow.steps
        read = {name for step in steps if step.name in rows for name in step.inputs}
        ends = self._errors([name for name in rows if name not in read])
        suspects = {name for end in ends for name in self.graph.upstream(end)}
        errors = ends | self._errors(sorted(suspects))
        return {
            name: self._complaint(self.step(name), error)
            for name, error in errors.items()
            if self.graph.upstream(name).isdisjoint(errors)
        }

    def _complaint(self, step: AnyStep, error: str) -> Problem:
        if isinstance(step, Input):
            try:
                self.offered_columns(step.name)
            except Refused:
                # Another task may make the table before this one runs.
                return Problem(error, warning=True)
        return Problem(error)

    def _errors(self, names: list[str]) -> dict[str, str]:
        texts = {name: text for name in names if (text := self.rendered(self.sql(name, 0)))}
        answers = zip(texts, self.answers([*texts.values()]) if texts else [], strict=True)
        return {name: answer["error"] for name, answer in answers if "error" in answer}


def refused_steps(workflow: Workflow, ticked: Collection[str]) -> list[Problem]:
    """For Submit, by its changes' keys. A source that cannot be asked holds nothing up."""
    problems = []
    for task in workflow.tasks.filter(kind=Kind.DATAFLOW, deleted_at=None):
        with suppress(Refused):
            complaints = FlowDraft(task).complaints() if str(task.pk) in ticked else {}
            for name, problem in complaints.items():
                problems += prefixed(f"{task.name}, {name}", [replace(problem, task_id=task.pk)])
    return problems
