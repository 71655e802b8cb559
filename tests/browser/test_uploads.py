from playwright.sync_api import expect

from tests.browser.ide import Studio

SALES = (
    "一月销售\n\n城市;Zip;Amount;Day\n北京;01234;1.234,50;01/02/2024\n上海;20000;7,25;03/02/2024\n"
    "合计;;1.241,75;\n"
)


def test_a_file_becomes_a_table(page, name):
    dialog = Studio(page, name).dialog
    page.evaluate("""addEventListener("table-uploaded", (e) => (window.got = e.detail), true)""")
    page.get_by_role("tab", name="Catalog").click()
    page.get_by_role("button", name="Upload a file into a table").click()
    expect(dialog).to_contain_text("Writes to the production connection of warehouse.")
    page.locator("upload-dialog").evaluate("dialog => dialog.dataset.pieceBytes = 50")
    file = {"name": "Sales 2024.csv", "mimeType": "text/csv", "buffer": SALES.encode("gb18030")}
    dialog.locator("[type=file]").set_input_files(file)

    expect(dialog.get_by_role("alert")).to_contain_text("Line 1 is not UTF-8 text")
    dialog.get_by_label("Encoding").select_option("gb18030")
    expect(dialog).to_contain_text("Line 6, at the end, is left out")
    expect(dialog.get_by_role("button", name="Load", exact=True)).to_be_disabled()
    dialog.get_by_role("button", name="2024-02-01 (Day first)").click()
    expect(dialog.locator("result-grid")).to_contain_text("2024-02-03")
    dialog.get_by_label("Type of Amount").fill("decimal(9,2)")
    page.keyboard.press("Enter")
    expect(dialog.locator("result-grid")).to_contain_text("1234.50")
    dialog.get_by_label("Name of 城市").fill("city")
    dialog.get_by_role("button", name="Load", exact=True).click()

    expect(page.get_by_text("Loaded 2 rows into sales_2024.")).to_be_visible()
    assert page.evaluate("[got.schema, got.table]") == ["main", "sales_2024"]
    page.get_by_label("Filter tables, columns and comments").fill("city")
    expect(page.get_by_role("tree", name="Tables")).to_contain_text("sales_2024")
