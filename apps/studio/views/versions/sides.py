"""One side of a comparison: a version, or the draft."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.utils.translation import gettext as _

from apps.studio.changes import SETTINGS, specs_of
from apps.studio.models import Version, Workflow
from apps.studio.plans import Plan, load_plan
from apps.studio.specs import TaskSpec, WorkflowSettings


class Entry(NamedTuple):
    name: str
    digest: str


Entries = dict[str, Entry]


class Changed(NamedTuple):
    # A task's id, or SETTINGS.
    key: str
    name: str
    what: Literal["added", "changed", "removed"]


@dataclass
class Side:
    workflow: Workflow
    label: str
    # None for the draft.
    plan: Plan | None
    number: int | None = None

    @property
    def is_draft(self) -> bool:
        return self.plan is None

    @property
    def settings(self) -> WorkflowSettings:
        return self.plan.settings if self.plan else self.workflow.settings

    def entries(self) -> Entries:
        if self.plan:
            return {str(pk): Entry(node.name, node.digest) for pk, node in self.plan.nodes.items()}
        tasks = self.workflow.tasks.filter(deleted_at=None).values_list("pk", "name", "digest")
        return {str(pk): Entry(name, digest) for pk, name, digest in tasks}

    def spec(self, task_id: int) -> TaskSpec | None:
        if self.plan:
            node = self.plan.nodes.get(task_id)
            return specs_of({task_id: node})[task_id] if node else None
        task = self.workflow.tasks.filter(pk=task_id, deleted_at=None).first()
        return task.spec if task else None


def draft_side(workflow: Workflow) -> Side:
    return Side(workflow, _("Draft"), None)


def empty_side(workflow: Workflow, label: str) -> Side:
    settings = WorkflowSettings(timezone=workflow.project.timezone)
    return Side(workflow, label, Plan(settings=settings, order=(), nodes={}), 0)


def production_side(workflow: Workflow) -> Side:
    if workflow.version_id is None:
        return empty_side(workflow, _("Production"))
    return Side(workflow, _("Production"), load_plan(workflow.version_id))


def version_side(workflow: Workflow, version: Version) -> Side:
    label = _("Version {number}").format(number=version.number)
    return Side(workflow, label, load_plan(version.pk), version.number)


def changes_between(old: Entries, new: Entries, settings_differ: bool) -> list[Changed]:
    changes = [
        Changed(key, entry.name, "changed" if key in old else "added")
        for key, entry in new.items()
        if old.get(key) != entry
    ]
    changes += [Changed(key, entry.name, "removed") for key, entry in old.items() if key not in new]
    settings = [Changed(SETTINGS, _("Workflow settings"), "changed")] if settings_differ else []
    return settings + sorted(changes, key=lambda change: change.name)
