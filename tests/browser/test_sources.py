from playwright.sync_api import expect

from tests.databases import SERVERS, scratch_database


def test_an_admin_connects_to_a_database_and_a_task_runs_on_it(page, server, name):
    kind = "postgresql" if "postgresql" in SERVERS else "generic"
    with scratch_database(kind) as database:
        url = database.get("url") or "postgres://{user}@{host}:{port}/{database}".format(**database)
        page.goto(f"/p/{name}/settings/sources/")
        page.get_by_role("button", name="Add source").click()
        page.locator("#source-kinds").get_by_text("URL" if kind == "generic" else "Postgre").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_label("URL").fill("nonsense")
        dialog.get_by_role("button", name="Test connection").click()
        expect(dialog.get_by_role("status")).to_contain_text("not a database URL")

        password = database.get("password") or "typed-once"
        dialog.get_by_label("URL").fill(url)
        dialog.get_by_label("Password").fill(password)
        dialog.get_by_role("button", name="Test connection").click()
        expect(dialog.get_by_role("status")).to_contain_text("Connected to")

        # The refusal does not send the secrets back, yet they stay in their fields.
        dialog.get_by_role("button", name="Save").click()
        expect(dialog).to_contain_text("needs a name")
        expect(dialog.get_by_label("Password")).to_have_value(password)
        dialog.get_by_label("Name", exact=True).fill("sales")
        dialog.get_by_label("Name", exact=True).press("Enter")
        page.get_by_role("row", name="sales").get_by_role("button", name="Test").click()
        expect(page.get_by_text("Connected to")).to_be_visible()

        task = {"name": "one", "kind": "sql", "script": "select 1", "source": "sales"}
        server.apply(name, {"name": "daily", "tasks": [task]})
        assert server.wait(server.trigger(name, "daily"))["state"] == "succeeded"
        page.get_by_role("button", name="More for sales").click()
        page.locator(".menu:popover-open").get_by_text("Delete").click()
        dialog.get_by_role("button", name="Delete").click()
        expect(dialog).to_contain_text("daily/one")
