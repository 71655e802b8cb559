"""Make a project match a document, and submit it: all or nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.params.times import check_timezone
from apps.projects.access import require_role
from apps.projects.models import Project, Role, Secret, User
from apps.projects.parameters import global_scope, set_global
from apps.projects.services import change_project, create_project
from apps.studio.approvals import carry_out
from apps.studio.browser_edits import edits_in, left_behind, losing, lost_of, lost_shared_edits
from apps.studio.changes import Change, Proposal, list_changes, propose
from apps.studio.document_places import at, field_in
from apps.studio.document_writer import DocumentWriter
from apps.studio.export import Exporter, spelled_entry, spelled_parameter, unsubmitted_ids
from apps.studio.following import bring_in_step, load_shelves
from apps.studio.library import store_shared
from apps.studio.models import SubmitRequest, Task, Workflow
from apps.studio.project_document import ProjectDocument
from apps.studio.shared import limit_secret, refuse_broken_globals
from apps.studio.specs import Kind
from apps.studio.submit import lock_project, publish, with_moves
from apps.studio.table_approvals import approve, removed_columns
from apps.studio.tree import delete_workflows
from apps.studio.unchanged import unchanged_versions
from apps.studio.world import World
from apps.tables.kinds import DEFINED_KINDS
from apps.tables.library import Shelves
from apps.tables.logical.changes import ANY_CONVERSION
from apps.transactions import writes


@dataclass
class Difference:
    """Two exports, without the workflows that stay as they are. A new project has no `before`."""

    before: dict[str, Any] | None
    after: dict[str, Any]
    # Those that get a new value.
    secrets: list[str]


@dataclass
class Waiting:
    """What reaches production only when a second person approves it."""

    to_submit: list[str]
    to_remove: list[str]
    # The request's page. A dry run makes none.
    path: str | None


@dataclass
class Applied:
    project: str
    submitted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # What changed without a new version: fields of the document, and workflows' folders or owners.
    updated: list[str] = field(default_factory=list)
    # Unchanged workflows whose drafts still differ from production.
    drafts_kept: list[str] = field(default_factory=list)
    waiting: Waiting | None = None
    difference: Difference | None = None


def apply_document(
    *,
    user: User,
    document: ProjectDocument,
    prune: bool = False,
    overwrite_drafts: bool = False,
    confirm_table_changes: bool = False,
    dry_run: bool = False,
) -> Applied:
    """A problem's name is the path of its field. A dry run does it all, and takes it back."""
    compared = unchanged_versions(user, document)

    @writes
    def change() -> Applied:
        existing = Project.objects.open_to(user).filter(name=document.project).first()
        if existing:
            require_role(user, existing.pk, Role.DEVELOPER)
            lock_project(existing.pk)
            existing.refresh_from_db()
        earlier = Exporter(user, existing) if existing else None
        before = earlier.head() if earlier else None
        if earlier and before and dry_run:
            before = earlier.document(only=_at_stake(earlier, document, compared, prune))
        project = _project_for(user, document, existing)
        applying = _Applying(user, project, document, overwrite_drafts)
        applied = applying.run(compared, prune=prune, confirm_table_changes=confirm_table_changes)
        if dry_run and applying.request and applied.waiting:
            # The difference is that of production once this is approved.
            carry_out(user, applying.request)
            applied.waiting.path = None
        later = Exporter(user, project)
        head, secrets = later.head(), applying.writer.new_secrets
        applied.updated[:0] = [
            key for key in head if head[key] != (before or {}).get(key) or key in applying.fields
        ]
        if dry_run:
            shown = {w["name"] for w in (before or {}).get("workflows", ())}
            shown |= later.workflows.keys() - (earlier.workflows.keys() if earlier else set())
            applied.difference = Difference(before, later.document(only=shown), secrets)
            transaction.set_rollback(True)
        return applied

    return change()


def _at_stake(
    exporter: Exporter, document: ProjectDocument, compared: Mapping[str, UUID], prune: bool
) -> set[str]:
    """The workflows whose export may change."""
    named, folders = {w.name: w for w in document.workflows}, exporter.folders
    return {
        name
        for name, workflow in exporter.workflows.items()
        if (
            prune
            if name not in named
            else compared.get(name) != workflow.version_id
            or named[name].folder not in (None, folders.get(workflow.folder_id or 0, ""))
            or named[name].single not in (None, workflow.solo)
        )
    }


def _has_more(workflow: Workflow, keys: list[str]) -> bool:
    """Whether its draft has changes besides these."""
    return not keys or any(change.key not in keys for change in list_changes(workflow))


def _project_for(user: User, document: ProjectDocument, project: Project | None) -> Project:
    with at("timezone"):
        zone = check_timezone(document.timezone) if document.timezone else None
    if project is None:
        try:
            return create_project(actor=user, name=document.project, timezone=zone or "UTC")
        except PermissionDenied:
            raise PermissionDenied(
                _("You are in no project named {project}, and only site admins create one.").format(
                    project=document.project
                )
            ) from None
    if zone and zone != project.timezone:
        require_role(user, project.pk, Role.ADMIN)
        change_project(actor=user, project=project, name=project.name, timezone=zone)
    return project


