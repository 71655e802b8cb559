from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.engine import flow, shell

FILES = """(files) => {
  const held = new DataTransfer();
  for (const [name, bytes] of files) held.items.add(new File([new Uint8Array(bytes)], name));
  return held;
}"""
ASK_TWICE = """() => {
  for (const key of "??") document.dispatchEvent(new KeyboardEvent("keydown", { key }));
}"""


def test_filing_dropping_and_finding(page, server, name):
    server.apply(name, flow("orders", shell("load", "echo one\necho two\necho Needle")))
    studio = Studio(page, name)
    keys, dialog = page.keyboard, studio.dialog

    page.get_by_role("button", name="New script or workflow").click()
    page.get_by_role("button", name="Folder", exact=True).click()
    dialog.get_by_label("Name").fill("销售")
    keys.press("Enter")
    # The new folder moves the rows below it.
    expect(studio.row("销售")).to_be_visible()
    studio.row("orders").drag_to(studio.row("销售"))
    expect(studio.row("load")).to_have_attribute("aria-level", "3")

    files = [["Daily.SQL", list("-- 日报\r\nselect 1".encode("gb18030"))], ["b.py", list(b"pass")]]
    studio.row("销售").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(FILES, files)})
    expect(dialog).to_contain_text("Daily.SQL: This is not UTF-8 text")
    dialog.get_by_label("Encoding of Daily.SQL").select_option("gb18030")
    dialog.get_by_role("button", name="Add").click()
    expect(studio.editor).to_contain_text("-- 日报")
    expect(studio.row("b")).to_have_attribute("aria-level", "2")

    page.get_by_role("tree", name="Workflows and tasks").press("d")
    expect(studio.handle("Daily_copy")).to_have_attribute("aria-selected", "true")
    expect(studio.editor).to_be_focused()
    page.get_by_role("tree", name="Workflows and tasks").press("m")
    dialog.get_by_label("Folder").select_option("")
    dialog.get_by_role("button", name="Move").click()
    expect(studio.row("Daily_copy")).to_have_attribute("aria-level", "1")

    keys.press("ControlOrMeta+k")
    keys.type("LOAD\n")
    expect(studio.handle("load")).to_have_attribute("aria-selected", "true")

    page.goto(f"/p/{name}/settings/")
    # A dialog that cannot be fetched says so and leaves no uncaught error, even from a queue.
    page.route("**/shortcuts/", lambda route: route.abort(), times=2)
    is_second = iter([False, True])
    with page.expect_event("requestfailed", lambda r: "shortcuts" in r.url and next(is_second)):
        page.evaluate(ASK_TWICE)
    expect(page.get_by_text("Dateloom cannot be reached")).to_be_visible()
    keys.press("?")
    expect(dialog).to_contain_text("Find anything")
    keys.press("Escape")
    page.get_by_role("button", name="Search", exact=True).click()
    keys.type("needle\n")
    expect(studio.tab.locator(".cm-activeLine")).to_have_text("echo Needle")
    expect(studio.handle("Daily_copy")).to_be_visible()
