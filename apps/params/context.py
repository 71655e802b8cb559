"""What a value is computed from. Nothing in this app reads a clock."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils.translation import gettext as _

from apps.params.moments import local


@dataclass(frozen=True, slots=True)
class Context:
    plan_time: datetime
    timezone: str
    task_id: int | None = None
    task_name: str = ""
    # May be lazy, as a translated text is.
    task_owner: str = ""

    def __post_init__(self) -> None:
        # A naive time would silently be read in the worker's zone.
        if self.plan_time.tzinfo is None:
            raise ValueError(_("The plan time needs a time zone."))


def business_date(plan_time: datetime, timezone: str) -> date:
    return local(plan_time, timezone).date() - timedelta(days=1)
