"""Make a project match a document, and submit it: all or nothing."""

from collections.abc import Mapping
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from apps.params.times import check_timezone
from apps.params.values import UNSTORABLE
from apps.projects.access import require_role
from apps.projects.models import Project, Role, User
from apps.projects.services import change_project, create_project
from apps.sources.models import WAREHOUSE, DataSource
from apps.studio.applied import Applied, Difference
from apps.studio.applying import Applying
from apps.studio.approvals import carry_out
from apps.studio.document_places import at
from apps.studio.drafts import MAX_SCRIPT_CHARACTERS
from apps.studio.export import Exporter
from apps.studio.project_document import ProjectDocument, WorkflowDocument
from apps.studio.readings import Readings
from apps.studio.submit import lock_project
from apps.studio.unchanged import unchanged_versions
from apps.transactions import writes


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
    # Whatever needs no lock comes first: on SQLite, every run waits while this writes.
    known = _existing(user, document)
    compared = unchanged_versions(user, known, document) if known else {}
    readings = _read_ahead(known, [w for w in document.workflows if w.name not in compared])

    @writes
    def change() -> Applied:
        if existing := _existing(user, document):
            lock_project(existing.pk)
            existing.refresh_from_db()
        earlier = Exporter(user, existing) if existing else None
        before = earlier.head() if earlier else None
        if earlier and before and dry_run:
            before = earlier.document(only=_at_stake(earlier, document, compared, prune))
        project = _project_for(user, document, existing)
        applying = Applying(user, project, document, overwrite_drafts, readings)
        applied = applying.run(compared, prune=prune, confirm_table_changes=confirm_table_changes)
        if dry_run and applying.request and applied.waiting:
            # The difference is that of production once this is approved.
            carry_out(user, applying.request)
            applied.waiting.path = None
        later = Exporter(user, project)
        head, unseen = later.head(), ["params"] if applying.globals.changed else []
        applied.updated[:0] = [k for k in head if head[k] != (before or {}).get(k) or k in unseen]
        if dry_run:
            shown = {w["name"] for w in (before or {}).get("workflows", ())}
            shown |= later.workflows.keys() - (earlier.workflows.keys() if earlier else set())
            secrets = applying.globals.new_secrets + applying.writer.new_secrets
            applied.difference = Difference(before, later.document(only=shown), secrets)
            transaction.set_rollback(True)
        return applied

    return change()


def _existing(user: User, document: ProjectDocument) -> Project | None:
    project = Project.objects.open_to(user).filter(name=document.project).first()
    if project:
        require_role(user, project.pk, Role.DEVELOPER)
    elif not user.is_superuser:
        raise _no_project(document.project)
    return project


def _no_project(name: str) -> PermissionDenied:
    message = _("You are in no project named {project}, and only site admins create one.")
    return PermissionDenied(message.format(project=name))


def _read_ahead(project: Project | None, workflows: list[WorkflowDocument]) -> Readings:
    if not workflows:
        return Readings()
    sources = {s.name: s for s in DataSource.objects.usable_in(project.pk)} if project else {}
    live = {w.name: w for w in project.workflows.filter(deleted_at=None)} if project else {}
    readings = Readings()
    for described in workflows:
        scripts = (
            (t.script, t.kind, sources.get(t.source or WAREHOUSE) if t.kind.runs_sql else None)
            for t in described.tasks
            # Writing the draft refuses such a script, and names its place.
            if len(t.script) <= MAX_SCRIPT_CHARACTERS and not UNSTORABLE.search(t.script)
        )
        readings.read_ahead(scripts, live.get(described.name))
    return readings


def _at_stake(
    exporter: Exporter, document: ProjectDocument, compared: Mapping[str, UUID], prune: bool
) -> set[str]:
    """The workflows whose export may change."""
    named, folders = {w.name: w for w in document.workflows}, exporter.folders
    renamed = document.renamed_workflows
    return {
        name
        for name, workflow in exporter.workflows.items()
        if (
            prune or name in renamed
            if name not in named
            else compared.get(name) != workflow.version_id
            or named[name].folder not in (None, folders.get(workflow.folder_id or 0, ""))
            or named[name].single not in (None, workflow.solo)
        )
    }


def _project_for(user: User, document: ProjectDocument, project: Project | None) -> Project:
    with at("timezone"):
        zone = check_timezone(document.timezone) if document.timezone else None
    if project is None:
        try:
            return create_project(actor=user, name=document.project, timezone=zone or "UTC")
        except PermissionDenied:
            raise _no_project(document.project) from None
    if zone and zone != project.timezone:
        require_role(user, project.pk, Role.ADMIN)
        change_project(actor=user, project=project, name=project.name, timezone=zone)
    return project
