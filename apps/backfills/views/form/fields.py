"""The form's fields, and the request that they spell."""

from __future__ import annotations

from collections.abc import Callable
from datetime import time, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.backfills.request import MAX_GROUPS, MAX_LEVELS, Dates, Request, Selection
from apps.errors import Refused
from apps.studio.schedules.fields import read_days, read_time
from apps.studio.views.settings.given import changed_values
from apps.studio.views.settings.plan_times import read_plan_time

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

WEEKDAYS = (
    gettext_lazy("Mon"),
    gettext_lazy("Tue"),
    gettext_lazy("Wed"),
    gettext_lazy("Thu"),
    gettext_lazy("Fri"),
    gettext_lazy("Sat"),
    gettext_lazy("Sun"),
)
QUESTIONS = ("add_upstream_slots", "ignore_unfinished_upstream", "repeat_all", "overwrite_history")
GRACE = timedelta(minutes=1)
TIMES = {"time_from": time(0, 0), "time_to": time(23, 59)}


def _text(label: StrOrPromise, placeholder: StrOrPromise = "", *, rows: int = 0) -> forms.CharField:
    attributes = {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false"}
    widget = forms.Textarea(attributes | {"rows": rows}) if rows else forms.TextInput(attributes)
    # Lines are kept as they are, since refusals count them.
    return forms.CharField(label=label, required=False, strip=not rows, widget=widget)


def _choice(
    label: StrOrPromise, choices: dict[str, StrOrPromise], *, radio: bool = False
) -> forms.ChoiceField:
    """The first choice is the default."""
    widget = forms.RadioSelect if radio else forms.Select
    return forms.ChoiceField(
        label=label, choices=choices, initial=next(iter(choices)), widget=widget
    )


def _tick(label: StrOrPromise, *, initial: bool = False) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, initial=initial)


def _id(word: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) < 10):
        raise forms.ValidationError(_("The ticks could not be read. Reload the page."))
    return int(word)


def _slot(word: str) -> tuple[int, str]:
    task_id, _at, period = word.partition("@")
    return _id(task_id), period


class Ticks(forms.CharField):
    """Any number of ticks, as the words of one hidden field."""

    def __init__(self, read: Callable[[str], object] = _id) -> None:
        super().__init__(required=False, widget=forms.HiddenInput)
        self.read = read

    def clean(self, value: Any) -> tuple[object, ...]:
        return tuple(map(self.read, dict.fromkeys(super().clean(value).split())))


