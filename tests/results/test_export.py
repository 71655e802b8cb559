import csv
import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow
import pytest
from pyarrow import parquet
from python_calamine import load_workbook

from apps.errors import Refused
from apps.executors.exports.columns import kind_of, texts_of
from apps.executors.exports.files import write_file
from apps.runs.models import Result
from apps.runs.triggers import run_draft
from tests.databases import SERVERS, scratch_source
from tests.engine import flow, params, sql

AWKWARD = r"""select 9007199254740993 as big, -12.50::decimal(9, 2) as price,
  1234567890123456.78::decimal(20, 2) as wide, 0.1::double as ratio, '007' as "=code",
  '=1+1' as formula, '-5' as dash, '' as empty, null::int as nothing, true as flag,
  date '2024-02-29' as day, timestamp '2024-02-29 01:02:03.123456' as fine,
  timestamptz '2024-02-29 01:02:03+00' as zoned, time '01:02:03' as clock, '\xFFa\x5C'::blob as raw,
  e'a,"b"\n海' as prose, '<r>x</r>' as markup, interval '1 day 90 minutes' as span, 1 as big,
  'infinity'::date as until"""


def address(run, number=1):
    result = Result.objects.filter(attempt__instance__run=run).order_by("pk")[number - 1]
    return f"/p/shop/attempts/{result.attempt_id}/results/{result.pk}/export/"


def ran(engine, script, **fields):
    engine.apply(flow("sales", sql("rows", script, **fields)))
    return engine.run("sales")


def rows_of(response):
    return list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("rows", ["kept", "full"])
def test_every_format_keeps_values_exact_and_text_as_text(engine, visit, rows):
    url, client = address(ran(engine, AWKWARD)), visit("developer")

    content = client.post(url, {rows: "csv"})
    names, cells = rows_of(content)
    assert names[4] == "'=code"
    assert cells[:7] == [
        "9007199254740993",
        "-12.50",
        "1234567890123456.78",
        "0.1",
        "007",
        "'=1+1",
        "'-5",
    ]
    assert datetime.fromisoformat(cells[12]) == datetime(2024, 2, 29, 1, 2, 3, tzinfo=UTC)
    assert cells[-1] == "infinity"
    assert cells[13:-1] == [
        "01:02:03",
        r"\xFFa\x5C",
        'a,"b"\n海',
        "<r>x</r>",
        "1 day 01:30:00",
        "1",
    ]

    sheet = openpyxl.load_workbook(io.BytesIO(client.post(url, {rows: "xlsx"}).getvalue())).active
    assert not [cell for line in sheet for cell in line if cell.data_type == "f"]
    names, cells = sheet.values
    assert names[4] == "=code"
    assert cells[:7] == ("9007199254740993", -12.5, "1234567890123456.78", 0.1, "007", "=1+1", "-5")
    assert cells[7:10] == ("", None, True)
    assert (cells[10].date(), cells[11]) == (date(2024, 2, 29), "2024-02-29 01:02:03.123456")
    assert cells[16] == "<r>x</r>"

    table = parquet.read_table(io.BytesIO(client.post(url, {rows: "parquet"}).getvalue()))
    [row] = table.drop_columns("until").to_pylist()
    assert (row["big"], row["big_2"], row["wide"]) == (2**53 + 1, 1, Decimal("1234567890123456.78"))
    assert (row["formula"], row["empty"], row["nothing"], row["flag"]) == ("=1+1", "", None, True)
    assert row["zoned"] == datetime(2024, 2, 29, 1, 2, 3, tzinfo=UTC)
    assert (row["day"], row["clock"], row["raw"]) == (date(2024, 2, 29), time(1, 2, 3), b"\xffa\\")


def test_excel_cells_have_their_format_and_odd_ones_are_text(tmp_path):
    odd = [" <a&b> ", "bell\a\r\n", "_x0041_x0042_"]
    columns = {
        "DECIMAL": ["1.50", "1e400", "1234567890.1230000000"],
        "DATE": ["1900-03-01", "1900-02-28", "2024-02-31"],
        "TIMESTAMP": ["2024-02-29 01:02:03", "2024-02-29 01:02:03.004000", None],
        "VARCHAR": odd,
        "NUMERIC": ["7", "NaN", None],
    }
    reader = pyarrow.table(columns).to_reader(2)
    file = b"".join(write_file("xlsx", reader, list(columns), tmp_path))
    sheet = openpyxl.load_workbook(io.BytesIO(file), read_only=True).active
    formats = ["0.00", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "General", "0"]
    assert [cell.number_format for cell in sheet[2]] == formats
    assert (sheet.calculate_dimension(), sheet["A1"].font.bold) == ("A1:E4", True)
    book = load_workbook(io.BytesIO(file))
    _, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    moment = datetime.fromisoformat("2024-02-29 01:02:03")
    assert rows == [
        [1.5, date(1900, 3, 1), moment, odd[0], 7],
        ["1e400", "1900-02-28", moment.replace(microsecond=4000), odd[1], "NaN"],
        [1234567890.123, "2024-02-31", "", odd[2], ""],
    ]


def test_the_types_of_a_table_that_python_showed_are_known():
    names = ["int64", "decimal128(3, 2)", "date32[day]", "timestamp[us]", "timestamp[ns, tz=UTC]"]
    kinds = ["INTEGER", "DECIMAL", "DATE", "TIMESTAMP", "ZONED"]
    assert [kind_of(name).name for name in names] == kinds


