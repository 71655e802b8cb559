"""Errands from a process that shares nothing with the worker but Redis and the encryption key."""

import io
import signal
from itertools import chain

import pyarrow
import pytest

from apps.errors import Refused
from apps.executors import asking, folders
from apps.executors.relay import caller, link
from apps.sources.models import DataSource
from apps.sources.session import Target
from tests.deployed.compose import REQUIRED
from tests.executors.jobs import ENDLESS_QUERY
from tests.server import eventually

PROJECT = 920_001
WAREHOUSE = DataSource(name="warehouse", project_id=PROJECT)


@pytest.fixture(autouse=True)
def web_role(settings, site, broker, broker_url):
    settings.RELAY_ERRANDS, settings.REDIS_URL = True, broker_url
    settings.ENCRYPTION_KEYS = [REQUIRED["DATELOOM_ENCRYPTION_KEY"]]
    broker.delete(link.HOST)


def errand(name, body=(), timeout=60, **arguments):
    return asking.run_errand(
        WAREHOUSE, name, arguments, development=False, body=body, timeout=timeout
    )


def rows(sql, **options):
    return asking.query(WAREHOUSE, sql, development=False, **options).rows


def stored(broker):
    return [m for key in broker.keys("dateloom.errands.*.*") for m in broker.lrange(key, 0, -1)]


def test_errands_stream_both_ways_and_end_with_their_caller(
    site, start_worker, broker, monkeypatch
):
    with pytest.raises(Refused, match="No worker of the default queue answers"):
        rows("select 1")
    worker = start_worker()
    assert rows("select 1") == [[1]]
    assert (site.home / f"worker/warehouses/{PROJECT}/warehouse.duckdb").exists()
    assert list(folders.warehouse(PROJECT).iterdir()) == []
    with pytest.raises(Refused, match="nothing"):
        rows("select nothing")
    with pytest.raises(Refused, match=r"did not finish within 0\.2 s"):
        rows(ENDLESS_QUERY, timeout=0.2)

    data = b"".join(errand("read", sql="from range(1500000) t(n)"))
    assert pyarrow.ipc.open_stream(io.BytesIO(data)).read_all().num_rows == 1_500_000
    load = {"schema": "", "table": "t", "mode": "replace"}
    assert list(errand("write", [b"", data], **load)) == [{"rows": 1_500_000}]

    def breaks():
        raise EOFError
        yield

    with pytest.raises(EOFError):
        list(errand("write", chain([data[:-100]], breaks()), **load | {"mode": "append"}))
    assert rows("select count(*) from t") == [[1_500_000]]

    endless = errand("read", sql="from range(1000000000000)")
    next(endless)
    eventually(lambda: sum(b'"item"' in m[:40] for m in stored(broker)) == link.WINDOW - 1)
    endless.close()
    assert sum(map(len, stored(broker))) < 1000

    # The key outlives a worker that freezes, so the request waits in Redis for a while.
    worker.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(caller, "ANSWER_SECONDS", 0)
    seen = []
    monkeypatch.setattr(link, "pop", lambda _: seen.extend(stored(broker)))
    with pytest.raises(Refused, match="No worker"):
        asking.check(Target(1, PROJECT, "sales", "duckdb", settings={"password": "hush-hush"}))
    assert any(b"request" in message for message in seen)
    assert not any(b"hush" in message for message in seen)
    assert not any(b"request" in message for message in stored(broker))
