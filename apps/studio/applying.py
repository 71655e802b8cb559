"""The steps of applying a document, within its one transaction."""

from collections.abc import Iterator, Mapping
from uuid import UUID

from apps.errors import Problem, refuse_errors
from apps.projects.models import Project, User
from apps.studio.applied import Applied, Waiting
from apps.studio.browser_edits import edits_in, left_behind, losing, lost_of, lost_shared_edits
from apps.studio.changes import Change, Proposal, list_changes, propose
from apps.studio.document_globals import GlobalsWriter
from apps.studio.document_places import at, placing
from apps.studio.document_tree import DocumentTree
from apps.studio.document_writer import DocumentWriter
from apps.studio.export import unsubmitted_ids
from apps.studio.following import bring_in_step, load_shelves
from apps.studio.library import store_shared
from apps.studio.models import SubmitRequest, Task, Workflow
from apps.studio.project_document import ProjectDocument
from apps.studio.readings import Readings
from apps.studio.specs import Kind
from apps.studio.submit import publish, with_moves
from apps.studio.table_approvals import approve, removed_columns
from apps.studio.tree import delete_workflows
from apps.studio.world import World
from apps.tables.kinds import DEFINED_KINDS
from apps.tables.library import Shelves
from apps.tables.logical.changes import ANY_CONVERSION


