"""Submit: check drafts and freeze them as versions, all or nothing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, prefixed, refuse_errors
from apps.params.parameter import Parameter
from apps.projects.models import Project, User
from apps.projects.parameters import global_scope
from apps.sources.models import DataSource
from apps.studio.approval_requests import ask, close_overtaken, needs_approval
from apps.studio.changes import SETTINGS, Proposal, list_changes, propose, submitted_settings
from apps.studio.compiler import Compiler
from apps.studio.links import dependant_problems, link_problems, refuse_cycles, store_links
from apps.studio.models import Link, SubmitRequest, Task, Version, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.production import store_versions
from apps.studio.readings import Readings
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


def submit(
    *, user: User, workflow: Workflow, ticked: Mapping[str, str], note: str = ""
) -> Version | SubmitRequest:
    """`ticked` maps the key of each chosen change to the digest that the user was shown."""
    return _submit(user, workflow, ticked, note, _read_ahead(workflow))


def _read_ahead(workflow: Workflow) -> Readings:
    sources = DataSource.objects.usable_in(workflow.project_id).in_bulk()
    drafts = workflow.tasks.filter(deleted_at=None).values_list(
        "script", "kind", "options__source_id"
    )
    readings = Readings()
    readings.read_ahead(((s, Kind(kind), sources.get(pk)) for s, kind, pk in drafts), workflow)
    return readings


@writes
def _submit(
    user: User, workflow: Workflow, ticked: Mapping[str, str], note: str, readings: Readings
) -> Version | SubmitRequest:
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
    proposals = with_moves([propose(workflow, ticked)])
    return publish(user=user, proposals=proposals, note=note, readings=readings)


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
    user: User,
    proposals: list[Proposal],
    now: datetime,
    leaving: Collection[Workflow] = (),
    readings: Readings | None = None,
) -> Review:
    """The proposals are of one project. A cycle is raised; other problems are returned.

    They name no task that `user` may not read.
    """
    world = World(proposals, user)
    refuse_cycles(proposals, world)
    project_id, readings = proposals[0].workflow.project_id, readings or Readings()
    globals_, sources = global_scope(project_id), DataSource.objects.usable_in(project_id).in_bulk()
    compiled = []
    for proposal in proposals:
        scoping = Scoping(proposal, world, globals_)
        compiler = Compiler(scoping, now, readings=readings, sources=sources)
        compiled.append((compiler, compiler.plan(proposal.tasks)))
    plans = {compiler.workflow.pk: plan for compiler, plan in compiled}
    changing = {*plans, *(workflow.pk for workflow in leaving)}
    outside_links = Link.objects.filter(target__in=plans).exclude(workflow__in=changing)
    needed = set(outside_links.values_list("target", flat=True))
    problems: list[Problem] = []
    for proposal, (compiler, plan) in zip(proposals, compiled, strict=True):
        workflow = proposal.workflow
        found = [
            *compiler.problems,
            *_name_clashes(plan),
            *_schedule_problems(workflow, plan, globals_, now),
            *link_problems(proposal, world),
            *(
                dependant_problems(workflow, proposal, world, unless_in=changing)
                if workflow.pk in needed
                else ()
            ),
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
    readings: Readings | None = None,
) -> Version | SubmitRequest:
    """Call with the project locked. `leaving` workflows are about to be deleted.

    Returns the first proposal's version, or the request that holds all this for approval.
    """
    reviewed = review(user, proposals, timezone.now(), leaving, readings)
    refuse_errors(reviewed.problems)
    if needs_approval(proposals[0].workflow.project_id):
        return ask(user, reviewed.compiled, leaving=leaving, note=note, applied=applied)
    return release(user, reviewed, note)[0]


def release(user: User, reviewed: Review, note: str) -> list[Version]:
    """Only for what needs no approval, or has it."""
    versions = store_versions(user, reviewed.compiled, note)
    store_links({c.workflow.pk: plan for c, plan in reviewed.compiled}, reviewed.world)
    for compiler, _plan in reviewed.compiled:
        submitted.send(Workflow, workflow=compiler.workflow)
    close_overtaken(user, versions[0].workflow.project_id)
    return versions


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
