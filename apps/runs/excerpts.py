"""A run of only some tasks of a version, some of them in another mode than their own."""

from datetime import date

from pydantic import AwareDatetime

from apps.documents import Document
from apps.studio.plans import Plan
from apps.studio.schedules.timeline import Tick
from apps.studio.specs import Mode
from apps.tables.definition import WHOLE, Portion


class Covered(Document):
    """One of the slots that a single instance stands for."""

    business_date: date
    plan_time: AwareDatetime
    period: str


class CutPlan(Plan):
    # Tasks that lost a parent, whose slot then stands in for it.
    severed: frozenset[int]
    # Tasks whose mode was chosen for this run, which an operator's pause does not change.
    overridden: frozenset[int]
    portions: dict[int, Portion] = {}
    covers: dict[int, tuple[Covered, ...]] = {}


class Excerpt(Document):
    task_ids: tuple[int, ...]
    modes: dict[int, Mode] = {}
    # For logical tables: only these fields, and one instance for all these slots.
    fields: dict[int, tuple[str, ...]] = {}
    covers: dict[int, tuple[Covered, ...]] = {}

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
            portions={
                task_id: Portion(
                    fields=self.fields.get(task_id, ()),
                    dates=tuple(sorted({s.business_date for s in self.covers.get(task_id, ())})),
                )
                for task_id in {*self.fields, *self.covers}
                if task_id in nodes and nodes[task_id].settings.table
            },
            covers={t: c for t, c in self.covers.items() if t in nodes and nodes[t].settings.table},
        )


def portion_in(plan: Plan, task_id: int) -> Portion:
    return plan.portions.get(task_id, WHOLE) if isinstance(plan, CutPlan) else WHOLE


def covered_ticks(plan: Plan, task_id: int) -> list[Tick]:
    """None, unless one instance of the task stands for several dates."""
    covered = plan.covers.get(task_id, ()) if isinstance(plan, CutPlan) else ()
    return [Tick(slot.plan_time, slot.period) for slot in covered]
