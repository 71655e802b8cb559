"""A small warehouse, built from nothing in the logical tables' editor."""

import json

from playwright.sync_api import expect

from tests.browser.ide import Studio

LOAD = """
create table orders as
select id, date '${sys_biz_day}' + interval 9 hour as created_at, city, amount, 'x' as note
from (values (1, 'Xi''an', 10), (2, 'Xi''an', 32), (3, 'Beijing', 5)) as t(id, city, amount)
"""


def test_a_fact_and_a_summary_are_built_run_and_submitted_and_a_drop_is_confirmed(
    server, name, page
):
    tasks = [{"name": "load", "kind": "sql", "script": LOAD}]
    server.apply(name, workflows=[{"name": "dw", "tasks": tasks}])
    studio = Studio(page, name)
    tab, dialog = studio.tab, studio.dialog

    def press(label, inside=tab):
        inside.get_by_role("button", name=label, exact=True).click()

    def row(label):
        return tab.get_by_role("group", name=label, exact=True)

    def run():
        studio.press("Run")
        press("Run", dialog)
        expect(dialog).to_be_hidden()
        expect(studio.output.locator("run-output")).to_have_attribute("state", "succeeded")

    def create(task, kind):
        page.get_by_role("button", name="New script or workflow").click()
        press("Logical table", page.locator("#ide-new"))
        dialog.get_by_label("Name").fill(task)
        dialog.get_by_label("Workflow", exact=True).select_option(label="dw")
        press("Create", dialog)
        expect(studio.handle(task)).to_have_attribute("aria-selected", "true")
        tab.locator(".table-kinds").get_by_role("button", name=kind).first.click()

    page.get_by_label("Filter workflows and tasks").fill("load")
    studio.open("load")
    run()

    create("sales", "Fact")
    expect(tab.get_by_label("Source table")).to_be_focused()
    page.keyboard.type("orders")
    press("Add 5 columns of orders")
    expect(row("id").get_by_label("Part of the key")).to_be_checked()
    expect(tab.get_by_label("Event time")).to_have_value("created_at")

    amount = row("amount").get_by_label("Expression")
    amount.fill("amont * 2")
    expect(amount).to_have_attribute("aria-invalid", "true")
    expect(row("amount")).to_contain_text("amont")
    # Run saves what was typed a moment ago.
    amount.fill("amount * 2")
    run()
    expect(amount).not_to_have_attribute("aria-invalid", "true")

    fact_id = page.url.rpartition("=")[2]
    create("by_city", "Summary")
    press("New atomic metric")
    dialog.get_by_label("Name").fill("revenue")
    dialog.get_by_label("Aggregate").fill("sum(amount)")
    press("Save", dialog)
    expect(row("revenue_1d")).to_contain_text("sum(amount)")
    row("revenue_1d").get_by_label("Period").select_option("7d")
    expect(row("revenue_7d")).to_be_visible()
    press("city")
    expect(tab.get_by_role("list", name="Depends on").first).to_contain_text("the last 7 days")
    press("Sample rows")
    expect(tab.get_by_role("region", name="Sample rows").get_by_text("84")).to_be_visible()
    press("SQL")
    expect(tab.get_by_role("textbox", name="Generated SQL")).to_contain_text("by_city")

    studio.press("Submit")
    expect(dialog).to_contain_text("Create the table by_city.")
    press("Submit", dialog)
    expect(dialog).to_be_hidden()

    # What a colleague saved meanwhile shows, and is what the next edit builds on.
    address = f"/p/{name}/ide/task/{fact_id}/script/"
    draft = page.request.get(address).json()
    draft["script"] = json.dumps(json.loads(draft["script"]) | {"description": "Theirs"})
    [token] = (each["value"] for each in page.context.cookies() if "csrf" in each["name"])
    assert page.request.post(address, data=draft, headers={"X-CSRFToken": token}).ok
    studio.handle("sales").click()
    expect(tab.get_by_label("Description")).to_have_value("Theirs")
    studio.expect_saved()

    press("Remove note")
    studio.press("Submit")
    press("Submit", dialog)
    expect(dialog.get_by_role("alert")).to_contain_text("sales needs your confirmation")
    dialog.get_by_label("Drop the column note").check()
    press("Submit", dialog)
    expect(dialog).to_be_hidden()

    press("Physical table")
    expect(dialog).to_contain_text("Confirmed")
    press("Done", dialog)
    run()
    press("Physical table")
    expect(dialog).to_contain_text("Its columns stay as they are.")
    assert json.loads(studio.stored())["description"] == "Theirs"
