"""Cutting MySQL's TIMESTAMP values into dates, where its session misses a clock change."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.executors.failure import Failure
from apps.tables import expressions as sql
from apps.tables.clock import Clock
from apps.tables.describing import Ask, describe_temporary

SHIFTING = b"The server does not know this zone, so Dateloom works out where each date starts.\n"


def later(moment: exp.Expr, seconds: exp.Expr | int) -> exp.Expr:
    interval = exp.Interval(this=exp.paren(exp.convert(seconds)), unit=exp.var("SECOND"))
    return exp.Add(this=exp.paren(moment), expression=interval)


def on_the_wall(instant: exp.Expr, clock: Clock) -> exp.Expr:
    ahead = exp.case()
    for since, seconds in reversed(clock.changes):
        ahead = ahead.when(instant >= exp.Literal.string(since), exp.convert(seconds))
    return later(instant, ahead.else_("0"))


def lacks_zone(ask: Ask) -> bool:
    return str(ask("SELECT @@time_zone")[0][0][0]).startswith(("+", "-"))


def shapes_script(queries: Sequence[exp.Select]) -> str:
    """It reads no rows. Each result describes the columns of one query."""
    statements: list[exp.Expr] = []
    for number, query in enumerate(queries):
        name = f"dateloom_times_{number}"
        statements += [sql.temporary_table(name, query.limit(0)), describe_temporary(name, "mysql")]
    return sql.script_of(statements, "mysql")


def is_instant(described: Sequence[object]) -> bool:
    return str(described[1]).lower().startswith("timestamp")


def zone_needed(name: str, clock: Clock) -> Failure:
    message = _(
        "Nothing was written: {name} is computed in the server's time zone, and the server does "
        "not know that the clocks of {zone} change on {day}. Use the TIMESTAMP column itself, or "
        "load the time zone tables on the server: {command}"
    )
    command = "mysql_tzinfo_to_sql /usr/share/zoneinfo | mysql -u root mysql"
    day = clock.changes[0][0].date()
    return Failure(message.format(name=name, zone=clock.timezone, day=day, command=command))
