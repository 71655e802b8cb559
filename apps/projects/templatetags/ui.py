"""The tags and filters of docs/design-system.md."""

from datetime import datetime, timedelta
from functools import cache
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.languages import cached_by_language, listed

register = template.Library()
register.filter(listed)

STATE_ICONS = {
    "waiting": "clock",
    "queued": "circle-ellipsis",
    "running": "loader-circle",
    "succeeded": "check",
    "failed": "x",
    "stopped": "square",
    "paused": "pause",
    "blocked": "ban",
    "missed": "calendar-x",
}
STATE_WORDS = {
    "waiting": gettext_noop("Waiting"),
    "queued": gettext_noop("Queued"),
    "running": gettext_noop("Running"),
    "succeeded": gettext_noop("Succeeded"),
    "failed": gettext_noop("Failed"),
    "stopped": gettext_noop("Stopped"),
    "paused": gettext_noop("Paused"),
    "blocked": gettext_noop("Blocked"),
    "missed": gettext_noop("Missed"),
}
UNITS = (
    (gettext_noop("{count} d"), 86_400),
    (gettext_noop("{count} h"), 3_600),
    (gettext_noop("{count} min"), 60),
    (gettext_noop("{count} s"), 1),
)


@register.simple_tag
@cache
def icon(name: str, css: str = "") -> SafeString:
    return format_html(
        '<svg class="{}" aria-hidden="true"><use href="{}#{}"/></svg>',
        f"icon {css}".strip(),
        static("vendor/icons.svg"),
        name,
    )


@register.filter
def state_word(state: str) -> str:
    return _(STATE_WORDS.get(state) or str(state).capitalize())


@register.simple_tag
@cached_by_language(256)  # A grid draws thousands of these.
def state_badge(state: str, *, dry: bool = False, icon_only: bool = False) -> SafeString:
    word = state_word(state)
    word = _("{state} · dry").format(state=word) if dry else word
    markup = (
        '<span class="state icon-only{dry}" data-state="{state}" role="img" aria-label="{word}" '
        'title="{word}">{icon}</span>'
        if icon_only
        else '<span class="state{dry}" data-state="{state}">{icon}{word}</span>'
    )
    mark = icon(STATE_ICONS.get(state, "circle-dashed"))
    return format_html(markup, state=state, word=word, icon=mark, dry=" dry" if dry else "")


@register.simple_tag(takes_context=True)
def nav_link(
    context: template.RequestContext,
    url: str,
    label: str,
    mark: str = "",
    exact: bool = False,
    also: str = "",
) -> SafeString:
    """A link that is current on its page and, unless `exact`, on those below it or `also`."""
    here, there = context.request.path, unquote(url)
    current = here == there if exact else here.startswith((there, unquote(also or url)))
    return format_html(
        '<a href="{}"{}>{}{}</a>',
        url,
        SafeString(' aria-current="page"' if current else ""),
        icon(mark) if mark else "",
        label,
    )


@register.filter
def duration(length: timedelta | float | None) -> str:
    if isinstance(length, timedelta):
        length = length.total_seconds()
    if not isinstance(length, int | float):
        return "–"
    if length < 0.9995:
        return _("{count} ms").format(count=f"{max(length, 0) * 1000:.0f}")
    if length < 9.95:
        return _("{count} s").format(count=f"{length:.1f}")
    return " ".join(filter(None, _in_units(round(length))[:2]))


def _in_units(seconds: int) -> list[str]:
    """The count of each unit, from the largest one that fits. A count of zero is empty."""
    parts: list[str] = []
    for unit, size in UNITS:
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append(_(unit).format(count=count) if count else "")
    return parts


def _time_element(moment: datetime | None, zone: str, pattern: str) -> str:
    if not moment:
        return "–"
    local = moment.astimezone(ZoneInfo(zone or "UTC"))
    return format_html(
        '<time datetime="{}" title="{} {}">{}</time>',
        local.isoformat(),
        local.isoformat(" ", "seconds"),
        local.tzinfo,
        local.strftime(pattern),
    )


@register.filter
def in_zone(moment: datetime | None, zone: str) -> str:
    return _time_element(moment, zone, "%Y-%m-%d %H:%M:%S")


@register.filter
def minute_in_zone(moment: datetime | None, zone: str) -> str:
    return _time_element(moment, zone, "%Y-%m-%d %H:%M")


@register.filter
def relative(moment: datetime | None) -> str:
    if not moment:
        return "–"
    seconds = round((moment - timezone.now()).total_seconds())
    if abs(seconds) < 5:
        return _("just now")
    length = _in_units(abs(seconds))[0]
    return (_("in {length}") if seconds > 0 else _("{length} ago")).format(length=length)