class _Applying:
    """Call with the project locked."""

    def __init__(
        self, user: User, project: Project, document: ProjectDocument, overwrite_drafts: bool
    ) -> None:
        self.user, self.project, self.document = user, project, document
        self.overwrite_drafts = overwrite_drafts
        self.writer = DocumentWriter(user, project, overwrite_drafts=overwrite_drafts)
        self.workflows = self.writer.workflows
        self.places = {w.name: f"workflows[{index}]" for index, w in enumerate(document.workflows)}
        self.globals_before = global_scope(project.pk)
        # Fields that changed, though an export would not show it.
        self.fields: set[str] = set()
        self.request: SubmitRequest | None = None

    def run(
        self, compared: Mapping[str, UUID], *, prune: bool, confirm_table_changes: bool
    ) -> Applied:
        pending = unsubmitted_ids(self.project, self.workflows.values())
        self.writer.untouched = untouched = {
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

        self._write_globals()
        self._write_shared()
        self._write_workflows()
        self._limit_secrets()
        bring_in_step(self.project.pk, without=[workflow.pk for workflow in leaving])
        # What an untouched workflow uses may have changed, and then those tasks are submitted.
        following: dict[int, list[str]] = {}
        for task_id, workflow_id, _digest in self._defined_digests() - digests:
            following.setdefault(workflow_id, []).append(str(task_id))
        refuse_errors(self._lost_edits(edits, leaving))

        applied, proposals, current = Applied(self.project.name), [], []
        for name in self.places:
            workflow = self.workflows[name]
            if name in untouched:
                keys = following.get(workflow.pk, [])
                keys = keys and [c.key for c in list_changes(workflow) if c.key in keys]
            else:
                keys = [change.key for change in list_changes(workflow)]
            if keys or not workflow.version_id:
                proposals.append(propose(workflow, keys))
                applied.submitted.append(name)
            else:
                applied.unchanged.append(name)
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
        applied.updated = [name for name in applied.unchanged if name in self.writer.rearranged]
        if "params" in self.fields:
            with at("params"):
                refuse_broken_globals(self.project, self.globals_before)
        return applied

    def _publish(self, proposals: list[Proposal], leaving: list[Workflow]) -> SubmitRequest | None:
        if proposals:
            with self._placing(proposals := with_moves(proposals)):
                made = publish(
                    user=self.user,
                    proposals=proposals,
                    note="Applied",
                    leaving=leaving,
                    applied=True,
                )
            if isinstance(made, SubmitRequest):
                return made
        return delete_workflows(user=self.user, workflows=leaving)

    def _defined_digests(self) -> set[tuple[int, int, str]]:
        tasks = self.project.tasks.filter(kind__in=DEFINED_KINDS, deleted_at=None)
        return set(tasks.values_list("pk", "workflow", "digest"))

    def _write_globals(self) -> None:
        for index, entry in enumerate(self.document.params):
            old = self.globals_before.get(entry.name)
            if old and spelled_parameter(old) == spelled_entry(entry.plain, in_task=False):
                continue
            # A global secret is replaced in place, so only its ciphertext shows a new value.
            sealed = Secret.objects.filter(pk=(old and old.secret_id) or 0).values_list(
                "ciphertext"
            )
            was = sealed.first()
            with at(f"params[{index}]"):
                new = set_global(user=self.user, project=self.project, entry=entry.plain).parameter
            if is_new_secret := entry.secret and (was is None or sealed.first() != was):
                self.writer.new_secrets.append(entry.name)
            if new != old or is_new_secret:
                require_role(self.user, self.project.pk, Role.ADMIN)
                self.fields.add("params")

    def _limit_secrets(self) -> None:
        for index, entry in enumerate(self.document.params):
            if entry.workflows is None:
                continue
            with at(f"params[{index}].workflows"):
                if unknown := sorted(set(entry.workflows) - self.workflows.keys()):
                    raise Refused(_("There is no workflow named {name}.").format(name=unknown[0]))
                allowed = self.project.parameters.get(name=entry.name).workflow_ids
                wanted = {self.workflows[name].pk for name in entry.workflows}
                # An export names no workflow that is deleted, or was never submitted.
                shown = {w.pk for w in self.workflows.values() if w.version_id} | wanted
                if allowed is None or shown.intersection(allowed) != wanted:
                    require_role(self.user, self.project.pk, Role.ADMIN)
                    limit_secret(
                        user=self.user, project=self.project, name=entry.name, workflow_ids=wanted
                    )
                    self.fields.add("params")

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
                self.writer.folder(path)
        touched = [w for w in self.document.workflows if w.name not in self.writer.untouched]
        for step, workflows in (
            (self.writer.adopt, touched),
            (self.writer.arrange, self.document.workflows),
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

    @contextmanager
    def _placing(self, proposals: list[Proposal]) -> Iterator[None]:
        """Give each of Submit's problems its place in the document."""
        try:
            yield
        except Refused as refusal:
            tasks = {
                task_id: (proposal.workflow.name, task.name)
                for proposal in proposals
                for task_id, task in proposal.tasks.items()
            }
            names = [proposal.workflow.name for proposal in proposals]
            raise Refused(*(self._placed(p, tasks, names) for p in refusal.problems)) from None

    def _placed(
        self, problem: Problem, tasks: Mapping[int, tuple[str, str]], names: list[str]
    ) -> Problem:
        name, task_name = tasks.get(problem.task_id or 0, ("", ""))
        # Submit puts a workflow's name first whenever there are several.
        leading = (n for n in names if len(names) == 1 or problem.message.startswith(f"{n}: "))
        name = name or next(leading, "")
        described = next((w for w in self.document.workflows if w.name == name), None)
        if described is None:
            return replace(problem, name="")
        inside = field_in(described, problem)
        for index, task in enumerate(described.tasks):
            if task.name == task_name:
                inside = f"tasks[{index}].{field_in(task, problem)}"
        return replace(problem, name=f"{self.places[name]}.{inside}".rstrip("."))


def _confirm_table_changes(user: User, workflows: list[Workflow]) -> None:
    production = World()
    for task in Task.objects.filter(workflow__in=workflows, kind=Kind.TABLE, deleted_at=None):
        drops = removed_columns(task.pk, task.settings, production)
        approve(user=user, task=task, keys=[ANY_CONVERSION, *(drop.key for drop in drops)])
