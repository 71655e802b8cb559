from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.engine import flow

ORDERS = "id,city,net_amount\n1,Oslo,10\n2,北京,70\n3,Lima,30\n4,Oslo,50\n5,北京,5\n"


def test_an_upload_flows_into_a_variable_of_a_shell_task(page, server, name):
    dialog = page.get_by_role("dialog")
    page.goto(f"/p/{name}/datasets/")
    page.get_by_role("button", name="Upload a file").click()
    file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": ORDERS.encode()}
    dialog.locator("[type=file]").set_input_files(file)
    dialog.get_by_role("button", name="Load").click()
    dialog.get_by_label("Description").fill("From the shop")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_role("gridcell", name="Lima")).to_be_visible()

    first = {"name": "first", "kind": "dataset", "dataset": "orders"}
    server.apply(name, flow("sales", first))
    studio = Studio(page, name)
    studio.row("sales").click()
    studio.press("Add task")
    dialog.get_by_label("Dataflow").check()
    dialog.get_by_label("Name").fill("best")
    page.keyboard.press("Enter")
    studio.tab.locator(".graph-node[data-name=best]").dblclick()
    form = studio.tab.get_by_role("form", name="Step")
    rows = studio.tab.get_by_role("tabpanel", name="Sample rows")

    def add(kind):
        studio.tab.get_by_role("group", name="Add a step").get_by_role("button", name=kind).click()

    def node(step):
        return studio.tab.locator(f".graph-node[data-name={step}]")

    studio.tab.get_by_role("button", name="Add the first input").click()
    form.get_by_label("Or dataset").select_option("orders")
    expect(rows.get_by_role("gridcell", name="Lima")).to_be_visible()

    add("Aggregate")
    form.get_by_label("city").check()
    form.get_by_label("Name of column 1").fill("total")
    form.get_by_label("Expression of column 1").fill("sum(city)")
    expect(node("aggregate")).to_contain_text("city is text")
    studio.press("Submit")
    expect(dialog).to_contain_text("Step aggregate: city is text")
    page.keyboard.press("Escape")
    form.get_by_label("Expression of column 1").fill("no_such_function(id)")
    expect(form).to_contain_text("no_such_function does not exist")
    form.get_by_label("Expression of column 1").fill("sum(ne")
    page.keyboard.press("Control+Space")
    # While it is asked for again, the list still shows but ignores a click.
    offered = page.locator(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)")
    offered.get_by_role("option", name="net_amount").click()
    page.keyboard.type(")")
    expect(rows.get_by_role("gridcell", name="75")).to_be_visible()

    node("aggregate").click()
    page.keyboard.press("a")
    studio.tab.locator(".menu").get_by_role("button", name="Output").press("Enter")
    form.get_by_label("Set a variable from").select_option("city")
    form.get_by_role("button", name="Add variable").click()
    expect(form).to_contain_text("${city}")
    form.get_by_label("Name of the step").fill("top")
    page.keyboard.press("Enter")
    expect(node("top")).to_be_visible()
    expect(form.get_by_label("Name of the step")).to_be_focused()

    add("Sort and limit")
    form.get_by_role("button", name="Add a sort column").click()
    form.get_by_label("Sort column 1").select_option("total")
    form.get_by_label("Direction 1").select_option("Descending")
    form.get_by_label("Keep only the first").fill("1")
    expect(rows.get_by_role("gridcell")).to_have_text(["北京", "75"])
    node("sort").click()
    page.keyboard.press("Delete")
    expect(node("sort")).to_have_count(0)
    page.keyboard.press("Control+z")
    node("sort").click()
    studio.tab.get_by_role("tab", name="Step’s SQL").click()
    expect(studio.tab.get_by_label("SQL of the step")).to_contain_text("WITH")

    studio.row("first").click()
    studio.tab.get_by_role("textbox", name="Only rows where").fill("id = 3")
    expect(studio.tab.get_by_role("gridcell")).to_have_text(["3", "Lima", "30"])

    studio.handle("sales").click()
    node("best").click()
    page.keyboard.press("a")
    dialog.get_by_label("Shell").check()
    dialog.get_by_label("Name").fill("tell")
    page.keyboard.press("Enter")
    node("tell").dblclick()
    studio.editor.fill("echo Best: ${city}")
    studio.press("Submit")
    dialog.get_by_role("button", name="Submit").click()
    expect(studio.tab.locator("[data-production]")).to_contain_text("In production")
    run = server.trigger(name, "sales")
    server.wait(run)
    told = server.instances(run)["tell"]["id"]
    assert "Best: 北京" in server.call(f"/instances/{told}/log")
