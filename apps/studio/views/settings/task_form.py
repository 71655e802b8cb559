"""A task's settings as form fields. A save holds only the fields that were changed."""

import re
from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.environments.services import names as environment_names
from apps.projects.models import User
from apps.sources.models import DataSource
from apps.studio.models import Task
from apps.studio.specs import DEFAULT_QUEUE, Kind, Mode
from apps.studio.views.settings.durations import DurationField

MODES = {
    Mode.NORMAL.value: "Normal",
    Mode.PAUSED.value: "Paused",
    Mode.DRY_RUN.value: "Dry run",
}
_ONLY_FOR = {
    "source_id": {Kind.SQL, Kind.TABLE, Kind.DATAFLOW},
    "autocommit": {Kind.SQL},
    "child_id": {Kind.SUBWORKFLOW},
    "environment": {Kind.PYTHON, Kind.SHELL},
}


def _box(placeholder: str, **attrs: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder, "autocomplete": "off", **attrs})


def _whole_number(label: str, low: int, high: int) -> forms.IntegerField:
    message = f"Write a whole number from {low} to {high}."
    return forms.IntegerField(
        label=label,
        required=False,
        min_value=low,
        max_value=high,
        widget=_box("0"),
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), message),
    )


def _tick(label: str, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


class TaskForm(forms.Form):
    source_id = forms.TypedChoiceField(label="Data source", coerce=int)
    child_id = forms.TypedChoiceField(
        label="Workflow to start",
        coerce=int,
        required=False,
        empty_value=None,
        help_text="It runs at the same plan time, and this task ends as it does.",
    )
    environment = forms.TypedChoiceField(label=gettext_lazy("Python environment"), required=False)
    owner = forms.TypedChoiceField(label="Owner", coerce=int, help_text="Needs no Submit.")
    mode = forms.ChoiceField(label="Mode", choices=MODES)
    retries = _whole_number("Retries", 0, 100)
    retry_delay = DurationField(label="Retry delay", required=False, widget=_box("None"))
    timeout = DurationField(label="Timeout", required=False, widget=_box("None"))
    priority = _whole_number("Priority", -100, 100)
    queue = forms.RegexField(
        r"\A[A-Za-z0-9_-]{1,50}\Z",
        label="Worker queue",
        required=False,
        strip=True,
        widget=_box(DEFAULT_QUEUE),
        error_messages={"invalid": "A queue's name is up to 50 letters, digits, - and _."},
    )
    exclusive = _tick("Exclusive", "Never runs twice at once, even for different plan times.")
    not_repeatable = _tick("Not repeatable", "Such as a delivery. Bulk reruns ask first.")
    autocommit = _tick("Autocommit", "Commits each statement, instead of the script as a whole.")
    produces = forms.CharField(
        label="Output names",
        required=False,
        max_length=20_000,
        widget=_box("dw.orders, dw.refunds", spellcheck="false"),
        help_text="What it writes, separated by commas. Others can find the task by these names.",
    )

    def __init__(self, task: Task, data: QueryDict | None = None) -> None:
        settings = task.settings
        initial = settings.model_dump(mode="json") | {
            "owner": task.owner_id,
            "not_repeatable": not settings.repeatable,
            "produces": ", ".join(settings.produces),
        }
        super().__init__(data, initial=initial, auto_id=f"task-{task.pk}-%s")
        self.fields = {
            name: field
            for name, field in self.fields.items()
            if task.kind in _ONLY_FOR.get(name, {task.kind})
            and (data is None or name in data.getlist("sent"))
        }
        for name, field in self.fields.items():
            if isinstance(field, forms.TypedChoiceField):
                field.choices = _choices(task, name)

    def changes(self) -> dict[str, Any]:
        """In the words of TaskSettings."""
        changes = {name: value for name, value in self.cleaned_data.items() if name != "owner"}
        if "not_repeatable" in changes:
            changes["repeatable"] = not changes.pop("not_repeatable")
        if "produces" in changes:
            names = (name.strip() for name in re.split(r"[,;，；、]", changes["produces"]))
            changes["produces"] = list(dict.fromkeys(filter(None, names)))
        if_empty = {"retries": 0, "retry_delay": 0, "priority": 0, "queue": DEFAULT_QUEUE}
        return {name: value or if_empty.get(name, value) for name, value in changes.items()}


def _choices(task: Task, name: str) -> list[tuple[Any, str]]:
    project, settings = task.project, task.settings
    if name == "owner":
        members = Q(pk__in=project.members.values("user")) | Q(is_superuser=True)
        people = User.objects.filter((members & Q(is_active=True)) | Q(pk=task.owner_id))
        return list(people.order_by("username").values_list("pk", "username"))
    if name == "environment":
        choices = {"": _("The worker's own")} | {each: each for each in environment_names()}
        choices.setdefault(
            settings.environment, _("{name} (deleted)").format(name=settings.environment)
        )
        return list(choices.items())
    if name == "source_id":
        unchosen = [] if settings.source_id else [("", "Choose…")]
        return [*unchosen, *DataSource.objects.usable_in(project.pk).values_list("pk", "name")]
    workflows = project.workflows.filter(Q(deleted_at=None) | Q(pk=settings.child_id or 0))
    others = workflows.exclude(pk=task.workflow_id).order_by("name")
    return [("", "Choose…")] + [
        (str(pk), label + (" (deleted)" if deleted else "" if version else " (not submitted)"))
        for pk, label, version, deleted in others.values_list("pk", "name", "version", "deleted_at")
    ]
