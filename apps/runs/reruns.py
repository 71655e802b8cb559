"""Rerun: which instances, and with which version and values."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import UUID

from django.utils.translation import gettext as _

from apps.documents import as_json
from apps.errors import Refused
from apps.languages import listed
from apps.params.parameter import Parameter
from apps.projects.models import User
from apps.projects.parameters import by_name
from apps.runs import flow, slots
from apps.runs.creation import from_node, new_instance, paused_tasks
from apps.runs.models import ENDED, Instance, Run, State, Trigger
from apps.studio.graphs import reachable
from apps.studio.plans import Plan


@dataclass(frozen=True)
class RerunChoice:
    downstream: bool = False
    only_failed: bool = False
    latest: bool = False
    # Confirms that tasks marked not repeatable may run again in a bulk rerun.
    repeat_all: bool = False


@dataclass
class Targets:
    instances: list[Instance]
    # Left as they are, because they are not repeatable.
    spared: list[Instance]


def rerun_targets(run: Run, chosen_ids: Collection[int] | None, choice: RerunChoice) -> Targets:
    """What a rerun of some instances, or (None) of the whole run, would touch."""
    everything = [i for i in run.instances.order_by("pk") if i.task_id in run.plan.nodes]
    ticked = set(chosen_ids or ())
    tasks = {i.task_id for i in everything if chosen_ids is None or i.pk in ticked}
    singled_out = set(tasks) if chosen_ids is not None and len(chosen_ids) == 1 else set()
    if choice.downstream:
        tasks |= run.plan.downstream(tasks)
    chosen = [instance for instance in everything if instance.task_id in tasks]
    if choice.only_failed:
        chosen = [i for i in chosen if i.state in (State.FAILED, State.STOPPED)]
    if running := [instance.name for instance in chosen if instance.state == State.RUNNING]:
        raise Refused(
            _("{running} is still running. Stop it or let it end, then rerun.").format(
                running=listed(running)
            )
        )
    targets = Targets([], [])
    for instance in (instance for instance in chosen if instance.state in ENDED):
        repeats = instance.tries and not run.plan.nodes[instance.task_id].settings.repeatable
        spared = repeats and not choice.repeat_all and instance.task_id not in singled_out
        (targets.spared if spared else targets.instances).append(instance)
    return targets


def reset(run: Run, targets: Targets, user: User | None) -> None:
    paused = paused_tasks([run])
    groups: dict[tuple[State, object], list[Instance]] = {}
    for instance in targets.instances:
        anew = new_instance(run, instance.task_id, paused)
        # Stopping a paused task and rerunning it is no way to resume it.
        state = State.WAITING if instance.tries else State(anew.state)
        groups.setdefault((state, anew.retries_left), []).append(instance)
    for (state, retries), group in groups.items():
        flow.move(
            group,
            state,
            only_from=ENDED,
            retries_left=retries,
            marked=False,
            acted_by=user,
            queued_at=None,
            started_at=None,
            finished_at=None,
        )
    flow.replan(run)


def schedule_values(plan: Plan, typed: Iterable[Parameter] = ()) -> list[Parameter]:
    """What a run for a slot is given: the schedule's values, and over them those typed."""
    values = plan.settings.schedule.values if plan.settings.schedule else {}
    scheduled = (
        Parameter(name=name, value=value, authored=True, set_by="the schedule")
        for name, value in values.items()
    )
    return list(by_name([*scheduled, *typed]).values())


def adopt_version(
    run: Run,
    version_id: UUID,
    snapshot: str,
    targets: Targets,
    *,
    add_all: bool,
    add_downstream: bool = False,
) -> None:
    """From here on the whole run uses this version and these values. Past attempts keep theirs."""
    plan = run.plan_in(version_id)
    instances = list(run.instances.select_for_update(no_key=True))
    removed = [
        i.name for i in instances if i.task_id not in plan.nodes and i.state != State.SUCCEEDED
    ]
    if removed:
        raise Refused(
            _(
                "The latest version no longer has {removed}. Mark it succeeded first, or "
                "rerun with the original version."
            ).format(removed=listed(removed))
        )
    targets.instances = [i for i in targets.instances if i.task_id in plan.nodes]
    run.version_id, run.snapshot_id = version_id, snapshot
    # A slot's dates belong to the zone that made it.
    run.timezone = run.timezone if run.period else plan.settings.timezone
    if run.trigger == Trigger.SCHEDULED:
        run.given = [as_json(parameter) for parameter in schedule_values(plan)]
    elif run.trigger == Trigger.MANUAL and run.period:
        typed = (each for each in map(Parameter.model_validate, run.given) if not each.authored)
        run.given = [as_json(parameter) for parameter in schedule_values(plan, typed)]
    run.save(update_fields=["version", "snapshot", "timezone", "given"])

    again = {instance.task_id for instance in targets.instances}
    upcoming = _upcoming(instances, again)
    for instance in upcoming:
        fields = from_node(run, instance.task_id)
        Instance.objects.filter(pk=instance.pk).update(kept_variables=[], **fields)
    flow.forget_waits(upcoming)

    joining = joining_tasks(plan, instances, again, add_all=add_all, add_downstream=add_downstream)
    paused = paused_tasks([run])
    added = Instance.objects.bulk_create(new_instance(run, t, paused) for t in joining)
    if run.trigger == Trigger.SCHEDULED:
        slots.open_slots(added)


def _upcoming(instances: list[Instance], again: set[int]) -> list[Instance]:
    return [i for i in instances if i.task_id in again or i.state not in (*ENDED, State.RUNNING)]


def joining_tasks(
    plan: Plan, instances: list[Instance], again: set[int], *, add_all: bool, add_downstream: bool
) -> list[int]:
    """The tasks that a run gains when it takes this plan and reruns the tasks `again`."""
    parents = {task_id: node.parents for task_id, node in plan.nodes.items()}
    wanted = set(plan.order) if add_all else plan.downstream(again if add_downstream else ())
    wanted |= reachable([*wanted, *(i.task_id for i in _upcoming(instances, again))], parents)
    wanted -= {instance.task_id for instance in instances}
    return [task_id for task_id in plan.order if task_id in wanted]
