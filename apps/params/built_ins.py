"""Names that always have a value."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.params.context import Context, business_date
from apps.params.expression import Expression, Output, Steps
from apps.params.functions import MILLISECONDS
from apps.params.moments import Move
from apps.params.patterns import parse_pattern


@dataclass(frozen=True, slots=True)
class BuiltIn:
    describe: Callable[[], str]
    evaluate: Callable[[Context], tuple[str, Steps]]
    # For a date: its pattern, and its distance from the plan date.
    pattern: str = ""
    days: int = 0

    @property
    def words(self) -> str:
        return self.describe()


def _time(pattern: str, days: int = 0) -> BuiltIn:
    moves = (Move("d", days),) if days else ()
    expression = Expression(moves, Output(pattern, parse_pattern(pattern).format))
    return BuiltIn(lambda: expression.words, expression.evaluate, pattern, days)


def _business_date(pattern: str, layout: str) -> BuiltIn:
    plan = _time(pattern)

    # From the date alone, so that a clock change late in the evening cannot move it.
    def evaluate(context: Context) -> tuple[str, Steps]:
        start = plan.evaluate(context)[1][0]
        day = business_date(context.plan_time, context.timezone)
        text = day.strftime(layout)
        return text, [start, ("-1d", day.isoformat()), (pattern, text)]

    return BuiltIn(
        lambda: _("the business date (plan date minus 1 day), as {pattern}").format(
            pattern=pattern
        ),
        evaluate,
        pattern,
        -1,
    )


def _task(words: str, read: Callable[[Context], str]) -> BuiltIn:
    return BuiltIn(lambda: _(words), lambda context: (read(context), [(_(words), read(context))]))


_TIMESTAMP = Expression((), MILLISECONDS)
BUILT_INS = {
    "bizdate": _business_date("yyyyMMdd", "%Y%m%d"),
    "sys_biz_day": _business_date("yyyy-MM-dd", "%Y-%m-%d"),
    "sys_biz_datetime": _time("yyyy-MM-dd HH:mm:ss", -1),
    "sys_plan_day": _time("yyyy-MM-dd"),
    "sys_plan_datetime": _time("yyyy-MM-dd HH:mm:ss"),
    "sys_plan_timestamp": BuiltIn(lambda: _TIMESTAMP.words, _TIMESTAMP.evaluate),
    "system.biz.date": _business_date("yyyyMMdd", "%Y%m%d"),
    "system.biz.curdate": _time("yyyyMMdd"),
    "system.datetime": _time("yyyyMMddHHmmss"),
    "sys_task_id": _task(gettext_noop("the task's id"), lambda context: str(context.task_id or 0)),
    "sys_task_name": _task(gettext_noop("the task's name"), lambda context: context.task_name),
    "sys_task_owner": _task(
        gettext_noop("the task's owner"), lambda context: str(context.task_owner)
    ),
}
