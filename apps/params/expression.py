"""A parsed time expression: moves from the plan time, then one way to write the result."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from apps.errors import Refused
from apps.params.context import Context
from apps.params.moments import Move, local, walk
from apps.params.slips import Slip

Steps = list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Output:
    label: str
    write: Callable[[datetime], str]


@dataclass(frozen=True, slots=True)
class Expression:
    moves: tuple[Move, ...]
    output: Output
    warnings: tuple[Slip, ...] = ()

    @property
    def words(self) -> str:
        comma = pgettext("between clauses", ", ")
        path = comma.join([_("plan time"), *(move.words for move in self.moves)])
        return _("{path}, as {label}").format(path=path, label=_(self.output.label))

    def evaluate(self, context: Context) -> tuple[str, Steps]:
        start = moment = local(context.plan_time, context.timezone)
        steps = [(_("plan time"), _stamp(start))]
        for move, moment in walk(start, self.moves):
            steps.append((move.label, _stamp(moment)))
        text = self.output.write(moment)
        return text, [*steps, (_(self.output.label), text)]


def _stamp(moment: datetime) -> str:
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds")


def read_digits(text: str, near: datetime) -> datetime:
    """yyyyMMddHHmmss as a time in the zone of `near`."""
    if text == f"{near:%Y%m%d%H%M%S}":
        return near
    try:
        if re.fullmatch(r"[0-9]{14}", text):
            return datetime.strptime(text, "%Y%m%d%H%M%S").replace(tzinfo=near.tzinfo)
    except ValueError:
        pass
    raise Refused(
        _("timestamp() needs a real time of 14 digits (yyyyMMddHHmmss), not {text}.").format(
            text=text
        )
    )
