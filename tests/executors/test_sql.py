import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.executors import folders, lifecycle, limits
from apps.executors.job import Output, OutputSpec
from apps.params.parameter import ValueType
from tests.executors.jobs import (
    ENDLESS_QUERY,
    PROJECT,
    rows,
    run,
    running,
    succeed,
    warehouse_process,
)


@pytest.fixture
def table():
    succeed("sql", "create or replace table t (n int)")


def test_values_arrive_exactly():
    script = """
        select 1, 9007199254740993, 1.10::decimal(30, 2), 0.5::double, 'nan'::double, true, null,
            '', timestamptz '2023-09-20 10:00:00Z', '2023-09-20 10:00:00.123456789'::timestamp_ns,
            'infinity'::date, '\\xFF'::blob, [1, 2], 'a' || chr(0)
    """
    assert json.dumps(rows(script)) == json.dumps(
        [
            [
                *(1, "9007199254740993", "1.10", 0.5, "nan", True, None, ""),
                *("2023-09-20 18:00:00+08", "2023-09-20 10:00:00.123456789", "infinity"),
                *("\\xFF", "[1, 2]", "a\ufffd"),
            ]
        ]
    )


def test_each_query_gives_a_result_set(table):
    script = """
        insert into t values (1), (2);
        insert into t values (3) returning n;
        select n, n from t order by n desc -- last first
        ;describe t; pivot t on n using count(*); from t where false
    """
    outcome = succeed("sql", script)
    returned, ordered, described, pivoted, empty = outcome.results
    assert returned.rows == [[3]]
    assert (ordered.columns, ordered.rows) == (["n", "n"], [[3, 3], [2, 2], [1, 1]])
    assert described.rows[0][:2] == ["n", "INTEGER"]
    assert pivoted.rows == [[1, 1, 1]]
    assert (empty.types, empty.rows) == (["INTEGER"], [])
    assert "Statement 1, line 2: 2 rows written" in outcome.log


@pytest.mark.parametrize(
    ("second", "line", "cause"),
    [
        ("select 1,\n nope from t", 4, 'column "nope" not found'),
        ("select 1\n from nope", 4, "nope does not exist"),
        ("select 1,\n'a'::int", 4, "Could not convert"),
        ("insert into t\nselect\nnope", 5, "nope"),
        ("select 1 +\n from t", 4, "syntax error"),
        ("select 'open", 3, "unterminated"),
        ("/* open;\nselect 1", 3, "unterminated"),
        ("select error('late') from range(9000) r(i) where i = 8999", 3, "late"),
    ],
)
def test_an_error_names_its_statement_and_line_and_rolls_back(table, second, line, cause):
    outcome = run("sql", f"insert into t values (1);\n-- 中文; note\n{second}")
    assert (outcome.state, outcome.error_line) == ("failed", line)
    assert outcome.error.startswith(f"Line {line}, statement 2 (")
    assert cause in outcome.error
    assert rows("from t") == []


@pytest.mark.parametrize(
    ("script", "autocommit", "state", "kept"),
    [
        ("{insert}; select nope", True, "failed", 1),
        ("{insert}; commit; {insert}; select nope", False, "failed", 1),
        ("BEGIN; {insert}; COMMIT;", False, "succeeded", 1),
        ("{insert}; begin; {insert}; rollback; {insert}", False, "succeeded", 2),
        ("{insert}; checkpoint; {insert}", False, "succeeded", 2),
        ("begin; {insert}", True, "failed", 0),
        ("{insert}; from range(1000000000); {insert}", False, "succeeded", 2),
        ("-- nothing", False, "succeeded", 0),
    ],
)
def test_transactions(table, script, autocommit, state, kept):
    script = script.format(insert="insert into t values (1)")
    assert run("sql", script, autocommit=autocommit).state == state
    assert rows("select count(*) from t") == [[kept]]


def test_parallel_writers_all_succeed_exactly_once():
    succeed("sql", "create or replace table total as select 0 n; drop table if exists seen")
    script = """
        create table if not exists seen (n int primary key, hits int);
        insert into seen values (1, 1) on conflict do update set hits = hits + 1;
        {}
        update total set n = n + 1;
        create or replace table latest as from total;
    """

    def write(number):
        middle = "commit;" if number % 7 == 6 else ""
        return run("sql", script.format(middle), autocommit=number % 5 == 4).error

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write, range(40))) == {""}
    assert rows("select total.n, hits from total, seen") == [[40, 40]]


