from playwright.sync_api import expect

from tests.alerts.receiver import Hook
from tests.engine import flow, shell


def test_an_admin_adds_a_channel_tests_it_and_hears_of_a_failure(page, server, name):
    server.apply(name, flow("sales", shell("load", "echo the disk is full; exit 3")))
    dialog = page.get_by_role("dialog")
    with Hook() as hook:
        page.goto(f"/p/{name}/settings/alerts/")
        page.get_by_role("button", name="Add channel").click()
        dialog.get_by_label("Name").fill("On-call")
        dialog.get_by_label("Address").fill(hook.url)
        dialog.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Add rule").click()
        dialog.get_by_label("Not done by").fill("8am")
        dialog.get_by_label("sales").check()
        dialog.get_by_role("button", name="Save").click()
        expect(page.get_by_role("region", name="Rules")).to_contain_text("Not done by 08:00")

        page.get_by_role("button", name="Test").click()
        expect(page.get_by_role("region", name="Channels")).to_contain_text("Sent")
        server.trigger(name, "sales")
        row = page.get_by_role("row").filter(has_text="sales › load")
        expect(row).to_contain_text("Sent", timeout=40_000)

    assert hook.titles == [f"[{name}] Test from Dateloom", f"[{name}] sales › load failed"]
    assert f"{server.url}/p/{name}/instances/" in hook.received[1]["message"]
    row.get_by_role("link").click()
    expect(page.get_by_role("table")).to_contain_text("the disk is full")
    assert "s3cret" not in server.output
