"""What a rerun sets going besides the instances that were chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.errors import Refused
from apps.languages import listed
from apps.runs.children import resume_targets
from apps.runs.models import Instance, Run
from apps.runs.reruns import Targets, joining_tasks
from apps.studio.specs import Kind

# Each costs queries, so a dialog describes no more than these.
MAX_CHILDREN = 20
NAMED = 12


@dataclass
class Child:
    run: Run
    starter: Instance
    targets: Targets
    refusal: str = ""

    @property
    def rerun_names(self) -> str:
        return listed((instance.name for instance in self.targets.instances), NAMED)

    @property
    def spared_names(self) -> str:
        return listed(instance.name for instance in self.targets.spared)


def starters(run: Run, instances: Sequence[Instance]) -> list[Instance]:
    """Those that may have a child run."""
    nodes = run.plan.nodes
    return [i for i in instances if i.tries and nodes[i.task_id].kind is Kind.SUBWORKFLOW]


def children_of(run: Run, instances: Sequence[Instance], limit: int) -> list[Child]:
    """What each child run would rerun, and its own children in turn."""
    found: list[Child] = []
    pending = starters(run, instances)
    while pending and len(found) < limit:
        runs = Run.objects.filter(parent__in=pending).select_related("workflow", "parent__attempt")
        pending = []
        for child in runs.order_by("pk")[: limit - len(found)]:
            assert child.parent is not None
            described = Child(child, child.parent, Targets([], []))
            try:
                described.targets = resume_targets(child, child.parent.attempt) or described.targets
            except Refused as refusal:
                described.refusal = str(refusal)
            found.append(described)
            pending += starters(child, described.targets.instances)
    return found


def added_by_latest(
    run: Run, targets: Sequence[Instance], *, whole: bool, downstream: bool
) -> list[str]:
    if run.workflow.version_id in (None, run.version_id):
        return []
    plan = run.plan_in(run.workflow.version_id)
    again = {instance.task_id for instance in targets} & plan.nodes.keys()
    instances = list(run.instances.only("run", "task", "state"))
    joining = joining_tasks(plan, instances, again, add_all=whole, add_downstream=downstream)
    return [plan.nodes[task_id].name for task_id in joining]
