"""Requiring approval in a project, and deciding its requests."""

from collections.abc import Iterator

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.params.values import UNSTORABLE
from apps.projects import audit
from apps.projects.access import require_role, role_in
from apps.projects.models import Member, Project, Role, User
from apps.studio.approval_requests import State, close, needs_approval, overtaken_parts
from apps.studio.changes import Proposal, specs_of
from apps.studio.models import ApprovalRule, SubmitRequest, Task
from apps.studio.plans import load_plan
from apps.studio.submit import lock_project, release, review
from apps.studio.tree import refuse_needed, remove_workflows
from apps.transactions import writes

LONGEST_REASON = 2_000


@writes
def require_approval(*, user: User, project: Project, on: bool) -> None:
    """Requests that wait when it is switched off can still be decided."""
    require_role(user, project.pk, Role.ADMIN)
    lock_project(project.pk)
    if on == needs_approval(project.pk):
        return
    if on:
        ApprovalRule.objects.create(project=project)
    else:
        ApprovalRule.objects.filter(project=project).delete()
    action = "approval.on" if on else "approval.off"
    audit.record(user, action, f"project:{project.name}", project_id=project.pk)


def approvers(project_id: int) -> QuerySet[User]:
    members = Member.objects.filter(project=project_id, role__gte=Role.DEVELOPER).values("user")
    return User.objects.filter(Q(pk__in=members) | Q(is_superuser=True), is_active=True)


def bar_to_approving(user: User, request: SubmitRequest) -> str:
    """Why this developer is no second person, if they are not."""
    if user.pk == request.author_id:
        return _("This is your own request, so somebody else must approve it.")
    if user.pk in request.editor_ids:
        return _("This request holds edits of yours, so somebody else must approve it.")
    return ""


def overtaking(request: SubmitRequest) -> Iterator[str]:
    """How production has changed under it."""
    parts = overtaken_parts().filter(request=request).select_related("workflow__version")
    for part in parts.defer("workflow__version__plan"):
        workflow = part.workflow
        if workflow.version and not workflow.deleted_at:
            message = _("{name} has gone on to version {number} since this was asked for.")
            yield message.format(name=workflow.name, number=workflow.version.number)
        else:
            yield _("{name} was deleted after this was asked for.").format(name=workflow.name)


@writes
def approve(*, user: User, request: SubmitRequest, reason: str = "") -> None:
    require_role(user, request.project_id, Role.DEVELOPER)
    _take(request)
    if bar := bar_to_approving(user, request):
        raise Refused(bar)
    if (role_in(request.author, request.project_id) or 0) < Role.DEVELOPER:
        message = _("{author} may no longer submit here. Reject this, and submit it yourself.")
        raise Refused(message.format(author=request.author))
    carry_out(user, request, _checked(reason))


def carry_out(user: User, request: SubmitRequest, reason: str = "") -> None:
    """Call with the project locked. Submit's checks run again, on what was frozen."""
    proposals, leaving = [], []
    for part in request.parts.select_related("workflow__project").order_by("pk"):
        if part.proposed_id:
            plan = load_plan(part.proposed_id)
            tasks = dict(sorted(specs_of(plan.nodes).items()))
            proposals.append(Proposal(part.workflow, plan.settings, tasks))
        else:
            leaving.append(part.workflow)
    refuse_errors(_running_elsewhere(request, proposals))
    close(user, request, State.APPROVED, reason)
    if proposals:
        # As the approver, who reads the problems and may not read all that the author may.
        reviewed = review(user, proposals, timezone.now(), leaving)
        refuse_errors(reviewed.problems)
        release(request.author, reviewed, request.note)
    refuse_needed(user, leaving)
    remove_workflows(request.author, leaving)


@writes
def reject(*, user: User, request: SubmitRequest, reason: str) -> None:
    require_role(user, request.project_id, Role.DEVELOPER)
    _take(request)
    if not reason.strip():
        raise Refused(Problem(_("Say why, so that its author knows what to do."), name="reason"))
    close(user, request, State.REJECTED, _checked(reason))


@writes
def withdraw(*, user: User, request: SubmitRequest) -> None:
    require_role(user, request.project_id, Role.DEVELOPER)
    if user.pk != request.author_id:
        raise PermissionDenied(_("Only its author may withdraw a request. Reject it instead."))
    _take(request)
    close(user, request, State.WITHDRAWN)


def _take(request: SubmitRequest) -> None:
    """Of two people who decide at once, the second is refused."""
    lock_project(request.project_id)
    request.refresh_from_db()
    if request.state in (State.PENDING, State.OVERTAKEN) and (ways := list(overtaking(request))):
        raise Refused(*ways, _("Submit it again, from today's draft."))
    if not request.is_pending:
        message = _("This request no longer waits. Its state is: {state}.")
        raise Refused(message.format(state=request.get_state_display()))


def _checked(reason: str) -> str:
    if len(reason) > LONGEST_REASON or UNSTORABLE.search(reason):
        message = _("A reason is plain text of at most {count} characters.")
        raise Refused(Problem(message.format(count=LONGEST_REASON), name="reason"))
    return reason.strip()


def _running_elsewhere(request: SubmitRequest, proposals: list[Proposal]) -> Iterator[Problem]:
    """A task that has since been moved and submitted would run twice."""
    others = Task.objects.filter(
        project=request.project_id, submitted_in__isnull=False, submitted_in__deleted_at=None
    ).exclude(submitted_in__in=request.parts.values("workflow"))
    arriving = {task_id for proposal in proposals for task_id in proposal.tasks}
    message = _("{task} now runs in {workflow}. Submit this again, from today's draft.")
    for pk, task, workflow in others.values_list("pk", "name", "submitted_in__name"):
        if pk in arriving:
            yield Problem(message.format(task=task, workflow=workflow))
