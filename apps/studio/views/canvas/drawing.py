"""A draft or a version as the nodes and edges that the canvas draws."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.documents import digest_of
from apps.projects.models import Project, User
from apps.studio.changes import submitted_settings
from apps.studio.models import Task, Workflow
from apps.studio.schedules.windows import describe_window
from apps.studio.specs import Edge, Kind, Mode, TaskOutline
from apps.studio.views.ide.kinds import LOOKS
from apps.studio.world import Outline

Shape = dict[str, Any]

KINDS = {kind: (look.label, look.icon) for kind, look in LOOKS.items()}
MODES = {Mode.PAUSED: gettext_lazy("Paused"), Mode.DRY_RUN: gettext_lazy("Dry run")}


class Drawing:
    """`nodes` has the outline's tasks by id, and a ghost for each thing outside the run."""

    def __init__(self, outline: Outline, user: User) -> None:
        self.outline = outline
        self.readable = set(Project.objects.open_to(user).values_list("pk", flat=True))
        child_ids = {task.settings.child_id or 0 for task in outline.tasks.values()}
        children = dict(Workflow.objects.filter(pk__in=child_ids).values_list("pk", "name"))
        self.nodes: dict[int | str, Shape] = {
            task_id: _task_node(task_id, task, children) for task_id, task in outline.tasks.items()
        }
        self.edges: list[Shape] = [
            {"from": parent, "to": task_id, "upstream": parent, "previous": False}
            for task_id, parents in outline.parents.items()
            for parent in parents
        ]

    def as_json(self) -> Shape:
        return {"nodes": list(self.nodes.values()), "edges": self.edges}

    def add_slot_edges(self) -> None:
        """Tasks that wait for the same slots share a ghost, which says the window in words."""
        waits = list(self._slot_edges())
        tasks = Task.objects.select_related("project", "workflow__project", "submitted_in__project")
        upstreams = tasks.defer("script").in_bulk({edge.task_id for _unused, edge in waits})
        for task_id, edge in waits:
            upstream = upstreams.get(edge.task_id)
            ghost = self._ghost(upstream) | self._window(edge, upstream)
            if edge.task_id == task_id and not ghost.get("warning"):
                ghost["note"] = _("Waits for its own previous slot")
            ghost["id"] = f"before-{digest_of([edge.task_id, ghost])[:12]}"
            self.nodes[ghost["id"]] = ghost
            ends = {"from": ghost["id"], "to": task_id, "upstream": edge.task_id}
            if "task" in ghost or "url" in ghost:
                ends["slots"] = self._slots_url(task_id, edge)
            self.edges.append(ends | {"previous": edge.previous, "dashed": True})

    def add_dependants(self) -> None:
        links = self.outline.workflow.dependants.filter(
            target_task__isnull=False, workflow__deleted_at=None
        )
        links = links.select_related("task__project", "task__workflow").defer("task__script")
        for link in links.order_by("pk"):
            if link.target_task_id in self.outline.tasks:
                ghost_id = f"after-{link.task_id}"
                note = {"id": ghost_id, "note": _("Waits for this workflow's slots")}
                self.nodes[ghost_id] = self._ghost(link.task) | note
                self.edges.append(
                    {"from": link.target_task_id, "to": ghost_id, "dashed": True, "fixed": True}
                )

    def _slot_edges(self) -> Iterator[tuple[int, Edge]]:
        for task_id in self.outline.tasks:
            for edge in self.outline.slot_edges(task_id):
                # One that also needs earlier dates is drawn already, between the two tasks.
                if not self.outline.is_same_run(edge):
                    yield task_id, edge

    def _slots_url(self, task_id: int, edge: Edge) -> str:
        """With a `sample` date added, it lists the slots that the edge waits for."""
        project = self.outline.workflow.project.name
        fields = edge.window.model_dump(exclude_none=True, exclude={"periods"})
        fields |= {"previous": "on", "of_previous": 1} if edge.previous else {}
        return reverse("upstream_window", args=[project, task_id, edge.task_id], query=fields)

    def _ghost(self, task: Task | None) -> Shape:
        ghost: Shape = {"ghost": True, "icon": "link"}
        if task is None:
            return ghost | {"name": _("A removed task")}
        if task.project_id not in self.readable:
            return ghost | {"name": _("A task of another project"), "icon": "lock"}
        own = self.outline.workflow
        is_near = task.workflow.solo or task.workflow_id == own.pk
        name = task.name if is_near else f"{task.workflow.name}.{task.name}"
        if task.project_id == own.project_id:
            return ghost | {"name": name, "task": task.pk}
        url = reverse("studio", args=[task.project.name], query={"task": task.pk})
        return ghost | {"name": f"{task.project.name} / {name}", "url": url}

    def _window(self, edge: Edge, upstream: Task | None) -> Shape:
        own = self.outline.settings.schedule
        theirs = own if edge.task_id in self.outline.tasks else None
        if upstream and upstream.submitted_in and edge.task_id not in self.outline.tasks:
            home = upstream.submitted_in
            theirs = None if home.deleted_at else submitted_settings(home).schedule
        marks: Shape = {"icon": "repeat", "cross_cycle": True} if edge.previous else {}
        if theirs is None:
            return marks | {"note": _("Has no schedule, so its slots never come"), "warning": True}
        words = describe_window(
            downstream=own, upstream=theirs, window=edge.window, previous=edge.previous
        )
        return marks | {"note": _("Waits for {words}").format(words=words)}


def _task_node(task_id: int, task: TaskOutline, children: Mapping[int, str]) -> Shape:
    kind, icon = KINDS[task.kind]
    child_id = task.settings.child_id or 0
    return {
        "id": task_id,
        "name": task.name,
        "kind": kind,
        "icon": icon,
        "has_script": task.kind.executes,
        "passes_values": task.kind is Kind.SUBWORKFLOW,
        "child": {"id": child_id, "name": children[child_id]} if child_id in children else None,
        "mode": MODES.get(task.settings.mode),
        "variables": [output.name for output in task.settings.outputs],
    }
