"""A form as somebody has filled it in: what it selects, its preview, and its refusals."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.backfills.preview import Preview, preview
from apps.backfills.request import Request
from apps.backfills.selection import Selected, select_tasks
from apps.backfills.services import default_name
from apps.backfills.views.form.fields import TIMES, BackfillForm
from apps.backfills.views.form.offers import offers
from apps.backfills.views.form.portion import portion_of
from apps.backfills.views.form.subject import Subject
from apps.backfills.views.form.ticks import tick_list
from apps.backfills.wording import some_of
from apps.errors import Refused
from apps.projects.models import User
from apps.projects.names import clean_name

# Hidden fields have no place for a message, apart from these.
PLACED_TICKS = ("chosen_ids", "added_ids", "answers")


class Filled:
    def __init__(self, user: User, subject: Subject, form: BackfillForm) -> None:
        self.user, self.subject, self.form = user, subject, form
        self.value_errors: list[str] = []
        self.selected: Selected | None = None
        self._is_unconfirmed = False
        form.full_clean()
        self.selection = form.selection(subject.workflow.pk, subject.task_id)
        with self.refusals():
            self.selected = select_tasks(user, self.selection)
        if self.selected and not self._rates - {"daily"}:
            form.cleaned_data |= TIMES | {"window_for_all": False}

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Put each problem at the field that it is about, or else by the button."""
        form = self.form
        fields = {
            "dates": "text" if form.data.get("kind") == "list" else "last",
            "only_missing_or_failed": "slots",
            "repeat_all": "answers",
            "fields": "portion",
        }
        try:
            yield
        except Refused as refusal:
            for problem in refusal.problems:
                name = fields.get(problem.name, problem.name)
                if name == "values":
                    self.value_errors.append(problem.message)
                elif name == "overwrite_history":
                    self._is_unconfirmed = True
                else:
                    form.add_error(name if name in form.fields else None, problem.message)

    @property
    def is_refused(self) -> bool:
        return bool(self.form.errors or self.value_errors)

    def request(self) -> Request:
        """Call only if nothing was refused."""
        return self.form.request(self.selection)

    def check_name(self) -> None:
        if name := self.form.cleaned_data.get("name"):
            try:
                clean_name(name, "backfill")
            except Refused as refusal:
                self.form.add_error("name", str(refusal))

    def preview(self) -> Preview | None:
        """None while the dates are still to be typed, which is no mistake."""
        data = self.form.cleaned_data
        kind = data.get("kind", "range")
        needed = ["text"] if kind == "list" else ["first", "last"]
        needed += [kind] if kind in ("weekdays", "month_days") else []
        found = None
        if not self.is_refused and all(self.form.data.get(name, "").strip() for name in needed):
            with self.refusals():
                found = preview(self.user, self.request(), self.selected)
        self.check_name()
        return found

    def to_confirm(self) -> Preview | None:
        """The preview, if a start was refused only for want of the tick that it holds."""
        return preview(self.user, self.request(), self.selected) if self._is_unconfirmed else None

    def context(self, found: Preview | None) -> dict[str, Any]:
        form, selected = self.form, self.selected or self._roughly_selected()
        tasks = selected.tasks if selected else {}
        search = form.cleaned_data.get("end_search", "")
        unplaced = [f for f in form.hidden_fields() if f.name not in PLACED_TICKS and f.errors]
        refusals = list(form.non_field_errors())
        if self._is_unconfirmed:
            refusals.append(_("Past partitions would be overwritten. Confirm that in the preview."))
        refusals += [_("The form could not be read. Reload the page.")] * bool(unplaced)
        return {
            "form": form,
            "subject": self.subject,
            "selected": self.selected,
            "preview": found,
            "is_refused": self.is_refused,
            "refusals": refusals,
            "answers": form.data.get("answers", "").split(),
            "default_name": found and default_name(found.layout, timezone.now()),
            "has_window": bool(self._rates - {"daily"})
            if self.selected
            else "time_to" in form.data,
            "has_slower": "daily" in self._rates
            if self.selected
            else "window_for_all" in form.data,
            "ticks": selected and tick_list(self.user, self.selection, selected, search),
            "portion": selected and portion_of(form, selected, found),
            "added": [
                (i, tasks[i].full_name if i in tasks else _("A task that cannot be added"))
                for i in self.selection.added_ids
            ],
            "unrepeatable": some_of(
                t.name for t in tasks.values() if not t.node.settings.repeatable
            ),
            "offers": offers(tasks.values(), form.values),
            "value_errors": self.value_errors,
        }

    def _roughly_selected(self) -> Selected | None:
        """Without what was refused, so that the lists stay while it is put right."""
        refused = self.form.errors.keys() & self.selection.model_fields_set
        with suppress(Refused):
            kept = self.selection.model_dump(exclude={*refused, "outputs"})
            return select_tasks(self.user, self.selection.model_validate(kept))
        return None

    @cached_property
    def _rates(self) -> set[str]:
        tasks = self.selected.tasks.values() if self.selected else ()
        workflows = {task.workflow.pk: task.workflow for task in tasks}
        schedules = ([era.schedule for era in w.timeline.eras] for w in workflows.values())
        return {
            rate
            for each in schedules
            for rate in [schedule.rate for schedule in each if schedule] or ["daily"]
        }
