from playwright.sync_api import expect

from tests.browser.chromium import leave
from tests.browser.ide import Studio
from tests.engine import flow, sql


def test_difference_restore_offered_edge_and_graph(server, name, page):
    load = sql("load", "create or replace table orders as select * from raw_orders")
    for table in ("orders", "samples"):
        report = sql("report", f"insert into totals\nselect sum(amount) from {table}")
        server.apply(name, flow("sales", load, report))
    studio = Studio(page, name)
    studio.row("sales").click()
    address = page.get_by_role("link", name="Versions").get_attribute("href")
    studio.open("report")
    studio.append(" limit 5")
    studio.expect_saved()

    versions = page.context.new_page()
    versions.goto(address)
    change = versions.get_by_role("region", name="report")
    expect(change.locator("mark")).to_have_text(["limit 5"])
    versions.get_by_role("link", name="Version 2").click()
    expect(change.locator("mark")).to_have_text(["orders", "samples"])
    change.get_by_role("button", name="Restore from version 1").click()
    expect(versions.get_by_role("dialog")).to_contain_text("report, edited by admin")
    versions.get_by_role("button", name="Restore", exact=True).click()
    expect(studio.editor).to_contain_text("from orders")
    leave(versions)

    studio.press("Submit")
    expect(studio.dialog).to_contain_text("report reads orders, which load writes")
    studio.dialog.get_by_role("button", name="Add the edge from load").click()
    expect(studio.dialog).to_contain_text("Depends on load")
    studio.dialog.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Submitted sales as version 3.")).to_be_visible()

    page.get_by_role("navigation", name="Project").get_by_role("link", name="Lineage").click()
    expect(page.locator(".graph-edge")).to_have_count(4)
    page.get_by_role("searchbox", name="Search tables and tasks").fill("raw")
    found = page.get_by_role("navigation", name="Tables and tasks").get_by_role("link")
    expect(found).to_have_count(1)
    found.click()
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.locator(".graph-node")).to_have_count(3)
    page.locator('.graph-node[data-name="orders"]').dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("orders")
    expect(page.get_by_role("complementary", name="Direct neighbours")).to_contain_text("report")
