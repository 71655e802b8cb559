import re

from playwright.sync_api import expect


def node(page, name):
    return page.locator(f'.graph-node:not(.ghost)[data-name="{name}"]')


def edge(page, name):
    return page.locator(f'.graph-edge[data-name="{name}"]')


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def open_workflow(page, project, workflow):
    page.goto(f"/p/{project}/studio/")
    page.get_by_role("treeitem", name=workflow, exact=True).click()
    expect(page.locator(".graph-node").first).to_be_visible()


def add_task(page, name, kind, starts=None):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label(kind).check()
    if starts:
        dialog.get_by_label("Starts").select_option(label=starts)
    button(dialog, "Add").click()
    expect(node(page, name)).to_be_focused()


def write_script(page, task, script):
    node(page, task).dblclick()
    page.get_by_role("textbox", name="Script", exact=True).fill(script)
    page.get_by_role("tablist", name="Open tabs").get_by_text("sales").click()


def submit(page):
    button(page, "Submit").click()
    button(page.get_by_role("dialog"), "Submit").click()
    expect(page.get_by_text("All submitted")).to_be_visible()


def noops(**after):
    return [{"name": name, "kind": "noop", "after": parents} for name, parents in after.items()]


def test_building_submitting_and_repairing_a_workflow(page, server, name):
    keep = {"name": "keep", "kind": "shell", "script": "echo keeping ${amount}"}
    params = [{"name": "amount", "value": "0"}]
    server.apply(name, {"name": "archive", "params": params, "tasks": [keep]})
    dialog, pane = page.get_by_role("dialog"), page.get_by_role("tabpanel", name="Task", exact=True)
    page.goto(f"/p/{name}/studio/")
    button(page, "Workflow").click()
    dialog.get_by_label("Name").fill("sales")
    page.keyboard.press("Enter")

    button(page, "Add the first task").click()
    add_task(page, "load", "SQL")
    pane.get_by_text("Dynamic variables").click()
    button(pane, "Add variable").click()
    pane.get_by_label("Variable name").fill("rows")
    page.keyboard.press("Tab")
    expect(node(page, "load")).to_contain_text("rows")
    write_script(page, "load", "select 6 * 7 as rows")

    button(page, "Add task").click()
    add_task(page, "report", "Shell")
    node(page, "load").locator(".graph-handle").drag_to(node(page, "report"))
    expect(edge(page, "load → report")).to_be_attached()
    write_script(page, "report", "echo counted ${rows}; exit 3")

    node(page, "load").click(button="right")
    page.get_by_role("button", name="Add a task downstream").click()
    add_task(page, "store", "Sub-workflow", starts="archive")
    button(pane, "Pass amount").click()
    with page.expect_response(lambda response: "rows" in (response.request.post_data or "")):
        pane.get_by_label("Value of amount").fill("${rows}")
        page.keyboard.press("Tab")
    submit(page)

    button(page, "Trigger").click()
    button(dialog, "Trigger").click()
    page.get_by_role("link", name="Graph").click()
    run_id = int(re.search(r"/runs/(\d+)", page.url)[1])
    expect(node(page, "report")).to_contain_text("Failed")
    expect(node(page, "store")).to_contain_text("Succeeded")
    node(page, "report").click()
    expect(page.locator(".side-panel")).to_contain_text("counted 42")

    open_workflow(page, name, "sales")
    write_script(page, "report", "echo repaired with ${rows}")
    expect(node(page, "report").get_by_label("Changed since Submit")).to_be_visible()
    submit(page)

    page.goto(f"/p/{name}/runs/{run_id}/?tab=graph")
    expect(page.locator("run-graph[data-settled]")).to_be_visible()
    button(page, "Rerun failed").click()
    dialog.get_by_role("radio", name="Latest").check()
    dialog.get_by_role("button", name="Rerun").click()
    expect(node(page, "report")).to_contain_text("Succeeded")
    assert server.wait(run_id)["state"] == "succeeded"

    page.get_by_role("link", name="Gantt").click()
    earlier = page.locator(".gantt-row:has(.earlier)")
    expect(earlier).to_have_text([re.compile("^report")])
    earlier.click()
    expect(page.locator(".side-panel")).to_contain_text("repaired with 42")
    [child] = [r for r in server.call(f"/projects/{name}/runs")["items"] if r["id"] != run_id]
    kept = server.instances(child["id"])["keep"]
    assert "keeping 42" in server.call(f"/instances/{kept['id']}/log")


