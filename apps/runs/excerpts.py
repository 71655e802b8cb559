"""A run of only some tasks of a version, some of them in another mode than their own."""

from apps.documents import Document
from apps.studio.plans import Plan
from apps.studio.specs import Mode


class CutPlan(Plan):
    # Tasks that lost a parent, whose slot then stands in for it.
    severed: frozenset[int]
    # Tasks whose mode was chosen for this run, which an operator's pause does not change.
    overridden: frozenset[int]


class Excerpt(Document):
    task_ids: tuple[int, ...]
    modes: dict[int, Mode] = {}

    def cut(self, plan: Plan) -> CutPlan:
        """A task inherits the parents of a parent that is left out, so the order holds."""
        kept = set(self.task_ids)
        stand_ins: dict[int, tuple[int, ...]] = {}
        nodes, severed = {}, set()
        for task_id in plan.order:
            node = plan.nodes[task_id]
            parents = tuple(dict.fromkeys(p for own in node.parents for p in stand_ins[own]))
            stand_ins[task_id] = (task_id,) if task_id in kept else parents
            if task_id not in kept:
                continue
            if not kept.issuperset(node.parents):
                severed.add(task_id)
                node = node.model_copy(update={"parents": parents})
            if mode := self.modes.get(task_id):
                settings = node.settings.model_copy(update={"mode": mode})
                node = node.model_copy(update={"settings": settings})
            nodes[task_id] = node
        return CutPlan(
            settings=plan.settings,
            order=tuple(nodes),
            nodes=nodes,
            severed=frozenset(severed),
            overridden=frozenset(self.modes),
        )
