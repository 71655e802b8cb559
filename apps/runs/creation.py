"""Storing new runs. Many are stored at once, as a thousand may fall due in the same minute."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from apps import statements
from apps.documents import as_json
from apps.params.parameter import Parameter
from apps.runs import flow, slots, turns
from apps.runs.broker import wake_on_commit
from apps.runs.excerpts import CutPlan, covered_ticks
from apps.runs.models import Hold, Instance, Run, State, Trigger
from apps.studio.models import Task
from apps.studio.plans import load_plan
from apps.studio.specs import DEFAULT_QUEUE, Mode

# Ranks come in bands, and a task's priority orders it within its band. The first band also holds
# instances that execute nothing, but for a backfill's, of which there can be thousands.
BAND = 1_000
PROMPT_RANKS = range(-BAND // 2, BAND // 2)
ALL_BUT_BACKFILL_RANKS = range(PROMPT_RANKS.start, PROMPT_RANKS.stop + BAND)
BACKFILL_RANKS = range(ALL_BUT_BACKFILL_RANKS.stop, ALL_BUT_BACKFILL_RANKS.stop + BAND)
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


def from_node(run: Run, task_id: int) -> dict[str, object]:
    """The fields that an instance copies from its task's version."""
    plan = run.plan
    node = plan.nodes[task_id]
    periods = [tick.period for tick in covered_ticks(plan, task_id)] or [run.period]
    dry_run = node.settings.mode is Mode.DRY_RUN and not _was_chosen(run)
    executes = node.kind.executes and not dry_run
    band = BANDS[Trigger(run.origin)] if executes or run.origin == Trigger.BACKFILL else 0
    leaves_slot = dry_run and run.trigger == Trigger.BACKFILL
    return {
        "name": node.name,
        "periods": periods if run.period and not leaves_slot else [],
        "dry_run": dry_run,
        "queue": node.settings.queue if executes else DEFAULT_QUEUE,
        "rank": band * BAND - node.settings.priority,
        "retries_left": 0 if _was_chosen(run) else node.settings.retries,
    }


def _was_chosen(run: Run) -> bool:
    """Run on one task tries it once, whatever its mode."""
    return run.trigger == Trigger.TEMPORARY and len(run.plan.nodes) == 1


def paused_tasks(runs: Collection[Run]) -> set[int]:
    paused = {"id": {task_id for run in runs for task_id in run.plan.order}, "paused": True}
    return {pk for [pk] in statements.values(Task, ("id",), paused)}


def new_instance(run: Run, task_id: int, paused: Collection[int]) -> Instance:
    plan = run.plan
    node = plan.nodes[task_id]
    exempt = _was_chosen(run) or (isinstance(plan, CutPlan) and task_id in plan.overridden)
    is_paused = (task_id in paused or node.settings.mode is Mode.PAUSED) and not exempt
    return Instance(
        project_id=run.project_id,
        run=run,
        task_id=task_id,
        state=State.PAUSED if is_paused else State.WAITING,
        pending=len(node.parents),
        **from_node(run, task_id),
    )


def store_runs(runs: Sequence[Run], once_stored: Callable[[], object] | None = None) -> None:
    """Call in a transaction, oldest first, with the workflows of scheduled runs locked.

    `once_stored` is called when the runs have ids, before any instance looks at what it waits for.
    """
    paused = paused_tasks(runs)
    in_turn = {run.workflow_id for run in runs if run.takes_turns}
    busy = turns.busy_workflows(in_turn) if in_turn else set()
    instances: list[Instance] = []
    intricate = []
    for run in runs:
        made = [new_instance(run, task_id, paused) for task_id in run.plan.order]
        instances += made
        if _is_plain(run, made):
            _start_plain(run, [instance for instance in made if not instance.pending], busy)
        else:
            # No state yet, so that whichever it gets counts as a change.
            intricate.append((run, made))
    statements.insert(*runs)
    statements.insert(*instances)
    if once_stored:
        once_stored()
    # Any other instance leaves its slots as they are until it starts.
    if scheduled := [i for i in instances if i.run.trigger == Trigger.SCHEDULED]:
        slots.open_slots(scheduled)
    for run, made in intricate:
        slots.mirror([i for i in made if i.state == State.PAUSED], State.PAUSED)
        flow.replan(run)
    wake_on_commit(instance.queue for instance in instances if instance.state == State.QUEUED)


def _is_plain(run: Run, instances: list[Instance]) -> bool:
    """Whether only the turn can hold its first tasks, so it can be stored already started."""
    return bool(instances) and not any(
        instance.state == State.PAUSED
        or (not instance.pending and run.awaits_slots(instance.task_id))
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
