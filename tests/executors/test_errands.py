import os
import socket
from dataclasses import replace
from itertools import chain

import pytest

from apps.errors import Refused
from apps.executors import asking, folders
from apps.executors.gateway.errand import sweep
from apps.projects.models import Project
from apps.sources.models import DataSource
from tests.databases import SERVERS, administer, server_settings
from tests.executors.jobs import (
    ENDLESS_QUERY,
    PROJECT,
    gateway_process,
    rows,
    running,
    succeed,
)

WAREHOUSE = DataSource(name="warehouse", project_id=PROJECT)


def ask(sql, **options):
    return asking.query(WAREHOUSE, sql, development=False, **options)


def test_a_query_is_answered_in_its_zone_and_capped():
    result = ask(
        "select i, current_setting('TimeZone') from range(9) t(i)",
        timezone="Asia/Tokyo",
        max_rows=2,
    )
    assert (result.rows, result.truncated) == ([[0, "Asia/Tokyo"], [1, "Asia/Tokyo"]], True)


@pytest.mark.parametrize(
    ("sql", "options", "cause"),
    [
        ("create table never (i int)", {}, "does more than read"),
        ("select 1; select 2", {}, "exactly one SQL statement"),
        ("select nothing", {}, "nothing"),
        ("analyze create table never as select 1", {"explain": True}, "can be explained"),
        (ENDLESS_QUERY, {"timeout": 0.1}, "warehouse did not finish within 0.1 s"),
    ],
)
def test_a_query_is_refused_with_the_cause(sql, options, cause):
    with pytest.raises(Refused, match=cause):
        ask(sql, **options)


def test_the_catalog_a_plan_and_the_version():
    succeed("sql", "create or replace table listed as select 1 as n")
    [table] = [t for t in asking.catalog(WAREHOUSE, development=False) if t.name == "listed"]
    assert [(column.name, column.type) for column in table.columns] == [("n", "INTEGER")]
    assert "DELETE" in str(ask("delete from listed", explain=True).rows).upper()
    assert rows("from listed") == [[1]]
    assert "DuckDB" in asking.check(WAREHOUSE.target(False))


def errand(name, body=(), timeout=30, **arguments):
    return asking.run_errand(
        WAREHOUSE, name, arguments, development=False, body=body, timeout=timeout
    )


def test_a_body_that_breaks_off_writes_nothing_and_frees_the_turn():
    data = b"".join(errand("read", sql="from range(300000) t(n)"))
    load = {"schema": "", "table": "loaded", "mode": "append"}
    assert list(errand("write", [data[:9], b"", data[9:]], **load)) == [{"rows": 300_000}]
    # Without its end marker, the stream still reads as whole.
    breaking = chain([data[:-8]], (1 / 0 for _ in "x"))
    with pytest.raises(ZeroDivisionError):
        list(errand("write", breaking, **load))
    assert rows("insert into loaded values (1); select count(*) from loaded") == [[300_001]]


def test_an_errand_does_not_wait_for_a_writer_and_ends_when_closed():
    script = f"create or replace table busy as select 1; {ENDLESS_QUERY}"
    with running("sql", script, until="Statement 1"):
        endless = errand("read", sql="from range(1000000000000)")
        assert next(endless)
        endless.close()
        assert ask("select 2").rows == [[2]]


@pytest.mark.parametrize(("temporary", "kept"), [(True, 100_000), (False, 10_000)])
def test_a_temporary_run_keeps_more_rows(temporary, kept):
    script = "set schema = 'main'; select i, repeat('x', 60) from range(100001) t(i)"
    [result] = succeed("sql", script, temporary=temporary).results
    assert (len(result.rows), result.truncated, result.statement) == (kept, True, 2)


def test_staging_loses_only_old_files(tmp_path):
    for path in (tmp_path / "old", tmp_path / "new"):
        path.mkdir()
        (path / "part").touch()
    os.utime(tmp_path / "old", (0, 0))
    sweep(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


def test_a_deleted_project_takes_its_folders(transactional_db):
    project = Project.objects.create(pk=930_001, name="gone")
    made = [folders.project_files(project.pk), folders.warehouse(project.pk)]
    kept = folders.project_files(PROJECT)
    project.delete()
    assert [folder.exists() for folder in (*made, kept)] == [False, False, True]


def network_source(kind, **settings):
    return DataSource(pk=1, name="sales", kind=kind, project_id=PROJECT, connection=settings)


def test_a_stop_does_not_wait_for_a_host_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = network_source(
            "postgresql",
            host="127.0.0.1",
            port=silent.getsockname()[1],
            user="u",
            database="d",
            tls="disable",
        )
        with running("sql", "select 1", until="Using", source=source) as (future, stop, _):
            caller, _ = silent.accept()
            with caller:
                stop.set()
                assert future.result().state == "stopped"
                # It is still connecting, so the gateway was not ended for the stop.
                caller.recv(1000)
                with pytest.raises(BlockingIOError):
                    caller.recv(1, socket.MSG_DONTWAIT)


if "mysql" in SERVERS:

    def test_a_changed_password_takes_effect_at_once_and_is_kept_nowhere():
        user = f"u{os.getpid()}"
        administer(
            "mysql",
            f"create or replace user {user} identified by 'right-word'",
            f"create or replace user {user}@localhost identified by 'right-word'",
        )
        target = network_source("mysql", **server_settings("mysql")).target(False)

        def check(password):
            settings = target.settings | {"user": user, "password": password}
            return asking.check(replace(target, settings=settings, secrets=[password]))

        try:
            assert "MariaDB" in check("right-word")
            with pytest.raises(Refused, match="denied") as refusal:
                check("wrong-word")
            assert "wrong-word" not in str(refusal.value)
            assert check("right-word")
        finally:
            administer("mysql", f"drop user {user}, {user}@localhost")
        folder = folders.gateway(target)
        process = gateway_process(folder)
        files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
        assert "-word" not in str([process.cmdline(), process.environ(), files])