def test_a_table_is_not_replaced_under_a_writer_but_other_tables_are(table):
    with running("sql", f"insert into t values (1); {ENDLESS_QUERY}", until="Statement 1") as job:
        succeed("sql", "create or replace table unrelated as select 1; insert into t values (2)")
        replace = 'create or replace table main."T" as select 3'
        with running("sql", replace, until="Waiting") as (future, _, _):
            job[1].set()
            assert future.result().state == "succeeded"
    assert rows("from t") == [[3]]


def test_a_writer_that_conflicts_is_repeated_after_the_other(table):
    succeed("sql", "insert into t values (1)")
    with (
        running("sql", f"update t set n = 5; {ENDLESS_QUERY}", until="Statement 1") as (_, stop, _),
        running("sql", "update t set n = n + 1", until="starting again") as (future, _, _),
    ):
        stop.set()
        assert future.result().state == "succeeded"
    assert rows("from t") == [[2]]


def test_readers_pass_a_writer_and_a_waiting_writer_can_be_stopped(table):
    writer = f"insert into t values (1); {ENDLESS_QUERY}"
    with running("sql", writer, until="Statement 1", autocommit=True):
        assert rows("from t") == [[1]]
        with running("sql", "delete from t", until="Waiting") as (future, stop, _):
            stop.set()
            assert future.result().state == "stopped"
    assert rows("from t") == [[1]]


def test_stop_and_timeout_cancel_the_query_and_roll_back(table):
    script, before = f"insert into t values (1); {ENDLESS_QUERY}", warehouse_process()
    with running("sql", script, until="Statement 1") as (future, stop, _):
        stop.set()
        assert future.result().state == "stopped"
    assert run("sql", script, timeout=0.1).error.startswith("Timed out")
    assert rows("from t") == []
    assert warehouse_process() == before


def test_results_are_capped_and_say_so():
    script = """
        from range(1000000000);
        select repeat('x', 60000) from range(1000000000);
        from range(10000)
    """
    many, wide, whole = succeed("sql", script).results
    assert (len(many.rows), many.truncated) == (limits.RESULT_ROWS, True)
    assert "first 10,000 rows" in many.note
    assert wide.truncated
    assert wide.rows[0] == ["x" * limits.VALUE_CHARACTERS + "…"]
    assert sum(len(row[0]) for row in wide.rows) <= limits.RESULT_CHARACTERS
    assert "Cells are cut" in wide.note
    assert (len(whole.rows), whole.truncated, whole.note) == (10_000, False, "")


def test_of_many_result_sets_the_first_and_the_last_are_kept():
    script = ";".join(f"select {number} as n" for number in range(1, 31))
    outcome = succeed("sql", script, outputs=[OutputSpec(name="n", output=25)])
    assert [result.rows[0][0] for result in outcome.results] == [*range(1, 20), 30]
    assert "This is result 30" in outcome.results[-1].note
    assert outcome.outputs[0].value == "25"


def test_secrets_are_masked_in_names_cells_and_errors():
    script = "select 'it''s me', 1234567 as pin, 1 as other; select 'it''s me'::int"
    outcome = run("sql", script, secrets=["it's me", "1234567"])
    [result] = outcome.results
    assert (result.columns[0], result.rows) == ("'******'", [["******", "******", 1]])
    assert result.note == "Secrets are masked."
    assert "******" in outcome.error
    assert "s me" not in outcome.error


def test_variables_keep_their_columns_types():
    script = "select 7 as only; select date '2023-09-20' as Day, 1.50 p, true b, null::int n"
    specs = [
        OutputSpec(name="first", output=1),
        OutputSpec(name="day"),
        OutputSpec(name="price", column="p"),
        OutputSpec(name="b"),
        OutputSpec(name="n", default="0"),
        OutputSpec(name="word", column="n", default="none"),
    ]
    assert succeed("sql", script, outputs=specs).outputs == [
        Output("first", "7", ValueType.INTEGER),
        Output("day", "2023-09-20", ValueType.DATE),
        Output("price", "1.50", ValueType.DOUBLE),
        Output("b", "true", ValueType.BOOLEAN),
        Output("n", "0", ValueType.INTEGER),
        Output("word", "none", ValueType.VARCHAR),
    ]


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("", "the script has no result set"),
        ("select 1 c where false", "the result has no row"),
        ("select null c", "column c is NULL"),
        ("select 1 a, 2 b", "no column c, only a, b"),
        ("select 'my hunter2' c", "would hold a secret"),
        ("select repeat('x', 60000) c", "longer than"),
    ],
)
def test_a_bad_variable_fails_its_producer_and_rolls_back(table, query, error):
    script, specs = f"insert into t values (1); {query}", [OutputSpec(name="v", column="c")]
    assert error in run("sql", script, outputs=specs, secrets=["hunter2"]).error
    assert rows("from t") == []


