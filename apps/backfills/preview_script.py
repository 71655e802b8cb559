"""Scripts as a backfill would render them. No secret is read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from apps.backfills.blueprint import Part
from apps.backfills.layout import Layout
from apps.backfills.preview_slots import Taken
from apps.params.context import Context
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.render import Rendered, Rendering
from apps.params.resolver import resolve
from apps.projects.parameters import by_name, global_scope
from apps.runs.table_jobs import version_template
from apps.studio.models import Task
from apps.studio.plans import load_template
from apps.studio.schedules.timeline import Tick
from apps.studio.scoping import outer_names
from apps.studio.specs import Mode
from apps.tables.definition import WHOLE, Portion


def _scopes(part: Part, globals_: Mapping[str, Parameter]) -> Scopes:
    return {
        Source.TRIGGER: by_name(part.given),
        Source.WORKFLOW: by_name(part.plan.settings.params),
        Source.GLOBAL: globals_,
    }


def render_ahead(
    layout: Layout, task_id: int, tick: Tick, variables: Mapping[str, str | None]
) -> Rendered:
    """A variable that is not given shows as its name, since its producer has yet to run."""
    part, node = layout.blueprint.part_of(task_id), layout.blueprint.node(task_id)
    portion = Portion(fields=layout.blueprint.fields_of(task_id))
    if layout.joint and layout.blueprint.is_joint(task_id, part.calendar.date_of(tick)):
        dates = tuple(dict.fromkeys(slot.business_date for slot in layout.joint))
        portion, tick = Portion(fields=portion.fields, dates=dates), layout.joint[-1].tick
    produced = {name: Parameter(name=name, value=variables.get(name)) for name in node.producers}
    scopes = {**_scopes(part, global_scope(part.project_id)), Source.VARIABLE: produced}
    owner = Task.objects.values_list("owner__username", flat=True).get(pk=task_id)
    context = Context(
        tick.plan_time, part.calendar.zone_at(tick.plan_time), task_id, node.name, owner
    )
    template = (
        load_template(node.code)
        if portion == WHOLE
        else version_template(part.version_id, task_id, portion)
    )
    return Rendering(template, node.rows, scopes, context, None, before_run=True).finish()


def unchanging_tasks(layout: Layout, taken: Taken) -> list[int]:
    """Those whose values are the same on dates spread over the backfill. Variables may differ."""
    blueprint, unchanging = layout.blueprint, []
    projects = {part.project_id for part in blueprint.parts.values() if part.task_ids}
    globals_ = {project_id: global_scope(project_id) for project_id in projects}
    for calendar, workflow_ids in blueprint.calendars.items():
        days = list(taken.roughly(calendar))
        if len(days) < 2:
            continue
        samples = dict.fromkeys(days[at] for at in (0, -1, 1, len(days) // 2, len(days) // 3))
        alike = defaultdict(list)
        for part in map(blueprint.parts.__getitem__, workflow_ids):
            params = part.plan.settings.params
            for task_id in part.task_ids:
                node = blueprint.node(task_id)
                executes = node.kind.executes and layout.mode_of(task_id) is Mode.NORMAL
                if executes and not (node.producers and outer_names(node.rows) & {*node.producers}):
                    alike[node.rows, part.project_id, part.given, params].append(task_id)
        for (rows, project_id, *_), task_ids in alike.items():
            scopes = _scopes(blueprint.part_of(task_ids[0]), globals_[project_id])
            times = (taken.first_on(calendar, day).plan_time for day in samples)
            contexts = (Context(at, calendar.zone_at(at)) for at in times)
            if not rows or _never_changes(rows, scopes, contexts):
                unchanging += task_ids
    return unchanging


def _never_changes(rows: Sequence[Parameter], scopes: Scopes, contexts: Iterable[Context]) -> bool:
    values = ([each.value for each in resolve(rows, scopes, context)] for context in contexts)
    first = next(values)
    return all(later == first for later in values)
