"""What PostgreSQL and MySQL each do in their own way."""

from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from apps.sources.drivers.support.mysql_times import words_outside_texts
from apps.sources.session import QueryError
from tests.databases import SERVERS, scratch_driver
from tests.sources.sessions import run


@contextmanager
def opened(kind, folder, zone):
    with scratch_driver(kind, folder) as driver, closing(driver.connect(zone)) as session:
        session.run = lambda script, **options: run(driver, session, script, **options)
        session.read = lambda sql: session.batches(driver.split(sql)[0]).read_all()
        yield session


class TestPostgreSQL:
    __test__ = "postgresql" in SERVERS

    @pytest.fixture(scope="class")
    @classmethod
    def session(cls, tmp_path_factory):
        with opened("postgresql", tmp_path_factory.mktemp("pg"), "America/New_York") as session:
            yield session

    def test_values_are_exact(self, session):
        sql = """select 1.10::numeric(30, 2), 1 / 3.0, timestamptz '2024-07-01 12:00:00.000001Z',
            '{"n": 12345678901234567890}'::jsonb, array[1, null], 'infinity'::date,
            'NaN'::numeric, true, '-Infinity'::float8"""
        json = '{"n": 12345678901234567890}'
        third, texts = "0." + "3" * 20, [json, "{1,NULL}", "infinity", "NaN", True]
        reply = session.run(sql)
        assert reply.rows == [["1.10", third, "2024-07-01 08:00:00.000001-04", *texts, "-Infinity"]]
        assert reply.types[0] == "NUMERIC(30,2)"
        moment = datetime(2024, 7, 1, 12, 0, 0, 1, UTC)
        expected = [Decimal("1.10"), Decimal(third), moment, *texts, float("-inf")]
        assert [column[0].as_py() for column in session.read(sql).columns] == expected

    def test_a_query_that_writes_runs_to_its_end(self, session):
        session.run(
            "create table seen (n int); create function see(n int) returns int language sql "
            "begin atomic insert into seen values (n); select n; end"
        )
        session.begin()
        session.run("select see(n) from generate_series(1, 5000) n", max_rows=2)
        session.commit()
        assert session.run("vacuum seen; select count(*) from seen").rows == [[5000]]

    def test_errors_and_notices(self, session):
        with pytest.raises(QueryError, match='column "nope"') as caught:
            session.run("select '订单',\n2,\nnope")
        assert caught.value.line == 3
        session.run("do $$ begin raise notice 'half way'; end $$")
        assert session.notices == ["NOTICE: half way"]
        with pytest.raises(QueryError, match="no STDIN or STDOUT"):
            session.run("copy (select 1) to stdout")


