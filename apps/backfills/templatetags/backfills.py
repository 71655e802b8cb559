"""What other apps' pages say of backfills."""

from django import template
from django.utils.safestring import SafeString

from apps.backfills.models import Backfill
from apps.backfills.progress import held_dates
from apps.backfills.wording import some_of
from apps.projects.models import Project
from apps.runs.models import Run, State, Trigger
from apps.runs.views.operations.reasons import NOTHING, reasons_for

register = template.Library()
register.filter(some_of)
LISTED = 8


@register.simple_tag(takes_context=True)
def backfill_link(context: template.RequestContext, run: Run) -> SafeString:
    """Nothing for a run of another kind, or of a backfill that the user may not read."""
    if run.trigger != Trigger.BACKFILL:
        return NOTHING
    links = reasons_for(context.request).links
    backfill = Backfill.objects.filter(steps__run=run, project__in=links.readable).first()
    return (
        links.to("backfill", backfill.project_id, backfill.pk, backfill.name)
        if backfill
        else NOTHING
    )


@register.simple_tag(takes_context=True)
def open_backfills(context: template.RequestContext, project: Project) -> list[Backfill]:
    """The newest of those that have neither succeeded nor been stopped."""
    readable = reasons_for(context.request).links.readable
    found = project.touching_backfills.filter(project__in=readable).select_related("project")
    unsettled = found.exclude(state__in=(State.SUCCEEDED, State.STOPPED))
    shown = unsettled.only("name", "state", "stopped", "project__name")
    return list(shown.prefetch_related("groups").order_by("-pk")[:LISTED])


@register.filter
def held_at(backfill: Backfill) -> str:
    return some_of(held_dates(backfill))
