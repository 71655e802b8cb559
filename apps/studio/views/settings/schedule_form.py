"""The fields of every kind of schedule, of which only the chosen kind's count."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.http import QueryDict
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.errors import Problem, Refused
from apps.projects.forms import TimezoneInput
from apps.studio.models import Workflow
from apps.studio.schedules.schedule import Schedule, parse_schedule

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as Words

KINDS = {
    "none": gettext_lazy("Manual only"),
    "minutes": gettext_lazy("Every few minutes"),
    "hours": gettext_lazy("Hourly"),
    "daily": gettext_lazy("Daily"),
    "weekly": gettext_lazy("Weekly"),
    "monthly": gettext_lazy("Monthly"),
    "cron": gettext_lazy("Cron"),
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
    "minutes": gettext_lazy("Say how many minutes apart the runs are, such as 15."),
    "hours": gettext_lazy("Say how many hours apart the runs are, such as 1."),
    "at": gettext_lazy("Give a time of day, such as 02:00."),
    "weekdays": gettext_lazy("Choose at least one weekday."),
    "days": gettext_lazy("Choose at least one day."),
    "cron": gettext_lazy("Write a cron, such as 0 2 * * *."),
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


def _text(
    label: "Words", placeholder: str = "", help_text: "Words" = "", **attrs: str
) -> forms.CharField:
    attrs |= {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false"}
    widget = forms.TextInput(attrs)
    return forms.CharField(
        label=label, required=False, max_length=500, widget=widget, help_text=help_text
    )


def _ticks(label: "Words", choices: dict[Any, "Words"]) -> forms.MultipleChoiceField:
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
    kind = forms.ChoiceField(label=gettext_lazy("Repeat"), choices=KINDS)
    minutes = _text(gettext_lazy("Minutes apart"), inputmode="numeric")
    hours = _text(gettext_lazy("Hours apart"), inputmode="numeric")
    window_start = _text(gettext_lazy("First run"), "00:00")
    window_end = _text(gettext_lazy("Last run by"), "23:59")
    at = _text(gettext_lazy("Time of day"), "02:00")
    weekdays = _ticks(
        gettext_lazy("Weekdays"), {day + 1: name for day, name in WEEKDAYS_ABBR.items()}
    )
    days = _ticks(
        gettext_lazy("Days of the month"),
        {**{n: str(n) for n in range(1, 32)}, "last": gettext_lazy("Month end")},
    )
    cron = _text(
        gettext_lazy("Cron expression"),
        "0 2 * * *",
        gettext_lazy("Minute, hour, day, month, weekday."),
    )
    valid_from = _text(gettext_lazy("Valid from"), "yyyy-mm-dd")
    valid_until = _text(gettext_lazy("Valid until"), "yyyy-mm-dd")
    timezone = forms.CharField(
        label=gettext_lazy("Time zone"), required=False, max_length=80, widget=ZoneInput
    )
    allow_overlap = forms.BooleanField(
        label=gettext_lazy("Allow overlap"),
        required=False,
        help_text=gettext_lazy("Otherwise scheduled runs take turns, oldest first."),
    )

    def __init__(self, workflow: Workflow, data: QueryDict | None = None) -> None:
        settings = workflow.settings
        initial = _SUGGESTED | (_shown(settings.schedule) if settings.schedule else {})
        initial |= {
            "timezone": workflow.draft.get("timezone", ""),
            "allow_overlap": settings.allow_overlap,
        }
        super().__init__(data, initial=initial, auto_id=f"schedule-{workflow.pk}-%s")
        zone = _("{timezone} (the project's)").format(timezone=workflow.project.timezone)
        self.fields["timezone"].widget.attrs["placeholder"] = zone

    def schedule(self) -> Schedule | None:
        kind = self.cleaned_data["kind"]
        if kind == "none":
            return None
        names = (*_FIELDS_OF_KIND[kind], "valid_from", "valid_until")
        typed = {name: self.cleaned_data[name] for name in names}
        if empty := [name for name in names if name in _IF_EMPTY and not typed[name]]:
            raise Refused(*(Problem(str(_IF_EMPTY[name]), name=name) for name in empty))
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
