"""What differs between two records of one task."""

from dataclasses import dataclass

from apps.runs.views.history.record import Record
from apps.runs.views.history.stories import Story


@dataclass(frozen=True)
class ValueChange:
    name: str
    before: Story | None
    after: Story | None

    @property
    def cause(self) -> str:
        """Empty if nothing differs."""
        if not self.before or not self.after:
            return "Added" if self.after else "Removed"
        before, after = self.before.record, self.after.record
        if before.source != after.source:
            return "Another source"
        if before.value != after.value and after.source == "variable":
            return "Produced anew"
        if before.expression != after.expression:
            return "Edited" if after.source not in ("prompt", "trigger") else "Given anew"
        if before.secret and before.set_at != after.set_at:
            return "Secret set again"
        if (before.type, before.raw) != (after.type, after.raw):
            return "Another type or raw mark"
        if before.value == after.value:
            return ""
        if _plan_times(self.before) != _plan_times(self.after):
            return "Follows the plan time"
        return "Built from a changed value" if after.built_from else "Same expression"


def _plan_times(story: Story) -> set[str]:
    return {text for label, text in story.record.steps if label == "plan time"}


def value_changes(before: Record, after: Record) -> list[ValueChange]:
    old, new = ({story.name: story for story in side.stories} for side in (before, after))
    return [ValueChange(name, old.get(name), new.get(name)) for name in new | old]


def setting_changes(before: Record, after: Record) -> list[str]:
    old, new = before.node.settings, after.node.settings
    words = {"source_id": "data source", "child_id": "sub-workflow", "after": "upstream tasks"}
    changed = (name for name, value in new if value != getattr(old, name))
    return [words.get(name, name.replace("_", " ")) for name in changed]
