from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from apps.projects.rendering import Can
from apps.runs.models import Run, Trigger

register = template.Library()


@register.filter
def seconds_until(start: datetime, end: datetime | None) -> float:
    return ((end or timezone.now()) - start).total_seconds()


@register.filter
def value_text(value: str | None, longest: int | None = None) -> str:
    """A value in which nothing, an empty string and spaces can be told apart."""
    if not value:
        words = _("no value") if value is None else _("empty string")
        return format_html('<span class="no-value">{}</span>', words)
    is_cut = longest is not None and len(value) > longest
    return format_html('<span class="value-text">{}</span>', value[:longest] + "…" * is_cut)


@register.filter
def reruns(can: Can, run: Run) -> bool:
    """A temporary run executes a draft, which only developers may do."""
    return can.develop if run.origin == Trigger.TEMPORARY else can.operate