def test_relative_paths_are_in_the_projects_files():
    assert rows("copy (select 5 n) to 'out.csv'; from 'out.csv'") == [[5]]
    assert (folders.project_files(PROJECT) / "out.csv").read_text() == "n\n5\n"


@pytest.mark.parametrize(
    "script",
    [
        "from read_text('{home}/keys/encryption')",
        "from read_text('../../keys/encryption')",
        "from read_text('{home}/warehouses/{project}/token')",
        "copy (select 1) to '{home}/planted.csv'",
        "attach '{home}/warehouses/other.duckdb' as other",
        "set enable_external_access = true",
        "set lock_configuration = false",
        "set memory_limit = '1TB'",
    ],
)
def test_sql_is_held_to_the_projects_files(script, settings):
    error = run("sql", script.format(home=settings.DATELOOM_HOME, project=PROJECT)).error
    assert "Permission Error" in error or "locked" in error


def test_a_session_leaves_nothing_for_the_next():
    script = """
        attach 'side.duckdb' as side; create or replace table side.x as select 1;
        create temp table scratch (n int); set TimeZone = 'Europe/Paris'; use side
    """
    succeed("sql", script)
    succeed("sql", script)
    script = "select current_setting('TimeZone'), current_database()"
    assert rows(script, timezone="UTC") == [["UTC", "warehouse"]]


def test_each_project_has_its_own_warehouse(table):
    assert "does not exist" in run("sql", "from t", project_id=PROJECT + 1).error


def test_the_warehouse_is_only_on_the_default_queue():
    assert "default queue" in run("sql", "select 1", has_files=False).error


def test_the_warehouse_holds_no_settings_and_ignores_callers_without_its_token():
    rows("select 1")
    assert not any(name.startswith("D") for name in warehouse_process().environ())
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(str(folders.warehouse(PROJECT) / "socket"))
        caller.sendall(b"0" * 64)
        assert caller.recv(100) == b""


def test_the_warehouse_restarts_if_it_dies(table):
    script = f"insert into t values (1); commit; insert into t values (2); {ENDLESS_QUERY}"
    with running("sql", script, until="Statement 3") as (future, _, _):
        warehouse_process().kill()
        assert "serves warehouse ended" in future.result().error
    assert rows("from t") == [[1]]


def test_a_stuck_warehouse_is_ended_by_a_stop(monkeypatch):
    monkeypatch.setattr("apps.executors.sql.QUERY_GRACE_SECONDS", -0.9)
    with running("sql", f"select 1; {ENDLESS_QUERY}", until="Statement 1") as (future, stop, _):
        warehouse_process().suspend()
        stop.set()
        assert future.result().state == "stopped"
    assert rows("select 1") == [[1]]


def test_memory_is_limited(settings):
    settings.DATELOOM_WAREHOUSE_MEMORY_MB = 64
    script = "select len(list(i::varchar)) from range(1000000000) r(i)"
    assert "memory" in run("sql", script, project_id=PROJECT + 2).error.lower()
    assert rows("select 1", project_id=PROJECT + 2) == [[1]]


def test_a_damaged_warehouse_says_so():
    (folders.warehouse(PROJECT + 3) / "warehouse.duckdb").write_bytes(b"damaged" * 2000)
    assert "cannot be opened" in run("sql", "select 1", project_id=PROJECT + 3).error


def test_a_long_home_path_works(settings, tmp_path):
    lifecycle.shutdown()
    settings.DATELOOM_HOME = tmp_path / ("it's long " * 15)
    try:
        assert rows("select 1") == [[1]]
        assert run("shell", "true\nfalse").error_line == 2
    finally:
        lifecycle.shutdown()