class BackfillForm(forms.Form):
    use_required_attribute = False

    key = forms.RegexField(r"^[0-9a-f]{32}$", widget=forms.HiddenInput)
    name = _text(gettext_lazy("Name"), gettext_lazy("By default the task, today and a number"))
    start = _choice(
        gettext_lazy("Start"),
        {"now": gettext_lazy("Now"), "later": gettext_lazy("Later")},
        radio=True,
    )
    start_at = _text(gettext_lazy("Start at"), "yyyy-mm-dd hh:mm")

    kind = _choice(
        gettext_lazy("Dates"),
        {
            "range": gettext_lazy("Range"),
            "weekdays": gettext_lazy("Weekdays"),
            "month_days": gettext_lazy("Days of month"),
            "list": gettext_lazy("List"),
        },
        radio=True,
    )
    first = _text(gettext_lazy("From"), "yyyy-mm-dd")
    last = _text(gettext_lazy("To"), "yyyy-mm-dd")
    weekdays = forms.TypedMultipleChoiceField(
        label=gettext_lazy("Weekdays"),
        choices=list(enumerate(WEEKDAYS, 1)),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    month_days = _text(gettext_lazy("Days of the month"), "1, 15, 20-25, last")
    text = _text(
        gettext_lazy("List of dates"), gettext_lazy("Type or paste, with any separator"), rows=5
    )
    basis = _choice(
        gettext_lazy("These are"),
        {"business": gettext_lazy("Business dates"), "plan": gettext_lazy("Plan dates")},
    )
    time_from = _text(gettext_lazy("From time"), "00:00")
    time_to = _text(gettext_lazy("To time"), "23:59")
    window_for_all = _tick(
        gettext_lazy("Run daily and slower tasks only if their time is in the window")
    )

    portion = forms.ChoiceField(choices={"whole": "", "fields": ""}, required=False)
    field_names = Ticks(unquote)
    one_instance = _tick(gettext_lazy("One instance for all dates"))

    downstream = _choice(
        gettext_lazy("Downstream"),
        {
            "none": gettext_lazy("None"),
            "list": gettext_lazy("Tick from a tree"),
            "all": gettext_lazy("All downstream"),
            "projects": gettext_lazy("Within chosen projects"),
            "outputs": gettext_lazy("By output name"),
            "children": gettext_lazy("Direct children, with all their downstream"),
            "ends": gettext_lazy("Up to chosen end points"),
        },
    )
    levels = forms.TypedChoiceField(
        label=gettext_lazy("Levels"),
        choices=[("", gettext_lazy("All")), *((n, n) for n in range(1, MAX_LEVELS + 1))],
        coerce=int,
        empty_value=None,
        required=False,
    )
    outputs = _text(
        gettext_lazy("Output names"), gettext_lazy("One a line: a table, or workflow.task"), rows=4
    )
    excluded_outputs = _text(
        gettext_lazy("Exclude by output name"), gettext_lazy("One a line"), rows=2
    )
    leave_out_paused = _tick(
        gettext_lazy("Leave out paused tasks and their downstream"), initial=True
    )
    unticked_ids = Ticks()
    project_ids = Ticks()
    chosen_ids = Ticks()
    added_ids = Ticks()
    end_search = _text(gettext_lazy("Find an end point"), gettext_lazy("Any task, by name"))

    groups = forms.TypedChoiceField(
        label=gettext_lazy("Groups"),
        choices=[(n, n) for n in range(1, MAX_GROUPS + 1)],
        coerce=int,
        initial=1,
    )
    order = _choice(
        gettext_lazy("Order"),
        {"asc": gettext_lazy("Oldest first"), "desc": gettext_lazy("Newest first")},
    )
    on_failure = _choice(
        gettext_lazy("On failure"),
        {"hold": gettext_lazy("Hold the group"), "go_on": gettext_lazy("Go on")},
    )
    slots = _choice(
        gettext_lazy("Which slots"),
        {"all": gettext_lazy("All"), "open": gettext_lazy("Missing or failed")},
    )
    dry_run_start = _tick(gettext_lazy("Dry-run this task, and run only its downstream"))
    paused_tasks = _choice(
        gettext_lazy("Paused tasks"),
        {
            "stay": gettext_lazy("Stay paused"),
            "dry_run": gettext_lazy("Dry-run"),
            "run": gettext_lazy("Run"),
        },
    )
    dry_run_tasks = _choice(
        gettext_lazy("Dry-run tasks"),
        {"dry_run": gettext_lazy("Dry-run"), "run": gettext_lazy("Run")},
    )

    stale_unticked = Ticks(_slot)
    # The preview's questions that were answered with yes. They outlast a change of the preview.
    answers = Ticks(str)

    def __init__(self, data: QueryDict, zone: str) -> None:
        super().__init__(data)
        self.zone, self.values = zone, changed_values(data)

    @classmethod
    def untouched(cls, zone: str, **typed: str) -> BackfillForm:
        data = QueryDict(mutable=True)
        data.update({n: str(f.initial) for n, f in cls.base_fields.items() if f.initial} | typed)
        return cls(data, zone)

    def clean(self) -> None:
        """A field that is folded away is never a reason to refuse."""
        data = self.cleaned_data
        self._read("month_days", read_days, (), data.get("kind") == "month_days")
        for name, default in TIMES.items():
            self._read(name, read_time, default, True)
        is_later = data.get("start") == "later"
        self._read("start_at", lambda text: read_plan_time(text, self.zone, ""), None, is_later)
        if is_later and "start_at" in data and data["start_at"] is None:
            self.add_error("start_at", _("Enter the time to start, like 2024-01-31 22:00."))
        elif data.get("start_at") and data["start_at"] < timezone.now() - GRACE:
            self.add_error(
                "start_at",
                _("That time has passed in {zone}. Choose a later one.").format(zone=self.zone),
            )

    def _read(self, name: str, read: Callable[[str], object], default: object, used: bool) -> None:
        text = self.cleaned_data.get(name)
        try:
            self.cleaned_data[name] = read(text) if text and used else default
        except (ValueError, Refused) as error:
            self.add_error(name, str(error))

    def selection(self, workflow_id: int, task_id: int | None) -> Selection:
        """Of the fields that could be read, so that the choices show whatever else is wrong."""
        chosen = self._fields_of(Selection)
        if chosen.get("downstream") in ("none", "list"):
            chosen["excluded_outputs"] = ""
        return Selection.checked(chosen | {"workflow_id": workflow_id, "task_id": task_id})

    def dates(self) -> Dates:
        return Dates.checked(self._fields_of(Dates))

    @property
    def chosen_fields(self) -> tuple[str, ...] | None:
        """None for the whole table."""
        # As it was sent, because a refusal of the choice takes it out of the cleaned data.
        by_field = self.data.get("portion") == "fields"
        return self.cleaned_data.get("field_names", ()) if by_field else None

    def request(self, selection: Selection) -> Request:
        others = {
            "selection": selection,
            "dates": self.dates(),
            "fields": self.chosen_fields,
            "only_missing_or_failed": self.cleaned_data["slots"] == "open",
            "values": self.values,
            "add_stale_slots": "leave_out_stale" not in self.cleaned_data["answers"],
            **{question: question in self.cleaned_data["answers"] for question in QUESTIONS},
        }
        request = self._fields_of(Request) | others
        request["dry_run_start"] &= selection.task_id is not None and selection.downstream != "none"
        return Request.checked(request)

    def _fields_of(self, document: type[Dates | Selection | Request]) -> dict[str, Any]:
        return {n: value for n, value in self.cleaned_data.items() if n in document.model_fields}
