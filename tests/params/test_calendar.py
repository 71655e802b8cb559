import calendar
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.errors import Refused
from apps.params.context import Context, business_date
from apps.params.times import awkward_times, check_timezone, parse_plan_time
from apps.params.values import evaluate

ZONES = [
    "Asia/Kathmandu",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Santiago",
    "America/Nuuk",
]
NOW = datetime(2025, 1, 15, tzinfo=UTC)
AWKWARD = [(zone, time) for zone in ZONES for _, time in awkward_times(NOW, zone)]
FULL = "yyyy-MM-ddTHH:mm:ssZZ"


@st.composite
def plan_times(draw):
    zone, time = draw(st.sampled_from(AWKWARD))
    away = timedelta(days=draw(st.integers(-2, 2)), minutes=15 * draw(st.integers(-8, 8)))
    return (time.astimezone(UTC) + away).astimezone(ZoneInfo(zone))


def at(plan, value):
    return evaluate(value, Context(plan.astimezone(UTC), plan.tzinfo.key))


def real(wall):
    return wall.replace(fold=0).astimezone(UTC).astimezone(wall.tzinfo).isoformat()


@given(plan_times(), st.integers(-3, 3).filter(bool))
def test_days_keep_the_wall_clock_and_hours_elapse(plan, n):
    assert at(plan, f"$[{FULL},{n}d]") == at(plan, f"$[{FULL}{n:+}]") == real(plan + timedelta(n))
    elapsed = (plan.astimezone(UTC) + timedelta(hours=n)).astimezone(plan.tzinfo).isoformat()
    assert at(plan, f"$[{FULL},{n}h]") == at(plan, f"$[{FULL}{n:+}/24]") == elapsed


@given(plan_times(), st.integers(-30, 30).filter(bool))
def test_months_clamp(plan, n):
    year, month = divmod(plan.year * 12 + plan.month - 1 + n, 12)
    last = calendar.monthrange(year, month + 1)[1]
    wall = plan.replace(year=year, month=month + 1, day=min(plan.day, last))
    assert at(plan, f"add_months({FULL},{n})") == real(wall)
    assert at(plan, f"month_last_day({FULL},{n})") == real(wall.replace(day=last))


@given(plan_times())
def test_weeks_dates_and_epochs_agree_with_datetime(plan):
    year, week, weekday = plan.isocalendar()
    assert at(plan, "$[year_week(yyyy-MM)] $[day_of_week()]") == f"{year}-{week:02} {weekday}"
    assert at(plan, "unix_timestamp()") == str(int(plan.timestamp()))
    assert at(plan, "$[timestamp(yyyyMMddHHmmss)]") == str(int(plan.timestamp()))
    yesterday = plan.date() - timedelta(1)
    assert at(plan, "sys_biz_day") == str(business_date(plan, plan.tzinfo.key)) == str(yesterday)


def test_a_missing_midnight_does_not_leak_into_other_days():
    plan = datetime(2025, 9, 7, 12, tzinfo=ZoneInfo("America/Santiago"))
    assert at(plan, "$[biz_format(dd HH)] $[biz_format(dd HH,-1d)]") == "07 01 06 00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/1/5 3:00", "2024-01-05T03:00:00"),
        (" 20240105 ", "2024-01-05T00:00:00"),
        ("20240105030405", "2024-01-05T03:04:05"),
        ("2024年1月5日 3点20分", "2024-01-05T03:20:00"),
        ("２０２４-01-05 3:00 pm", "2024-01-05T15:00:00"),
        ("2024-01-04t19:00:00z", "2024-01-05T03:00:00"),
        ("2024-01-05T03:00:00.5+0530", "2024-01-05T05:30:00.500000"),
        ("2024-01-05T03:00-10", "2024-01-05T21:00:00"),
    ],
)
def test_plan_times_are_read_as_typed(text, expected):
    assert parse_plan_time(text, "asia/shanghai").isoformat() == expected + "+08:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "ambiguous"),
        ("2023-02-29", "not a real"),
        ("0001-01-01", "range"),
        ("", "not a"),
    ],
)
def test_a_bad_plan_time_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        parse_plan_time(text, "UTC")


def test_time_zones_are_checked():
    assert check_timezone(" america/new york") == "America/New_York"
    with pytest.raises(Refused, match="Asia/Shanghai"):
        check_timezone("Asia/Shangai")


def test_awkward_times_hold_the_clock_changes():
    times = {label: time.isoformat() for label, time in awkward_times(NOW, "Europe/Berlin")}
    assert times["Clocks go forward"] == "2025-03-30T03:00:00+02:00"
    assert times["Day after clocks go back"] == "2025-10-27T02:30:00+01:00"
    assert times["29 February"].startswith("2028-02-29")
