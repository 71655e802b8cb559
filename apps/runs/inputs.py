"""What an attempt takes from upstream, and its script with every value in place."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.utils.functional import lazy
from django.utils.translation import gettext as _

from apps import statements
from apps.params.context import Context
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.render import Rendered, render
from apps.params.template import Template
from apps.projects.parameters import by_name, reveal_for
from apps.runs import slots
from apps.runs.models import Attempt, Instance, Run, State
from apps.runs.snapshots import load_snapshot
from apps.studio.models import Task, Workflow
from apps.studio.plans import Node, load_template


@dataclass
class Inputs:
    attempt_ids: list[int] = field(default_factory=list)
    variables: dict[str, Parameter] = field(default_factory=dict)
    # Those that came from another run.
    borrowed: list[Parameter] = field(default_factory=list)
    # Why a variable has no value.
    missing: dict[str, str] = field(default_factory=dict)

    def take(self, name: str, outputs: list[dict[str, Any]], producer: str, at: str = "") -> bool:
        for output in outputs:
            if output["name"] == name:
                self.variables[name] = Parameter(**output, set_by=producer, set_at=at)
        return name in self.variables


def gather_inputs(run: Run, instance: Instance, node: Node) -> Inputs:
    inputs = Inputs()
    upstream_ids = {*node.parents, *node.producers.values()}
    wanted = {"run": run.pk, "task": upstream_ids}
    columns = ("task", "state", "marked", "attempt", "name", "finished_at")
    rows = statements.values(Instance, columns, wanted) if upstream_ids else []
    for task_id, state, marked, attempt_id, producer, finished_at in rows:
        if state != State.SUCCEEDED or marked:
            continue
        inputs.attempt_ids.append(attempt_id)
        for name in (name for name, made_by in node.producers.items() if made_by == task_id):
            [[outputs]] = statements.values(Attempt, ("outputs",), {"id": attempt_id})
            inputs.take(name, outputs, producer, finished_at.isoformat() if finished_at else "")

    windows: dict[int, list[str]] = {}
    if node.slot_edges and (run.waits_for_slots or node.producers):
        for task, ticks in slots.needed(run, instance.task_id, node).items():
            window = [tick.period for tick in ticks]
            if run.waits_for_slots:
                used = slots.stored(task.pk, window)
                inputs.attempt_ids += [slot.attempt_id for slot in used if slot.attempt_id]
            if task.pk not in run.plan.nodes and task.submitted_in_id != run.workflow_id:
                windows[task.pk] = window

    kept = {variable["name"]: variable for variable in instance.kept_variables}
    for name in node.producers.keys() - inputs.variables.keys():
        if name in kept:
            inputs.variables[name] = Parameter.model_validate(kept[name])
        else:
            producer_id = node.producers[name]
            periods = windows[producer_id] if producer_id in windows else _own_periods(run)
            _take_from_slot(inputs, name, producer_id, periods)
        if name not in inputs.missing:
            inputs.borrowed.append(inputs.variables[name])
    return inputs


def _own_periods(run: Run) -> list[str]:
    """A temporary or child run satisfies no slot, but may read the one at its plan time."""
    if run.period:
        return [run.period]
    tick = Workflow.objects.only("eras").get(pk=run.workflow_id).timeline.tick_at(run.plan_time)
    return [tick.period] if tick else []


def _take_from_slot(inputs: Inputs, name: str, producer_id: int, periods: list[str]) -> None:
    producer = Task.objects.values_list("name", flat=True).get(pk=producer_id)
    found = slots.stored(producer_id, periods) if len(periods) == 1 else []
    if found and inputs.take(name, found[0].outputs, producer):
        return
    inputs.variables[name] = Parameter(name=name, set_by=producer)
    inputs.missing[name] = (
        _(
            "The variable {name} is ambiguous: it could be any of {count} slots of {producer}."
        ).format(name=name, count=len(periods), producer=producer)
        if len(periods) > 1
        else _(
            "The variable {name} has no value: {producer} ran dry, was marked succeeded or "
            "did not run, and none is stored for this slot. Run {producer}, then rerun this "
            "task."
        ).format(name=name, producer=producer)
    )


def run_scopes(run: Run, variables: dict[str, Parameter]) -> Scopes:
    return {
        Source.PROMPT: by_name(map(Parameter.model_validate, run.prompts)),
        Source.VARIABLE: variables,
        Source.TRIGGER: by_name(map(Parameter.model_validate, run.given)),
        Source.WORKFLOW: by_name(run.plan.settings.params),
        Source.GLOBAL: load_snapshot(run.snapshot_id).globals[run.project_id],
    }


def _owner_of(task_id: int) -> str:
    return Task.objects.values_list("owner__username", flat=True).get(pk=task_id) or ""


# Asked of the database only if the script uses it.
_lazy_owner_of = lazy(_owner_of, str)


def render_instance(
    run: Run, task_id: int, inputs: Inputs, template: Template | None = None
) -> Rendered:
    """The task's script, or another with the same parameters."""
    node = run.plan.nodes[task_id]
    return render(
        template or load_template(node.code),
        node.rows,
        run_scopes(run, inputs.variables),
        Context(run.plan_time, run.timezone, task_id, node.name, _lazy_owner_of(task_id)),
        partial(reveal_for, run.project_id, run.workflow_id),
    )


def render_error(rendered: Rendered, inputs: Inputs) -> tuple[str, int | None]:
    """Why the script must not run, and the first line concerned; no text if it may."""
    errors = [problem for problem in rendered.problems if not problem.warning]
    messages = dict.fromkeys(inputs.missing.get(error.name, error.message) for error in errors)
    return "\n".join(messages), errors[0].line if errors else None
