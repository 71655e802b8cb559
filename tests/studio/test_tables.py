import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.params.template import compile_script
from apps.studio.plans import load_plan
from apps.studio.tables import tables_written
from tests.engine import flow, shell, sql


def written(script, dialect="duckdb"):
    return " ".join(tables_written(compile_script(script, "sql", dialect)))


@pytest.mark.parametrize(
    ("script", "tables"),
    [
        ("select * from a join b using (id) for update", ""),
        ("INSERT INTO DW.Orders (id) SELECT id FROM raw", "dw.orders"),
        ("insert or replace into a select 1; insert into a values (2)", "a"),
        ("insert into a values (1) on conflict (id) do update set n = 2", "a"),
        ("insert overwrite table a partition (dt = '${dt}') select 1", "a"),
        ("create or replace table a as select * from b", "a"),
        ("create table if not exists db.s.a (id int references b on update cascade)", "db.s.a"),
        ("create materialized view v as select 1; create index i on a (id)", "v"),
        ("create temp table t as select 1; insert into t select 2; insert into a from t", "a"),
        ("with x as (select 1) update a set n = 1 from b", "a"),
        ("with gone as (delete from a returning *) insert into b select * from gone", "a b"),
        ("merge into a using b on true when matched then update set n = 1", "a"),
        ("merge into a using b on true when matched then delete; select 1 from c", "a"),
        ("truncate a; truncate table b, s.c; select truncate(1.5)", "a b s.c"),
        ("copy a (x, y) from 'in.csv'; copy b to 'out.csv'; copy (from c) to 'o'", "a"),
        ('insert into "My Schema"."Set" select 1', "my schema.set"),
        ("insert into 订单 select 1", "订单"),
        ("insert into /* no select yet */ a select 1", "a"),
        ("insert into -- no select\n a select 1", "a"),
        ("-- insert into a\nselect 'delete from b' /* update c set */", ""),
        ("insert into ${schema}.sales_${dt} select 1", "${schema}.sales_${dt}"),
        ('create table "log_$[yyyyMM]" (n int)', "log_$[yyyymm]"),
        ("delete from a ${filter}; insert into b selec (((", "a b"),
        ("insert into a select 1; insert into b select 'never closed", "a b"),
        pytest.param("insert into a values " + "(1, 'x'), " * 100_000, "a", id="long"),
        pytest.param("insert into a select " + "(" * 5_000, "a", id="deep"),
    ],
)
def test_tables_written(script, tables):
    assert written(script) == tables


@pytest.mark.parametrize(
    ("dialect", "script", "tables"),
    [
        ("mysql", "replace into `a` select 1; update ignore b set n = 1", "a b"),
        ("mysql", "insert into a values (1) on duplicate key update n = 2", "a"),
        ("mysql", "delete x from a x join b using (id); select 1 into @n", "a"),
        ("postgres", "select * into a from b; select 1 into temp t; update only c set n=1", "a c"),
        ("postgres", "do $$ begin delete from a; insert into b select 1; end $$", "a b"),
        ("postgres", "create function f() returns void as $$ delete from a $$ language sql", ""),
    ],
)
def test_dialects(dialect, script, tables):
    assert written(script, dialect) == tables


PIECES = ["insert", "into", "create", "table", "do", "replace", "copy", "a", "__dl7__", "${x}"]


@given(st.lists(st.sampled_from([*PIECES, *"'\"`();.,", "$$", "/*", "--", "0x", "\n"])))
def test_whatever_follows_a_statement_its_table_is_found(pieces):
    assert written(f"delete from first; {' '.join(pieces)}").split()[0] == "first"


def test_submit_stores_them_and_follows_a_change(engine):
    def tables(script):
        engine.apply(flow("w", sql("load", script), shell("say", "echo insert into b")))
        return [node.tables for node in load_plan(engine.workflow("w").version_id).nodes.values()]

    assert sorted(tables("insert into a select 1")) == [(), ("a",)]
    assert sorted(tables("insert into c selec")) == [(), ("c",)]
