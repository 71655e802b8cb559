"""What a run fixes when it is made, besides its own version."""

from collections.abc import Iterable
from functools import lru_cache
from uuid import UUID

from apps import statements
from apps.documents import Document, as_json, digest_of
from apps.params.parameter import Parameter
from apps.projects.parameters import global_scope
from apps.runs.models import Snapshot
from apps.studio.models import Workflow
from apps.studio.plans import Plan, load_plan


class Frozen(Document):
    # By project, and by workflow.
    globals: dict[int, dict[str, Parameter]]
    versions: dict[int, UUID] = {}


@lru_cache(maxsize=256)
def load_snapshot(digest: str) -> Frozen:
    return Frozen.model_validate(Snapshot.objects.get(pk=digest).content)


def take_snapshot(project_id: int, plan: Plan) -> str:
    return take_joint_snapshot([project_id], [plan])


def take_joint_snapshot(project_ids: Iterable[int], plans: Iterable[Plan]) -> str:
    versions = child_versions({pk for plan in plans for pk in plan.child_workflow_ids})
    return freeze(Frozen(globals={pk: global_scope(pk) for pk in project_ids}, versions=versions))


def child_versions(wanted: set[int]) -> dict[int, UUID]:
    """The versions of these sub-workflows, and of theirs."""
    versions: dict[int, UUID] = {}
    while wanted:
        children = Workflow.objects.filter(pk__in=wanted, deleted_at=None, version__isnull=False)
        found = dict(children.values_list("pk", "version"))
        versions |= found
        wanted = {c for v in found.values() for c in load_plan(v).child_workflow_ids} - set(
            versions
        )
    return versions


def freeze(document: Document) -> str:
    content = as_json(document)
    snapshot = Snapshot(digest_of(content), content)
    statements.insert(snapshot, ignore_conflicts=True)
    return snapshot.digest
