"""One change of a draft against production, in words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from apps.executors.job import OutputSpec
from apps.params.parameter import MASK, Parameter, ValueType
from apps.projects.models import User
from apps.projects.parameters import UNSTAMPED, by_name
from apps.sources.models import DataSource
from apps.studio.changes import SETTINGS, specs_of, submitted_settings
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.specs import Edge, TaskSettings, TaskSpec, WorkflowSettings
from apps.studio.views.settings.durations import spell_duration
from apps.studio.views.settings.line_difference import Line, changed_lines
from apps.studio.views.settings.upstreams import full_name, readable_tasks


class Row(NamedTuple):
    label: str
    before: str | None
    after: str | None


@dataclass
class Difference:
    lines: list[Line]
    parameters: list[Row]
    settings: list[Row]

    @property
    def tables(self) -> list[tuple[str, list[Row]]]:
        both = [("Parameter", self.parameters), ("Setting", self.settings)]
        return [(heading, rows) for heading, rows in both if rows]


def difference(user: User, workflow: Workflow, key: str) -> Difference:
    if key == SETTINGS:
        was, now = submitted_settings(workflow), workflow.settings
        settings = _rows(_workflow_facts(was), _workflow_facts(now))
        return Difference([], _parameter_rows(was.params, now.params), settings)
    task_id = int(key)
    node = load_plan(workflow.version_id).nodes.get(task_id) if workflow.version_id else None
    task = workflow.tasks.filter(pk=task_id, deleted_at=None).first()
    old, new = specs_of({task_id: node})[task_id] if node else None, task.spec if task else None
    facts = [_task_facts(user, workflow, spec) if spec else {} for spec in (old, new)]
    if old and new:
        facts = [{"Name": old.name} | facts[0], {"Name": new.name} | facts[1]]
    return Difference(
        changed_lines(old.script if old else "", new.script if new else ""),
        _parameter_rows(old.params if old else (), new.params if new else ()),
        _rows(*facts),
    )


def _rows(old: Mapping[str, str], new: Mapping[str, str]) -> list[Row]:
    rows = (Row(label, old.get(label), new.get(label)) for label in {**old, **new})
    return [row for row in rows if row.before != row.after]


def _parameter_rows(before: Iterable[Parameter], after: Iterable[Parameter]) -> list[Row]:
    old, new = by_name(p.model_copy(update=UNSTAMPED) for p in before), by_name(after)
    rows = []
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if was == (now and now.model_copy(update=UNSTAMPED)):
            continue
        # A value that has just been made secret is still plain in production.
        hide_old = bool(now and now.secret_id)
        replaced = was and now and was.secret_id and now.secret_id not in (None, was.secret_id)
        note = ", a new value" if replaced else ""
        after_words = f"{_parameter_words(now)}{note}" if now else None
        rows.append(Row(name, _parameter_words(was, hide_old) if was else None, after_words))
    return rows


def _parameter_words(parameter: Parameter, hide: bool = False) -> str:
    if parameter.secret_id or hide:
        value = MASK
    elif parameter.inherited:
        value = "inherited"
    else:
        value = "no value" if parameter.value is None else parameter.value or "empty"
    marks = {
        parameter.type.value: parameter.type is not ValueType.VARCHAR,
        "secret": bool(parameter.secret_id),
        "constant": parameter.constant and not parameter.secret_id,
        "raw": parameter.raw,
        "ignored": parameter.ignore,
    }
    said = ", ".join(word for word, applies in marks.items() if applies)
    return f"{value} ({said})" if said else value


def _workflow_facts(settings: WorkflowSettings) -> dict[str, str]:
    schedule = settings.schedule
    values = schedule.values if schedule else {}
    secrets = {parameter.name for parameter in settings.params if parameter.secret_id}
    return {
        "Schedule": schedule.words if schedule else "None",
        "Time zone": settings.timezone,
        "Runs may overlap": "yes" if settings.allow_overlap else "no",
        **{f"Scheduled value of {n}": MASK if n in secrets else v for n, v in values.items()},
    }


def _task_facts(user: User, workflow: Workflow, spec: TaskSpec) -> dict[str, str]:
    """Only what is not at its default."""
    settings, project = spec.settings, workflow.project
    defaults = _execution_facts(TaskSettings())
    facts = {k: v for k, v in _execution_facts(settings).items() if v != defaults[k]}
    if settings.source_id:
        facts["Data source"] = str(
            DataSource.objects.usable_in(project.pk).filter(pk=settings.source_id).first()
        )
    if settings.child_id:
        facts["Starts"] = str(project.workflows.filter(pk=settings.child_id).first())
    facts |= {f"Variable {output.name}": _output_words(output) for output in settings.outputs}
    upstreams = readable_tasks(user).in_bulk([edge.task_id for edge in settings.after])
    for edge in settings.after:
        upstream = upstreams.get(edge.task_id)
        name = full_name(upstream, workflow) if upstream else f"task {edge.task_id}, hidden"
        same_run = upstream and upstream.workflow_id == workflow.pk and not edge.previous
        label = f"Depends on {name}{', previous period' if edge.previous else ''}"
        facts[label] = "in the same run" if same_run else _window_words(edge)
    return facts


def _execution_facts(settings: TaskSettings) -> dict[str, str]:
    return {
        "Mode": settings.mode.value.replace("_", " "),
        "Retries": str(settings.retries),
        "Retry delay": spell_duration(settings.retry_delay),
        "Timeout": spell_duration(settings.timeout or 0),
        "Priority": str(settings.priority),
        "Queue": settings.queue,
        "Exclusive": "yes" if settings.exclusive else "no",
        "Not repeatable": "no" if settings.repeatable else "yes",
        "Autocommit": "yes" if settings.autocommit else "no",
        "Output names": ", ".join(settings.produces),
    }


def _output_words(output: OutputSpec) -> str:
    parts = [
        f"output {output.output}" if output.output else "",
        f"column {output.column}" if output.column else "",
        "no default" if output.default is None else f"default '{output.default}'",
    ]
    return ", ".join(filter(None, parts))


def _window_words(edge: Edge) -> str:
    window = edge.window
    if window.kind == "offsets":
        return f"window from {window.start} to {window.end}"
    return f"{window.kind.replace('_', ' ')} window"
