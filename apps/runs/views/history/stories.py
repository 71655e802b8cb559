"""A stored value in the words and the order in which people read it."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from apps.languages import in_every_language
from apps.params.parameter import Source
from apps.params.resolver import Resolved, Shadowed

SOURCE_WORDS = {
    Source.PROMPT: pgettext_lazy("source of a value", "Typed for this run"),
    Source.TASK: pgettext_lazy("source of a value", "Task"),
    Source.VARIABLE: pgettext_lazy("source of a value", "Variable"),
    Source.TRIGGER: pgettext_lazy("source of a value", "Trigger"),
    Source.WORKFLOW: pgettext_lazy("source of a value", "Workflow"),
    Source.GLOBAL: pgettext_lazy("source of a value", "Global"),
}
# The words that are stored in English in the labels of steps.
STEP_WORDS = {
    "plan time": gettext_lazy("plan time"),
    "joined": pgettext_lazy("step of a value", "joined"),
    "(task)": pgettext_lazy("step of a value", "(task)"),
    "(variable)": pgettext_lazy("step of a value", "(variable)"),
    "(trigger)": pgettext_lazy("step of a value", "(trigger)"),
    "(workflow)": pgettext_lazy("step of a value", "(workflow)"),
    "(global)": pgettext_lazy("step of a value", "(global)"),
}
_STEP_WORD = re.compile(r"^plan time$|^joined$|\(\w+\)$")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?[+-]\d\d:\d\d")
_VARIABLE = re.compile(r"\$[{<](.+)[}>] \(variable\)")


@dataclass(frozen=True)
class Step:
    label: str
    # Pieces of its result, and whether this step changed each.
    pieces: list[tuple[str, bool]]


@dataclass(frozen=True)
class Candidate:
    record: Resolved | Shadowed

    @property
    def source(self) -> str:
        return str(SOURCE_WORDS[self.record.source])

    @property
    def set_by(self) -> str:
        stored = self.record.set_by
        return _("the schedule") if stored == "the schedule" else stored

    @property
    def set_at(self) -> datetime | None:
        return datetime.fromisoformat(self.record.set_at) if self.record.set_at else None

    @property
    def formula(self) -> str | None:
        """The expression, unless it is just the value."""
        return None if self.record.expression == self.record.value else self.record.expression


@dataclass(frozen=True)
class Story(Candidate):
    record: Resolved

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def is_undefined(self) -> bool:
        """No scope had the name, so the record's source means nothing."""
        return self.record.value is None and not (self.record.expression or self.record.set_by)

    @property
    def shadowed(self) -> list[Candidate]:
        return [Candidate(record) for record in self.record.shadowed]

    @property
    def variables_inside(self) -> dict[str, str]:
        """The variables that its expression refers to, with their values."""
        references = ((_VARIABLE.fullmatch(label), text) for label, text in self.record.steps)
        return {found[1].strip(): text for found, text in references if found}

    @property
    def steps(self) -> list[Step]:
        steps, before = [], ""
        for label, text in self.record.steps:
            moved = not is_plan_time(label) and _STAMP.fullmatch(before) and _STAMP.fullmatch(text)
            words = _STEP_WORD.sub(lambda found: str(STEP_WORDS.get(found[0], found[0])), label)
            steps.append(Step(words, _changed_fields(before, text) if moved else [(text, False)]))
            before = text
        return steps


def is_plan_time(label: str) -> bool:
    return label in in_every_language("plan time")


def _changed_fields(before: str, after: str) -> list[tuple[str, bool]]:
    pairs = zip_longest(re.split(r"(\D)", before), re.split(r"(\D)", after), fillvalue="")
    return [(new, new != old) for old, new in pairs]
