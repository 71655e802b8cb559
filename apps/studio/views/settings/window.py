"""The dialog in which an edge's window is chosen, and tried on a sample date."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_htmx.http import trigger_client_event

from apps.errors import Problem, Refused
from apps.projects.access import signed_in
from apps.projects.models import User
from apps.projects.views.responses import close_modal, refusals_in, render_form
from apps.studio.drafts import add_edge, fresh, remove_edge
from apps.studio.schedules.clock import DAY, INSTANT
from apps.studio.schedules.windows import parse_window
from apps.studio.specs import Edge
from apps.studio.views.ide.loading import load_task
from apps.studio.views.settings.loading import role_for
from apps.studio.views.settings.plan_times import read_plan_time, spell_plan_time
from apps.studio.views.settings.upstreams import Dependency, dependencies
from apps.transactions import writes

# Of a longer list, this many show from each end.
ENDS_SHOWN = 6
WINDOWS = {
    "default": gettext_lazy("Everything since this task last ran (default)"),
    "same_day": gettext_lazy("The same plan day"),
    "latest": gettext_lazy("The latest slot only"),
    "offsets": gettext_lazy("Between two offsets"),
}


class WindowForm(forms.Form):
    kind = forms.ChoiceField(label=gettext_lazy("Window"), choices=WINDOWS, required=False)
    start = forms.CharField(label=gettext_lazy("From"), required=False, max_length=100)
    end = forms.CharField(
        label=gettext_lazy("Up to, not including"), required=False, max_length=100
    )
    previous = forms.BooleanField(
        label=gettext_lazy("Previous period"),
        required=False,
        help_text=gettext_lazy("Uses the window of this task's previous slot."),
    )
    sample = forms.CharField(
        label=gettext_lazy("Sample date or plan time"), required=False, max_length=100
    )

    def edge(self, old: Dependency) -> Edge:
        if old.is_itself or old.edge.window.kind == "periods":
            return old.edge
        typed = self.cleaned_data
        offsets = {end: typed[end] for end in ("start", "end") if typed["kind"] == "offsets"}
        edge = Edge(task_id=old.edge.task_id, previous=typed["previous"])
        if old.is_inside and not edge.previous:
            return edge
        return edge.model_copy(update={"window": parse_window({"kind": typed["kind"], **offsets})})


def edge_window(request: HttpRequest, project: str, pk: int, upstream: int) -> HttpResponse:
    """A GET with the form's fields answers with their reading alone."""
    task, user = load_task(request, project, pk, role_for(request)), signed_in(request)
    wanted = (upstream, "of_previous" in request.GET)
    edges = [edge for edge in task.settings.after if (edge.task_id, edge.previous) == wanted]
    old = next(iter(dependencies(user, task, edges)), None)
    if old is None or old.upstream is None:
        raise Http404
    is_preview = request.method != "POST" and "sample" in request.GET
    form = WindowForm(request.GET if is_preview else request.POST or _stored(old))
    if old.edge.window.kind == "periods":
        form.fields["kind"] = forms.CharField(required=False, widget=forms.HiddenInput)
    context: dict[str, Any] = {"task": task, "old": old, "dependency": old}
    if form.is_valid():
        with refusals_in(form):
            context["dependency"] = new = replace(old, edge=form.edge(old))
            if request.method == "POST":
                _replace_edge(user, old, new.edge)
                return trigger_client_event(close_modal(), "draft-changed")
            context |= _sample(new, form.cleaned_data["sample"])
    if is_preview:
        return render(request, "settings/_slots.html", {"form": form, **context})
    return render_form(request, "settings/window.html", form, **context)


@writes
def _replace_edge(user: User, old: Dependency, edge: Edge) -> None:
    task = fresh(old.task)
    if edge.previous != old.edge.previous:
        if any(
            (e.task_id, e.previous) == (edge.task_id, edge.previous) for e in task.settings.after
        ):
            message = _(
                "It already depends on that period of {name}. Change that one instead."
            ).format(name=old.name)
            raise Refused(Problem(message, name="previous"))
        remove_edge(user=user, task=task, upstream_id=edge.task_id, previous=old.edge.previous)
    add_edge(user=user, task=task, edge=edge)


def _stored(dependency: Dependency) -> QueryDict:
    window, zone = dependency.edge.window, dependency.task.workflow.settings.timezone
    data = QueryDict(mutable=True)
    data.update(
        {
            "kind": window.kind,
            "start": window.start or "-1d",
            "end": window.end or "0d",
            "previous": "on" if dependency.edge.previous else "",
            "sample": spell_plan_time(_slot_from(dependency, timezone.now()), zone),
        }
    )
    return data


def _slot_from(dependency: Dependency, moment: datetime) -> datetime:
    """The task's first plan time from then on, as a date stands for that day's run."""
    ticks = dependency.own_timeline.runnable_ticks(moment - INSTANT, moment + 400 * DAY)
    return next((tick.plan_time for tick in ticks), moment)


def _sample(dependency: Dependency, typed: str) -> dict[str, Any]:
    zone = dependency.task.workflow.settings.timezone
    plan_time = _slot_from(dependency, read_plan_time(typed, zone, "sample") or timezone.now())
    slots = [] if dependency.is_same_run else [t.plan_time for t in dependency.slots(plan_time)]
    is_long = len(slots) > 2 * ENDS_SHOWN + 2
    return {
        "zone": zone,
        "plan_time": plan_time,
        "count": len(slots),
        "first_slots": slots[:ENDS_SHOWN] if is_long else slots,
        "last_slots": slots[-ENDS_SHOWN:] if is_long else [],
        "left_out": len(slots) - 2 * ENDS_SHOWN if is_long else 0,
    }
