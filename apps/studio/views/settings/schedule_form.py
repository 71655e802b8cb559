"""The fields of every kind of schedule, of which only the chosen kind's count."""

import calendar
from typing import Any

from django import forms
from django.http import QueryDict

from apps.errors import Problem, Refused
from apps.projects.forms import TimezoneInput
from apps.studio.models import Workflow
from apps.studio.schedules.schedule import Schedule, parse_schedule

KINDS = {
    "none": "Manual only",
    "minutes": "Every few minutes",
    "hours": "Hourly",
    "daily": "Daily",
    "weekly": "Weekly",
    "monthly": "Monthly",
    "cron": "Cron",
}
_FIELDS_OF_KIND = {
    "minutes": ("minutes", "window_start", "window_end"),
    "hours": ("hours", "window_start", "window_end"),
    "daily": ("at",),
    "weekly": ("weekdays", "at"),
    "monthly": ("days", "at"),
    "cron": ("cron",),
}
_IF_EMPTY = {
    "minutes": "Say how many minutes apart the runs are, such as 15.",
    "hours": "Say how many hours apart the runs are, such as 1.",
    "at": "Give a time of day, such as 02:00.",
    "weekdays": "Choose at least one weekday.",
    "days": "Choose at least one day.",
    "cron": "Write a cron, such as 0 2 * * *.",
}
_SUGGESTED = {
    "kind": "none",
    "minutes": 15,
    "hours": 1,
    "at": "02:00",
    "weekdays": [1],
    "days": [1],
    "cron": "0 2 * * *",
}


def _text(label: str, placeholder: str = "", help_text: str = "", **attrs: str) -> forms.CharField:
    attrs |= {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false"}
    widget = forms.TextInput(attrs)
    return forms.CharField(
        label=label, required=False, max_length=500, widget=widget, help_text=help_text
    )


def _ticks(label: str, choices: dict[Any, str]) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple({"class": "day-picker"})
    return forms.MultipleChoiceField(label=label, choices=choices, required=False, widget=widget)


class ZoneInput(TimezoneInput):
    """Several can be on one page, so each has a list of its own."""

    template_name = "settings/_zone_input.html"

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["widget"]["attrs"]["list"] = f"{attrs['id']}-list"
        return context


class ScheduleForm(forms.Form):
    kind = forms.ChoiceField(label="Repeat", choices=KINDS)
    minutes = _text("Minutes apart", inputmode="numeric")
    hours = _text("Hours apart", inputmode="numeric")
    window_start = _text("First run", "00:00")
    window_end = _text("Last run by", "23:59")
    at = _text("Time of day", "02:00")
    weekdays = _ticks("Weekdays", dict(enumerate(calendar.day_abbr, 1)))
    days = _ticks("Days of the month", {**{n: str(n) for n in range(1, 32)}, "last": "Month end"})
    cron = _text("Cron expression", "0 2 * * *", "Minute, hour, day, month, weekday.")
    valid_from = _text("Valid from", "yyyy-mm-dd")
    valid_until = _text("Valid until", "yyyy-mm-dd")
    timezone = forms.CharField(label="Time zone", required=False, max_length=80, widget=ZoneInput)
    allow_overlap = forms.BooleanField(
        label="Allow overlap",
        required=False,
        help_text="Otherwise scheduled runs take turns, oldest first.",
    )

    def __init__(self, workflow: Workflow, data: QueryDict | None = None) -> None:
        settings = workflow.settings
        initial = _SUGGESTED | (_shown(settings.schedule) if settings.schedule else {})
        initial |= {
            "timezone": workflow.draft.get("timezone", ""),
            "allow_overlap": settings.allow_overlap,
        }
        super().__init__(data, initial=initial, auto_id=f"schedule-{workflow.pk}-%s")
        zone = f"{workflow.project.timezone} (the project's)"
        self.fields["timezone"].widget.attrs["placeholder"] = zone

    def schedule(self) -> Schedule | None:
        kind = self.cleaned_data["kind"]
        if kind == "none":
            return None
        names = (*_FIELDS_OF_KIND[kind], "valid_from", "valid_until")
        typed = {name: self.cleaned_data[name] for name in names}
        if empty := [name for name in names if name in _IF_EMPTY and not typed[name]]:
            raise Refused(*(Problem(_IF_EMPTY[name], name=name) for name in empty))
        if kind in ("minutes", "hours"):
            typed["every"] = typed.pop(kind)
        try:
            return parse_schedule({"kind": kind, **typed})
        except Refused as refusal:
            problems = refusal.problems
            raise Refused(
                *(Problem(p.message, name=kind if p.name == "every" else p.name) for p in problems)
            ) from None


def _shown(schedule: Schedule) -> dict[str, Any]:
    every = {schedule.kind: schedule.every}
    times = {
        "at": f"{schedule.at:%H:%M}",
        "window_start": f"{schedule.window_start:%H:%M}",
        "window_end": f"{schedule.window_end:%H:%M}",
    }
    stored = every | schedule.model_dump(mode="json") | times
    names = ("kind", *_FIELDS_OF_KIND[schedule.kind], "valid_from", "valid_until")
    return {name: stored[name] for name in names}
