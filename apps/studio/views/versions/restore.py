"""The dialog that restores a version, or one of its tasks, into the draft."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import go_to
from apps.runs.views.history.loading import number_in
from apps.studio.plans import load_plan
from apps.studio.restoring import Restoration, restoration_of, restore_version
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.versions.history import submitted_versions
from apps.studio.views.versions.page import chosen_task, in_studio


def restore(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow, user = load_workflow(request, project, pk, Role.DEVELOPER), signed_in(request)
    number = number_in(request, "version") or 0
    version = get_object_or_404(submitted_versions(workflow), number=number)
    task = chosen_task(request, workflow)
    task_id = task.pk if task else None
    if task and task_id not in load_plan(version.pk).nodes:
        raise Http404
    refusals: list[Problem] = []
    if request.method == "POST":
        seen = request.POST.get("seen", "")
        try:
            restore_version(
                user=user, workflow=workflow, version=version, task_id=task_id, seen=seen
            )
        except Refused as refusal:
            refusals = refusal.problems
            workflow.refresh_from_db()
        else:
            message = _("Restored from version {number}. Submit to put it in production.")
            response = go_to(request, in_studio(workflow, task_id), message.format(number=number))
            return trigger_client_event(response, "draft-restored")
    restoration = restoration_of(workflow, version, task_id)
    context = {
        "name": task.name if task else workflow.name,
        "number": number,
        "restoration": restoration,
        "losses": _losses(restoration),
        "refusals": refusals,
    }
    return render(request, "versions/restore.html", context, status=422 if refusals else 200)


def _losses(restoration: Restoration) -> list[tuple[str, list[str]]]:
    """The unsubmitted edits that it would replace, each with who made it."""
    lost = [(s.task.name, s.task.editor_ids) for s in restoration.steps if s.loses_edits]
    if restoration.loses_settings:
        lost.insert(0, (_("Workflow settings"), restoration.workflow.editor_ids))
    users = User.objects.in_bulk({pk for _name, editors in lost for pk in editors})
    return [(name, [users[pk].username for pk in editors if pk in users]) for name, editors in lost]
