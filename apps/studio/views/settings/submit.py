"""The Submit dialog."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused, refuse_errors
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import close_modal, posted, toast
from apps.studio.approval_requests import needs_approval
from apps.studio.changes import SETTINGS, Change, list_changes
from apps.studio.drafts import add_edge
from apps.studio.flow_checks import refused_steps
from apps.studio.models import SubmitRequest, Version, Workflow
from apps.studio.specs import Edge
from apps.studio.submit import submit
from apps.studio.table_approvals import drop_refusals
from apps.studio.views.approvals.listing import waits
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.settings.differences import difference
from apps.studio.views.settings.saving import refuse_invalid
from apps.studio.views.settings.verdict import syntax_findings, verdict_on
from apps.studio.views.tables.physical import Alteration, alterations_in
from apps.transactions import writes


class NoteForm(forms.Form):
    note = forms.CharField(required=False, max_length=2_000)


def submit_workflow(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow, user = load_workflow(request, project, pk, Role.DEVELOPER), signed_in(request)
    if request.method != "POST":
        changes = list_changes(workflow)
        return _dialog(
            request, workflow, changes, {c.key for c in changes if c.starts_ticked(user)}
        )
    form, ticks = NoteForm(posted(request)), _ticks(request)
    try:
        refuse_invalid(form)
        listed = _ticked(request, workflow)
        refuse_errors(refused_steps(workflow, listed))
        alterations, confirmed = alterations_in(workflow, listed), _confirmed(request)
        refuse_errors([problem for each in alterations for problem in each.unconfirmed(confirmed)])
        made = _submit(user, workflow, ticks, form.cleaned_data["note"], alterations, confirmed)
    except Refused as refusal:
        changes = list_changes(workflow)
        ticked = _still_ticked(user, changes, ticks)
        return _dialog(request, workflow, changes, ticked, refusal.problems)
    if isinstance(made, SubmitRequest):
        message = _("{name} waits for approval. Production has not changed.")
        return waits(close_modal(), message.format(name=workflow.name))
    message = _("Submitted {name} as version {number}.")
    response = toast(close_modal(), message.format(name=workflow.name, number=made.number))
    return trigger_client_event(response, "draft-changed")


@writes
def _submit(
    user: User,
    workflow: Workflow,
    ticks: Mapping[str, str],
    note: str,
    alterations: Sequence[Alteration],
    confirmed: Collection[str],
) -> Version | SubmitRequest:
    """In one transaction, so that a refused Submit confirms nothing."""
    for alteration in alterations:
        alteration.confirm(user, confirmed)
    return submit(user=user, workflow=workflow, ticked=ticks, note=note)


@require_POST
def review_submit(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    outlook = _outlook(request, workflow, _ticked(request, workflow))
    return render(request, "settings/_verdict.html", outlook)


@require_POST
def check_submit_syntax(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    """Apart from the verdict, so that the dialog never waits for a data source's parser."""
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    ticked = _ticked(request, workflow)
    findings = syntax_findings(workflow, [int(key) for key in ticked - {SETTINGS}])
    return render(request, "settings/_syntax.html", {"workflow": workflow, "findings": findings})


@require_POST
def mend_submit(
    request: HttpRequest, project: str, pk: int, reader: int, producer: int
) -> HttpResponse:
    """Add the edge that a reader of a variable or a table lacks, and show the dialog again."""
    workflow, user = load_workflow(request, project, pk, Role.DEVELOPER), signed_in(request)
    task = get_object_or_404(workflow.tasks, pk=reader, deleted_at=None)
    ticked = _still_ticked(user, list_changes(workflow), _ticks(request))
    try:
        add_edge(user=user, task=task, edge=Edge(task_id=producer))
    except Refused as refusal:
        return _dialog(request, workflow, list_changes(workflow), ticked, refusal.problems)
    changes = list_changes(workflow)
    ticked |= {c.key for c in changes if c.key == str(reader) and c.starts_ticked(user)}
    return trigger_client_event(_dialog(request, workflow, changes, ticked), "draft-changed")


def change_difference(request: HttpRequest, project: str, pk: int, key: str) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.VIEWER)
    listed = any(change.key == key for change in list_changes(workflow))
    found = difference(signed_in(request), workflow, key) if listed else None
    return render(request, "settings/_difference.html", {"difference": found})


def _ticks(request: HttpRequest) -> dict[str, str]:
    """Each ticked change's key, with the digest that was shown."""
    pairs = (tick.partition(":") for tick in request.POST.getlist("change"))
    return {key: digest for key, _colon, digest in pairs}


def _ticked(request: HttpRequest, workflow: Workflow) -> set[str]:
    return _ticks(request).keys() & {change.key for change in list_changes(workflow)}


def _confirmed(request: HttpRequest) -> set[str]:
    return set(request.POST.getlist("confirm"))


def _outlook(request: HttpRequest, workflow: Workflow, ticked: Collection[str]) -> dict[str, Any]:
    alterations = alterations_in(workflow, ticked)
    # Each of these has a box to tick instead.
    asked = {
        message
        for each in alterations
        for message in drop_refusals(each.task.name, (step.change for step in each.open_steps))
    }
    return {
        "workflow": workflow,
        "verdict": verdict_on(signed_in(request), workflow, ticked, asked) if ticked else None,
        "alterations": alterations,
        "confirmed": _confirmed(request),
    }


def _still_ticked(user: User, changes: Sequence[Change], ticks: Mapping[str, str]) -> set[str]:
    """A change that a colleague has touched since it was listed loses its tick."""
    return {
        change.key
        for change in changes
        if change.key in ticks
        and (ticks[change.key] == change.digest or change.starts_ticked(user))
    }


def _dialog(
    request: HttpRequest,
    workflow: Workflow,
    changes: Sequence[Change],
    ticked: Collection[str],
    refusals: Sequence[Problem] = (),
) -> HttpResponse:
    user = signed_in(request)
    ticked = {change.key for change in changes if change.key in ticked}
    outlook = _outlook(request, workflow, ticked)
    verdict = outlook["verdict"]
    found = [finding.problem for finding in verdict.errors] if verdict else []
    overflowed = verdict is not None and verdict.left_out > 0
    context = {
        **outlook,
        "rows": _rows(user, workflow, changes, ticked),
        "difference": difference(user, workflow, changes[0].key) if len(changes) == 1 else None,
        "refused": bool(refusals),
        "refusals": [] if overflowed else [p for p in refusals if p not in found],
        "needs_approval": needs_approval(workflow.project_id),
        "note": request.POST.get("note", ""),
    }
    return render(request, "settings/submit.html", context, status=422 if refusals else 200)


def _rows(
    user: User, workflow: Workflow, changes: Sequence[Change], ticked: Collection[str]
) -> list[dict[str, Any]]:
    others = User.objects.filter(pk__in={pk for c in changes for pk in c.editor_ids} - {user.pk})
    names = dict(others.values_list("pk", "username"))
    return [
        {
            "change": change,
            "name": _("Schedule") if workflow.solo and change.key == SETTINGS else change.name,
            "ticked": change.key in ticked,
            "mine": user.pk in change.editor_ids,
            "colleagues": [names[pk] for pk in change.editor_ids if pk in names],
        }
        for change in changes
    ]
