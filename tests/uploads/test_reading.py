import io
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from apps.executors.failure import Failure
from apps.executors.uploads.loading import Load

CLEAN = "id,city,zip,amount,day\n1,北京,01234,1234.5,2024-01-31\n2,Köln,50667,-7.25,2024-02-01\n"
TABLE = (
    ["id", "city", "zip", "amount", "day"],
    ["BIGINT", "VARCHAR", "VARCHAR", "DOUBLE", "DATE"],
    [[1, "北京", "01234", 1234.5, "2024-01-31"], [2, "Köln", "50667", -7.25, "2024-02-01"]],
)
GERMAN = (
    "ID;City ;ZIP;Amount;Day\n1;北京;01234;1.234,50;31.01.2024\n2;Köln;50667;-7,25;01.02.2024\n"
)
LONG = "n,x,day\n" + "1,0.5,2024-01-31\n" * 20


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(GERMAN, id="semicolons, decimal commas and day first"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(CLEAN.replace("\n", "\r\n", 1), id="mixed line ends"),
        pytest.param("Sales\nExported by,Ann\n\n" + CLEAN, id="title"),
        pytest.param(CLEAN.replace("\n2", "\n\n,,,,\n  \n2"), id="empty rows"),
        pytest.param(CLEAN + "Total,,,1227.25,\n\nSource: the shop\n", id="totals and a note"),
        pytest.param(CLEAN.replace(",", "\t").replace("\n", "\t\n"), id="tabs and a margin"),
        pytest.param(CLEAN.replace("1234.5", '"1,234.50"').replace("-7.25", "(7.25)"), id="ledger"),
        pytest.param(
            CLEAN.replace("2024-01-31", "2024年1月31日").replace("2024-02-01", "1 Feb 2024"),
            id="dates",
        ),
    ],
)
def test_a_file_as_people_save_it_loads_like_a_clean_one(loader, content):
    assert loader.table(content) == TABLE


def test_a_clean_file_is_read_only_by_duckdb(loader, monkeypatch):
    monkeypatch.delattr(Load, "_carefully")
    assert loader.table(CLEAN) == loader.table("Sales\n\n" + GERMAN) == TABLE
    assert loader.table('{"a": 1, "b/c": [1]}\n{"a": 2}', "a.jsonl")[2] == [[1, "[1]"], [2, None]]


def test_the_encoding_is_chosen_and_not_detected(loader):
    with pytest.raises(Failure, match="Line 2 is not UTF-8 text"):
        loader.preview(CLEAN.encode("gb18030"))
    for encoding in ("gb18030", "utf-16"):
        assert loader.table(CLEAN.encode(encoding), encoding=encoding) == TABLE


def test_what_is_left_out_is_named_and_can_be_kept(loader, small_sample):
    content = "Fuel sales\n\nfirm,litres\n" + "Shell,1\n" * 20 + "Total,2\n"
    assert loader.preview(content, table="new")["notes"] == [
        "Line 1, above the table, is left out: “Fuel sales”.",
        "A line, at the end, is left out: “Total 2”.",
    ]
    assert len(loader.table(content)[2]) == 20
    assert loader.table(content, footer=0)[2][-1] == ["Total", 2]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (",a,A,a_2\n0,x,y,z\n", ["column_1", "a", "a_3", "a_2"], [[0, "x", "y", "z"]]),
        ("1,x\n2,y\n", ["column_1", "column_2"], [[1, "x"], [2, "y"]]),
        ("a,b\nx,\ny,z\n", ["a", "b"], [["x", None], ["y", "z"]]),
        ("city,2023,2024\nx,1,2\n", ["city", "2023", "2024"], [["x", 1, 2]]),
        ("city,2024-01-01\nx,1\n", ["city", "2024_01_01"], [["x", 1]]),
        ("ip\n192.168.100.200\n", ["ip"], [["192.168.100.200"]]),
        ("price\n1,5\n2,25\n", ["price"], [[1.5], [2.25]]),
        (
            "id,tel\n12345678901234567890123,+8613800000000\n",
            ["id", "tel"],
            [["12345678901234567890123", "+8613800000000"]],
        ),
        ("x\n0.1234567890123456789\n", ["x"], [["0.1234567890123456789"]]),
        ("at\n2024-01-31T10:00:00+08:00\n", ["at"], [["2024-01-31 02:00:00+00"]]),
    ],
)
def test_headers_and_long_values(loader, content, names, rows):
    assert loader.table(content)[::2] == (names, rows)


