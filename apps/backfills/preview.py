"""What a backfill would do. Nothing here writes, and each part is worked out when first read."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.backfills.layout import Layout, lay_out
from apps.backfills.preview_estimate import Estimate, estimate
from apps.backfills.preview_script import unchanging_tasks
from apps.backfills.preview_slots import Taken, count_states, slots_by_task
from apps.backfills.preview_upstream import OutsideUpstream, outside_upstream
from apps.backfills.request import Request
from apps.backfills.selection import Selected
from apps.languages import listed
from apps.projects.models import User
from apps.studio.specs import Mode

MOST_TIMES_NAMED = 6


@dataclass(frozen=True)
class Hours:
    """When the hourly and minutely tasks run."""

    first_day: date
    last_day: date
    times: list[time]

    @property
    def words(self) -> str:
        times = [f"{at:%H:%M}" for at in self.times]
        if len(times) <= MOST_TIMES_NAMED:
            return listed(times)
        return _("{first}, {second} … {last} ({count:,} times a day)").format(
            first=times[0], second=times[1], last=times[-1], count=len(times)
        )


@dataclass(frozen=True)
class Preview:
    user: User
    layout: Layout

    @property
    def instance_count(self) -> int:
        return self.layout.instance_count

    @property
    def groups(self) -> list[tuple[date, ...]]:
        return self.layout.groups

    @cached_property
    def taken(self) -> Taken:
        return Taken(self.layout)

    @cached_property
    def periods(self) -> dict[int, frozenset[str]]:
        """Each task's slots, added ones too, before "only missing or failed" leaves any out."""
        return slots_by_task(self.layout.blueprint, self.taken)

    @cached_property
    def states(self) -> Counter[str]:
        """How those slots stand now."""
        return count_states(self.periods)

    @cached_property
    def upstream(self) -> OutsideUpstream:
        return outside_upstream(self.user, self.layout, self.taken)

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate(self.layout, self.periods)

    @cached_property
    def unchanging_ids(self) -> list[int]:
        """Tasks whose script is the same on every date."""
        return unchanging_tasks(self.layout, self.taken)

    @cached_property
    def paused_ids(self) -> list[int]:
        """Tasks that stay paused, and so block their downstream."""
        return [t for t in self.layout.blueprint.selected if self.layout.mode_of(t) is Mode.PAUSED]

    @cached_property
    def hours(self) -> Hours | None:
        walls = [
            tick.plan_time.astimezone(ZoneInfo(calendar.zone_at(tick.plan_time)))
            for calendar in self.layout.blueprint.calendars
            if (slots := self.taken.roughly(calendar))
            for day in (next(iter(slots)), next(reversed(slots)))
            for tick in slots[day]
            if not tick.day
        ]
        if not walls:
            return None
        days = [wall.date() for wall in walls]
        return Hours(min(days), max(days), sorted({wall.time() for wall in walls}))


def preview(user: User, request: Request, selected: Selected | None = None) -> Preview:
    return Preview(user, lay_out(user, request, timezone.now(), selected))
