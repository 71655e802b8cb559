import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.errors import Refused
from apps.params.completions import completions
from apps.params.times import COMMON_DATES
from apps.params.values import check_parameter, describe, evaluate, references
from tests.params.helpers import CONTEXT, row


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (" bizdate ", "20250114"),
        ("${sys_task_name}/${sys_task_id}/$<sys_task_owner>", "load/7/ada"),
        ("sys_biz_datetime", "2025-01-14 06:30:45"),
        ("sys_plan_timestamp", "1736919045000"),
        ("$[yy/M/d H:mm:ss.SSS Z]", "25/1/15 6:30:45.000 +0100"),
        ("$['dt='yyyyMMdd'h']", "dt=20250115h"),
        ("$['yyyy-MM-dd'T'HH', '+2 Hours']", "2025-01-15T08"),
        ("$[“yyyy年MM月”，－1 month]", "2024年12月"),
        ("$['yyyyMMdd'-1]", "20250114"),
        ("$[yyyyMMddHH-(1+1/24)]", "2025011405"),
        ("$[yyyy-01-01]", "2025-01-01"),
        ("$[yyyy-MM-01 00:00:00,-1mon]", "2024-12-01 00:00:00"),
        ("$[yyyy-MM'-15']", "2025-01-15"),
        ("$[dd/MM/yyyy]", "15/01/2025"),
        ("add_days(yyyyMMdd, -7*2)", "20250101"),
        ("last_day_of_month(yyyyMMdd, 1mon)", "20250228"),
        ("get_day_of_week(MMdd, 5, -1w)", "0110"),
        ("week_of_year(-16d)", "1"),
        ("week_of_month(17d)", "0"),
        ("biz_timestamp(1h)", "1736899200000"),
        ("month_first_day(yyyyMMdd)", "20250101"),
        ("week_last_day(yyyyMMdd, -1)", "20250112"),
        ("month_end(yyyyMMdd, 1)", "20250201"),
        ("week_begin(yyyyMMdd, 1)", "20250114"),
        ("year_week(yyyy-MM-dd, 3)", "2025-03"),
        ("$[timestamp(month_first_day(yyyyMMdd000000, 0))]", "1735686000"),
        ("$[*].id $[1+2] $[i] $['name'] $[last]", "$[*].id $[1+2] $[i] $['name'] $[last]"),
        ("last_day('${sys_plan_day}')", "last_day('2025-01-15')"),
        ("unix_timestamp() - 60", "unix_timestamp() - 60"),
        ("timestamp", "timestamp"),
    ],
)
def test_a_value_gives_its_result(value, expected):
    assert evaluate(value, CONTEXT) == expected


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ("$[YYYY/mm/DD]", "$[yyyy/MM/dd]"),
        ("$[yyyyMMdd HH24:MI]", "$[yyyyMMdd HH:mm]"),
        ("$[%Y-%m-%d]", "$[yyyy-MM-dd]"),
        ("$[yyyyMMdd-1d]", "$[yyyyMMdd,-1d]"),
        ("$[-1d]", "$[yyyy-MM-dd,-1d]"),
        ("$[yyyyMM,-2 mnoth]", "$[yyyyMM,-2mon]"),
        ("$[HH:mm+0800]", "$[HH:mm'+0800']"),
        ("$[bizdate]", "${bizdate}"),
        ("${yyyy-mm-dd}", "$[yyyy-MM-dd]"),
        ("${hiveconf:dt}", "${dt}"),
        ("${bizdat}", "${bizdate}"),
        ("BizDate", "bizdate"),
        ("ADD_MONTHS(yyyyMM,1)", "add_months(yyyyMM,1)"),
    ],
)
def test_a_near_miss_is_refused_with_its_fix(value, fix):
    with pytest.raises(Refused) as refusal:
        evaluate(value, CONTEXT)
    [problem] = refusal.value.problems
    assert (problem.start, problem.end, problem.fix) == (0, len(value), fix)
    assert fix in problem.message


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("$[yyyy-12-31]", "could be part of the date"),
        ("$[yyyy-MM-dd-1 00:00:00]", "after the whole pattern"),
        ("$[yyyyMMdd-${n}]", "cannot hold a placeholder"),
        ("add_days(yyyyMMdd, ${n})", "cannot hold a placeholder"),
        ("add_days(yyyyMMdd, 1) + 1", "must end with"),
        ("add_days(yyyyMMdd)", "add_days.F, N."),
        ("add_months(yyyyMMdd, 1/2)", "whole number"),
        ("$[timestamp(yyyyMMdd)]", "14 digits"),
        ("$[yyyy,-200y]", "out of range"),
        ("$[yyyyMMdd+" + "9" * 50 + "]", "out of range"),
        ("$[yyyyMMdd+" + "(" * 30 + "1" + ")" * 30 + "]", "nested"),
        pytest.param("x" * 70_000, "65,536", id="long"),
    ],
)
def test_a_refusal_names_the_cause(value, cause):
    with pytest.raises(Refused, match=cause):
        evaluate(value, CONTEXT)


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ("$[yyyyMM-1]", "$[yyyyMM,-1mon]"),
        ("$[yyyyMM,-1m]", "$[yyyyMM,-1mon]"),
        ("last_day_of_month(yyyyMMdd, '-1m')", "last_day_of_month(yyyyMMdd, '-1mon')"),
        ("last_day_of_week(yyyyMMdd HH:mm)", "last_day_of_week(yyyyMMdd 23:59)"),
    ],
)
def test_a_doubtful_value_gets_a_warning(value, fix):
    assert [(p.warning, p.fix) for p in check_parameter(row("x", value))] == [(True, fix)]


