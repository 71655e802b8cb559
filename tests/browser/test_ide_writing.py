"""Writing SQL against a catalog."""

from playwright.sync_api import expect

from tests.browser.ide import Studio

TABLES = """create schema dw;
create table dw."Order Lines" as select 1 as id, 'Rome' as "group", 9 as amount;
comment on column dw."Order Lines".amount is 'In cents';"""


def test_browse_complete_format_and_run(page, server, name):
    task = {"name": "job", "kind": "sql", "script": TABLES}
    server.apply(name, {"name": "daily", "tasks": [task]})
    studio = Studio(page, name).open("job")
    keys, options = page.keyboard, page.get_by_role("listbox").get_by_role("option")
    catalog = page.get_by_role("tree", name="Tables")

    def complete(typed, label):
        keys.type(typed)
        options.filter(has_text=label).first.click()

    page.get_by_role("tab", name="Catalog").click()
    expect(page.get_by_text("No tables yet.")).to_be_visible()
    studio.press("Run")
    expect(studio.dialog).to_contain_text("production connection of warehouse")
    studio.dialog.get_by_role("button", name="Run", exact=True).click()
    expect(catalog.get_by_role("treeitem", name="Order Lines")).to_be_visible()

    page.get_by_label("Filter tables").fill("cents")
    expect(catalog.get_by_role("treeitem")).to_have_count(3)
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(studio.dialog.get_by_role("gridcell", name="Rome")).to_be_visible()
    keys.press("Escape")
    studio.append("\nselect * form ")
    catalog.press("Shift+Enter")
    expect(studio.tab.locator(".cm-lintRange-error")).to_have_text("form")
    assert studio.editor.inner_text().endswith('form dw."Order Lines"')

    keys.press("Shift+Home")
    complete("with big as (select o.* from ord", "dw.Order Lines")
    complete(" o where o.am", "amount")
    keys.type(">1) select  from big b")
    for _ in " from big b":
        keys.press("ArrowLeft")
    complete("b.", "group")
    keys.press("Shift+Alt+F")
    expect(studio.editor).to_contain_text('where o.amount > 1)select b."group"from big b')
    expect(studio.tab.locator(".cm-lintRange-error")).to_have_count(0)

    # Tabbing past the editor changes nothing. After any other key, Tab indents.
    written = studio.editor.text_content()
    studio.tab.get_by_role("button", name="Format").press("Tab")
    expect(studio.editor).to_be_focused()
    keys.press("Tab")
    expect(studio.editor).not_to_be_focused()
    assert studio.editor.text_content() == written
    for key in ("Shift+Tab", "Control+End", "Tab"):
        keys.press(key)
    expect(studio.editor).to_be_focused()

    expect(studio.tab.get_by_text("production", exact=True)).to_be_visible()
    keys.press("Control+Shift+Enter")
    expect(studio.output.get_by_role("gridcell", name="Rome")).to_be_visible()
    keys.press("Control+Shift+E")
    expect(studio.dialog).to_contain_text("The statement was not executed.")
