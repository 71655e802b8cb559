"""One suite for every kind of source."""

import threading
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.sources.session import QueryError
from tests.databases import KINDS
from tests.sources.sessions import THROUGH_URL, any_driver, rendered, run

ENDLESS = {
    "duckdb": "select * from range(100000000000)",
    "sqlite": "with recursive n(i) as (select 1 union all select i + 1 from n) select * from n",
    "postgres": "select generate_series(1, 100000000000)",
    "mysql": "select * from seq_1_to_100000000000",
}


@pytest.fixture(scope="module", params=KINDS + THROUGH_URL)
def driver(request, tmp_path_factory):
    with any_driver(request.param, tmp_path_factory.mktemp("source")) as driver:
        driver.kind = request.param
        yield driver


@pytest.fixture
def session(driver):
    with closing(driver.connect("Asia/Shanghai")) as session:
        session.run = lambda script, **options: run(driver, session, script, **options)
        session.read = lambda sql: session.batches(driver.split(sql)[0]).read_all()
        yield session


def test_a_transaction_is_kept_or_undone(driver, session):
    session.run("create table ledger (n integer)")
    for end, expected in (session.rollback, []), (session.commit, [[1], [2]]):
        session.begin()
        assert session.run("insert into ledger values (1), (2)").changed == 2
        end()
        with closing(driver.connect("UTC")) as other:
            assert run(driver, other, "select n from ledger order by n").rows == expected


def test_a_read_only_transaction_writes_nothing(session):
    session.run("create table guarded (n integer)")
    for sql in "insert into guarded values (1)", "drop table guarded":
        session.begin(read_only=True)
        with pytest.raises(QueryError, match=r"(?i)read.?only"):
            session.run(sql)
        session.rollback()
    assert session.run("insert into guarded values (1)").changed == 1


def test_cells_are_exact(session):
    reply = session.run(
        "select 9007199254740993 as big, 7 as n, null as gap, '' as e, '订😀%s' as t"
    )
    assert reply.columns == ["big", "n", "gap", "e", "t"]
    assert reply.rows == [["9007199254740993", 7, None, "", "订😀%s"]]
    assert reply.value_types[0] == "LONG"
    assert session.run("select 'abcdef'", max_characters=3).rows == [["abc"]]
    assert session.run("select 1 as n where 1 = 0").columns == ["n"]


def test_an_error_leaves_the_session_usable(driver, session):
    with pytest.raises(QueryError, match="nowhere"):
        session.run("select * from nowhere")
    assert session.run(driver.explain("select 1")).rows
    assert any(map(str.isdigit, session.version()))


def test_unwanted_rows_are_never_made_and_the_transaction_goes_on(driver, session):
    session.run("create table kept (n integer)")
    session.begin()
    session.run("insert into kept values (1)")
    assert len(session.run(ENDLESS[driver.dialect], max_rows=5).rows) == 5
    session.commit()
    assert session.run("select n from kept").rows == [[1]]


def test_cancel_ends_a_query(driver, session):
    ended = threading.Event()

    def keep_cancelling():
        while not ended.wait(0.02):
            session.cancel()

    thread = threading.Thread(target=keep_cancelling)
    thread.start()
    try:
        with pytest.raises(QueryError, match=r"(?i)interrupt|cancel"):
            column = {"duckdb": "range", "postgres": "generate_series", "mysql": "seq"}
            name = column.get(driver.dialect, "i")
            session.run(f"select max({name} % 7) from ({ENDLESS[driver.dialect]}) as endless")
    finally:
        ended.set()
        thread.join()