@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ("bizdate-1", "$[yyyyMMdd,-2d]"),
        ("${bizdate-1}", "$[yyyyMMdd,-2d]"),
        ("sys_plan_day + 7d", "$[yyyy-MM-dd,+7d]"),
    ],
)
def test_arithmetic_on_a_built_in_is_refused_with_the_date_meant(value, fix):
    assert [(p.warning, p.fix) for p in check_parameter(row("x", value))] == [(False, fix)]


PIECES = ["yyyy", "MM", "dd", "HH", "-", "+", "1", "0", "/", "*", ",", "'", "(", ")", "d", " ", "."]


@given(
    st.sampled_from(["$[%s]", "$[yyyy%s]", "add_days(%s)", "timestamp(%s)"]),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_input_gives_a_result_or_a_refusal(frame, pieces):
    try:
        assert evaluate(frame % "".join(pieces), CONTEXT)
    except Refused as refusal:
        assert refusal.problems[0].start is not None


def test_whatever_the_editor_offers_works():
    for value in [*(value for _, value in COMMON_DATES), *(c.insert for c in completions())]:
        assert evaluate(value, CONTEXT) != value
        assert check_parameter(row("x", value)) == []


def test_a_value_is_described():
    description = describe(row("x", "last_day_of_month(yyyyMMdd, -1mon)"))
    assert description.words == "plan time, minus 1 month, last day of that month, as yyyyMMdd"
    assert describe(row("x", "bizdate")).kind == "built-in"
    assert describe(row("x", "bizdate", constant=True)).kind == "constant"
    assert references(row("x", "${a}/$<地区>/${नाम}/$[yyyy]")) == {"a", "地区", "नाम"}


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("INTEGER", "007", "2147483648"),
        ("LONG", "2147483648", "1.0"),
        ("FLOAT", "1e38", "1e39"),
        ("DOUBLE", "-.5", "nan"),
        ("DATE", "2024/02/29", "20230229"),
        ("TIME", "235959", "24:00:00"),
        ("TIMESTAMP", "20240229010203", "2024-02-29"),
        ("BOOLEAN", "TRUE", "yes"),
    ],
)
def test_types_are_checked(kind, good, bad):
    assert check_parameter(row("x", good, type=kind)) == []
    assert kind in check_parameter(row("x", bad, type=kind))[0].message


def test_names_are_checked():
    names = ["a.b", "日期", "$[yyyy]", "1a", "a b", ""]
    assert [n for n in names if check_parameter(row(n, "1"))] == ["1a", "a b", ""]
