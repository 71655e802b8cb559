"""A project's folders, workflows and tasks for the tree, in five queries whatever their number."""

from typing import Any

from apps.projects.models import Project
from apps.studio.specs import WorkflowSettings


def list_tree(project: Project) -> dict[str, list[Any]]:
    return {"workflows": _workflows(project), "folders": list(project.folders.values("id", "path"))}


def _workflows(project: Project) -> list[dict[str, Any]]:
    kept = project.workflows.filter(deleted_at=None)
    rows = kept.values(
        "id", "name", "solo", "folder", "version", "next_due", "schedule_on", "draft"
    )
    workflows: dict[int, dict[str, Any]] = {
        row["id"]: {
            "id": row["id"],
            "name": row["name"],
            "solo": row["solo"],
            "folder": row["folder"],
            "production": "same" if row["version"] else "new",
            "schedule": _schedule(row),
            "tasks": [],
        }
        for row in rows
    }
    changed = _changed_settings(project)
    deleted = project.tasks.filter(deleted_at__isnull=False, submitted_in__isnull=False)
    changed.update(*deleted.values_list("workflow", "submitted_in"))
    tasks = project.tasks.filter(deleted_at=None).values_list(
        "id", "name", "kind", "workflow", "digest", "submitted_in", "submitted_digest"
    )
    for pk, name, kind, home, digest, submitted_in, submitted_digest in tasks:
        is_same = submitted_in == home and submitted_digest == digest
        if not is_same:
            changed |= {home, submitted_in}
        if home in workflows:
            production = "same" if is_same else "changed" if submitted_in else "new"
            # Without keys, which would double the size of the page.
            workflows[home]["tasks"].append((pk, name, kind, production))
    for pk, workflow in workflows.items():
        if pk in changed and workflow["production"] == "same":
            workflow["production"] = "changed"
    return list(workflows.values())


def _schedule(row: Any) -> str:
    if row["version"] and not row["schedule_on"] and row["draft"].get("schedule"):
        return "off"
    if row["next_due"] and row["schedule_on"]:
        return "on"
    return "draft" if row["draft"].get("schedule") else ""


def _changed_settings(project: Project) -> set[int]:
    edited = project.workflows.filter(deleted_at=None, version__isnull=False).exclude(editor_ids=[])
    return {
        pk
        for pk, draft, submitted in edited.values_list("pk", "draft", "version__plan__settings")
        if WorkflowSettings.model_validate({"timezone": project.timezone} | draft)
        != WorkflowSettings.model_validate(submitted)
    }
