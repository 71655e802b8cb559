"""Storing new runs. Many are stored at once, as a thousand may fall due in the same minute."""

from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from apps.documents import as_json
from apps.params.parameter import Parameter
from apps.runs import flow, slots, turns
from apps.runs.broker import wake_on_commit
from apps.runs.models import Hold, Instance, Run, State, Trigger
from apps.studio.models import Task
from apps.studio.plans import Node, Plan, load_plan
from apps.studio.specs import DEFAULT_QUEUE, Mode

# Ranks come in bands, and a task's priority orders it within its band. A worker keeps one place
# for the first band: temporary runs, and instances that execute nothing.
BAND = 1_000
PROMPT_RANKS_END = BAND // 2
BANDS = {Trigger.TEMPORARY: 0, Trigger.MANUAL: 1, Trigger.SCHEDULED: 1, Trigger.BACKFILL: 2}


def new_run(
    *,
    project_id: int,
    workflow_id: int,
    version_id: UUID,
    snapshot: str,
    trigger: Trigger,
    plan_time: datetime,
    given: Sequence[Parameter] = (),
    **fields: object,
) -> Run:
    settings = load_plan(version_id).settings
    return Run(
        project_id=project_id,
        workflow_id=workflow_id,
        version_id=version_id,
        snapshot_id=snapshot,
        trigger=trigger,
        plan_time=plan_time,
        takes_turns=trigger is Trigger.SCHEDULED and not settings.allow_overlap,
        given=[as_json(parameter) for parameter in given],
        **{"origin": trigger, "timezone": settings.timezone, **fields},
    )


def from_node(run: Run, node: Node) -> dict[str, object]:
    """The fields that an instance copies from its task's version."""
    dry_run = node.settings.mode is Mode.DRY_RUN and not _was_chosen(run)
    executes = node.kind.has_script and not dry_run
    band = BANDS[Trigger(run.origin)] if executes else 0
    return {
        "name": node.name,
        "dry_run": dry_run,
        "queue": node.settings.queue if executes else DEFAULT_QUEUE,
        "rank": band * BAND - node.settings.priority,
        "retries_left": 0 if _was_chosen(run) else node.settings.retries,
    }


def _was_chosen(run: Run) -> bool:
    """Run on one task tries it once, whatever its mode."""
    return run.trigger == Trigger.TEMPORARY and len(run.plan.nodes) == 1


def paused_tasks(runs: Collection[Run]) -> set[int]:
    tasks = Task.objects.filter(project__in={run.project_id for run in runs}, paused=True)
    return set(tasks.values_list("pk", flat=True))


def new_instance(run: Run, task_id: int, paused: Collection[int]) -> Instance:
    node = run.plan.nodes[task_id]
    is_paused = (task_id in paused or node.settings.mode is Mode.PAUSED) and not _was_chosen(run)
    return Instance(
        project_id=run.project_id,
        run=run,
        task_id=task_id,
        periods=[run.period] if run.period else [],
        state=State.PAUSED if is_paused else State.WAITING,
        pending=len(node.parents),
        **from_node(run, node),
    )


def store_runs(runs: Sequence[Run]) -> None:
    """Call in a transaction, oldest first, with the workflows of scheduled runs locked."""
    paused = paused_tasks(runs)
    busy = turns.busy_workflows({run.workflow_id for run in runs if run.takes_turns})
    instances: list[Instance] = []
    intricate = []
    for run in runs:
        made = [new_instance(run, task_id, paused) for task_id in run.plan.order]
        instances += made
        if _is_plain(run, run.plan, made):
            _start_plain(run, [instance for instance in made if not instance.pending], busy)
        else:
            # No state yet, so that whichever it gets counts as a change.
            intricate.append((run, made))
    Run.objects.bulk_create(runs)
    Instance.objects.bulk_create(instances)
    if scheduled := [instance for instance in instances if instance.run.waits_for_slots]:
        slots.open_slots(scheduled)
    for run, made in intricate:
        slots.mirror([i for i in made if i.state == State.PAUSED], State.PAUSED)
        flow.replan(run)
    wake_on_commit(instance.queue for instance in instances if instance.state == State.QUEUED)


def _is_plain(run: Run, plan: Plan, instances: list[Instance]) -> bool:
    """Whether only the turn can hold its first tasks, so it can be stored already started."""
    return bool(instances) and not any(
        instance.state == State.PAUSED
        or (
            run.waits_for_slots and not instance.pending and plan.nodes[instance.task_id].slot_edges
        )
        for instance in instances
    )


def _start_plain(run: Run, first: list[Instance], busy: set[int]) -> None:
    has_turn = not (run.takes_turns and run.workflow_id in busy)
    busy.add(run.workflow_id)
    run.state = State.RUNNING if has_turn else State.WAITING
    for instance in first:
        if has_turn:
            instance.state, instance.queued_at = State.QUEUED, timezone.now()
        else:
            instance.held_by = Hold.TURN.on(run.workflow_id)
