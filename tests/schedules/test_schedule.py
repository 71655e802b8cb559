import random
from datetime import date

import pytest

from apps.errors import Refused
from apps.studio.schedules.schedule import Schedule, check_fires, parse_schedule
from apps.studio.schedules.timeline import upcoming
from tests.schedules.helpers import at


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("  0   2 * *\t* ", "0 2 * * *"),
        ("@Daily", "0 0 * * *"),
        ("0 9， 17 ? * monday-Friday", "0 9,17 * * MON-FRI"),
        ("0 2 * * sat-sun", "0 2 * * SAT-7"),
        ("'0 2 l * *'", "0 2 L * *"),
        ("0 30 2 * * ? *", "30 2 * * *"),
        ("0 0 2 ? * FRI#2", "0 2 * * FRI#2"),
    ],
)
def test_cron_as_typed(typed, clean):
    assert parse_schedule(typed).cron == clean


@pytest.mark.parametrize(
    ("data", "rate", "words"),
    [
        ({"kind": "minutes", "every": "15"}, "minutely", "Every 15 minutes"),
        ({"kind": "minutes", "every": 90}, "hourly", "Every 90 minutes"),
        ({"kind": "hours", "every": 24}, "daily", "Every 24 hours"),
        (
            {"kind": "hours", "every": 1, "window_start": "9:00", "window_end": "5 pm"},
            "hourly",
            "Every hour from 09:00 through 17:00",
        ),
        (
            {"kind": " Daily", "at": "02:00:00", "cron": "", "valid_from": "2024/1/5"},
            "daily",
            "Every day at 02:00, valid from 2024-01-05",
        ),
        ({"kind": "weekly", "weekdays": "fri, 1"}, "daily", "Every Monday and Friday at 00:00"),
        (
            {"kind": "monthly", "days": ["Last", "1"], "at": "2：30"},
            "daily",
            "On the 1st and last day of every month at 02:30",
        ),
        ("0 9,17 * * *", "hourly", "At 09:00 and 17:00 every day"),
        ("0,30 2 * * *", "minutely", "At 02:00 and 02:30 every day"),
    ],
)
def test_every_form(data, rate, words):
    schedule = parse_schedule(data)
    assert (schedule.rate, schedule.words) == (rate, words)
    assert Schedule.model_validate_json(schedule.model_dump_json()) == schedule


def test_values_are_text():
    values = {"n": 3, "day": date(2024, 1, 5), "on": True, "blank": ""}
    schedule = parse_schedule({"cron": "@daily", "values": values})
    assert schedule.values == {"n": "3", "day": "2024-01-05", "on": "true", "blank": ""}


@pytest.mark.parametrize(
    ("data", "name", "said"),
    [
        ("0 25 * * *", "cron", "'25' as its hour"),
        ("0 2 * *", "cron", "five fields"),
        ("0 0 30 2 *", "cron", "never fires"),
        ("0 0 2 ? * 2-6 *", "cron", "'0 2 * * MON-FRI'"),
        ("0 0 2 ? * 6L", "cron", "'0 2 * * 5L'"),
        ("0 0 2 * * *", "cron", "'0 2 * * *'"),
        ("30 0 2 * * ?", "cron", "seconds"),
        ("0 0 2 * * ? 2030", "cron", "years"),
        ("1," * 300, "cron", "longer than"),
        ({}, "kind", "no kind"),
        ({"kind": "often"}, "kind", "'often'"),
        ({"kind": "daily", "time": "2:00"}, "time", "no field 'time'"),
        ({"kind": "daily", "at": "24:00"}, "at", "'24:00'"),
        ({"kind": "daily", "at": 120}, "at", "in quotes"),
        ({"kind": "daily", "weekdays": [1]}, "weekdays", "'weekly'"),
        ({"kind": "weekly"}, "weekdays", "needs"),
        ({"kind": "weekly", "weekdays": [0]}, "weekdays", "1 (Monday)"),
        ({"kind": "monthly", "days": [32]}, "days", "'32'"),
        ({"kind": "minutes", "every": 0}, "every", "'0'"),
        ({"kind": "hours", "every": 25}, "every", "longer than a day"),
        (
            {"kind": "hours", "every": 1, "window_start": "22", "window_end": "6"},
            "window_end",
            "cron",
        ),
        ({"kind": "daily", "valid_from": "01/02/2024"}, "valid_from", "year first"),
        ({"kind": "daily", "valid_from": "2024-02-30"}, "valid_from", "not a real date"),
        (
            {"kind": "daily", "valid_from": "20240202", "valid_until": "20240201"},
            "valid_until",
            "never",
        ),
    ],
)
def test_refusals_name_the_field_and_cause(data, name, said):
    with pytest.raises(Refused) as refusal:
        parse_schedule(data)
    [problem] = refusal.value.problems
    assert problem.name == name
    assert said in problem.message


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ({"kind": "daily", "valid_until": "2024-01-04"}, "valid_until"),
        ({"kind": "daily", "valid_from": "9999-12-31"}, "valid_from"),
        ("0 0 */31 * MON#2", "cron"),
    ],
)
def test_never_fires(data, name):
    with pytest.raises(Refused, match="never fires") as refusal:
        check_fires(parse_schedule(data), "UTC", at("2024-01-05"))
    assert refusal.value.problems[0].name == name


@pytest.mark.parametrize(
    ("data", "days"),
    [
        ({"kind": "monthly", "days": [31]}, ["2024-01-31", "2024-03-31"]),
        ({"kind": "monthly", "days": ["last"]}, ["2024-01-31", "2024-02-29"]),
        ({"kind": "weekly", "weekdays": [7]}, ["2024-01-07", "2024-01-14"]),
        (
            {"kind": "daily", "valid_from": "2090-01-01", "valid_until": "2090-01-01"},
            ["2090-01-01"],
        ),
        ("0 0 29 2 *", ["2024-02-29", "2028-02-29"]),
    ],
)
def test_upcoming(data, days):
    schedule, now = parse_schedule(data), at("2024-01-05")
    check_fires(schedule, "UTC", now)
    assert upcoming(schedule, "UTC", now, 2) == [at(day) for day in days]


def test_any_cron_is_refused_or_usable():
    rng = random.Random(1)
    parts = ["*"] * 14 + [
        "?",
        "0",
        "1",
        "7",
        "1-5",
        "*/2",
        "2/3",
        "1,3",
        "L",
        "LW",
        "5L",
        "L/2",
        "1,L",
        "1#2",
        "1#2/2",
        "MON",
        "1-1",
        "-",
        "1-5/2",
    ]
    accepted = 0
    for _ in range(4000):
        try:
            schedule = parse_schedule(" ".join(rng.choices(parts, k=rng.choice([5, 5, 5, 6]))))
        except Refused:
            continue
        accepted += 1
        assert schedule.words
        assert parse_schedule(schedule.model_dump()) == schedule
    assert accepted > 200
