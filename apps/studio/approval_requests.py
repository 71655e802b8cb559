"""Asking for a second person's approval: what is proposed is frozen, and production stays."""

from collections.abc import Collection, Iterator, Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.documents import as_json, digest_of
from apps.projects import audit
from apps.projects.models import User
from apps.studio.changes import SETTINGS, Change, list_changes
from apps.studio.compiler import Compiler
from apps.studio.models import ApprovalRule, RequestPart, SubmitRequest, Workflow
from apps.studio.plans import Plan, load_plan
from apps.tables.library import Shared

State = SubmitRequest.State


def needs_approval(project_id: int) -> bool:
    return ApprovalRule.objects.filter(project=project_id).exists()


def pending_in(project_id: int) -> QuerySet[SubmitRequest]:
    return SubmitRequest.objects.filter(project=project_id, state=State.PENDING)


def ask(
    user: User,
    compiled: Sequence[tuple[Compiler, Plan]] = (),
    *,
    leaving: Collection[Workflow] = (),
    note: str = "",
    applied: bool = False,
) -> SubmitRequest:
    """Call with the project locked and the checks passed. Asking twice makes one request."""
    workflows = [*(compiler.workflow for compiler, _plan in compiled), *leaving]
    project_id, plans = workflows[0].project_id, {c.workflow.pk: plan for c, plan in compiled}
    wanted = {w.pk: (w.version_id, plans.get(w.pk)) for w in workflows}
    for earlier in pending_in(project_id).filter(author=user).prefetch_related("parts"):
        parts = earlier.parts.all()
        if all(part.workflow_id in wanted for part in parts):
            held = {p.workflow_id: (p.base_id, plan_of(p.proposed_id)) for p in parts}
            if (held, earlier.note) == (wanted, note):
                return earlier
            close(user, earlier, State.REPLACED)
    editors = {pk for compiler, plan in compiled for pk in _editors(compiler.workflow, plan)}
    request = SubmitRequest.objects.create(
        project_id=project_id, author=user, editor_ids=sorted(editors), note=note, applied=applied
    )
    frozen = {c.workflow.pk: c.freeze(plan, user=user, number=None) for c, plan in compiled}
    RequestPart.objects.bulk_create(
        RequestPart(request=request, workflow=w, base_id=w.version_id, proposed=frozen.get(w.pk))
        for w in workflows
    )
    _record(
        user,
        "request.create",
        request,
        submits=[compiler.workflow.name for compiler, _plan in compiled],
        deletes=[workflow.name for workflow in leaving],
    )
    return request


def close(user: User, request: SubmitRequest, state: State, reason: str = "") -> None:
    request.state, request.reason = state, reason
    request.closed_by, request.closed_at = user, timezone.now()
    request.save()
    _record(user, f"request.{state}", request, author=request.author.username, reason=reason)


def close_overtaken(user: User, project_id: int) -> None:
    """Call after changing production, so that no list offers what can no longer be approved."""
    requests = overtaken_parts().filter(request__in=pending_in(project_id)).values("request")
    for request in SubmitRequest.objects.filter(pk__in=requests):
        close(user, request, State.OVERTAKEN)


def overtaken_parts() -> QuerySet[RequestPart]:
    same = Q(base=F("workflow__version")) | Q(base=None, workflow__version=None)
    standing = RequestPart.objects.filter(same, workflow__deleted_at=None)
    return RequestPart.objects.filter(~Exists(standing.filter(pk=OuterRef("pk"))))


def plan_of(version_id: UUID | None) -> Plan | None:
    return load_plan(version_id) if version_id else None


def holds(plan: Plan, change: Change) -> bool:
    """Whether the plan has this change just as the draft has it."""
    if change.key == SETTINGS:
        return change.digest == digest_of(as_json(plan.settings))
    node = plan.nodes.get(int(change.key))
    return change.digest == (node.digest if node else "removed")


def last_applied(workflow: Workflow) -> Plan | None:
    """What a document last asked for. Its author has that in files."""
    parts = RequestPart.objects.filter(workflow=workflow, request__applied=True).order_by("pk")
    return plan_of(parts.values_list("proposed", flat=True).last())


def _editors(workflow: Workflow, plan: Plan) -> Iterator[int]:
    for change in list_changes(workflow):
        if holds(plan, change):
            yield from change.editor_ids
    # A shared object's edit reaches the tasks that use it without naming its editor there.
    before = _copies(plan_of(workflow.version_id))
    for (shelf, name), copy in _copies(plan).items():
        if before.get((shelf, name), copy) != copy:
            stored = workflow.project.shared_objects.filter(shelf=shelf, name=name)
            yield from filter(None, stored.values_list("updated_by", flat=True))


def _copies(plan: Plan | None) -> dict[tuple[str, str], Shared]:
    nodes = plan.nodes.values() if plan else ()
    return {(c.shelf, c.name): c for node in nodes for c in node.settings.library.shared()}


def _record(user: User, action: str, request: SubmitRequest, **detail: object) -> None:
    audit.record(user, action, f"approval:{request.pk}", project_id=request.project_id, **detail)
