"""A value read back: its kind, its meaning in words, and its results at coming plan times."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, pgettext

from apps.errors import Problem
from apps.params.context import Context
from apps.params.moments import local
from apps.params.parameter import Parameter, Scopes
from apps.params.resolver import Resolved, Resolver
from apps.params.values import describe
from apps.studio.schedules.schedule import Schedule, parse_schedule
from apps.studio.schedules.timeline import upcoming

COMING_TIMES = 3
SHOWN_CHARACTERS = 300
# A value's kind and source, which templates translate as they show them.
WORDS = (
    gettext_noop("constant"),
    gettext_noop("built-in"),
    gettext_noop("expression"),
    gettext_noop("task"),
    gettext_noop("variable"),
    gettext_noop("trigger"),
    gettext_noop("workflow"),
    gettext_noop("global"),
    gettext_noop("prompt"),
)
DAILY = parse_schedule("0 0 * * *")


@dataclass(frozen=True, slots=True)
class Fix:
    """A button: it changes some fields of the row, or asks the table for an action."""

    label: str
    changes: dict[str, object] | None = None
    action: str = ""
    to: str = ""

    @property
    def as_json(self) -> str:
        return json.dumps(self.changes)


@dataclass(frozen=True, slots=True)
class Note:
    message: str
    warning: bool = False
    fixes: Sequence[Fix] = ()


@dataclass(frozen=True, slots=True)
class Reading:
    kind: str
    words: str
    # Each plan time's label with the result then; empty where the value speaks for itself.
    results: list[tuple[str, str]]


class Preview:
    """Resolves rows now and at the schedule's next plan times, or daily if there is none."""

    def __init__(
        self,
        own: Sequence[Parameter],
        scopes: Scopes,
        context: Context,
        schedule: Schedule | None,
        first_label: str = "",
    ) -> None:
        now, zone = context.plan_time, context.timezone
        times = upcoming(schedule or DAILY, zone, now, COMING_TIMES)
        self.first_label = first_label or _("Now")
        self.labels = [
            date_format(local(time, zone), pgettext("date format", "M d H:i")) for time in times
        ]

        def resolver(time: datetime) -> Resolver:
            return Resolver(own, scopes, replace(context, plan_time=time), None, before_run=True)

        self._now, self._coming = resolver(now), [resolver(time) for time in times]

    def now(self, row: Parameter) -> Resolved:
        return self._now.resolve(row)[0]

    def winner(self, resolved: Resolved) -> Parameter | None:
        return self._now.scopes.get(resolved.source, {}).get(resolved.name)

    def reading(self, row: Parameter, resolved: Resolved) -> Reading | None:
        winner = self.winner(resolved)
        if winner is None or winner.value is None or resolved.value is None:
            return None
        described = describe(winner)
        results = []
        if described.kind != "constant":
            coming = [resolver.resolve(row)[0] for resolver in self._coming]
            results.append((self.first_label, _result(resolved)))
            if any(then.value != resolved.value for then in coming) or _reads_time(resolved):
                results += zip(self.labels, map(_result, coming), strict=True)
        return Reading(described.kind, shortened(described.words), results)


def _reads_time(resolved: Resolved) -> bool:
    return any(label == _("plan time") for label, _unused in resolved.steps)


def _result(resolved: Resolved) -> str:
    return resolved.problems[0].message if resolved.value is None else shortened(resolved.value)


def shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


def plain_message(problem: Problem) -> str:
    """Beside its field, a message need not name the parameter."""
    return problem.message.removeprefix(_("Parameter {name}:").format(name=problem.name) + " ")


def value_fixes(problem: Problem, value: str | None) -> list[Fix]:
    if value is None or problem.fix is None or problem.start is None:
        return []
    mended = value[: problem.start] + problem.fix + value[problem.end :]
    return [Fix(_("Use {fix}").format(fix=shortened(problem.fix)), {"value": mended})]
