import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.projects.models import Project
from apps.sources.drivers import driver_for
from apps.sources.session import Effect, Location

STATEMENTS = [
    "select ';'",
    "select '中;''文'\n, 2",
    'select 1 as "a;b"',
    "select $$;$$, $x$ $$; $x$",
    r"select e'\';'",
    "select /* ; /* ; */ ; */ 1",
    "select 1 -- ;\n+ 2",
    "from t select *",
    "(select 1)",
]
GAPS = ["", " ", "\n", "\r\n", ";", " -- it's; here\n", "/* ;\n */"]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warehouse")
    driver = driver_for("duckdb")(Location(folder, folder / "files", 100))
    yield driver
    driver.close()


@pytest.mark.django_db
def test_a_project_gets_one_warehouse():
    project = Project.objects.create(name="shop")
    project.save()
    assert [(source.name, source.dialect) for source in project.sources.all()] == [
        ("warehouse", "duckdb")
    ]


def test_the_server_does_not_load_duckdb(settings):
    script = "import sys, apps.sources.drivers.duckdb; print('duckdb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=settings.BASE_DIR) == (
        b"False\n"
    )


@given(st.lists(st.tuples(st.sampled_from(GAPS), st.sampled_from(STATEMENTS)), max_size=6))
def test_a_script_splits_into_its_statements_with_their_lines(driver, parts):
    script, expected = "", []
    for gap, text in parts:
        script += gap
        expected.append((text, script.count("\n") + 1))
        script += text + ";"
    assert [(found.text, found.line) for found in driver.split(script)] == expected


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("WITH a AS (select 'insert') from a", Effect.READ),
        ("with a as (select 1) insert into t from a", Effect.WRITE),
        ("explain analyze delete from t", Effect.WRITE),
        ("copy t from 'to.csv'", Effect.WRITE),
        ("copy t to 'a.csv'", Effect.EXTERNAL),
        ("/* first */ Start Transaction", Effect.BEGIN),
        ("force checkpoint", Effect.STANDALONE),
    ],
)
def test_a_statements_effect(driver, text, effect):
    assert [statement.effect for statement in driver.split(text)] == [effect]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('DROP TABLE IF EXISTS warehouse.ods."My Table"', {"my table"}),
        ("create or replace table ods.订单(n int)", {"订单"}),
        ("alter /* it */ table orders add column n int", {"orders"}),
        ("create unique index i on ods.orders(n)", {"orders"}),
        ("create table if not exists orders (n int)", set()),
    ],
)
def test_the_tables_that_a_statement_redefines(driver, text, names):
    [statement] = driver.split(text)
    assert statement.redefines == names <= statement.may_write