def test_a_capped_export_says_so_and_only_a_developer_gets_the_rest(engine, visit):
    script = """set variable step = 2;
        select i * getvariable('step'), '${city}', '', null from range(10005) t(i)"""
    url = address(ran(engine, script, params=params(city="Xi'an")))
    engine.apply(flow("sales", sql("rows", "select 'changed since'")))
    viewer = visit("operator")
    menu = viewer.get(url).text
    assert "Only the first 10,000 rows" in menu
    assert "needs the developer role" in menu
    assert "-first-10000-rows.csv" in viewer.post(url, {"kept": "csv"})["Content-Disposition"]
    assert viewer.post(url, {"full": "csv"}).status_code == 403
    assert visit("outsider").post(url, {"kept": "csv"}).status_code == 404

    developer = visit("developer")
    assert "CSV, every row" in developer.get(url).text
    assert developer.post(url, {"full": "pdf"}).status_code == 422
    full = developer.post(url, {"full": "csv"})
    assert "first" not in full["Content-Disposition"]
    lines = full.getvalue().splitlines()
    assert (len(lines), lines[-1]) == (10_006, b'20008,Xi\'an,"",')


def test_no_write_is_repeated(engine, visit):
    script = """create table t (i int); create sequence s;
        insert into t from range(10001) returning i; select nextval('s'); select count(*) from t"""
    run, client = ran(engine, script), visit("developer")
    assert "a write is never repeated" in client.get(address(run, 1)).text
    assert client.post(address(run, 1), {"full": "csv"}).status_code == 422
    assert "read-only" in client.post(address(run, 2), {"full": "csv"}).text
    assert rows_of(client.post(address(run, 3), {"full": "csv"}))[1] == ["10001"]


def test_excel_refuses_what_it_cannot_hold(engine, visit):
    run = ran(engine, "select repeat('x', 32768) as essay; from range(1048576)")
    client = visit("developer")
    assert "row 1 has more in column essay" in client.post(address(run), {"kept": "xlsx"}).text
    assert "Excel holds 1,048,575 rows" in client.post(address(run, 2), {"full": "xlsx"}).text


def test_nested_and_huge_values_are_exact_or_refused(engine, visit):
    values = (
        f"[interval 1 day], {{'n': {2**128 - 1}::uhugeint}}, 1::variant, {10**38}::hugeint as huge"
    )
    url, client = address(ran(engine, f"select {values}")), visit("developer")
    expected = ["[1 day]", f"{{'n': {2**128 - 1}}}", "1", str(10**38)]
    assert rows_of(client.post(url, {"full": "csv"}))[1] == expected
    assert "huge holds a number of more than 38" in client.post(url, {"full": "parquet"}).text


def test_dates_that_python_lacks_are_written_at_any_depth():
    column = duckdb.sql(
        """select unnest([null, {'l': [d, null], 'a': array_value(d), 'm': map {1: -1},
        'u': union_value(x := d), 't': ['-infinity'::timestamp]}])
        from (select 'infinity'::date d)"""
    ).to_arrow_table()[0]
    assert texts_of(column.chunk(0)).to_pylist() == [
        None,
        '{"l": ["infinity", null], "a": ["infinity"], "m": [[1, -1]], "u": "infinity", '
        '"t": ["-infinity"]}',
    ]


def test_a_failure_part_way_never_ends_like_a_whole_file(engine, visit):
    # An error in the query would not do, as DuckDB may meet it before it gives any rows.
    key = {"name": "key", "value": "69999", "secret": True}
    task = sql("rows", "select i from range(70000) t(i) where i <= ${key}")
    engine.apply(flow("sales", task, params=[key]))
    response = visit("developer").post(address(engine.run("sales")), {"full": "csv"})
    arrived = []
    with pytest.raises(Refused, match="holds a secret"):
        arrived.extend(response.streaming_content)
    assert arrived[-1].startswith(b'\r\n"EXPORT FAILED')


def test_a_secret_is_used_again_and_stays_masked(engine, visit):
    key = {"name": "key", "value": "hunter2-x", "secret": True}
    task = sql("rows", "select length('${key}'), 'is ${key}'; select ['${key}'] as listed")
    engine.apply(flow("sales", task, params=[key]))
    run, client = engine.run("sales"), visit("developer")
    names, cells = rows_of(client.post(address(run), {"full": "csv"}))
    assert cells == ["9", "is ******"]
    assert "hunter2" not in str(names)
    assert "listed holds a secret" in client.post(address(run, 2), {"full": "parquet"}).text


@pytest.mark.parametrize("kind", ["sqlite", *SERVERS])
def test_the_full_result_comes_from_the_connection_that_was_used(engine, visit, project, kind):
    script = """create table t (n bigint, d decimal(9, 2), s text);
        insert into t values (-9007199254740993, -1.25, '-1'); select * from t"""
    with scratch_source(project, kind, development=True) as source:
        engine.apply(flow("sales", sql("rows", script, source="sales")))
        run = run_draft(user=engine.user, workflow=engine.workflow("sales"))
        engine.work()
        url, client = address(run), visit("developer")
        for rows in ("kept", "full"):
            assert rows_of(client.post(url, {rows: "csv"}))[1] == [
                "-9007199254740993",
                "-1.25",
                "'-1",
            ]
        source.development = None
        source.save()
        assert "is gone" in client.post(url, {"full": "csv"}).text