def test_editing_and_running_by_keyboard_alone(page, server, name):
    server.apply(name, {"name": "sales", "tasks": noops(first=[], second=["first"])})
    open_workflow(page, name, "sales")
    press, type_, dialog = page.keyboard.press, page.keyboard.type, page.get_by_role("dialog")
    page.get_by_label("Find in the graph").focus()
    press("Tab")
    press("ArrowDown")
    press("ArrowDown")
    expect(node(page, "second")).to_be_focused()

    press("a")
    expect(dialog.get_by_label("Name")).to_be_focused()
    type_("<b>third\n")
    expect(node(page, "<b>third")).to_be_focused()
    expect(node(page, "<b>third")).to_contain_text("<b>third")

    type_("e/FIR\n\n")
    expect(page.locator(".graph-message")).to_contain_text("first → second → <b>third → first")
    for key in ("e", "ArrowDown", "ArrowDown", "Enter"):
        press(key)
    expect(edge(page, "first → <b>third")).to_be_attached()

    press("s")
    expect(page.locator(".graph-message")).to_have_text("Edge first → <b>third")
    press("Delete")
    expect(page.locator(".graph-edge")).to_have_count(2)
    press("ArrowUp")
    press("Delete")
    expect(page.locator(".graph-edge")).to_have_count(0)
    press("Control+z")
    expect(page.locator(".graph-edge")).to_have_count(2)

    type_("/second\nm")
    for key in ("End", "ArrowUp", "Enter"):
        press(key)
    expect(dialog.get_by_role("listitem")).to_have_text(["second", "<b>third"])
    press("Enter")
    expect(node(page, "second")).to_contain_text("Succeeded")
    expect(node(page, "first")).not_to_have_attribute("data-state", re.compile("."))
    press("ArrowDown")
    press("Enter")
    expect(page.get_by_role("textbox", name="Script", exact=True)).to_be_focused()

    # An open tab learns of a run that was started on the canvas.
    output = page.get_by_role("region", name="Output")
    tabs = page.get_by_role("tablist", name="Open tabs")
    tabs.get_by_text("sales").click()
    button(page, "Run").click()
    button(dialog, "Run 3 tasks").click()
    expect(node(page, "first")).to_contain_text("Succeeded")
    tabs.get_by_text("third").click()
    expect(output.locator("[data-instance]")).to_have_count(3)
    expect(output.locator("[aria-current]")).to_have_text("<b>third")


def test_a_large_graph_keeps_its_viewport_through_an_edit(page, server, name):
    chain = noops(**{f"t{n}": [f"t{n - 1}"] if n else [] for n in range(200)})
    server.apply(name, {"name": "sales", "tasks": chain})
    open_workflow(page, name, "sales")
    page.get_by_label("Find in the graph").fill("t100")
    place = node(page, "t100").bounding_box()
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] - 10)
    button(page, "Remove edge").click()
    expect(edge(page, "t99 → t100")).to_have_count(0)
    assert node(page, "t100").bounding_box() == place
    button(page, "Undo").click()
    expect(edge(page, "t99 → t100")).to_be_attached()
    assert node(page, "t100").bounding_box() == place


def test_an_edge_to_another_workflow_shows_its_window_and_slots(page, server, name):
    server.apply(
        name,
        {"name": "ingest", "schedule": "0 * * * *", "tasks": noops(events=[])},
        {"name": "sales", "schedule": "0 2 * * *", "tasks": noops(total=["ingest.events"])},
    )
    open_workflow(page, name, "sales")
    ghost = page.locator(".graph-node.ghost")
    expect(ghost).to_contain_text("every slot of the day before")
    ghost.click()
    expect(page.get_by_text("25 slots")).to_be_in_viewport()
    page.get_by_label("Sample date").fill("2099-03-01")
    expect(page.get_by_role("list", name="Slots")).to_contain_text("2099-02-28 00:00")
