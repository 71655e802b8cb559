"""What a message says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from django.urls import reverse

from apps.alerts.models import Alert, Event, Kind
from apps.projects.models import Project

LISTED = 5
SHOWN_ERROR = 400
_COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e]")
# For one event, and for several.
_HEADLINES: dict[str, tuple[str, str]] = {
    Kind.FAILURE: ("{subject} failed", "{count} failures with one cause, in {where}"),
    Kind.RECOVERY: ("{subject} recovered", "{where} recovered"),
    Kind.LATE: ("{subject} is not done", "{count} runs are not done, in {where}"),
    Kind.SET_ASIDE: ("The scheduler set {subject} aside", "The scheduler set {where} aside"),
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
    headline = _HEADLINES[alert.kind][bool(others)].format(
        subject=first.subject,
        count=len(events),
        where=f"{workflows} workflows" if workflows > 1 else first.subject.partition(" › ")[0],
    )
    lines = [_describe(first), site + path_of(first, project)]
    if others:
        lines.append(f"All {len(events)}: {site}{reverse('alert', args=[project.name, alert.pk])}")
    if first.error:
        lines += ["", *(["It had failed with:"] if alert.kind == Kind.RECOVERY else [])]
        lines += _quoted(first.error)
    if others:
        lines += ["", "Also:", *(_describe(event) for event in others[:LISTED])]
        lines += [f"and {len(others) - LISTED} more"] if len(others) > LISTED else []
    title = f"[{project.name}] {'Still going on: ' if alert.repeat else ''}{headline}"
    return Message(title, "\n".join(lines), _TONES.get(alert.kind, "failure"))


def compose_test(project: Project, site: str) -> Message:
    link = site + reverse("alerts", args=[project.name])
    return Message(f"[{project.name}] Test from Dateloom", f"This channel works.\n{link}", "info")


def _describe(event: Event) -> str:
    local = event.plan_time.astimezone(ZoneInfo(event.timezone))
    return f"{event.subject}, plan time {local:%Y-%m-%d %H:%M} {event.timezone}"


def _quoted(error: str) -> list[str]:
    """Marked line by line, so that an error cannot pass for the message's own words."""
    text = _COLOURS_AND_CONTROLS.sub("", error)
    text = text[:SHOWN_ERROR] + "…" if len(text) > SHOWN_ERROR else text
    return [f"| {line}" for line in text.splitlines() if line.strip()]
