import json
import os
import re
from urllib.parse import urlencode

from benchmarks.upload import Sender
from tests.databases import scratch_database
from tests.deployed.compose import REQUIRED, ROOT
from tests.engine import flow, sql
from tests.server import eventually
from tests.visitor import Browser

FORM = "application/x-www-form-urlencoded"


def test_only_the_web_port_is_published_and_no_password_has_a_default(site):
    assert [name for name, service in site.services.items() if "ports" in service] == ["web"]
    assert [name for name, s in site.services.items() if "healthcheck" not in s] == ["migrate"]
    text = (ROOT / "docker-compose.yml").read_text()
    assert set(re.findall(r"\$\{(\w+_(?:PASSWORD|KEY))(..)", text)) == {(n, ":?") for n in REQUIRED}


def test_hosts_share_only_postgresql_and_redis(site, start_worker, tmp_path):
    start_worker()
    pool = start_worker(service="pool")
    for service in ("web", "scheduler", "worker", "pool"):
        eventually(lambda: site.is_healthy(service), every=0.5)  # noqa: B023
    site.apply("bench")
    browser = Browser(site)
    [warehouse] = json.loads(browser.send("/p/bench/ide/catalog/"))["sources"]

    upload = tmp_path / "orders.csv"
    upload.write_text("id,city\n1,Oslo\n2,Lima\n")
    sender = Sender(browser)
    sender.send(upload, warehouse["id"])
    assert sender.post("load/", {"destination": {"table": "orders"}})["loaded"]["rows"] == 2
    catalog = json.loads(browser.send(f"/p/bench/ide/catalog/{warehouse['id']}/"))
    assert [table[1] for table in catalog["tables"]] == ["orders"]

    with scratch_database("postgresql") as connection:
        typed = connection | {"name": "sales", "password": connection["password"] or "unused"}
        browser.send("/p/bench/settings/sources/add/?kind=postgresql", urlencode(typed), FORM)
        tasks = (
            sql("make", "create table t as select 41 as n", source="sales"),
            sql("far", "select n + 1 from t", source="sales", queue="pool", after=["make"]),
            sql("near", "select city from orders order by id"),
        )
        site.apply("bench", flow("w", *tasks))
        run = site.trigger("bench", "w")
        assert site.wait(run)["state"] == "succeeded"
    far, near = (site.instances(run)[name]["id"] for name in ("far", "near"))
    assert site.call(f"/instances/{far}")["results"][0]["rows"] == [[42]]

    page = browser.send(f"/p/bench/instances/{near}/")
    result = re.search(r"/p/bench/attempts/\d+/results/\d+/", page)[0]
    assert browser.send(f"{result}export/", "full=csv", FORM).split()[1:] == ["Oslo", "Lima"]

    assert {path.parts[-4] for path in site.home.glob("*/warehouses/*/*.duckdb")} == {"worker"}
    assert list(site.home.glob("*/keys")) == []
    pool.kill()
    pool.wait()
    os.utime(site.home / "pool/worker.renewed", (0, 0))
    assert not site.is_healthy("pool")
