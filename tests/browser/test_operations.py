import re

from playwright.sync_api import expect

from tests.engine import flow, shell


def sales(script):
    return flow("sales", shell("pull"), shell("load", script, after=["pull"]), schedule="0 2 * * *")


def test_failures_are_repaired_in_bulk_from_the_overview(server, name, page):
    server.apply(name, sales("echo no table; exit 1"))
    first = server.wait(server.trigger(name, "sales"))["id"]
    page.goto(f"/p/{name}/overview/")
    expect(page.locator(".verdict")).to_contain_text("1 run failed")
    page.get_by_label(f"Select run {first} ").check()

    second = server.wait(server.trigger(name, "sales", plan_time="2024-03-01T09:00:00Z"))["id"]
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.get_by_label(f"Select run {second} ").check()
    expect(page.get_by_label(f"Select run {first} ")).to_be_checked()

    server.apply(name, sales("echo fixed"))
    page.locator(".bulk-bar").get_by_role("button", name="Rerun", exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("button", name="Rerun 4 instances")).to_be_visible()
    expect(dialog.locator(".code .diff-added")).to_have_text("+echo fixed")
    dialog.get_by_label("Only what failed").check()
    expect(dialog.get_by_role("button", name="Rerun 2 instances")).to_be_visible()
    dialog.get_by_role("radio", name="Latest").check()
    dialog.get_by_role("button", name="Rerun 2 instances").click()
    expect(page.locator(".verdict")).to_contain_text("All is well")
    expect(page.locator(".bulk-bar")).to_be_hidden()


def test_a_red_cell_is_one_click_from_its_log(server, name, page):
    server.apply(name, sales("echo no table; exit 1"), flow("other", shell("x")))
    run = server.wait(server.trigger(name, "sales"))["id"]
    page.goto(f"/p/{name}/workflows/")
    page.get_by_label("Search workflows").fill("load")
    expect(page.get_by_role("link", name="other", exact=True)).to_be_hidden()
    page.get_by_role("switch").uncheck()
    expect(page.get_by_text("Switched off")).to_be_visible()
    page.get_by_role("link", name="sales", exact=True).click()

    cells = page.locator(".run-grid td a")
    cells.last.click()
    expect(page.locator(".side-panel")).to_contain_text("no table")
    expect(page).to_have_url(re.compile(r"instance=\d+"))
    page.reload()
    expect(page.locator(".side-panel")).to_contain_text("no table")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Pause pull").click()
    expect(page.get_by_role("button", name="Resume pull")).to_be_visible()
    cells.first.press("ArrowDown")
    page.keyboard.press("Space")
    page.locator(".bulk-bar").get_by_role("button", name="Mark succeeded").click()
    page.get_by_role("button", name="Mark 1 instance succeeded").click()
    expect(cells.last).to_have_attribute("title", "Marked succeeded")
    assert server.wait(run)["state"] == "succeeded"


def test_a_settled_chart_notices_somebody_elses_repair(server, name, page):
    server.apply(name, sales("exit 1"))
    run = server.wait(server.trigger(name, "sales"))["id"]
    page.goto(f"/p/{name}/runs/{run}/?tab=graph")
    expect(page.locator("run-graph[data-settled]")).to_contain_text("Failed")
    server.apply(name, sales("true"))
    server.call(f"/runs/{run}/rerun", {"version": "latest"})
    expect(page.locator('.graph-node[data-name="load"]')).to_contain_text("Succeeded")
    expect(page.locator(".page-header")).to_contain_text("Succeeded")
