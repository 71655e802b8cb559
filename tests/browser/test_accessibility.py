"""axe-core finds nothing serious on any page, nor in the main dialogs and panes."""

from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.engine import flow, shell, sql
from tests.flows.building import dataflow, read, step

AXE = Path(__file__).parents[2] / "assets/node_modules/axe-core/axe.min.js"
FINDINGS = """async (only) => {
  // A colour that is still changing would be judged half-way.
  for (const animation of document.getAnimations()) animation.cancel();
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...only });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""
LINKS = "links => links.map((link) => link.getAttribute('href'))"

# By URL name. Links are followed, so a page that is in neither set fails the test.
PAGES = set(
    """overview workflows workflow_grid task_history runs run instance compare backfills backfill
    new_backfill slot_calendar lineage shared_metrics datasets global_parameters project_settings
    members sources alerts approval_setting approvals approval audit workflow_versions account users
    projects environments workers retention site_audit""".split()  # noqa: SIM905
)
# Redirects, a download, and the studio, which is checked pane by pane.
PASSED_OVER = {"home", "project_home", "download_log", "studio"}
DIALOGS = {"workflows": "Trigger", "alerts": "Add channel"}
# These have colours of their own. The others use only what the studio and these do.
ALSO_DARK = {"overview", "run", "backfill", "slot_calendar", "lineage", "approval"}

ORDERS = """-- One row for each city
create or replace table orders as select 1 as id, 'Oslo' as city, null as note;
select *, '${sys_biz_day}' as day from orders"""
TABLE = {
    "kind": "dimension",
    "name": "dim_order",
    "from": "orders",
    "key": ["id"],
    "fields": ["id"],
}


@pytest.fixture
def check(page):
    """Gathers findings, so that one run shows them all."""
    page.add_init_script(path=AXE)
    found = []

    def check(place, *, dark=True):
        expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
        found.extend(f"{place}: {each}" for each in page.evaluate(FINDINGS, {}))
        if dark:
            page.emulate_media(color_scheme="dark")
            contrast = page.evaluate(FINDINGS, {"runOnly": ["color-contrast"]})
            found.extend(f"{place}, dark: {each}" for each in contrast)
            page.emulate_media(color_scheme="light")

    check.found = found
    return check


def furnish(server, name):
    failing = shell("report", "seq 99; false", after=["load"])
    steps = read("orders", "id"), step("out", "output", "orders")
    server.apply(
        name,
        flow("sales", sql("load", ORDERS), failing, schedule="0 2 * * *"),
        flow(
            "models",
            {"name": "dimension", "kind": "table", "table": TABLE},
            {"name": "extract", "kind": "dataset", "dataset": "sold"},
            dataflow("warehouse", *steps),
        ),
        params=[{"name": "currency", "value": "NOK"}],
        datasets=[{"name": "sold", "source": "warehouse", "table": "orders"}],
        business_filters=[{"name": "paid", "condition": "id > 0"}],
    )
    server.wait(server.trigger(name, "sales"))
    dates = {"from": "2024-01-01", "to": "2024-01-01"}
    server.call(f"/projects/{name}/backfills", {"workflow": "sales", "dates": dates})


def check_studio(page, name, check):
    studio = Studio(page, name).open("load")
    dialog = studio.dialog
    studio.append(" limit 5")
    studio.press("Run")
    expect(dialog).to_contain_text("production connection")
    check("Run")
    dialog.get_by_role("button", name="Run").click()
    expect(studio.output.get_by_role("gridcell", name="Oslo")).to_be_visible()
    page.get_by_role("tab", name="Catalog").click()
    expect(page.get_by_role("tree", name="Tables")).to_contain_text("orders")
    check("editor, catalog, parameters and results")

    page.get_by_role("button", name="Upload a file into a table").click()
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"city,n\nLima,1\n"}
    dialog.locator("[type=file]").set_input_files(file)
    expect(dialog.locator("result-grid")).to_contain_text("Lima")
    check("upload", dark=False)
    page.keyboard.press("Escape")
    page.keyboard.press("Control+k")
    expect(dialog.get_by_role("option").first).to_be_visible()
    check("search", dark=False)
    page.keyboard.press("Escape")
    studio.press("Submit")
    expect(dialog).to_contain_text("load")
    check("Submit", dark=False)
    dialog.get_by_role("button", name="Ask for approval").click()
    expect(studio.tab.get_by_role("link", name="Waiting for approval")).to_be_visible()
    links = page.locator("a[href^='/']").evaluate_all(LINKS)

    page.get_by_role("tab", name="Tasks").click()
    for task, ready in {
        "dimension": studio.tab.get_by_label("Source table"),
        "extract": studio.tab.get_by_role("gridcell", name="Oslo"),
        "mix": studio.tab.locator(".graph-node[data-name=out]"),
    }.items():
        page.get_by_label("Filter workflows and tasks").fill(task)
        studio.row(task).click()
        expect(ready).to_be_visible()
        check(task, dark=False)
    return links


def check_pages(page, name, links, check):
    seen = set(PASSED_OVER)
    for link in links:
        found = resolve(urlsplit(link).path)
        if found.url_name in seen or found.kwargs.get("project", name) != name:
            continue
        seen.add(found.url_name)
        assert page.goto(link).ok
        check(found.url_name, dark=found.url_name in ALSO_DARK)
        links += page.locator("a[href^='/']").evaluate_all(LINKS)
        if button := DIALOGS.get(found.url_name):
            page.get_by_role("button", name=button).first.click()
            expect(page.get_by_role("dialog")).to_be_visible()
            check(button, dark=False)
    assert seen - PASSED_OVER == PAGES


def test_axe_finds_nothing_serious(server, name, page, check):
    furnish(server, name)
    page.goto(f"/p/{name}/settings/approvals/")
    page.get_by_label("A second person must approve each Submit").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    check_pages(page, name, check_studio(page, name, check), check)
    page.context.clear_cookies()
    page.goto("/sign-in/")
    check("sign_in", dark=False)
    assert not check.found, "\n".join(check.found)
