"""Stores checked plans as what production runs. One workflow or a thousand, it reads once."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import F, Max, Q
from django.utils import timezone

from apps import statements
from apps.projects import audit
from apps.projects.models import User
from apps.projects.parameters import by_name, record_change
from apps.studio.changes import IDS_A_STATEMENT, submitted_settings
from apps.studio.compiler import Compiler
from apps.studio.models import Task, Version, Workflow
from apps.studio.plans import Plan


def store_versions(
    user: User, compiled: Sequence[tuple[Compiler, Plan]], note: str
) -> list[Version]:
    """They are of one project, which is locked."""
    plans = {compiler.workflow.pk: plan for compiler, plan in compiled}
    # Locked and read again, because the scheduler moves `next_due` meanwhile.
    workflows = compiled[0][0].workflow.project.workflows.filter(pk__in=plans)
    locked = {w.pk: w for w in workflows.select_for_update(no_key=True).order_by("pk")}
    earlier = Version.objects.filter(workflow__in=plans).values_list("workflow")
    numbers = dict(earlier.annotate(Max("number")))
    now, versions = timezone.now(), []
    for compiler, plan in compiled:
        workflow = locked[compiler.workflow.pk]
        _record_parameter_changes(user, workflow, plan)
        number = (numbers.get(workflow.pk) or 0) + 1
        versions.append(version := compiler.freeze(plan, user=user, number=number, note=note))
        _switch_to(version, workflow, plan, now)
        subject, project_id = f"workflow:{workflow.pk}", workflow.project_id
        audit.record(user, "workflow.submit", subject, project_id=project_id, version=number)
    _mark_submitted(plans, now)
    return versions


def _switch_to(version: Version, workflow: Workflow, plan: Plan, now: datetime) -> None:
    timeline = workflow.timeline.changed(plan.settings.schedule, plan.settings.timezone, now)
    next_due = workflow.next_due
    if next_due is None or next_due > now:
        tick = timeline.next_after(now)
        next_due = tick.plan_time if tick else None
    statements.update(
        Workflow,
        {"id": workflow.pk},
        version=version,
        eras=timeline.model_dump(mode="json"),
        next_due=next_due,
        fault="",
        fault_retry_at=None,
        editor_ids=[] if workflow.settings == plan.settings else workflow.editor_ids,
    )


def _mark_submitted(plans: Mapping[int, Plan], now: datetime) -> None:
    wanted = {pk: (home, n.digest) for home, plan in plans.items() for pk, n in plan.nodes.items()}
    columns = "pk", "submitted_in", "submitted_digest", "workflow", "digest", "deleted_at"
    near = Task.objects.filter(Q(workflow__in=plans) | Q(submitted_in__in=plans))
    rows = {pk: row for pk, *row in near.values_list(*columns)}
    # An approval may come after a task's draft has moved on to another workflow.
    strayed = Task.objects.filter(pk__in=wanted.keys() - rows.keys())
    rows |= {pk: row for pk, *row in strayed.values_list(*columns)}
    removed: list[int] = []
    arrived: list[int] = []
    changed: list[int] = []
    for pk, (runs_in, running, *draft) in rows.items():
        if pk not in wanted:
            removed += [pk] if runs_in in plans else []
            continue
        home, digest = wanted[pk]
        if (runs_in, running) == (home, digest):
            continue
        if draft == [home, digest, None]:
            (changed if runs_in == home else arrived).append(pk)
        else:
            since = {} if runs_in == home else {"submitted_since": now}
            statements.update(Task, {"id": pk}, submitted_in=home, submitted_digest=digest, **since)
    as_drafted = {"submitted_in": F("workflow"), "submitted_digest": F("digest"), "editor_ids": []}
    _update(changed, **as_drafted)
    _update(arrived, **as_drafted, submitted_since=now)
    _update(removed, submitted_in=None, submitted_digest="", submitted_since=None)


def _update(task_ids: list[int], **changes: object) -> None:
    for start in range(0, len(task_ids), IDS_A_STATEMENT):
        Task.objects.filter(pk__in=task_ids[start : start + IDS_A_STATEMENT]).update(**changes)


def _record_parameter_changes(user: User, workflow: Workflow, plan: Plan) -> None:
    old, new = by_name(submitted_settings(workflow).params), by_name(plan.settings.params)
    for name in old | new:
        if old.get(name) != new.get(name):
            subject = f"workflow:{workflow.pk}:{name}"
            record_change(user, workflow.project_id, subject, old.get(name), new.get(name))
