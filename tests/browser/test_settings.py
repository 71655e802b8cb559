import re

from playwright.sync_api import expect

from tests.engine import flow, noop, shell


def open_pane(page, name, task, pane):
    page.goto(f"/p/{name}/studio/")
    page.get_by_label("Filter workflows and tasks").fill(task)
    page.get_by_role("treeitem", name=task).click()
    page.get_by_role("tab", name=pane).click()
    return page.get_by_role("tabpanel", name=pane, exact=True)


def submit_dialog(page):
    page.get_by_role("button", name="Submit").click()
    return page.get_by_role("dialog")


def test_a_schedule_is_typed_submitted_and_switched_off(server, name, page):
    server.apply(name, flow("orders", shell("load")))
    pane = open_pane(page, name, "load", "Schedule")
    pane.get_by_label("Repeat").select_option("Cron")
    cron = pane.get_by_label("Cron expression")
    cron.fill("61 3 * * *")
    expect(pane.get_by_role("alert")).to_contain_text("61")
    cron.fill("15 3 * * *")
    expect(pane.get_by_text("At 03:15 every day")).to_be_visible()
    expect(pane.get_by_role("alert")).to_have_count(0)
    expect(cron).to_be_focused()

    dialog = submit_dialog(page)
    expect(dialog.get_by_text("Next run")).to_contain_text("03:15")
    dialog.get_by_role("button", name="Submit").dblclick()
    expect(page.get_by_text("Submitted orders as version 2.")).to_be_visible()
    production = pane.get_by_role("region", name="In production")
    production.get_by_role("switch").click()
    expect(production.get_by_text("Off", exact=True)).to_be_visible()


def test_settings_save_in_place_and_an_edge_gets_a_window(server, name, page):
    hourly = flow("hourly", noop("clicks"), schedule="0 * * * *")
    server.apply(name, hourly, flow("orders", shell("load"), schedule="0 2 * * *"))
    pane = open_pane(page, name, "load", "Settings")
    pane.get_by_label("Retries").fill("many")
    page.keyboard.press("Tab")
    page.keyboard.type("5 min")
    expect(pane.get_by_role("alert")).to_contain_text("whole number")
    expect(pane.get_by_label("Retry delay")).to_be_focused()
    pane.get_by_label("Retries").fill("2")

    search = pane.get_by_label("Add an upstream task")
    search.fill("hourly cli")
    search.press("Enter")
    search.blur()
    pane.get_by_role("button", name="Window of hourly / clicks").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Window").select_option("Between two offsets")
    dialog.get_by_label("Sample date").fill("2024-03-01")
    expect(dialog.get_by_role("list", name="Slots")).to_contain_text("2024-02-29 23:00")
    dialog.get_by_role("button", name="Save").click()
    expect(pane.get_by_text("every slot from -1d")).to_be_visible()

    dialog = submit_dialog(page)
    for row in ("Retries – 2", "Retry delay – 5 min", "Depends on hourly / clicks"):
        expect(dialog.get_by_role("row", name=row)).to_be_visible()


def test_submit_adds_the_missing_edge_and_a_trigger_runs_it(server, name, page):
    count = shell("count", 'echo total=3 >> "$DATELOOM_OUTPUT"')
    server.apply(name, flow("orders", count, shell("report", "echo ")))
    pane = open_pane(page, name, "count", "Settings")
    pane.get_by_text("Dynamic variables").click()
    pane.get_by_role("button", name="Add variable").click()
    page.keyboard.type("total\n")
    expect(pane.get_by_text("Saved", exact=True)).to_be_visible()
    open_pane(page, name, "report", "Settings")
    page.locator(".cm-content:visible").first.fill("echo ${total}")

    dialog = submit_dialog(page)
    dialog.get_by_role("button", name="Add the edge from count").click()
    expect(dialog.get_by_text("Manual only")).to_be_visible()
    dialog.get_by_role("checkbox", name="count").uncheck()
    expect(dialog.get_by_role("region", name="Errors")).to_contain_text("total")
    dialog.get_by_label("All 2 changes").check()
    dialog.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Submitted orders as version 2.")).to_be_visible()

    page.get_by_title("Open its workflow").last.click()
    page.get_by_role("button", name="Trigger").click()
    dialog.get_by_label("Plan time").fill("2024/3/1 8:00")
    expect(dialog.get_by_text("Business date")).to_contain_text("2024-02-29")
    dialog.get_by_role("button", name="Trigger").dblclick()
    page.wait_for_url(re.compile(r"/runs/\d+/$"))
    assert server.wait(page.url.split("/")[-2])["state"] == "succeeded"
