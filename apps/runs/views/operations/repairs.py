"""A repair over several runs: what it would touch, and carrying it out."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import Exists, OuterRef, Subquery
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.languages import listed
from apps.projects.models import User
from apps.runs import repair
from apps.runs.models import Instance, Run
from apps.runs.reruns import RerunChoice, rerun_targets
from apps.runs.views.operations import production
from apps.runs.views.operations.consequences import (
    MAX_CHILDREN,
    Child,
    added_by_latest,
    children_of,
)
from apps.runs.views.operations.differences import Difference, Differences
from apps.studio.models import Workflow

RERUN = "rerun"
MAX_RUNS = 200


@dataclass
class Part:
    """The share of one run."""

    run: Run
    # None is the whole run.
    instance_ids: list[int] | None
    targets: list[Instance] = field(default_factory=list)
    # Tasks that are not repeatable, whether or not they are among the targets.
    unrepeatable: list[Instance] = field(default_factory=list)
    refusal: str = ""
    differences: list[Difference] = field(default_factory=list)
    later_slot: datetime | None = None
    children: list[Child] = field(default_factory=list)
    # Tasks that join the run if it takes the latest version.
    added: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return _("{workflow}, run {pk}").format(workflow=self.run.workflow.name, pk=self.run.pk)

    @property
    def names(self) -> str:
        return listed(instance.name for instance in self.targets)

    @property
    def states(self) -> list[tuple[str, int]]:
        return Counter(instance.state for instance in self.targets).most_common()


def preview(parts: list[Part], action: str, choice: RerunChoice) -> None:
    differences, room = Differences(), MAX_CHILDREN
    newest = _newest_slots({part.run.workflow_id for part in parts if action == RERUN})
    for part in parts:
        if action != RERUN:
            part.targets = repair.action_targets(part.run, part.instance_ids, repair.Action(action))
            continue
        try:
            _preview_rerun(part, choice)
        except Refused as refusal:
            part.refusal = str(refusal)
        if part.targets or part.unrepeatable:
            part.differences = differences.of(part.run, [*part.targets, *part.unrepeatable])
            later = newest.get(part.run.workflow_id)
            if part.run.period and later and later > part.run.plan_time:
                part.later_slot = later
            part.children = children_of(part.run, part.targets, room)
            room -= len(part.children)
        if part.differences:
            whole, below = part.instance_ids is None, _narrowed(part, choice)[1].downstream
            part.added = added_by_latest(part.run, part.targets, whole=whole, downstream=below)


def _preview_rerun(part: Part, choice: RerunChoice) -> None:
    nodes = part.run.plan.nodes
    everything = rerun_targets(part.run, part.instance_ids, replace(choice, repeat_all=True))
    for instance in everything.instances:
        repeats = instance.tries and not nodes[instance.task_id].settings.repeatable
        if repeats:
            part.unrepeatable.append(instance)
        if choice.repeat_all or not repeats:
            part.targets.append(instance)


def _newest_slots(workflow_ids: set[int]) -> dict[int, datetime | None]:
    """By workflow: the plan time of the latest slot for which anything has been tried."""
    tried = Exists(Instance.objects.filter(run=OuterRef("pk"), tries__gt=0))
    ran = production.runs().filter(tried, workflow=OuterRef("pk")).exclude(period="")
    newest = Subquery(ran.order_by("-plan_time").values("plan_time")[:1])
    return dict(Workflow.objects.filter(pk__in=workflow_ids).values_list("pk", newest))


def carry_out(user: User, parts: list[Part], action: str, choice: RerunChoice) -> list[Part]:
    """Each run in turn, in a transaction of its own. Returns the parts that were done."""
    done = []
    for part in parts:
        if part.refusal or not part.targets:
            continue
        try:
            part.targets = _carry_out(user, part, action, choice)
        except Refused as refusal:
            part.refusal = str(refusal)
        else:
            done.append(part)
    return done


def _narrowed(part: Part, choice: RerunChoice) -> tuple[list[int] | None, RerunChoice]:
    """The service takes a task chosen on its own as confirmed; here only the tick confirms."""
    if part.instance_ids and part.unrepeatable and not choice.repeat_all:
        return [i.pk for i in part.targets], replace(choice, downstream=False)
    return part.instance_ids, choice


def _carry_out(user: User, part: Part, action: str, choice: RerunChoice) -> list[Instance]:
    ids = part.instance_ids
    if action != RERUN:
        return repair.act(user=user, run=part.run, action=repair.Action(action), instance_ids=ids)
    ids, choice = _narrowed(part, choice)
    choice = replace(choice, latest=choice.latest and bool(part.differences))
    return repair.rerun(user=user, run=part.run, choice=choice, instance_ids=ids).instances
