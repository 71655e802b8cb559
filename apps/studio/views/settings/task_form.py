"""A task's settings as form fields. A save holds only the fields that were changed."""

import re
from typing import TYPE_CHECKING, Any

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.environments.services import names as environment_names
from apps.projects.models import User
from apps.sources.models import DataSource
from apps.studio.models import Task
from apps.studio.specs import DEFAULT_QUEUE, Kind, Mode
from apps.studio.views.settings.durations import DurationField

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as Words

MODES = {
    Mode.NORMAL.value: gettext_lazy("Normal"),
    Mode.PAUSED.value: gettext_lazy("Paused"),
    Mode.DRY_RUN.value: gettext_lazy("Dry run"),
}
_ONLY_FOR = {
    "source_id": {Kind.SQL, Kind.TABLE, Kind.DATAFLOW},
    "autocommit": {Kind.SQL},
    "child_id": {Kind.SUBWORKFLOW},
    "environment": {Kind.PYTHON, Kind.SHELL},
}


def _box(placeholder: "Words", **attrs: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": placeholder, "autocomplete": "off", **attrs})


def _whole_number(label: "Words", low: int, high: int) -> forms.IntegerField:
    message = format_lazy(
        gettext_lazy("Write a whole number from {low} to {high}."), low=low, high=high
    )
    return forms.IntegerField(
        label=label,
        required=False,
        min_value=low,
        max_value=high,
        widget=_box("0"),
        error_messages=dict.fromkeys(("invalid", "min_value", "max_value"), message),
    )


def _tick(label: "Words", help_text: "Words") -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


class TaskForm(forms.Form):
    source_id = forms.TypedChoiceField(label=gettext_lazy("Data source"), coerce=int)
    child_id = forms.TypedChoiceField(
        label=gettext_lazy("Workflow to start"),
        coerce=int,
        required=False,
        empty_value=None,
        help_text=gettext_lazy("It runs at the same plan time, and this task ends as it does."),
    )
    environment = forms.TypedChoiceField(label=gettext_lazy("Python environment"), required=False)
    owner = forms.TypedChoiceField(
        label=gettext_lazy("Owner"), coerce=int, help_text=gettext_lazy("Needs no Submit.")
    )
    mode = forms.ChoiceField(label=gettext_lazy("Mode"), choices=MODES)
    retries = _whole_number(gettext_lazy("Retries"), 0, 100)
    retry_delay = DurationField(
        label=gettext_lazy("Retry delay"), required=False, widget=_box(gettext_lazy("None"))
    )
    timeout = DurationField(
        label=gettext_lazy("Timeout"), required=False, widget=_box(gettext_lazy("None"))
    )
    priority = _whole_number(gettext_lazy("Priority"), -100, 100)
    queue = forms.RegexField(
        r"\A[A-Za-z0-9_-]{1,50}\Z",
        label=gettext_lazy("Worker queue"),
        required=False,
        strip=True,
        widget=_box(DEFAULT_QUEUE),
        error_messages={
            "invalid": gettext_lazy("A queue's name is up to 50 letters, digits, - and _.")
        },
    )
    exclusive = _tick(
        gettext_lazy("Exclusive"),
        gettext_lazy("Never runs twice at once, even for different plan times."),
    )
    not_repeatable = _tick(
        gettext_lazy("Not repeatable"), gettext_lazy("Such as a delivery. Bulk reruns ask first.")
    )
    autocommit = _tick(
        gettext_lazy("Autocommit"),
        gettext_lazy("Commits each statement, instead of the script as a whole."),
    )
    produces = forms.CharField(
        label=gettext_lazy("Output names"),
        required=False,
        max_length=20_000,
        widget=_box("dw.orders, dw.refunds", spellcheck="false"),
        help_text=gettext_lazy(
            "What it writes, separated by commas. Others can find the task by these names."
        ),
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
        unchosen = [] if settings.source_id else [("", _("Choose…"))]
        return [*unchosen, *DataSource.objects.usable_in(project.pk).values_list("pk", "name")]
    workflows = project.workflows.filter(Q(deleted_at=None) | Q(pk=settings.child_id or 0))
    others = workflows.exclude(pk=task.workflow_id).order_by("name")
    return [("", _("Choose…"))] + [
        (
            str(pk),
            _("{name} (deleted)").format(name=label)
            if deleted
            else label
            if version
            else _("{name} (not submitted)").format(name=label),
        )
        for pk, label, version, deleted in others.values_list("pk", "name", "version", "deleted_at")
    ]
