import pytest

from apps.executors.exports.repeating import statements_for
from apps.executors.failure import Failure
from tests.databases import scratch_driver


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """The statements that run again for the one marked with a star."""
    with scratch_driver("duckdb", tmp_path_factory.mktemp("repeating")) as driver:

        def texts(script, committed=True):
            number = script.partition("*")[0].count(";") + 1
            needed = statements_for(driver.split(script), number, committed=committed)
            return "; ".join(statement.text for statement in needed)

        yield texts


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("insert into t values (1); select 1; select * from t", "select * from t"),
        ("use sales; select * from t; use other", "use sales; select * from t"),
        ("set global threads = 1; set transaction read write; select * from t", "select * from t"),
        ("create temp table tt as select 1; select * from t -- tt", "select * from t -- tt"),
        ("select * from t; insert into log select 1 from t", "select * from t"),
    ],
)
def test_only_settings_run_before_the_query(repeated, script, expected):
    assert repeated(script) == expected


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("delete from t returning *", "never repeated"),
        ('create or replace TEMP table "My T" as select 1; select * from "my t"', "my t, which is"),
        ("create temporary view if not exists v as select 1; select * from v", "temporary"),
        ("select 1 into temp t; select * from t", "temporary"),
        ("create table pg_temp.t (i int); select * from t", "temporary"),
        ("select * from t; delete from main.t", "did not leave t"),
        ("select * from t; drop table t", "did not leave t"),
        ("begin; update t set i = 1; select * from t; rollback", "did not leave t"),
    ],
)
def test_a_result_that_would_differ_is_refused(repeated, script, cause):
    with pytest.raises(Failure, match=cause):
        repeated(script)


def test_a_failed_scripts_writes_are_gone(repeated):
    with pytest.raises(Failure, match="did not leave t"):
        repeated("insert into t values (1); select * from t", committed=False)
