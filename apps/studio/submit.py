"""Submit: check drafts and freeze them as versions, all or nothing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Max
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, prefixed, refuse_errors
from apps.params.parameter import Parameter
from apps.projects import audit
from apps.projects.models import Project, User
from apps.projects.parameters import by_name, global_scope, record_change
from apps.studio.approval_requests import ask, close_overtaken, needs_approval
from apps.studio.changes import SETTINGS, Proposal, list_changes, propose, submitted_settings
from apps.studio.compiler import Compiler
from apps.studio.links import dependant_problems, link_problems, refuse_cycles, store_links
from apps.studio.models import SubmitRequest, Task, Version, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.schedules.schedule import check_fires
from apps.studio.scoping import Scoping
from apps.studio.specs import Kind
from apps.studio.usage import given_name_problems, given_parameters
from apps.studio.world import World
from apps.transactions import writes

# Sent with `workflow`, inside the transaction that gave it a new version.
submitted = Signal()


@dataclass
class Review:
    """Proposals, compiled and checked against each other and the rest of production."""

    world: World
    compiled: list[tuple[Compiler, Plan]]
    problems: list[Problem]


def lock_project(project_id: int) -> None:
    """Edits and Submits of one project take turns, so each checks what the other left."""
    Project.objects.select_for_update(no_key=True).only("pk").get(pk=project_id)


@writes
def submit(
    *, user: User, workflow: Workflow, ticked: Mapping[str, str], note: str = ""
) -> Version | SubmitRequest:
    """`ticked` maps the key of each chosen change to the digest that the user was shown."""
    lock_project(workflow.project_id)
    workflow.refresh_from_db()
    if workflow.deleted_at:
        raise Refused(_("{name} has been deleted. Restore it first.").format(name=workflow.name))
    changes = {change.key: change for change in list_changes(workflow)}
    if not ticked:
        raise Refused(_("Tick at least one change.") if changes else _("Nothing has changed."))
    for key, digest in ticked.items():
        if key not in changes or changes[key].digest != digest:
            name = changes[key].name if key in changes else _("The draft")
            raise Refused(
                _("{name} changed while you were looking. Check the list, then submit.").format(
                    name=name
                )
            )
    return publish(user=user, proposals=with_moves([propose(workflow, ticked)]), note=note)


def with_moves(proposals: list[Proposal]) -> list[Proposal]:
    """A task that moved leaves its old workflow in the same Submit, so it never runs twice."""
    proposed = [proposal.workflow for proposal in proposals]
    running_elsewhere = Task.objects.filter(workflow__in=proposed, submitted_in__isnull=False)
    arriving = {task_id for proposal in proposals for task_id in proposal.tasks}
    moved: dict[Workflow, list[str]] = {}
    for task in running_elsewhere.exclude(submitted_in__in=proposed).select_related("submitted_in"):
        if task.pk in arriving and task.submitted_in and not task.submitted_in.deleted_at:
            moved.setdefault(task.submitted_in, []).append(str(task.pk))
    return [*proposals, *(propose(old, keys) for old, keys in moved.items())]


def review(
    user: User, proposals: list[Proposal], now: datetime, leaving: Collection[Workflow] = ()
) -> Review:
    """The proposals are of one project. A cycle is raised; other problems are returned.

    They name no task that `user` may not read.
    """
    world = World(proposals, user)
    refuse_cycles(proposals, world)
    globals_ = global_scope(proposals[0].workflow.project_id)
    compiled = []
    for proposal in proposals:
        compiler = Compiler(Scoping(proposal, world, globals_), now)
        compiled.append((compiler, compiler.plan(proposal.tasks)))
    plans = {compiler.workflow.pk: plan for compiler, plan in compiled}
    changing = {*plans, *(workflow.pk for workflow in leaving)}
    problems = []
    for proposal, (compiler, plan) in zip(proposals, compiled, strict=True):
        workflow = proposal.workflow
        found = [
            *compiler.problems,
            *_name_clashes(plan),
            *_schedule_problems(workflow, plan, globals_, now),
            *link_problems(proposal, world),
            *dependant_problems(workflow, proposal, world, unless_in=changing),
            *_mapping_problems(plan, plans, globals_, world),
        ]
        problems += prefixed(workflow.name, found) if len(proposals) > 1 else found
    return Review(world, compiled, problems)


def publish(
    *,
    user: User,
    proposals: list[Proposal],
    note: str = "",
    leaving: Collection[Workflow] = (),
    applied: bool = False,
) -> Version | SubmitRequest:
    """Call with the project locked. `leaving` workflows are about to be deleted.

    Returns the first proposal's version, or the request that holds all this for approval.
    """
    reviewed = review(user, proposals, timezone.now(), leaving)
    refuse_errors(reviewed.problems)
    if needs_approval(proposals[0].workflow.project_id):
        return ask(user, reviewed.compiled, leaving=leaving, note=note, applied=applied)
    return release(user, reviewed, note)[0]


def release(user: User, reviewed: Review, note: str) -> list[Version]:
    """Only for what needs no approval, or has it."""
    versions = [_release(user, compiler, plan, note) for compiler, plan in reviewed.compiled]
    for compiler, plan in reviewed.compiled:
        store_links(compiler.workflow, plan, reviewed.world)
        submitted.send(Workflow, workflow=compiler.workflow)
    close_overtaken(user, versions[0].workflow.project_id)
    return versions


def _release(user: User, compiler: Compiler, plan: Plan, note: str) -> Version:
    # Locked and read again, because the scheduler moves `next_due` meanwhile.
    workflow = Workflow.objects.select_for_update(no_key=True).get(pk=compiler.workflow.pk)
    now = timezone.now()
    _record_parameter_changes(user, workflow, plan)
    number = (workflow.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    workflow.version = version = compiler.freeze(plan, user=user, number=number, note=note)
    timeline = workflow.timeline.changed(plan.settings.schedule, plan.settings.timezone, now)
    workflow.eras = timeline.model_dump(mode="json")
    if workflow.next_due is None or workflow.next_due > now:
        tick = timeline.next_after(now)
        workflow.next_due = tick.plan_time if tick else None
    workflow.fault, workflow.fault_retry_at = "", None
    if workflow.settings == plan.settings:
        workflow.editor_ids = []
    workflow.save()

    _mark_submitted(workflow, plan, now)
    subject = f"workflow:{workflow.pk}"
    audit.record(user, "workflow.submit", subject, project_id=workflow.project_id, version=number)
    return version


def _mark_submitted(workflow: Workflow, plan: Plan, now: datetime) -> None:
    removed = Task.objects.filter(submitted_in=workflow).exclude(pk__in=plan.order)
    removed.update(submitted_in=None, submitted_digest="", submitted_since=None)
    for task in Task.objects.defer("script", "params", "options").filter(pk__in=plan.order):
        digest = plan.nodes[task.pk].digest
        if (task.submitted_in_id, task.submitted_digest) == (workflow.pk, digest):
            continue
        if task.submitted_in_id != workflow.pk:
            task.submitted_since = now
        task.submitted_in, task.submitted_digest = workflow, digest
        if task.is_submitted and not task.deleted_at:
            task.editor_ids = []
        task.save()


def _record_parameter_changes(user: User, workflow: Workflow, plan: Plan) -> None:
    old, new = by_name(submitted_settings(workflow).params), by_name(plan.settings.params)
    for name in old | new:
        if old.get(name) != new.get(name):
            subject = f"workflow:{workflow.pk}:{name}"
            record_change(user, workflow.project_id, subject, old.get(name), new.get(name))


def _name_clashes(plan: Plan) -> Iterator[Problem]:
    for name, count in Counter(node.name for node in plan.nodes.values()).items():
        if count > 1:
            yield Problem(
                _("Two tasks would be named {name}. Submit both changes together.").format(
                    name=name
                )
            )


def _schedule_problems(
    workflow: Workflow, plan: Plan, globals_: Mapping[str, Parameter], now: datetime
) -> list[Problem]:
    schedule = plan.settings.schedule
    if schedule is None:
        return []
    try:
        # A schedule that has run its course does not hold up other changes.
        if schedule != submitted_settings(workflow).schedule:
            check_fires(schedule, plan.settings.timezone, now)
        given_parameters(plan, globals_, schedule.values, set_by="")
    except Refused as refusal:
        return prefixed(_("Schedule"), [replace(p, name=SETTINGS) for p in refusal.problems])
    return []


def _mapping_problems(
    plan: Plan, proposed: Mapping[int, Plan], globals_: Mapping[str, Parameter], world: World
) -> Iterator[Problem]:
    for task_id, node in plan.nodes.items():
        child = world.outline(node.settings.child_id) if node.kind is Kind.SUBWORKFLOW else None
        if child is None:
            continue
        if (child_plan := proposed.get(child.workflow.pk)) is None:
            assert child.workflow.version_id is not None
            child_plan = load_plan(child.workflow.version_id)
        names = [row.name for row in node.rows if not row.ignore]
        problems = given_name_problems(child_plan, globals_, names)
        for problem in prefixed(
            _("{task} starts {child}").format(task=node.name, child=child.workflow.name), problems
        ):
            yield replace(problem, task_id=task_id)
