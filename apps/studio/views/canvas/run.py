"""The dialog that starts a temporary run of a draft, of one task, or from a task downwards."""

from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_htmx.http import trigger_client_event

from apps.errors import Refused
from apps.languages import listed
from apps.params.parameter import Parameter
from apps.projects.access import signed_in
from apps.projects.models import Role, User
from apps.projects.views.responses import close_modal, posted, refusals_in, render_form
from apps.runs.models import Run
from apps.runs.triggers import run_draft
from apps.studio.views.canvas.loading import task_in_query
from apps.studio.views.canvas.run_preview import RunPreview
from apps.studio.views.ide.loading import load_workflow
from apps.studio.views.settings.plan_times import read_plan_time

VALUE, VARIABLE = "value.", "variable."


class RunDraftForm(forms.Form):
    plan_time = forms.CharField(
        label=gettext_lazy("Plan time"),
        required=False,
        widget=forms.TextInput({"placeholder": gettext_lazy("Now"), "autocomplete": "off"}),
    )

    def __init__(self, data: Any, preview: RunPreview) -> None:
        super().__init__(data)
        self.preview = preview
        self.fields["plan_time"].help_text = _("Like 2024-01-31 03:00, in {zone}.").format(
            zone=preview.zone
        )
        for name, (parameter, shadowers) in preview.parameters.items():
            self.fields[VALUE + name] = forms.CharField(
                label=name,
                initial=parameter.value,
                required=False,
                strip=False,
                help_text=_("Shadowed in {shadowers}.").format(shadowers=listed(shadowers))
                if shadowers
                else "",
            )
        for name, (producer, is_outside) in preview.variables.items():
            self.fields[VARIABLE + name] = forms.CharField(
                label=name,
                required=not is_outside,
                help_text=_(
                    "A variable of {producer}, which is not in this run. Leave it empty "
                    "to use the value stored for its slot."
                ).format(producer=producer)
                if is_outside
                else _("A variable of {producer}, which is not in this run.").format(
                    producer=producer
                ),
            )

    def value_fields(self) -> list[forms.BoundField]:
        return [self[VALUE + name] for name in self.preview.parameters]

    def variable_fields(self) -> list[forms.BoundField]:
        return [self[VARIABLE + name] for name in self.preview.variables]

    def start(self, user: User) -> Run:
        typed = self.cleaned_data
        values = {
            name: typed[VALUE + name]
            for name in self.preview.parameters
            if VALUE + name in self.data and VALUE + name in self.changed_data
        }
        # A variable's value is never evaluated, so neither is what stands in for it.
        prompts = [
            Parameter(name=name, value=typed[VARIABLE + name], constant=True)
            for name in self.preview.variables
            if typed[VARIABLE + name]
        ]
        plan_time = read_plan_time(typed["plan_time"], self.preview.zone, "plan_time")
        try:
            return run_draft(
                user=user,
                workflow=self.preview.workflow,
                task_ids=self.preview.task_ids,
                plan_time=plan_time,
                values=values,
                prompts=prompts,
            )
        except Refused as refusal:
            problems = (replace(p, name=VALUE + p.name) for p in refusal.problems)
            raise Refused(*problems) from None


def run_workflow_draft(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    workflow = load_workflow(request, project, pk, Role.DEVELOPER)
    task = task_in_query(request, workflow, "task")
    downstream = request.GET.get("downstream") == "1"
    preview = RunPreview(workflow, task, downstream=downstream, now=timezone.now())
    form = RunDraftForm(posted(request), preview)
    if form.is_valid():
        with refusals_in(form):
            run = form.start(signed_in(request))
            url = reverse("run_output", args=[project, run.pk])
            started = {"id": run.pk, "url": url, "workflow": workflow.pk}
            return trigger_client_event(close_modal(), "run-started", started)
    context = {"project": workflow.project, "task": task, "downstream": downstream}
    return render_form(request, "canvas/run_draft.html", form, preview=preview, **context)