class Applying:
    """Call with the project locked."""

    def __init__(
        self,
        user: User,
        project: Project,
        document: ProjectDocument,
        overwrite_drafts: bool,
        readings: Readings,
    ) -> None:
        self.user, self.project, self.document = user, project, document
        self.overwrite_drafts, self.readings = overwrite_drafts, readings
        self.tree = DocumentTree(user, project)
        self.writer = DocumentWriter(self.tree, overwrite_drafts=overwrite_drafts)
        self.workflows = self.tree.workflows
        self.places = {w.name: f"workflows[{index}]" for index, w in enumerate(document.workflows)}
        self.globals = GlobalsWriter(user, project, document.params)
        self.request: SubmitRequest | None = None

    def run(
        self, compared: Mapping[str, UUID], *, prune: bool, confirm_table_changes: bool
    ) -> Applied:
        self.tree.rename(self.document.renamed_workflows)
        pending = unsubmitted_ids(self.project, self.workflows.values())
        self.tree.untouched = untouched = {
            name
            for name, workflow in self.workflows.items()
            if name in compared
            and compared[name] == workflow.version_id
            and not (self.overwrite_drafts and workflow.pk in pending)
        }
        left_out = [w for name, w in sorted(self.workflows.items()) if name not in self.places]
        leaving = left_out if prune else []
        guarded = [] if self.overwrite_drafts else self.workflows.values()
        edits = {workflow: edits_in(workflow) for workflow in guarded if workflow.pk in pending}
        behind = left_behind(self.project, self.document) if pending and untouched else set()
        digests = {each for each in self._defined_digests() if each[0] not in behind}

        self.globals.write()
        self._write_shared()
        self._write_workflows()
        self.globals.limit_secrets(self.workflows)
        bring_in_step(self.project.pk, without=[workflow.pk for workflow in leaving])
        # What an untouched workflow uses may have changed, and then those tasks are submitted.
        following: dict[int, list[str]] = {}
        for task_id, workflow_id, _digest in self._defined_digests() - digests:
            following.setdefault(workflow_id, []).append(str(task_id))
        refuse_errors(self._lost_edits(edits, leaving))

        whole = self._whole_drafts()
        applied, proposals, current = Applied(self.project.name), [], []
        for name in self.places:
            workflow = self.workflows[name]
            keys = following.get(workflow.pk, []) if name in untouched else []
            keys = keys and [c.key for c in list_changes(workflow) if c.key in keys]
            if proposal := propose(workflow, keys) if keys else whole.get(name):
                proposals.append(proposal)
            (applied.submitted if proposal else applied.unchanged).append(name)
            if name in untouched and workflow.pk in pending and _has_more(workflow, keys):
                applied.drafts_kept.append(name)
            else:
                current.append(workflow)
        if confirm_table_changes:
            _confirm_table_changes(self.user, current)
        self.request = self._publish(proposals, leaving)
        (applied.removed if prune else applied.left_out).extend(w.name for w in left_out)
        if self.request:
            path = self.request.get_absolute_url()
            applied.waiting = Waiting(applied.submitted, applied.removed, path)
            applied.submitted, applied.removed = [], []
        applied.updated = [name for name in applied.unchanged if name in self.tree.rearranged]
        self.globals.refuse_broken()
        return applied

    def _whole_drafts(self) -> dict[str, Proposal]:
        """Of the workflows that were written, those that now differ from production."""
        written = [self.workflows[name] for name in self.tree.tasks]
        differing = unsubmitted_ids(self.project, written) if written else set()
        # These have since been brought in step with what they use.
        defined = Task.objects.filter(
            workflow__in=differing, kind__in=DEFINED_KINDS, deleted_at=None
        )
        specs = self.writer.specs | {task.pk: task.spec for task in defined}
        proposals = {}
        for workflow in (each for each in written if each.pk in differing):
            ids = sorted(task.pk for task in self.tree.tasks[workflow.name].values())
            tasks = {pk: specs[pk] for pk in ids}
            proposals[workflow.name] = Proposal(workflow, workflow.settings, tasks)
        return proposals

    def _publish(self, proposals: list[Proposal], leaving: list[Workflow]) -> SubmitRequest | None:
        if proposals:
            with placing(self.document, proposals := with_moves(proposals)):
                made = publish(
                    user=self.user,
                    proposals=proposals,
                    note="Applied",
                    leaving=leaving,
                    applied=True,
                    readings=self.readings,
                )
            if isinstance(made, SubmitRequest):
                return made
        return delete_workflows(user=self.user, workflows=leaving)

    def _defined_digests(self) -> set[tuple[int, int, str]]:
        tasks = self.project.tasks.filter(kind__in=DEFINED_KINDS, deleted_at=None)
        return set(tasks.values_list("pk", "workflow", "digest"))

    def _write_shared(self) -> None:
        if not self.overwrite_drafts:
            refuse_errors(lost_shared_edits(self.project, self.document))
        saved = set(load_shelves(self.project.pk).shared())
        for shelf in Shelves.model_fields:
            for index, shared in enumerate(getattr(self.document, shelf)):
                if shared not in saved:
                    with at(f"{shelf}[{index}]", shared.name):
                        store_shared(self.user, self.project, shared)

    def _write_workflows(self) -> None:
        for index, path in enumerate(self.document.folders):
            with at(f"folders[{index}]"):
                self.tree.folder(path)
        touched = [w for w in self.document.workflows if w.name not in self.tree.untouched]
        for step, workflows in (
            (self.tree.adopt, touched),
            (self.tree.arrange, self.document.workflows),
            (self.writer.write, touched),
        ):
            for described in workflows:
                with at(self.places[described.name], described.name):
                    step(described)

    def _lost_edits(
        self, edits: Mapping[Workflow, list[Change]], leaving: list[Workflow]
    ) -> Iterator[Problem]:
        for workflow, earlier in edits.items():
            place = self.places.get(workflow.name, "")
            lost = lost_of(earlier, workflow) if place else earlier if workflow in leaving else []
            if lost:
                yield losing(workflow, lost, place)


def _has_more(workflow: Workflow, keys: list[str]) -> bool:
    """Whether its draft has changes besides these."""
    return not keys or any(change.key not in keys for change in list_changes(workflow))


def _confirm_table_changes(user: User, workflows: list[Workflow]) -> None:
    production = World()
    for task in Task.objects.filter(workflow__in=workflows, kind=Kind.TABLE, deleted_at=None):
        drops = removed_columns(task.pk, task.settings, production)
        approve(user=user, task=task, keys=[ANY_CONVERSION, *(drop.key for drop in drops)])
