from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.backfills.dates import business_dates
from apps.backfills.request import Dates
from apps.errors import Refused

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
FIFTH_AND_SIXTH = [date(2024, 1, 5), date(2024, 1, 6)]


def chosen(**fields):
    return [f"{day:%m-%d}" for day in business_dates(Dates(**fields))]


def pasted(text):
    return business_dates(Dates(kind="list", text=text))


def problems(**fields):
    with pytest.raises(Refused) as refusal:
        business_dates(Dates(**fields))
    return refusal.value.problems


def test_a_range_includes_both_ends_however_they_are_typed():
    assert chosen(first=' "2024/2/28"\n', last="2024年3月1日") == ["02-28", "02-29", "03-01"]
    assert chosen(first="20240301", last="2024-03-01 00:00:00") == ["03-01"]


def test_weekdays_and_days_of_the_month():
    spring = {"first": "2024-01-31", "last": "2024-04-01"}
    assert chosen(kind="month_days", month_days=(30, "last"), **spring) == [
        *("01-31", "02-29", "03-30", "03-31")
    ]
    week = {"first": "2024-01-01", "last": "2024-01-08"}
    assert chosen(kind="weekdays", weekdays=(1, 7), **week) == ["01-01", "01-07", "01-08"]


def test_plan_dates_are_chosen_first_and_then_moved_back_a_day():
    days = {"first": "2024-02-01", "last": "2024-03-31", "basis": "plan"}
    assert chosen(kind="month_days", month_days=(1,), **days) == ["01-31", "02-29"]
    assert chosen(kind="list", text="2024-03-01", basis="plan") == ["02-29"]


@pytest.mark.parametrize(
    ("fields", "name", "cause"),
    [
        ({"first": "2024-02-01"}, "last", "reversed: 2024-02-01 is after 2024-01-03"),
        ({"first": " "}, "first", "Enter the first date"),
        ({"last": "01/02/2024"}, "last", "ambiguous"),
        ({"last": "2024-01-02 2024-01-03"}, "last", "is not a date"),
        ({"first": "1924-01-01"}, "first", "at most 10,000"),
        ({"kind": "weekdays"}, "weekdays", "at least one"),
        ({"kind": "month_days"}, "month_days", "at least one"),
        ({"kind": "weekdays", "weekdays": (7,)}, "weekdays", "None of the chosen days"),
        ({"kind": "list", "text": "Dates\n\n"}, "text", "no date"),
        ({"kind": "list", "text": "2024-01-05\n" * 100_000}, "text", "1,000,000 characters"),
    ],
)
def test_a_problem_names_its_field(fields, name, cause):
    [problem] = problems(**{"first": "2024-01-01", "last": "2024-01-03"} | fields)
    assert problem.name == name
    assert cause in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffBusiness date\r\n\r\n2024/1/6\r\n2024/1/5\r\n2024/1/6\r\n",
        "Reruns for Q1 2024\nsep=;\n业务日期;\n20240105;\n;\n20240106;",
        "Exported: 2024-03-01 09:30\n\ndate\n2024-01-05\n2024-01-06",
        "Please rerun these: 2024-01-05 and 2024-01-06.",
        "日期\uff1a2024年1月5日、2024 年 1 月 6 号。",
        "2024年1月5日2024年1月6日",
        "2024年1月5日和2024年1月6日",
        "date\t2024-01-05\t2024-01-06",
        "['2024-01-05', \"2024-01-06\"]",
        "- 2024-01-05 (Fri)\n- 2024-01-06 周六",
        "1. 2024.1.5\n2) 2024.1.6",
        "| day |\n|:---|\n| 2024-01-05 |\n| 2024-01-06 |",
        "2024/1/5 0:00 2024/1/6, 12:00:00 AM",
        "2024-01-05T00:00:00.000Z,2024-01-06 00:00:00 +08:00",
        "\u200e2024\u201101\u201105\u00a02024\u201301\u201306\u200b",
    ],
)
def test_a_list_as_people_paste_it(text):
    assert pasted(text) == FIFTH_AND_SIXTH


BAD = {
    "01/02/2024": "ambiguous",
    "29.02.2024": "four-digit year",
    "2024-02-30": "not a real date",
    "2024-13-01": "not a real date",
    "2024-01-O5": "not a date",
    "2O24-O1-O5": "not a date",
    "2024-01-055": "not a date",
    "2024-01": "not a date",
    "2024015": "not a date",
    "45296": "not a date",
    "1月5日": "not a date",
    "Jan 5, 2024": "not a date",
    "5 January 2024": "not a date",
    "yesterday": "not a date",
    "2024-01-05 08:30": "time of day",
    "2024-01-01~2024-01-05": "suggests a range",
    "20240101-20240105": "suggests a range",
    "...": "suggests a range",
}


@pytest.mark.parametrize("entry", BAD)
@pytest.mark.parametrize("line", [1, 3])
def test_a_bad_entry_is_named_with_its_line_and_never_taken_for_a_heading(entry, line):
    lines = ["2024-01-08", "", "2024-01-09"]
    lines.insert(line - 1, entry)
    [problem] = problems(kind="list", text="\n".join(lines))
    assert problem.line == line
    assert problem.message.startswith(f"Line {line}: “{entry}”")
    assert BAD[entry] in problem.message


@pytest.mark.parametrize(
    "text",
    ["2024-01-01 - 2024-01-05", "2024-01-01 to 2024-01-05", "since: 20240101", "20240101\nsoon"],
)
def test_words_that_could_change_the_meaning_are_not_dropped(text):
    assert len(problems(kind="list", text=text)) == 1


def test_a_wrong_column_is_not_listed_to_its_end():
    found = problems(kind="list", text="45296\n" * 5_000)
    assert len(found) == 21
    assert "from line 21 on" in found[-1].message


SPELLINGS = [
    "{0:%Y-%m-%d}",
    "{0:%Y%m%d}",
    "{0.year}/{0.month}/{0.day}",
    "{0.year}.{0.month}.{0.day}",
    "{0.year}年{0.month}月{0.day}日",
    "{0:%Y-%m-%d} 00:00:00",
    "{0.year}/{0.month}/{0.day} 0:00",
]
ENTRIES = st.tuples(
    st.dates(date(1990, 1, 1), date(2100, 1, 1)),
    st.sampled_from(SPELLINGS),
    st.sampled_from(["", '"', "'"]),
    st.sampled_from([",", ", ", ";", "\t", " ", "\n", "\r\n", "\r", "\n\n", "、", "\u3000"]),
    st.booleans(),
)


@given(st.sampled_from(["", "\ufeff", "date\n", "日期\r\n"]), st.lists(ENTRIES, min_size=1))
def test_any_mix_of_spellings_gives_the_clean_list(heading, entries):
    text = heading
    for day, spelling, quote, separator, is_wide in entries:
        entry = f"{quote}{spelling.format(day)}{quote}{separator}"
        text += entry.translate(FULL_WIDTH) if is_wide else entry
    assert pasted(text) == sorted({entry[0] for entry in entries})


@given(st.sampled_from(SPELLINGS[:5]), st.integers(0, 7), st.sampled_from("Olx?_"))
def test_a_slip_in_the_first_entry_is_never_passed_over(spelling, place, slip):
    entry = spelling.format(date(2024, 11, 25))
    text = f"{entry[:place]}{slip}{entry[place + 1 :]}\n2024-01-06"
    assert problems(kind="list", text=text)[0].line == 1
