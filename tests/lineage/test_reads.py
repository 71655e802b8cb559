import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot.optimizer.scope import traverse_scope

from apps.lineage.names import spell
from apps.params.template import compile_script
from apps.sources.models import DataSource
from apps.studio.tables import tables_used


def read(script, dialect="duckdb", **values):
    source = DataSource(name="db", connection={"dialect": dialect, "database": "shop"})
    names = tables_used(compile_script(script, "sql", dialect)).read
    return " ".join(sorted({table for name in names if (table := spell(name, source, values))}))


@pytest.mark.parametrize(
    ("script", "tables"),
    [
        (
            "select * from a x, s.b y left join c using (id, n) where f(1, z) order by p, q",
            "a c s.b",
        ),
        ("select * from (a join b on x = [k, l]), (select 1 from c) d, e group by f, g", "a b c e"),
        ("select extract(day from at), trim(both 'x' from n), p is distinct from q from a", "a"),
        ("with x as (select * from a), y (n) as (from x) select * from x, y, s.x", "a s.x"),
        ("with a as (select * from a) select * from a", "a"),
        ('with recursive "R" as (select 1 union select 2 from r) select * from "R"', ""),
        (
            "select * from (with x as (select 1) select * from x), x; with y as (from a) from y",
            "a x",
        ),
        ("with x as (select 1) select 1; select * from x", "x"),
        ("create temp table t as from a; select * from T join temp.u", "a"),
        ("select * from range(3), read_csv('f'), 'f.csv', lateral (select * from a), b", "a b"),
        ("delete from a using b, c where id in (select id from d)", "b c d"),
        ("update a set m = 1, n = 2 from b returning m, n", "b"),
        ("merge into a using b on true when matched then update set m = 1, n = 2", "b"),
        ("insert into a from b on conflict (id) do update set m = 1, n = 2", "b"),
        ("copy a from stdin; copy (select * from b) to 'f'; revoke all on c from d", "b"),
        ("pivot a on m, n using sum(x)", "a"),
        (
            "select t.from, cast(x as timestamp with time zone), y from a join b on t.set = 1, c",
            "a b c",
        ),
        ('select * from Orders, main.ORDERS, shop.main."orders", shop.orders', "orders"),
        ("select * from sales_${dt}, sales_$[yyyyMMdd], ${db}.a ${filter}", "${db}.a sales_*"),
        ("-- from a\nselect 'from b' from 订单", "订单"),
        ("selec ((( from a; select * from b where 'never closed", "a b"),
        pytest.param("select * from " + "(" * 5_000 + "a", "a", id="deep"),
    ],
)
def test_tables_read(script, tables):
    assert read(script) == tables


@pytest.mark.parametrize(
    ("dialect", "script", "tables"),
    [
        ("postgres", 'select * from A, public.a, shop.public.a, "A", only shop.a', "A a shop.a"),
        ("mysql", "select * from `shop`.A, a, other.a; select 1 from dual", "A a other.a"),
        ("mysql", "insert into a select * from b on duplicate key update m = 1, n = 2", "b"),
        ("hive", "select * from A lateral view explode(x) t as m, n", "a"),
    ],
)
def test_names_follow_the_dialect(dialect, script, tables):
    assert read(script, dialect) == tables


def test_a_fixed_value_takes_its_placeholders_place():
    script = "select * from ${schema}.a, ${whole}, b_${n}"
    assert read(script, schema="DW", whole="main.c", n="1") == "b_1 c dw.a"


NAMES = st.sampled_from("abcd")
QUERIES = st.recursive(
    NAMES.map("select 1 from {}".format),
    lambda inner: st.one_of(
        st.builds("select * from ({}) p, {} q join {} r on true".format, inner, NAMES, NAMES),
        st.builds("select n, m from {} where n in ({}) order by n, m".format, NAMES, inner),
        st.builds("with {} as ({}) select * from ({}) p".format, NAMES, inner, inner),
    ),
    max_leaves=5,
)


@settings(max_examples=60)
@given(QUERIES)
def test_it_agrees_with_sqlglots_scopes(query):
    scopes = traverse_scope(sqlglot.parse_one(query, "duckdb"))
    sources = (source for scope in scopes for _, source in scope.selected_sources.values())
    tables = {source.name for source in sources if isinstance(source, sqlglot.exp.Table)}
    assert read(query) == " ".join(sorted(tables))


PIECES = ["from", "join", "with", "recursive", "as", "using", "delete", "a", "${x}", *"'\"();.,[]"]


@given(st.lists(st.sampled_from(PIECES)))
def test_whatever_follows_a_statement_its_table_is_found(pieces):
    assert "first" in read(f"select * from first; {' '.join(pieces)}").split()
