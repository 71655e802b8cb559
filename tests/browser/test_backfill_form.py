import re

from playwright.sync_api import expect

from tests.pages.backfill_form import sales


def test_a_backfill_is_chosen_previewed_and_started(server, name, page):
    server.apply(name, sales("echo ${bizdate} ${region}"))
    page.goto(f"/p/{name}/backfills/new/")
    page.get_by_role("link", name="pull").click()
    start, preview = page.get_by_role("button", name="Start "), page.get_by_label("Preview")

    last = page.get_by_label("To", exact=True)
    page.get_by_label("From", exact=True).fill("2024/1/11")
    last.fill("2024-02-30")
    start.click()
    expect(last).to_have_accessible_description(re.compile("2024-02-30"))
    expect(last).to_be_focused()
    page.get_by_role("radio", name="List").check()
    page.get_by_label("List of dates").fill("2024年1月13日，20240111\n\n2024/1/12\t2024-01-11")
    expect(start).to_have_text("Start 3 instances")

    page.locator("summary", has_text="Downstream").click()
    page.get_by_label("Downstream", exact=True).select_option("list")
    expect(start).to_have_text("Start 9 instances")
    page.get_by_role("checkbox", name="load", exact=True).uncheck()
    expect(start).to_have_text("Start 6 instances")
    preview.get_by_role("button", name="Graph").click()
    expect(preview.locator(".graph-node[data-name=report]")).to_contain_text("Isolated")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert "report" in download.value.path().read_text()
    page.get_by_role("checkbox", name="load", exact=True).check()
    preview.locator(".graph-node[data-name=load]").dblclick()

    preview.get_by_role("combobox", name="Business date").select_option("2024-01-12")
    page.locator("summary", has_text="Parameters").click()
    page.get_by_label("region", exact=True).fill("us")
    expect(preview.locator("ran-script")).to_have_text("echo 20240112 us")
    expect(page.get_by_label("region", exact=True)).to_be_focused()

    start.dblclick()
    page.wait_for_url(re.compile(r"/backfills/\d+/"))
    [made] = server.call(f"/projects/{name}/backfills")["items"]
    assert made["instance_count"] == 9
