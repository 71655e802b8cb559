"""Edits that were never submitted, which applying a document must not lose unasked."""

from collections.abc import Iterator

from django.db.models import F, Q
from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.projects.models import Project
from apps.studio.approval_requests import holds, last_applied
from apps.studio.changes import Change, list_changes
from apps.studio.following import load_shelves
from apps.studio.models import Task, Workflow
from apps.studio.plans import load_plan
from apps.studio.project_document import ProjectDocument
from apps.tables.kinds import DEFINED_KINDS


def edits_in(workflow: Workflow) -> list[Change]:
    """But for those that an earlier document made, which still lack approval."""
    edits = [change for change in list_changes(workflow) if change.editor_ids]
    applied = last_applied(workflow) if edits else None
    return [edit for edit in edits if not (applied and holds(applied, edit))]


def lost_of(edits: list[Change], workflow: Workflow) -> list[Change]:
    """Of earlier edits, those that the draft no longer has."""
    now = {(change.key, change.digest) for change in list_changes(workflow)} if edits else set()
    return [edit for edit in edits if (edit.key, edit.digest) not in now]


def losing(workflow: Workflow, edits: list[Change], field: str) -> Problem:
    message = _(
        "{workflow} has edits that were never submitted ({names}), and applying would lose them. "
        "Submit them first, or apply with overwrite_drafts."
    )
    names = ", ".join(edit.name for edit in edits)
    return Problem(message.format(workflow=workflow.name, names=names), name=field)


def left_behind(project: Project, document: ProjectDocument) -> set[int]:
    """The defined tasks that only followed an earlier apply, which did not name their workflows.

    None if they might have followed somebody's unsubmitted edit instead.
    """
    defined = project.tasks.filter(kind__in=DEFINED_KINDS)
    same = Q(deleted_at=None, digest=F("submitted_digest"))
    changed = list(defined.exclude(same | Q(deleted_at__isnull=False, submitted_in=None)))
    if any(task.editor_ids or task.deleted_at or not task.submitted_in_id for task in changed):
        return set()
    stated = {shared.as_used() for shared in document.shared()}

    def is_stated(task: Task) -> bool:
        assert task.submitted_in
        assert task.submitted_in.version_id
        old = load_plan(task.submitted_in.version_id).nodes[task.pk].settings.library
        return set(task.settings.library.shared()) <= stated.union(old.shared())

    return {task.pk for task in changed if is_stated(task)}


def lost_shared_edits(project: Project, document: ProjectDocument) -> Iterator[Problem]:
    """A shared object has such an edit while a task in production still runs an older copy."""
    saved = {(each.shelf, each.name): each for each in load_shelves(project.pk).shared()}
    replaced = {
        key
        for each in document.shared()
        if saved.get(key := (each.shelf, each.name), each).as_used() != each.as_used()
    }
    users = project.tasks.filter(kind__in=DEFINED_KINDS, submitted_in__deleted_at=None)
    edited = {
        key
        for task_id, version_id in (
            users.values_list("pk", "submitted_in__version") if replaced else ()
        )
        if version_id
        for copy in load_plan(version_id).nodes[task_id].settings.library.shared()
        if (key := (copy.shelf, copy.name)) in replaced and copy != saved[key].as_used()
    }
    message = _(
        "{name} has an edit that was never submitted, and applying would lose it. "
        "Submit the tasks that use it first, or apply with overwrite_drafts."
    )
    for shelf, name in sorted(edited):
        index = [each.name for each in getattr(document, shelf)].index(name)
        yield Problem(message.format(name=name), name=f"{shelf}[{index}]")
