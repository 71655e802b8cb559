"""What a message says. A channel has many readers: compose it in the site's language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.alerts.models import Alert, Event, Kind
from apps.projects.models import Project

LISTED = 5
SHOWN_ERROR = 400
_COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e]")
# For one event, and for several.
_HEADLINES: dict[str, tuple[str, str]] = {
    Kind.FAILURE: (
        gettext_noop("{subject} failed"),
        gettext_noop("{count} failures with one cause, in {where}"),
    ),
    Kind.RECOVERY: (gettext_noop("{subject} recovered"), gettext_noop("{where} recovered")),
    Kind.LATE: (
        gettext_noop("{subject} is not done"),
        gettext_noop("{count} runs are not done, in {where}"),
    ),
    Kind.SET_ASIDE: (
        gettext_noop("The scheduler set {subject} aside"),
        gettext_noop("The scheduler set {where} aside"),
    ),
}
_TONES: dict[str, str] = {Kind.RECOVERY: "success", Kind.LATE: "warning"}


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    # One of apprise's notification types.
    tone: str


def path_of(event: Event, project: Project) -> str:
    if event.instance_id:
        return reverse("instance", args=[project.name, event.instance_id])
    if event.run_id:
        return reverse("run", args=[project.name, event.run_id])
    return reverse("workflow_grid", args=[project.name, event.workflow_id])


def compose(alert: Alert, events: Sequence[Event], site: str) -> Message:
    """Links come early, because some services cut a long message short."""
    project, first, others = alert.channel.project, events[0], events[1:]
    workflows = len({event.workflow_id for event in events})
    headline = _(_HEADLINES[alert.kind][bool(others)]).format(
        subject=first.subject,
        count=len(events),
        where=_("{count} workflows").format(count=workflows)
        if workflows > 1
        else first.subject.partition(" › ")[0],
    )
    lines = [_describe(first), site + path_of(first, project)]
    if others:
        link = site + reverse("alert", args=[project.name, alert.pk])
        lines.append(_("All {count}: {link}").format(count=len(events), link=link))
    if first.error:
        lines += ["", *([_("It had failed with:")] if alert.kind == Kind.RECOVERY else [])]
        lines += _quoted(first.error)
    if others:
        lines += ["", _("Also:"), *(_describe(event) for event in others[:LISTED])]
        lines += (
            [_("and {count} more").format(count=len(others) - LISTED)]
            if len(others) > LISTED
            else []
        )
    if alert.repeat:
        headline = _("Still going on: {headline}").format(headline=headline)
    title = f"[{project.name}] {headline}"
    return Message(title, "\n".join(lines), _TONES.get(alert.kind, "failure"))


def compose_test(project: Project, site: str) -> Message:
    link = site + reverse("alerts", args=[project.name])
    title, body = _("Test from Dateloom"), _("This channel works.")
    return Message(f"[{project.name}] {title}", f"{body}\n{link}", "info")


def _describe(event: Event) -> str:
    local = event.plan_time.astimezone(ZoneInfo(event.timezone))
    return _("{subject}, plan time {time}").format(
        subject=event.subject, time=f"{local:%Y-%m-%d %H:%M} {event.timezone}"
    )


def _quoted(error: str) -> list[str]:
    """Marked line by line, so that an error cannot pass for the message's own words."""
    text = _COLOURS_AND_CONTROLS.sub("", error)
    text = text[:SHOWN_ERROR] + "…" if len(text) > SHOWN_ERROR else text
    return [f"| {line}" for line in text.splitlines() if line.strip()]
