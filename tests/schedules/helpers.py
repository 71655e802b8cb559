from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apps.studio.schedules.schedule import parse_schedule
from apps.studio.schedules.timeline import Timeline

NEW_YORK = "America/New_York"


def at(text, zone="UTC"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def submitted(schedule, zone="UTC", since="2020-01-01"):
    return Timeline().changed(schedule and parse_schedule(schedule), zone, at(since, zone))


def shown(ticks, zone="UTC", form="%m-%d %H:%M"):
    return [tick.plan_time.astimezone(ZoneInfo(zone)).strftime(form) for tick in ticks]
