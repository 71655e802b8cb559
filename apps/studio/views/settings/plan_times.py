"""Plan times in text boxes."""

from datetime import UTC, datetime

from apps.errors import Problem, Refused
from apps.params.moments import local
from apps.params.times import parse_plan_time


def read_plan_time(text: str, zone: str, name: str = "") -> datetime | None:
    """None for an empty box. A refusal carries the box's `name`."""
    if text.strip().lower() in ("", "now"):
        return None
    try:
        return parse_plan_time(text, zone).astimezone(UTC)
    except Refused as refusal:
        raise Refused(Problem(str(refusal), name=name)) from None


def spell_plan_time(moment: datetime, zone: str, *, seconds: bool = False) -> str:
    """The shortest text that reads back as this moment, even in a repeated hour."""
    wall = local(moment, zone).replace(microsecond=0)
    short = wall.replace(tzinfo=None).isoformat(" ").removesuffix("" if seconds else ":00")
    is_exact = parse_plan_time(short, zone).timestamp() == wall.timestamp()
    return short if is_exact else wall.isoformat(" ")
