"""How a task or a workflow's settings differ between two versions or the draft, in words."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from apps.documents import as_json
from apps.executors.job import OutputSpec
from apps.languages import listed
from apps.params.parameter import MASK, Parameter, ValueType
from apps.projects.models import User
from apps.projects.parameters import UNSTAMPED, by_name
from apps.sources.models import DataSource
from apps.studio.changes import SETTINGS
from apps.studio.models import Workflow
from apps.studio.plans import Node
from apps.studio.specs import Edge, TaskOutline, TaskSettings, TaskSpec, WorkflowSettings
from apps.studio.views.settings.durations import spell_duration
from apps.studio.views.settings.line_difference import WIDEST, Cell, side_by_side
from apps.studio.views.settings.task_form import MODES
from apps.studio.views.settings.upstreams import full_name, readable_tasks
from apps.studio.views.versions.sides import Side, draft_side, production_side


class Row(NamedTuple):
    label: str
    before: str | None
    after: str | None


@dataclass
class Difference:
    before: str
    after: str
    lines: list[tuple[Cell | None, Cell | None]]
    parameters: list[Row]
    settings: list[Row]

    @property
    def tables(self) -> list[tuple[str, list[Row]]]:
        both = [(_("Parameter"), self.parameters), (_("Setting"), self.settings)]
        return [(heading, rows) for heading, rows in both if rows]


def difference(user: User, workflow: Workflow, key: str) -> Difference:
    """Of the draft against production."""
    return difference_between(user, production_side(workflow), draft_side(workflow), key)


def difference_between(user: User, before: Side, after: Side, key: str) -> Difference:
    workflow = before.workflow
    # A value that was made secret is still plain in older versions, and is masked there too.
    production = production_side(workflow)
    if key == SETTINGS:
        was, now = before.settings, after.settings
        secrets = _secret_names([was, now, production.settings, workflow.settings])
        settings = _rows(_workflow_facts(was, secrets), _workflow_facts(now, secrets))
        rows = _parameter_rows(was.params, now.params, secrets, before, after)
        return Difference(before.label, after.label, [], rows, settings)
    old, new = before.spec(int(key)), after.spec(int(key))
    submitted = production.plan.nodes.get(int(key)) if production.plan else None
    # In whichever workflow it is now.
    drafts = [task.outline for task in workflow.project.tasks.filter(pk=key).defer("script")]
    secrets = _secret_names(filter(None, [old, new, submitted, *drafts]))
    is_same = old and new and old.settings == new.settings
    facts = [_task_facts(user, workflow, s) if s and not is_same else {} for s in (old, new)]
    if old and new:
        facts = [{_("Name"): old.name} | facts[0], {_("Name"): new.name} | facts[1]]
        facts = [facts[0] | {_("Kind"): old.kind.value}, facts[1] | {_("Kind"): new.kind.value}]
    return Difference(
        before.label,
        after.label,
        side_by_side(_text(old), _text(new)),
        _parameter_rows(
            old.params if old else (), new.params if new else (), secrets, before, after
        ),
        _rows(*facts),
    )


def _text(spec: TaskSpec | None) -> str:
    """Its script, or else its definition and the shared objects that it uses."""
    if spec is None or not spec.kind.is_defined:
        return spec.script if spec else ""
    import yaml

    settings = as_json(spec.settings)
    defined = {key: settings[key] for key in (spec.kind.value, "library") if key in settings}
    return yaml.safe_dump(defined, allow_unicode=True, sort_keys=False, width=WIDEST).rstrip()


def _secret_names(holders: Iterable[TaskOutline | Node | WorkflowSettings]) -> set[str]:
    return {row.name for holder in holders for row in holder.params if row.secret_id}


def _rows(old: Mapping[str, str], new: Mapping[str, str]) -> list[Row]:
    rows = (Row(label, old.get(label), new.get(label)) for label in {**old, **new})
    return [row for row in rows if row.before != row.after]


def _parameter_rows(
    before: Iterable[Parameter],
    after: Iterable[Parameter],
    secrets: Collection[str],
    *sides: Side,
) -> list[Row]:
    old, new = (by_name(p.model_copy(update=UNSTAMPED) for p in each) for each in (before, after))
    rows = []
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if was == now:
            continue
        old_words, new_words = (
            _parameter_words(row, name in secrets and not side.is_draft) if row else None
            for row, side in zip((was, now), sides, strict=True)
        )
        if was and now and was.secret_id and now.secret_id not in (None, was.secret_id):
            new_words = _("{new_words}, a new value").format(new_words=new_words)
        rows.append(Row(name, old_words, new_words))
    return rows


def _parameter_words(parameter: Parameter, hide: bool) -> str:
    if parameter.secret_id or (hide and parameter.value):
        value = MASK
    elif parameter.inherited:
        value = _("inherited")
    else:
        value = _("no value") if parameter.value is None else parameter.value or _("empty")
    marks = {
        parameter.type.value: parameter.type is not ValueType.VARCHAR,
        _("secret"): bool(parameter.secret_id),
        _("constant"): parameter.constant and not parameter.secret_id,
        _("raw"): parameter.raw,
        _("ignored"): parameter.ignore,
    }
    said = listed(word for word, applies in marks.items() if applies)
    return f"{value} ({said})" if said else value


def _workflow_facts(settings: WorkflowSettings, secrets: Collection[str]) -> dict[str, str]:
    schedule = settings.schedule
    values = schedule.values if schedule else {}
    return {
        _("Schedule"): schedule.words if schedule else _("None"),
        _("Time zone"): settings.timezone,
        _("Runs may overlap"): _("yes") if settings.allow_overlap else _("no"),
        **{
            _("Scheduled value of {name}").format(name=name): MASK if name in secrets else v
            for name, v in values.items()
        },
    }


def _task_facts(user: User, workflow: Workflow, spec: TaskSpec) -> dict[str, str]:
    """Only what is not at its default."""
    settings, project = spec.settings, workflow.project
    defaults = _execution_facts(TaskSettings())
    facts = {k: v for k, v in _execution_facts(settings).items() if v != defaults[k]}
    if settings.source_id:
        facts[_("Data source")] = str(
            DataSource.objects.usable_in(project.pk).filter(pk=settings.source_id).first()
        )
    if settings.child_id:
        facts[_("Starts")] = str(project.workflows.filter(pk=settings.child_id).first())
    facts |= {
        _("Variable {name}").format(name=output.name): _output_words(output)
        for output in settings.outputs
    }
    upstreams = readable_tasks(user).in_bulk([edge.task_id for edge in settings.after])
    for edge in settings.after:
        upstream = upstreams.get(edge.task_id)
        name = (
            full_name(upstream, workflow)
            if upstream
            else _("task {task_id}, hidden").format(task_id=edge.task_id)
        )
        same_run = upstream and upstream.workflow_id == workflow.pk and not edge.previous
        label = (
            _("Depends on {name}, previous period").format(name=name)
            if edge.previous
            else _("Depends on {name}").format(name=name)
        )
        facts[label] = _("in the same run") if same_run else _window_words(edge)
    return facts


def _execution_facts(settings: TaskSettings) -> dict[str, str]:
    return {
        _("Mode"): MODES[settings.mode.value].lower(),
        _("Retries"): str(settings.retries),
        _("Retry delay"): spell_duration(settings.retry_delay),
        _("Timeout"): spell_duration(settings.timeout or 0),
        _("Priority"): str(settings.priority),
        _("Queue"): settings.queue,
        _("Python environment"): settings.environment,
        _("Exclusive"): _("yes") if settings.exclusive else _("no"),
        _("Not repeatable"): _("no") if settings.repeatable else _("yes"),
        _("Autocommit"): _("yes") if settings.autocommit else _("no"),
        _("Output names"): ", ".join(settings.produces),
    }


def _output_words(output: OutputSpec) -> str:
    parts = [
        _("output {output}").format(output=output.output) if output.output else "",
        _("column {column}").format(column=output.column) if output.column else "",
        _("no default")
        if output.default is None
        else _("default '{value}'").format(value=output.default),
    ]
    return listed(filter(None, parts))


def _window_words(edge: Edge) -> str:
    window = edge.window
    if window.kind == "offsets":
        return _("window from {start} to {end}").format(start=window.start, end=window.end)
    return {
        "default": _("default window"),
        "same_day": _("same day window"),
        "latest": _("latest window"),
        "periods": _("periods window"),
    }[window.kind]
