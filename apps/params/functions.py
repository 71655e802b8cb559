"""The functions of the language, as data: the parser and the editor's completions read this."""

from dataclasses import dataclass

from django.utils.translation import gettext_noop

from apps.params.expression import Output
from apps.params.moments import Move, epoch_ms, week_of_month

MILLISECONDS = Output(gettext_noop("epoch milliseconds"), lambda t: str(epoch_ms(t)))
SECONDS = Output(gettext_noop("epoch seconds"), lambda t: str(epoch_ms(t) // 1000))
_WEEKDAY = Output(gettext_noop("the weekday (Monday is 1)"), lambda t: str(t.isoweekday()))
_YEAR_WEEK = Output(gettext_noop("the ISO week of the year"), lambda t: str(t.isocalendar().week))
_MONTH_WEEK = Output(gettext_noop("the week of the month"), lambda t: str(week_of_month(t)))
_FIRST, _LAST = (Move("month_first"),), (Move("month_last"),)
_MONDAY, _SUNDAY = (Move("weekday", 1),), (Move("weekday", 7),)
_MIDNIGHT = (Move("midnight"),)


@dataclass(frozen=True, slots=True)
class Function:
    # As documented. F is a pattern, N a number of `unit`; brackets mark what may be left out.
    arguments: str
    help: str
    # Moves made before and after those that the arguments give.
    before: tuple[Move, ...] = ()
    after: tuple[Move, ...] = ()
    unit: str = "d"
    # None means that the pattern writes the result.
    output: Output | None = None

    @property
    def names(self) -> list[str]:
        return self.arguments.replace("[", "").replace("]", "").split(", ")

    @property
    def required(self) -> list[str]:
        return [name for name in self.arguments.partition("[")[0].split(", ") if name]


_SHIFTED, _OFFSETS, _AWAY = "[F[, offset…]]", "[offset…]", "F[, N]"
FUNCTIONS = {
    "add_days": Function("F, N", gettext_noop("The plan time plus N days")),
    "add_months": Function("F, N", gettext_noop("The plan time plus N months"), unit="mon"),
    "first_day_of_month": Function(
        _SHIFTED, gettext_noop("Shift, then the month's first day"), after=_FIRST
    ),
    "last_day_of_month": Function(
        _SHIFTED, gettext_noop("Shift, then the month's last day"), after=_LAST
    ),
    "first_day_of_week": Function(
        _SHIFTED, gettext_noop("Shift, then that week's Monday"), after=_MONDAY
    ),
    "last_day_of_week": Function(
        _SHIFTED, gettext_noop("Shift, then that week's Sunday"), after=_SUNDAY
    ),
    "get_day_of_week": Function(
        "F, day[, offset…]", gettext_noop("Shift, then weekday 1 to 7 of that week")
    ),
    "day_of_week": Function(
        _OFFSETS, gettext_noop("1 for Monday to 7 for Sunday"), output=_WEEKDAY
    ),
    "week_of_year": Function(_OFFSETS, gettext_noop("The ISO week number"), output=_YEAR_WEEK),
    "week_of_month": Function(
        _OFFSETS, gettext_noop("The week of the month, 0 to 5"), output=_MONTH_WEEK
    ),
    "timestamp": Function(_OFFSETS, gettext_noop("Epoch milliseconds"), output=MILLISECONDS),
    "unix_timestamp": Function(_OFFSETS, gettext_noop("Epoch seconds"), output=SECONDS),
    "biz_timestamp": Function(
        _OFFSETS,
        gettext_noop("Epoch milliseconds, from 00:00 of the plan day"),
        _MIDNIGHT,
        output=MILLISECONDS,
    ),
    "biz_unix_timestamp": Function(
        _OFFSETS,
        gettext_noop("Epoch seconds, from 00:00 of the plan day"),
        _MIDNIGHT,
        output=SECONDS,
    ),
    "biz_format": Function(
        "F[, offset…]", gettext_noop("00:00 of the plan day, shifted"), _MIDNIGHT
    ),
    "this_day": Function("F", gettext_noop("The plan day")),
    "last_day": Function("F", gettext_noop("The day before the plan day"), (Move("d", -1),)),
    "month_first_day": Function(
        _AWAY, gettext_noop("First day of the month N away"), after=_FIRST, unit="mon"
    ),
    "month_last_day": Function(
        _AWAY, gettext_noop("Last day of the month N away"), after=_LAST, unit="mon"
    ),
    "week_first_day": Function(
        _AWAY, gettext_noop("Monday of the week N away"), after=_MONDAY, unit="w"
    ),
    "week_last_day": Function(
        _AWAY, gettext_noop("Sunday of the week N away"), after=_SUNDAY, unit="w"
    ),
    "month_begin": Function("F, N", gettext_noop("This month's first day, plus N days"), _FIRST),
    "month_end": Function("F, N", gettext_noop("This month's last day, plus N days"), _LAST),
    "week_begin": Function("F, N", gettext_noop("This week's Monday, plus N days"), _MONDAY),
    "week_end": Function("F, N", gettext_noop("This week's Sunday, plus N days"), _SUNDAY),
    "year_week": Function(
        "F[, first weekday]", gettext_noop("Week-based year and week, like 2021-52")
    ),
}