class TestMySQL:
    __test__ = "mysql" in SERVERS

    @pytest.fixture(scope="class")
    @classmethod
    def session(cls, tmp_path_factory):
        with opened("mysql", tmp_path_factory.mktemp("mysql"), "America/New_York") as session:
            yield session

    def test_values_are_exact(self, session):
        session.run(
            "create table odd (u bigint unsigned, d decimal(30, 2), b bit(9), t time, z date);"
            "insert into odd values (18446744073709551615, -1.1, 257, '838:59:59', '0000-00-00')"
        )
        texts = ["838:59:59", "0000-00-00"]
        assert session.run("select * from odd").rows == [[str(2**64 - 1), "-1.10", 257, *texts]]
        [row] = session.read("select * from odd").to_pylist()
        assert list(row.values()) == [2**64 - 1, Decimal("-1.10"), 257, *texts]

    def test_a_zone_that_the_server_lacks_is_its_offset_with_a_warning(self, session):
        [[zone]] = session.run("select @@time_zone").rows
        assert zone in ("America/New_York", "-04:00", "-05:00")
        assert any("zone tables" in line for line in session.notices) == zone.startswith("-")
        moments = [datetime(2024, month, 1, tzinfo=UTC) for month in (1, 7)]
        session.run("create table instants (moment timestamp)")
        session.load("", "instants", pa.table({"moment": moments}).to_reader(), "append")
        stored = session.run("select unix_timestamp(moment) from instants").rows
        assert stored == [[moment.timestamp()] for moment in moments]

    def test_timestamps_across_a_clock_change_are_right_or_refused(self, tmp_path):
        with opened("mysql", tmp_path, "America/New_York") as session:
            session.follow_dates()
            winter, summer = "2024-01-01 23:30:00", "2024-07-01 00:30:00"
            session.run("create table seen (id int, at timestamp, day date)")
            for number, at in enumerate((winter, summer)):
                session.run(f"insert into seen values ({number}, '{at}', '{at[:10]}')")
            both = "between '2024-01-01' and '2024-07-02'"
            for sql, rows in {
                "select at from seen": [[winter], [summer]],
                f"select s.at from seen s where day {both}": [[winter], [summer]],
                "select id from seen where date(at) = '2024-01-01'": [[0]],
                "select hour(`at`) from seen where seen.at between '20240701' and '20240702'": [
                    [0]
                ],
                "select id from seen where date(at) >= '2024-07-01'": [[1]],
                "select id from seen where date(at) = date_sub('2024-01-02', interval 1 day)": [
                    [0]
                ],
                "select id from seen where date(at) < date_sub('2024-07-01', interval 9 day)": [
                    [0]
                ],
                "select id from seen where cast(at as date) <= '2024-01-01'": [[0]],
                "select id from seen where date_format(at, '%Y%m%d') <= '20240101'": [[0]],
                "select id from seen where '2024-01-01' >= date(at)": [[0]],
                f"select count(s.at) n from seen s where day {both} having n > 1": [[2]],
                "select cast(count(at) as char) from seen": [["2"]],
                "select unix_timestamp('2024-01-01 00:00')": [[1704085200]],
                "select count(*) from seen where at < now()": [[2]],
                f"insert into seen select * from seen where id < 0 and day {both}": [],
                f"update seen set at = now() where id < 0 and day {both}": [],
                "create view days as select id, date(at) as day from seen": [],
                "select id from days": [[0], [1]],
                "create view again as select * from days": [],
                "select id from again where day = '2024-01-01'": [[0]],
                "select id from again where day = '2024-07-01'": [[1]],
                "create procedure on_day(d date) select id from seen where date(at) = d": [],
                "select id from seen where 'days' = 'again' -- days": [],
                "call on_day('2024-01-01')": [[0]],
                "call on_day('2024-07-01')": [[1]],
                "select id from (select id, at t from seen) s where date(t) = '2024-01-01'": [[0]],
                "select id from (select id, at t from seen) s where date(t) = '2024-07-01'": [[1]],
            }.items():
                assert session.run(sql).rows == rows, sql
            lacks_zone = session.run("select @@time_zone").rows != [["America/New_York"]]
            for sql in (
                f"create table ids as select id from seen where at {both}",
                "select date(at) from seen",
                "select day from again",
                "select * from days",
                "select date(b) from (select a b from (select max(at) as a from seen) x) y",
                "select extract(hour from at) from seen",
                "select date(max(at)) from seen",
                "select date(at) from seen where at >= '2024-01-01'",
                "select date(at) from seen where '2024-07-02' > at",
                "select date(at) from seen where at < now()",
                "select date(at) from seen where at > now() - interval 11 month",
                "select id from seen where at between '2024-07-01' - interval 6 month "
                "and '2024-07-01'",
            ):
                with pytest.raises(QueryError, match="hour off") if lacks_zone else nullcontext():
                    session.run(sql)
            session.run("lock tables seen write; delete from seen where id < 0; unlock tables")
            session.run("drop view again")
            chosen = session.run("set time_zone = '+00:00'; select at, hour(at) from seen limit 1")
            assert chosen.rows == [["2024-01-02 04:30:00", 4]]

    def test_the_check_of_a_statement_leaves_its_answer_alone(self, tmp_path):
        with opened("mysql", tmp_path, "America/New_York") as session:
            session.use_offset_at(datetime(2024, 7, 2, tzinfo=UTC).timestamp())
            session.follow_dates()
            session.run("create table notes (id int)")
            for script, rows in {
                "insert into notes values (1), (2); select '2024-07-01', row_count()": [
                    ["2024-07-01", 2]
                ],
                "do (select max(cast('x' as signed)) from notes); select @@warning_count > 0": [
                    [1]
                ],
                "select `id`, '😀' as `face` from notes where day('2024-01-01') = id": [[1, "😀"]],
            }.items():
                assert session.run(script).rows == rows, script

    @pytest.mark.parametrize("zone", ["Europe/London", "Asia/Shanghai"])
    def test_following_dates_leaves_ordinary_sql_alone(self, tmp_path, zone):
        with opened("mysql", tmp_path, zone) as session:
            session.follow_dates()
            session.run("create table seen (at timestamp, born date)")
            for at in "2024-01-01 12:00", "2024-07-01 12:00":
                counted = session.run(f"insert into seen values ('{at}', null); select row_count()")
                assert counted.rows == [[1]]
            found = "select sql_calc_found_rows at from seen limit 1; select found_rows()"
            assert session.run(found).rows == [[2]]
            always = "select count(*) from seen where at between '1970-01-01' and '2024-01-02'"
            assert session.run(always).rows == [[1]]
            if zone == "Asia/Shanghai":
                # It had summer time then.
                old = "select hour(at) from seen where coalesce(born, '1990-07-01') < at"
                assert session.run(old).rows == [[12], [12]]

    def test_routines_run_to_their_end(self, session):
        session.run(
            "create table seen (n int);\ndelimiter $$\ncreate function see(n int) returns int "
            "begin insert into seen values (n); return n; end$$\ndelimiter ;\n"
            "create procedure late() begin select 1; select 2; select * from nowhere; end"
        )
        session.run("select see(seq) from seq_1_to_5000", max_rows=2)
        assert session.run("select count(*) from seen").rows == [[5000]]
        with pytest.raises(QueryError, match="nowhere"):
            session.run("call late()")

    def test_a_procedure_gives_every_result(self, session):
        body = "select seq from seq_1_to_5000; select 1 limit 0; select 'last'"
        reply = session.run(f"create procedure three() begin {body}; end; call three()", max_rows=2)
        assert (reply.rows, reply.following) == ([[1], [2]], [[], [["last"]]])
        assert session.run("select 7").rows == [[7]]

    def test_errors(self, session, tmp_path):
        with pytest.raises(QueryError, match="syntax near from") as caught:
            session.run("select 1,\nfrom t")
        assert caught.value.line == 2
        session.run("create table plain (n int) engine MyISAM")
        with pytest.raises(QueryError, match="cannot undo a failed load"):
            session.load("", "plain", pa.table({"n": [1]}).to_reader(), "append")
        session.run(
            "create table a (n int primary key);"
            " create table b (n int, foreign key (n) references a (n))"
        )
        with pytest.raises(QueryError, match="b has a key to it"):
            session.load("", "a", pa.table({"n": [1]}).to_reader(), "replace")
        (tmp_path / "n.csv").write_text("1\n")
        with pytest.raises(QueryError, match="LOCAL is switched off"):
            session.run(f"load data local infile '{tmp_path}/n.csv' into table plain")


def test_no_text_is_looked_up_as_the_name_of_a_mysql_view():
    code = """call a("it's", b, 'say "c', "/*.csv", `d`) /* e */"""
    assert words_outside_texts(code) == ["a", "b", "call", "d"]