def test_a_load_comes_back_as_it_went(driver, session):
    row = {
        "big id": 2**63 - 1,
        "价%": Decimal("12345.60"),
        "f": 0.1,
        "day": date(2024, 2, 29),
        "at": datetime(2024, 2, 29, 23, 59, 58),  # noqa: DTZ001
        "clock": time(1, 2, 3),
        "t": "a\\b'\"\t\n😀",
        "b": b"\0\xff'",
    }
    table = pa.Table.from_pylist([row, dict.fromkeys(row)])
    assert session.load("", "round trip", table.to_reader(), "create") == 2
    name = "`round trip`" if driver.dialect == "mysql" else '"round trip"'
    back = session.read(f"select * from {name}").to_pylist()
    if driver.dialect == "sqlite":
        row |= {"价%": 12345.6} | {name: str(row[name]) for name in ("day", "at", "clock")}
    if driver.kind == "mysql+pymysql":
        row["clock"] = "1:02:03"
    assert back == [row, dict.fromkeys(row)]
    assert session.run(f"select b from {name}").rows == [["\\x00\\xFF\\x27"], [None]]


def test_a_zoned_time_keeps_its_instant(driver, session):
    moment = datetime(2024, 7, 1, 16, tzinfo=UTC)
    session.load("", "zoned", pa.table({"z": [moment]}).to_reader(), "create")
    [[text]] = session.run("select z from zoned").rows
    assert text.startswith(
        "2024-07-01 16:00:00+00" if driver.dialect == "sqlite" else "2024-07-02 00:00"
    )


def test_a_load_is_all_or_nothing(session):
    def numbers(*values):
        return pa.table({"n": values}).to_reader()

    def failing():
        yield pa.record_batch({"n": range(3000)})
        raise LookupError("row 3001")

    session.load("", "stock", numbers(1), "append")
    before = [table.name for table in session.catalog()]
    for table, mode in ("stock", "append"), ("stock", "replace"), ("unborn", "create"):
        with pytest.raises(LookupError, match="row 3001"):
            reader = pa.RecordBatchReader.from_batches(numbers(1).schema, failing())
            session.load("", table, reader, mode)
    with pytest.raises(QueryError, match="already exists"):
        session.load("", "stock", numbers(9), "create")
    assert [table.name for table in session.catalog()] == before
    session.load("", "stock", numbers(2), "append")
    assert session.run("select n from stock order by n").rows == [[1], [2]]
    session.load("", "stock", pa.table({"word": ["a"]}).to_reader(), "replace")
    assert session.read("select * from stock").to_pylist() == [{"word": "a"}]


def test_a_long_result_comes_in_batches(driver, session):
    session.load("", "many", pa.table({"n": range(150)}).to_reader(), "create")
    table = session.read("select a.n * 150 + b.n as n from many a, many b order by 1")
    assert table["n"].to_pylist() == list(range(22_500))
    assert table["n"].num_chunks > 1 or driver.dialect == "duckdb"


def test_the_catalog(driver, session):
    session.run(
        "create table orders (id integer, note text); create view recent as select id from orders"
    )
    comments = {
        "mysql": "alter table orders comment '订单', modify id integer comment 'key'",
        "sqlite": "",
    }.get(driver.dialect, "comment on table orders is '订单'; comment on column orders.id is 'key'")
    session.run(comments)
    tables = {table.name: table for table in session.catalog()}
    orders = tables["orders"]
    assert (orders.kind, tables["recent"].kind) == ("table", "view")
    assert [column.name for column in orders.columns] == ["id", "note"]
    assert orders.columns[0].type.lower().startswith("int")
    assert (orders.comment, orders.columns[0].comment) == (
        ("订单", "key") if comments else ("", "")
    )


def test_an_escaped_value_stays_a_value(driver, session):
    places = {
        "postgres": ["'${v}'", "E'${v}'", "E'' -- joined\n'${v}'", "$q$${v}$q$"],
        "duckdb": ["'${v}'", "e'${v}'"],
        "mysql": ["'${v}'", '"${v}"', "N'${v}'", "/*! '${v}' */"],
        "sqlite": ["'${v}'"],
    }[driver.dialect]
    pieces = [*"'\"`\\;%_?:$\n\r\t\x1a #é订", "--", "/*", "''", "\\'", "$$", "\\n", "\ndelimiter x"]

    @settings(max_examples=40)
    @given(st.lists(st.sampled_from(pieces), max_size=8).map("".join))
    def check(value):
        script = rendered(f"select {', '.join(places)}, 1", value, driver.dialect)
        assert len(driver.split(script)) == 1
        assert session.run(script).rows == [[value] * len(places) + [1]]

    check()
