import re

from playwright.sync_api import expect

from tests.engine import flow, sql
from tests.server import eventually
from tests.tables.warehouse import atomic, fact, metric, summary

ORDERS = """create table orders as select n as id, timestamp '2024-01-10' + to_days(n::int) as "at",
'Oslo' as city, n * 10 as amount from range(1, 4) as numbers(n)"""
TOTALS = "select sum(revenue), sum(orders) from daily"


def warehouse(server, name):
    daily = summary(metric("revenue", "revenue"), metric("orders", "orders"))
    server.apply(
        name,
        flow("dw", *({"name": t["name"], "kind": "table", "table": t} for t in (fact(), daily))),
        flow("load", sql("load", ORDERS)),
        flow("read", sql("read", TOTALS)),
        atomic_metrics=[atomic("revenue", "sum(amount)"), atomic("orders", "count(*)")],
    )


def totals(server, name):
    run = server.wait(server.trigger(name, "read"))
    instance = server.call(f"/instances/{server.instances(run['id'])['read']['id']}")
    return [int(cell) for cell in instance["results"][0]["rows"][0]]


def test_a_changed_metric_is_followed_from_the_calendar_to_the_new_numbers(server, name, page):
    warehouse(server, name)
    server.wait(server.trigger(name, "load"))
    dates = {"from": "2024-01-11", "to": "2024-01-13"}
    body = {"task": "dw.facts", "dates": dates, "downstream": "all", "one_instance": True}
    first = server.call(f"/projects/{name}/backfills", body)["id"]
    eventually(lambda: server.call(f"/backfills/{first}")["state"] == "succeeded")
    assert totals(server, name) == [60, 3]

    page.goto(f"/p/{name}/metrics/")
    page.get_by_role("button", name="Edit revenue").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Aggregate").fill("sum(amount * 2)")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()
    page.get_by_role("link", name="daily").first.click()
    page.get_by_role("button", name="Submit").click()
    dialog.get_by_label("daily").check()
    dialog.get_by_role("button", name="Submit").click()

    page.get_by_role("link", name="See them in the calendar").click()
    page.get_by_role("link", name="2024-01-11 to 2024-01-13").click()
    expect(page.get_by_role("button", name="Older logic wrote revenue.")).to_have_count(3)
    page.get_by_role("link", name="Preview").click()
    expect(page.get_by_role("checkbox", name="revenue")).to_be_checked()
    page.get_by_role("checkbox", name="orders").check()
    page.get_by_role("checkbox", name="revenue").uncheck()
    expect(page.get_by_role("checkbox", name="revenue")).to_be_disabled()
    expect(page.get_by_role("checkbox", name="revenue")).to_be_checked()
    expect(page.get_by_text("It has changed, and is computed with orders.")).to_be_visible()
    page.get_by_role("button", name="Script", exact=True).click()
    expect(page.locator("ran-script")).to_contain_text("amount * 2")

    page.go_back()
    page.get_by_role("button", name="Backfill 3 partitions").click()
    page.wait_for_url(re.compile(r"/backfills/\d+/"))
    expect(page.get_by_text("3 of 3 succeeded")).to_be_visible()
    assert totals(server, name) == [120, 3]
