"""How a draft differs from production, and the mix of both that a Submit would ship."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from django.db.models import F, Q
from django.utils.translation import gettext as _

from apps import statements
from apps.documents import as_json, digest_of
from apps.projects.models import User
from apps.studio.models import Code, Task, Workflow
from apps.studio.plans import Node, load_plan, submitted_nodes
from apps.studio.specs import TaskSpec, WorkflowSettings
from apps.studio.world import Outline

SETTINGS = "settings"
# Well below the most values that either database takes.
IDS_A_STATEMENT = 10_000


@dataclass(frozen=True)
class Change:
    # A task's id, or SETTINGS for the workflow's parameters, schedule and zone.
    key: str
    name: str
    what: Literal["added", "changed", "removed"]
    editor_ids: list[int]
    # Of the draft as it was listed. Submit takes it back, and refuses a draft that has moved on.
    digest: str

    def starts_ticked(self, user: User) -> bool:
        return set(self.editor_ids) <= {user.pk}


def submitted_settings(workflow: Workflow) -> WorkflowSettings:
    if workflow.version_id:
        return load_plan(workflow.version_id).settings
    return WorkflowSettings(timezone=workflow.project.timezone)


def list_changes(workflow: Workflow) -> list[Change]:
    changes = []
    if workflow.settings != submitted_settings(workflow):
        digest = digest_of(as_json(workflow.settings))
        changes.append(
            Change(SETTINGS, _("Workflow settings"), "changed", workflow.editor_ids, digest)
        )
    tasks = Task.objects.filter(Q(workflow=workflow, deleted_at=None) | Q(submitted_in=workflow))
    tasks = tasks.exclude(
        workflow=workflow, submitted_in=workflow, deleted_at=None, digest=F("submitted_digest")
    )
    for task in tasks.defer("script", "params", "options").order_by("name"):
        key = str(task.pk)
        if task.deleted_at or task.workflow_id != workflow.pk:
            changes.append(Change(key, task.name, "removed", task.editor_ids, "removed"))
        elif task.submitted_in_id != workflow.pk:
            changes.append(Change(key, task.name, "added", task.editor_ids, task.digest))
        else:
            changes.append(Change(key, task.name, "changed", task.editor_ids, task.digest))
    return changes


def scripts_of(nodes: Iterable[Node]) -> dict[str, str]:
    """By code."""
    codes = list({node.code for node in nodes})
    scripts: dict[str, str] = {}
    for start in range(0, len(codes), IDS_A_STATEMENT):
        where = {"digest": codes[start : start + IDS_A_STATEMENT]}
        scripts |= {row[0]: row[1] for row in statements.values(Code, ("digest", "script"), where)}
    return scripts


def specs_of(
    nodes: dict[int, Node], scripts: Mapping[str, str] | None = None
) -> dict[int, TaskSpec]:
    """Submitted tasks as their authors wrote them."""
    scripts = scripts_of(nodes.values()) if scripts is None else scripts
    return {
        task_id: TaskSpec(
            name=node.name,
            kind=node.kind,
            params=node.params,
            settings=node.settings,
            script=scripts[node.code],
        )
        for task_id, node in nodes.items()
    }


@dataclass
class Proposal(Outline):
    tasks: dict[int, TaskSpec]


def propose(workflow: Workflow, keys: Collection[str]) -> Proposal:
    """Production, with only these changes taken from the draft."""
    nodes = submitted_nodes(workflow)
    tasks = specs_of({task_id: node for task_id, node in nodes.items() if str(task_id) not in keys})
    ticked = [int(key) for key in keys if key != SETTINGS]
    drafts = workflow.tasks.filter(deleted_at=None).in_bulk(ticked)
    tasks |= {task_id: task.spec for task_id, task in drafts.items()}
    settings = workflow.settings if SETTINGS in keys else submitted_settings(workflow)
    return Proposal(workflow, settings, dict(sorted(tasks.items())))
