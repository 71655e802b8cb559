from contextlib import closing

import duckdb
import pytest

from apps.executors.errands import snapshot
from apps.executors.gateway.call import Call
from apps.executors.gateway.turns import WriteTurns
from apps.executors.gateway.wire import Errand
from tests.databases import scratch_driver
from tests.uploads.loader import Loader


@pytest.mark.parametrize("change", ["update t set a = 7", "create or replace table t as select 7"])
def test_a_warehouse_is_copied_whole_while_a_query_reads_its_older_rows(change, tmp_path):
    with scratch_driver("duckdb", tmp_path) as driver, closing(driver.connect("UTC")) as reader:
        source = Loader(driver, tmp_path)
        source.sql("create table t as select 1 as a; create view v as select count(*) from t")
        source.sql("checkpoint")
        reader.begin(read_only=True)
        reader.connection.execute("from t").fetchall()
        source.sql(change)

        errand = Errand("snapshot", {"path": str(tmp_path / "scratch.duckdb")}, "UTC", None)
        with closing(Call(driver, WriteTurns(), errand, None, source.staging)) as call:
            (tmp_path / "copy.duckdb").write_bytes(b"".join(snapshot.run(call)))
        assert reader.connection.execute("from t").fetchall() == [(1,)]
    with duckdb.connect(tmp_path / "copy.duckdb") as copy:
        assert copy.execute("from t, v").fetchall() == [(7, 1)]
