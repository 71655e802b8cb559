"""Why something is not running. Each tag gives a `<span class="why">`, or nothing."""

from collections.abc import Iterable

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.runs.models import Instance, Run, State
from apps.runs.views.operations.links import address, backfill_url, first_line
from apps.runs.views.operations.reasons import NOTHING, reasons_for

register = template.Library()
register.filter(first_line)
register.simple_tag(address)
register.simple_tag(backfill_url)


def _wrapped(reason: SafeString) -> SafeString:
    return format_html('<span class="why">{}</span>', reason) if reason else NOTHING


@register.simple_tag(takes_context=True)
def why(context: template.RequestContext, instance: Instance) -> SafeString:
    """Call it on every row: the first call reads the whole run, and the others cost no query.

    It reads only `pk`, `run_id`, `state` and `marked`. Nothing is said of an instance that is
    plainly running, failed or succeeded. For rows of many runs, call `read_reasons` first.
    """
    if instance.state == State.SUCCEEDED and not instance.marked:
        return NOTHING
    return _wrapped(reasons_for(context.request).of_instance(instance.run_id, instance.pk))


@register.simple_tag(takes_context=True)
def why_run(context: template.RequestContext, run: Run) -> SafeString:
    """In a list, call `read_reasons` first."""
    if run.state == State.SUCCEEDED:
        return NOTHING
    return _wrapped(reasons_for(context.request).of_run(run.pk))


@register.simple_tag(takes_context=True)
def read_reasons(context: template.RequestContext, rows: Iterable[Run | Instance]) -> str:
    """`{% read_reasons runs %}` above a list keeps its queries fixed, however long it is."""
    unfinished = [row for row in rows if row.state != State.SUCCEEDED]
    if unfinished:
        facts = reasons_for(context.request).facts
        facts.load_instances([row for row in unfinished if isinstance(row, Instance)])
        facts.load((row.pk for row in unfinished if isinstance(row, Run)), whole=False)
    return ""