@pytest.mark.parametrize(
    ("text", "readings", "spelling", "value"),
    [
        ("01/02/2024", {"dmy": "2024-02-01", "mdy": "2024-01-02"}, "mdy", "2024-01-02"),
        ("1.234", {"point": "1.234", "comma": "1234"}, "comma", 1234),
    ],
)
def test_an_ambiguous_value_is_asked_about(loader, text, readings, spelling, value):
    content = f"a;b\nx;{text}\n"
    [problem] = loader.preview(content, table="new")["problems"]
    assert problem["readings"] == readings
    with pytest.raises(Failure, match=f"Line 2: “{text}” in b could be .* Choose the column's"):
        loader.table(content)
    assert loader.table(content, edits={1: {"spelling": spelling}})[2] == [["x", value]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1.5,1,2024-01-31", "“1.5” in n is not a whole number"),
        ("007,1,2024-01-31", "“007” in n looks like a code"),
        ("1,0.1234567890123456789,2024-01-31", "has more digits than DOUBLE keeps"),
        ("1,1,2024-01-31 10:00:00", "has a time of day"),
        ("1,1,2024-02-30", "“2024-02-30” in day is not a date"),
        ("1,1,01/02/2024", "could be 2024-02-01 or 2024-01-02"),
        ("1,1", "has 2 values where the table has 3"),
        ("1,1,2024-01-31,9", "has 4 values"),
        ('1,"1,2024-01-31', "opens a quote"),
    ],
)
def test_a_bad_line_past_the_sample_is_named(loader, small_sample, line, message):
    content = f"{LONG}{line}\n1,1,2024-01-31\n"
    with pytest.raises(Failure, match=f"^Line 22.* {message}"):
        loader.load(content, table="new")
    assert not loader.sql("select * from duckdb_tables() where table_name = 'new'")[2]


def test_names_types_and_empty_values_can_be_chosen(loader):
    content = "a,b,c,d\n007,1.5,45322,x\n8,n/a,45323,y\n"
    assert "“n/a” in line 3 is not a number" in loader.preview(content, table="new")["notes"][0]
    edits = {
        0: {"name": 'the "a"', "type": "bigint"},
        1: {"type": "decimal(5, 2)"},
        2: {"type": "DATE", "spelling": "serial"},
        3: {"left_out": True},
    }
    assert loader.table(content, edits=edits, missing=["n/a"]) == (
        ['the "a"', "b", "c"],
        ["BIGINT", "DECIMAL(5,2)", "DATE"],
        [[7, "1.50", "2024-01-31"], [8, None, "2024-02-01"]],
    )
    with pytest.raises(Failure, match="is not a type"):
        loader.table(content, edits={0: {"type": "int); drop table x"}})


def test_a_workbook(loader):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["note", "Ask Ann"])
        sheet = book.add_worksheet("Sales")
        sheet.write(1, 1, "Sales")
        sheet.write_row(3, 1, ["zip", "rate", "day"])
        sheet.write_row(4, 1, ["01234", 1.234, date(2024, 2, 1)])
        sheet.write_row(5, 1, [1.5, 2, "2024-02-02"])
    content = file.getvalue()
    rows = [["01234", 1.234, "2024-02-01"], ["1.5", 2, "2024-02-02"]]
    assert loader.table(content, "a.xlsx")[2] == rows
    assert loader.table(content, "a.xlsx", sheet="Notes")[2] == [["Ask Ann"]]
    with pytest.raises(Failure, match=r"Row 5: “1.234” in rate is not a whole number"):
        loader.table(content, "a.xlsx", edits={1: {"type": "BIGINT"}})


def test_json_keeps_every_digit_and_key(loader, small_sample):
    content = '{"a": 0.1234567890123456789, "b": "12"}\n' * 20
    assert loader.table(content, "a.jsonl")[2][0] == ["0.1234567890123456789", "12"]
    content = '{"a": 1.234}\n' * 20 + '{"late": true}\n'
    with pytest.raises(Failure, match="Line 21 has the key “late”"):
        loader.table(content, "a.jsonl")
    assert loader.table(content, "a.jsonl", keys=["late"])[2][-2:] == [
        [1.234, None],
        [None, "true"],
    ]
    assert loader.table('[{"a": 1},\n {"a": 2}]', "a.json")[2] == [[1], [2]]


def test_parquet_keeps_its_types_unless_told(loader):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": [Decimal("1.250")], "b": [[1, 2]], "c": ["31 Jan 2024"]}), file)
    assert loader.table(file.getvalue(), "a.parquet", edits={2: {"type": "DATE"}})[1:] == (
        ["DECIMAL(4,3)", "BIGINT[]", "DATE"],
        [["1.250", "[1, 2]", "2024-01-31"]],
    )
    with pytest.raises(Failure, match=r"Row 1: “1.250” in a is not a whole number"):
        loader.table(file.getvalue(), "a.parquet", edits={0: {"type": "BIGINT"}})


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl"])
def test_a_file_of_another_kind_is_refused(loader, name):
    with pytest.raises(Failure, match=r"cannot be read as|is not valid JSON"):
        loader.preview(CLEAN, name)
