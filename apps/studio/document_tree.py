"""Gives each folder, workflow and task of a document its row, old or new."""

from collections.abc import Mapping
from functools import cache

from django.utils import timezone

from apps import statements
from apps.projects.access import role_in
from apps.projects.models import Project, User
from apps.projects.names import clean_name
from apps.studio.document_places import at
from apps.studio.drafts import save_edit
from apps.studio.folders import create_folder, move_workflow
from apps.studio.models import Folder, Task, Workflow
from apps.studio.plans import submitted_nodes
from apps.studio.project_document import TaskDocument, WorkflowDocument
from apps.studio.tree import add_workflow, rename_workflow


class DocumentTree:
    """Adopt every workflow before writing any: then each task has its id, for edges to point at."""

    def __init__(self, user: User, project: Project) -> None:
        self.user, self.project = user, project
        self.workflows = {w.name: w for w in project.workflows.filter(deleted_at=None)}
        self.folders = {folder.path: folder for folder in project.folders.all()}
        # Of the adopted workflows, by the names of both.
        self.tasks: dict[str, dict[str, Task]] = {}
        # Workflows that are left as they are, so that edges mean the tasks of their production.
        self.untouched: set[str] = set()
        # Workflows whose name, folder or owners changed.
        self.rearranged: set[str] = set()
        self.user_named = cache(lambda name: User.objects.filter(username=name).first())
        self._is_member = cache(lambda user: role_in(user, project.pk) is not None)
        self._taken: set[int] = set()

    def folder(self, path: str) -> Folder | None:
        """Made if it is missing, with those above it."""
        folder = None
        for part in filter(str.strip, path.split("/")):
            name = clean_name(part, "folder")
            here = f"{folder.path}/{name}" if folder else name
            if here not in self.folders:
                self.folders[here] = create_folder(
                    user=self.user, project=self.project, name=name, parent=folder
                )
            folder = self.folders[here]
        return folder

    def rename(self, new_names: Mapping[str, str]) -> None:
        for was, name in new_names.items():
            if was in self.workflows and name not in self.workflows:
                self.workflows[name] = workflow = self.workflows.pop(was)
                rename_workflow(user=self.user, workflow=workflow, name=name)
                self.rearranged.add(name)

    def adopt(self, described: WorkflowDocument) -> None:
        workflow = self.workflows.get(described.name)
        old = {t.name: t for t in workflow.tasks.filter(deleted_at=None)} if workflow else {}
        if workflow is None:
            with at("folder"):
                folder = self.folder(described.folder or "")
            solo = bool(described.single)
            workflow = Workflow(project=self.project, name=described.name, folder=folder, solo=solo)
            self.workflows[workflow.name] = add_workflow(self.user, workflow)
        found = {task.name: old.pop(task.name) for task in described.tasks if task.name in old}
        self._taken.update(task.pk for task in found.values())
        # A task that the draft renamed, moved or deleted comes back with its id and its history.
        strayed = {
            node.name: pk for pk, node in submitted_nodes(workflow).items() if pk not in self._taken
        }
        for was, name in described.renamed_tasks.items():
            if name not in strayed and (was in strayed or was in old):
                strayed[name] = strayed.get(was) or old[was].pk
        for task in described.tasks:
            if task.name in found:
                continue
            pk = strayed.get(task.name)
            back = Task.objects.get(pk=pk) if pk and pk not in self._taken else None
            if back:
                self._taken.add(back.pk)
                old = {name: other for name, other in old.items() if other != back}
                back.workflow, back.name = workflow, task.name
                back.deleted_at, back.detached_edges = None, {}
                save_edit(self.user, back, follow=False)
            found[task.name] = back or self._blank(workflow, task, described.owner)
        self.tasks[workflow.name] = found
        statements.insert(*(task for task in found.values() if task.pk is None))
        for left in old.values():
            left.deleted_at = timezone.now()
            save_edit(self.user, left, follow=False)

    def _blank(self, workflow: Workflow, task: TaskDocument, usual_owner: str | None) -> Task:
        # Writing it refuses an owner who cannot be one, and names the place.
        named = self.user_named(task.owner or usual_owner or "")
        owner = named if named and self._is_member(named) else self.user
        return Task(
            project_id=self.project.pk,
            workflow_id=workflow.pk,
            name=task.name,
            kind=task.kind,
            owner_id=owner.pk,
        )

    def arrange(self, described: WorkflowDocument) -> None:
        """Its place in the tree, which is no part of a version."""
        workflow = self.workflows[described.name]
        if described.folder is not None:
            with at("folder"):
                folder = self.folder(described.folder)
            if workflow.folder_id != (folder.pk if folder else None):
                move_workflow(user=self.user, workflow=workflow, folder=folder)
                self.rearranged.add(workflow.name)
        solo = workflow.solo if described.single is None else described.single
        if workflow.name not in self.untouched:
            solo = solo and list(self.tasks[workflow.name]) == [workflow.name]
        elif solo and not workflow.solo:
            names = workflow.tasks.filter(deleted_at=None).values_list("name", flat=True)
            solo = list(names) == [workflow.name]
        if solo != workflow.solo:
            workflow.solo = solo
            workflow.save(update_fields=["solo"])
            self.rearranged.add(workflow.name)
