"""What a release stored opens whole. `released/` holds a dump of each release's database."""

import base64
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from tests.visitor import Browser

KEY = base64.urlsafe_b64encode(b"a key for this test and no other").decode()
SALES_RUN = 2
PAGES = "studio overview workflows workflows/1 runs runs/2 instances/2 backfills/1 parameters"


def restore(server, release):
    (server.home / "dateloom.db").unlink()
    with closing(sqlite3.connect(server.home / "dateloom.db")) as database:
        database.executescript((Path(__file__).parent / f"released/{release}.sql").read_text())
    warehouse = server.home / "warehouses/1/warehouse.duckdb"
    warehouse.parent.mkdir(parents=True)
    with duckdb.connect(warehouse) as database:
        database.execute("create table orders as select * from range(3)")
    server.environment["DATELOOM_ENCRYPTION_KEY"] = KEY


def logs(server, run):
    found = server.instances(run)
    return {name: server.call(f"/instances/{found[name]['id']}/log") for name in found}


def test_the_first_release_opens_and_runs(fresh):
    restore(fresh, "0.1")
    fresh.start()

    assert fresh.call("/backfills/1")["state"] == "succeeded"
    load = fresh.call(f"/instances/{fresh.instances(SALES_RUN)['load']['id']}")
    assert (load["results"][0]["rows"], load["outputs"]) == ([[3, "2024-02-28"]], {"rows": "3"})
    # The variable, the global and the length of the secret.
    assert logs(fresh, SALES_RUN)["report"] == "3 华东 9\n"

    fresh.call(f"/runs/{SALES_RUN}/rerun", {})
    for run in (SALES_RUN, fresh.trigger("shop", "sales")):
        assert fresh.wait(run)["state"] == "succeeded"
        assert logs(fresh, run)["report"] == "3 华东 9\n"
    assert fresh.instances(SALES_RUN)["load"]["attempts"] == 2

    fresh.password = "a-new-password"
    change = f"u = User.objects.get(); u.set_password({fresh.password!r}); u.save()"
    fresh.command("shell", "-c", change)
    browser = Browser(fresh)
    for page in PAGES.split():
        assert "<main" in browser.send(f"/p/shop/{page}/")
    assert "on-call" in browser.send("/p/shop/settings/alerts/")
    assert "orders" in browser.send("/p/shop/lineage/")
    assert "Traceback" not in fresh.output
