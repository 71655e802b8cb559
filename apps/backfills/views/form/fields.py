"""The form's fields, and the request that they spell."""

from collections.abc import Callable
from datetime import time, timedelta
from typing import Any
from urllib.parse import unquote

from django import forms
from django.http import QueryDict
from django.utils import timezone

from apps.backfills.request import MAX_GROUPS, MAX_LEVELS, Dates, Request, Selection
from apps.errors import Refused
from apps.studio.schedules.fields import read_days, read_time
from apps.studio.views.settings.given import changed_values
from apps.studio.views.settings.plan_times import read_plan_time

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
QUESTIONS = ("add_upstream_slots", "ignore_unfinished_upstream", "repeat_all", "overwrite_history")
GRACE = timedelta(minutes=1)
TIMES = {"time_from": time(0, 0), "time_to": time(23, 59)}


def _text(label: str, placeholder: str = "", *, rows: int = 0) -> forms.CharField:
    attributes = {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false"}
    widget = forms.Textarea(attributes | {"rows": rows}) if rows else forms.TextInput(attributes)
    # Lines are kept as they are, since refusals count them.
    return forms.CharField(label=label, required=False, strip=not rows, widget=widget)


def _choice(label: str, choices: dict[str, str], *, radio: bool = False) -> forms.ChoiceField:
    """The first choice is the default."""
    widget = forms.RadioSelect if radio else forms.Select
    return forms.ChoiceField(
        label=label, choices=choices, initial=next(iter(choices)), widget=widget
    )


def _tick(label: str, *, initial: bool = False) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, initial=initial)


def _id(word: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) < 10):
        raise forms.ValidationError("The ticks could not be read. Reload the page.")
    return int(word)


def _slot(word: str) -> tuple[int, str]:
    task_id, _, period = word.partition("@")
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
    name = _text("Name", "By default the task, today and a number")
    start = _choice("Start", {"now": "Now", "later": "Later"}, radio=True)
    start_at = _text("Start at", "yyyy-mm-dd hh:mm")

    kind = _choice(
        "Dates",
        {"range": "Range", "weekdays": "Weekdays", "month_days": "Days of month", "list": "List"},
        radio=True,
    )
    first = _text("From", "yyyy-mm-dd")
    last = _text("To", "yyyy-mm-dd")
    weekdays = forms.TypedMultipleChoiceField(
        label="Weekdays",
        choices=list(enumerate(WEEKDAYS, 1)),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    month_days = _text("Days of the month", "1, 15, 20-25, last")
    text = _text("List of dates", "Type or paste, with any separator", rows=5)
    basis = _choice("These are", {"business": "Business dates", "plan": "Plan dates"})
    time_from = _text("From time", "00:00")
    time_to = _text("To time", "23:59")
    window_for_all = _tick("Run daily and slower tasks only if their time is in the window")

    portion = forms.ChoiceField(choices={"whole": "", "fields": ""}, required=False)
    field_names = Ticks(unquote)
    one_instance = _tick("One instance for all dates")

    downstream = _choice(
        "Downstream",
        {
            "none": "None",
            "list": "Tick from a tree",
            "all": "All downstream",
            "projects": "Within chosen projects",
            "outputs": "By output name",
            "children": "Direct children, with all their downstream",
            "ends": "Up to chosen end points",
        },
    )
    levels = forms.TypedChoiceField(
        label="Levels",
        choices=[("", "All"), *((n, n) for n in range(1, MAX_LEVELS + 1))],
        coerce=int,
        empty_value=None,
        required=False,
    )
    outputs = _text("Output names", "One a line: a table, or workflow.task", rows=4)
    excluded_outputs = _text("Exclude by output name", "One a line", rows=2)
    leave_out_paused = _tick("Leave out paused tasks and their downstream", initial=True)
    unticked_ids = Ticks()
    project_ids = Ticks()
    chosen_ids = Ticks()
    added_ids = Ticks()
    end_search = _text("Find an end point", "Any task, by name")

    groups = forms.TypedChoiceField(
        label="Groups", choices=[(n, n) for n in range(1, MAX_GROUPS + 1)], coerce=int, initial=1
    )
    order = _choice("Order", {"asc": "Oldest first", "desc": "Newest first"})
    on_failure = _choice("On failure", {"hold": "Hold the group", "go_on": "Go on"})
    slots = _choice("Which slots", {"all": "All", "open": "Missing or failed"})
    dry_run_start = _tick("Dry-run this task, and run only its downstream")
    paused_tasks = _choice(
        "Paused tasks", {"stay": "Stay paused", "dry_run": "Dry-run", "run": "Run"}
    )
    dry_run_tasks = _choice("Dry-run tasks", {"dry_run": "Dry-run", "run": "Run"})

    stale_unticked = Ticks(_slot)
    # The preview's questions that were answered with yes. They outlast a change of the preview.
    answers = Ticks(str)

    def __init__(self, data: QueryDict, zone: str) -> None:
        super().__init__(data)
        self.zone, self.values = zone, changed_values(data)

    @classmethod
    def untouched(cls, zone: str, **typed: str) -> "BackfillForm":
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
            self.add_error("start_at", "Enter the time to start, like 2024-01-31 22:00.")
        elif data.get("start_at") and data["start_at"] < timezone.now() - GRACE:
            self.add_error("start_at", f"That time has passed in {self.zone}. Choose a later one.")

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
        data = self.cleaned_data
        return data.get("field_names", ()) if data.get("portion") == "fields" else None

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
