from playwright.sync_api import expect

from tests.browser.ide import Studio
from tests.engine import flow, shell

PASSWORD = "second-loom-42"
ADD_REVIEWER = f"""
user = User.objects.create_user("reviewer", password="{PASSWORD}")
Project.objects.get(name="{{}}").members.create(user=user, role=3)
"""


def test_one_asks_and_another_approves(server, name, page, browser):
    server.apply(name, flow("sales", shell("report", "echo one")))
    server.command("shell", "-c", ADD_REVIEWER.format(name))
    page.goto(f"/p/{name}/settings/approvals/")
    page.get_by_label("A second person must approve each Submit").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    studio = Studio(page, name).open("report")
    studio.append(" two")
    studio.expect_saved()
    studio.press("Submit")
    studio.dialog.get_by_role("button", name="Ask for approval").click()
    mark = studio.tab.get_by_role("link", name="Waiting for approval")
    expect(mark).to_be_visible()

    with browser.new_page(base_url=server.url) as other:
        other.goto(f"/p/{name}/overview/")
        other.get_by_label("Username").fill("reviewer")
        other.get_by_label("Password").fill(PASSWORD)
        other.get_by_role("button", name="Sign in").click()
        other.locator("#approvals").get_by_role("link", name="sales").click()
        expect(other.locator("mark")).to_have_text(["two"])
        other.get_by_role("button", name="Approve").click()
        expect(other.get_by_text("Approved. Production has changed.")).to_be_visible()

    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(mark).to_be_hidden()
    expect(studio.tab.get_by_text("In production")).to_be_visible()
