"""What differs between two records of one task."""

from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, pgettext_lazy

from apps.runs.views.history.record import Record
from apps.runs.views.history.stories import Story, is_plan_time

SETTING_WORDS = {
    "table": pgettext_lazy("task setting", "table"),
    "dataset": pgettext_lazy("task setting", "dataset"),
    "dataflow": pgettext_lazy("task setting", "dataflow"),
    "outputs": pgettext_lazy("task setting", "outputs"),
    "produces": pgettext_lazy("task setting", "produces"),
    "mode": pgettext_lazy("task setting", "mode"),
    "retries": pgettext_lazy("task setting", "retries"),
    "retry_delay": pgettext_lazy("task setting", "retry delay"),
    "timeout": pgettext_lazy("task setting", "timeout"),
    "priority": pgettext_lazy("task setting", "priority"),
    "queue": pgettext_lazy("task setting", "queue"),
    "exclusive": pgettext_lazy("task setting", "exclusive"),
    "repeatable": pgettext_lazy("task setting", "repeatable"),
    "autocommit": pgettext_lazy("task setting", "autocommit"),
    "environment": pgettext_lazy("task setting", "environment"),
    "library": pgettext_lazy("task setting", "library"),
    "source": pgettext_lazy("task setting", "source"),
    "child": pgettext_lazy("task setting", "child"),
}


@dataclass(frozen=True)
class ValueChange:
    name: str
    before: Story | None
    after: Story | None

    @property
    def cause(self) -> str:
        """In English, for the page to compare and translate. Empty if nothing differs."""
        if not self.before or not self.after:
            return gettext_noop("Added") if self.after else gettext_noop("Removed")
        before, after = self.before.record, self.after.record
        if before.source != after.source:
            return gettext_noop("Another source")
        if before.value != after.value and after.source == "variable":
            return gettext_noop("Produced anew")
        if before.expression != after.expression:
            given = after.source in ("prompt", "trigger")
            return gettext_noop("Given anew") if given else gettext_noop("Edited")
        if before.secret and before.set_at != after.set_at:
            return gettext_noop("Secret set again")
        if (before.type, before.raw) != (after.type, after.raw):
            return gettext_noop("Another type or raw mark")
        if before.value == after.value:
            return ""
        if _plan_times(self.before) != _plan_times(self.after):
            return gettext_noop("Follows the plan time")
        if after.built_from:
            return gettext_noop("Built from a changed value")
        return gettext_noop("Same expression")


def _plan_times(story: Story) -> set[str]:
    return {text for label, text in story.record.steps if is_plan_time(label)}


def value_changes(before: Record, after: Record) -> list[ValueChange]:
    old, new = ({story.name: story for story in side.stories} for side in (before, after))
    return [ValueChange(name, old.get(name), new.get(name)) for name in new | old]


def setting_changes(before: Record, after: Record) -> list[str]:
    old, new = before.node.settings, after.node.settings
    words = {
        "source_id": _("data source"),
        "child_id": _("sub-workflow"),
        "after": _("upstream tasks"),
    }
    changed = (name for name, value in new if value != getattr(old, name))
    return [words.get(name) or setting_word(name) for name in changed]


def setting_word(name: str) -> str:
    """A task setting, by its stored name."""
    return str(SETTING_WORDS.get(name) or name.replace("_", " "))
