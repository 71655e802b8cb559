"""The parameters that a backfill may give values for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from uuid import UUID

from apps.backfills.selection import SelectedTask
from apps.projects.parameters import global_scope
from apps.studio.plans import Node, Plan, load_plan
from apps.studio.views.settings import given


def offers(tasks: Iterable[SelectedTask], values: Mapping[str, str]) -> list[given.Offer]:
    """A name that several workflows have is offered once, and its value goes to them all."""
    workflows: dict[tuple[int, UUID], dict[int, Node]] = defaultdict(dict)
    for task in tasks:
        workflows[task.workflow.project_id, task.version_id][task.id] = task.node
    scopes = {project_id: global_scope(project_id) for project_id in {p for p, _ in workflows}}
    found: dict[str, given.Offer] = {}
    for (project_id, version_id), nodes in workflows.items():
        settings = load_plan(version_id).settings
        scheduled = settings.schedule.values if settings.schedule else {}
        plan = Plan(settings=settings, order=tuple(nodes), nodes=nodes)
        for offer in given.offers(plan, scopes[project_id], {}):
            offer.default = scheduled.get(offer.name, offer.default)
            offer.value = values.get(offer.name, offer.default)
            if (first := found.setdefault(offer.name, offer)) is not offer:
                first.shadowers += offer.shadowers
                first.has_readers |= offer.has_readers
    unknown = ((name, value) for name, value in values.items() if name not in found)
    return [*found.values(), *(given.Offer(n, "", v, [], is_known=False) for n, v in unknown)]
