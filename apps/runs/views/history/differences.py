"""What differs between two records of one task."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from apps.runs.views.history.record import Record
from apps.runs.views.history.stories import Story

CONTEXT_LINES = 3
# Past this many pairs of lines, matching them up would hold the server.
MOST_PAIRS = 25_000_000


@dataclass(frozen=True)
class CodeLine:
    text: str
    before: int | None = None
    after: int | None = None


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


def code_changes(before: str, after: str) -> list[list[CodeLine]]:
    """The changed stretches, each with a few lines round it."""
    old, new = before.split("\n"), after.split("\n")
    start = max(0, _common(old, new) - CONTEXT_LINES)
    end = max(0, _common(old[start:][::-1], new[start:][::-1]) - CONTEXT_LINES)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    whole = [[("replace", 0, len(old), 0, len(new))]]
    matched = SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES)
    stretches = []
    for group in whole if len(old) * len(new) > MOST_PAIRS else matched:
        lines = []
        for kind, i, i_end, j, j_end in group:
            same = kind == "equal"
            lines += [
                CodeLine(old[at], start + at + 1, start + at + 1 + j - i if same else None)
                for at in range(i, i_end)
            ]
            lines += [CodeLine(new[at], None, start + at + 1) for at in range(j, j_end) if not same]
        stretches.append(lines)
    return stretches


def _common(old: list[str], new: list[str]) -> int:
    differing = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))
